"""Camunda's Python client against `perdure serve`: its worker loop across a SIGKILL, and then every other route."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from camunda_orchestration_sdk import CamundaAsyncClient, errors, models
from camunda_orchestration_sdk.runtime.job_worker import JobError, JobFailure, WorkerConfig
from loguru import logger

HERE = Path(__file__).parent


class Server:
    def __init__(self, perdure, folder):
        self.command = [perdure, "--store", f"{folder}/perdure.db", "--json", "serve", "--tokens", HERE / "tokens.yaml"]
        self.url = "http://127.0.0.1:0"

    def start(self):
        listen = ["--listen", self.url.removeprefix("http://")]
        self.process = subprocess.Popen(self.command + listen, stdout=subprocess.PIPE)
        self.url = json.loads(self.process.stdout.readline())["url"]

    def kill(self):
        self.process.kill()
        self.process.wait()


async def until(what, look):
    deadline = time.monotonic() + 30
    while not (found := await look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.05)
    return found


async def refused(error, call):
    try:
        await call
    except error as refusal:
        return refusal.parsed.detail
    raise AssertionError(f"expected {error.__name__}")


def body(model, **fields):
    return model.from_dict(fields)


async def start(client, **fields):
    model = models.ProcessCreationByKey if "processDefinitionKey" in fields else models.ProcessCreationById
    return await client.create_process_instance(data=body(model, **fields))


async def variables(client, key):
    found = await client.search_variables(data=body(models.VariableSearchQuery, filter={"processInstanceKey": key}))
    return {variable.name: json.loads(variable.value) for variable in found.items}


async def incidents(client, **conditions):
    return (await client.search_incidents(data=body(models.IncidentSearchQuery, filter=conditions))).items


async def orders_outlive_a_kill(client, server):
    await client.deploy_resources_from_files([HERE / "order.bpmn"])
    in_flight, restarted, attempts = asyncio.Event(), asyncio.Event(), []

    async def charge(job):
        order = job.variables["orderId"]
        attempts.append((order, job.retries))
        assert job.custom_headers["currency"] == "EUR"
        if order == "declined":
            raise JobError("declined", "the card has expired")
        if order == "failing" and not restarted.is_set():
            raise JobFailure("the bank is down")
        if order == "slow":
            in_flight.set()
            await restarted.wait()
        return {"charged": True}

    async def ship(job):
        return {"shipped": job.variables["amount"]}

    for job_type, handler, with_lease in [("charge", charge, False), ("ship", ship, True)]:
        config = WorkerConfig(job_type=job_type, job_timeout_milliseconds=60_000, with_lease=with_lease)
        client.create_job_worker(config=config, callback=handler)
    keys = {}
    for order in ["plain", "declined", "failing", "slow"]:
        started = await start(client, processDefinitionId="order", variables={"orderId": order})
        keys[order] = started.process_instance_key

    async def pay(order):
        message = {"name": "paid", "correlationKey": order, "timeToLive": 60_000, "variables": {"amount": 12}}
        await client.publish_message(data=body(models.MessagePublicationRequest, **message))

    (incident,) = await until("the incident", lambda: incidents(client, state="ACTIVE"))
    assert (incident.error_type, incident.error_message) == ("JOB_NO_RETRIES", "the bank is down")
    assert incident.process_instance_key == keys["failing"]
    await in_flight.wait()

    # No report is under way at the kill, so it is known which attempts there will be.
    async def others_are_charged():
        is_declined = (await client.get_process_instance(keys["declined"])).state == "COMPLETED"
        return is_declined and "charged" in await variables(client, keys["plain"])

    await until("the other charges", others_are_charged)
    await pay("slow")

    server.kill()
    server.start()
    restarted.set()

    resolution = models.IncidentResolutionRequest()
    await refused(errors.ConflictError, client.resolve_incident(incident.incident_key, data=resolution))
    await client.update_job(incident.job_key, data=body(models.JobUpdateRequest, changeset={"retries": 5}))
    await client.resolve_incident(incident.incident_key, data=resolution)
    await pay("plain")
    await pay("failing")

    async def all_completed():
        query = body(models.ProcessInstanceSearchQuery, filter={"state": "COMPLETED"})
        return (await client.search_process_instances(data=query)).page.total_items == len(keys)

    await until("the orders to complete", all_completed)
    for order, key in keys.items():
        assert (await variables(client, key)).get("shipped") == (None if order == "declined" else 12), order
    assert sorted(attempts) == [
        *[("declined", 2), ("failing", 1), ("failing", 2), ("failing", 5)],
        *[("plain", 2), ("slow", 2)],
    ], attempts
    assert (await client.get_incident(incident.incident_key)).state == "RESOLVED"


async def every_other_route(client):
    assert (await client.get_topology()).cluster_size == 1
    deployed = await client.deploy_resources_from_files([HERE / "review.bpmn", HERE / "order.bpmn"])
    review, double, _ = deployed.processes
    assert [one.process_definition_version for one in deployed.processes] == [1, 1, 1]
    assert "python_client.py:" in await refused(errors.BadRequestError, client.deploy_resources_from_files([__file__]))
    assert (await client.get_process_definition(review.process_definition_key)).name == "Review"
    query = body(models.ProcessDefinitionSearchQuery, sort=[{"field": "processDefinitionId"}], page={"limit": 2})
    first = await client.search_process_definitions(data=query)
    query.page = models.CursorBasedForwardPagination(after=first.page.end_cursor)
    found = first.items + (await client.search_process_definitions(data=query)).items
    assert [one.process_definition_id for one in found] == ["double", "order", "review"]

    awaited = {"awaitCompletion": True, "variables": {"n": 21}, "fetchVariables": ["twice"]}
    result = await start(client, processDefinitionKey=double.process_definition_key, **awaited)
    assert result.variables.to_dict() == {"twice": 42}

    key = (await start(client, processDefinitionId="review", variables={"case": "c1"})).process_instance_key
    query = body(models.UserTaskSearchQuery, filter={"processInstanceKey": key, "state": "CREATED"})
    (task,) = (await client.search_user_tasks(data=query)).items
    assert (task.assignee, task.candidate_users) == (None, ["u1", "u2"])
    await client.assign_user_task(task.user_task_key, data=models.UserTaskAssignmentRequest(assignee="u2"))
    assert (await client.get_user_task(task.user_task_key)).assignee == "u2"
    done = body(models.UserTaskCompletionRequest, variables={"approved": True})
    await client.complete_user_task(task.user_task_key, data=done)
    assert (await client.get_user_task(task.user_task_key)).state == "COMPLETED"
    await client.broadcast_signal(data=models.SignalBroadcastRequest(signal_name="go"))

    activation = body(models.JobActivationRequest, type="file", timeout=1000, maxJobsToActivate=5)
    (job,) = (await client.activate_jobs(data=activation)).jobs
    await client.update_job(job.job_key, data=body(models.JobUpdateRequest, changeset={"timeout": 60_000}))
    local = body(models.SetVariableRequest, variables={"drawer": 3}, local=True)
    await client.create_element_instance_variables(job.element_instance_key, data=local)
    query = body(models.VariableSearchQuery, filter={"scopeKey": job.element_instance_key})
    (variable,) = (await client.search_variables(data=query)).items
    assert (await client.get_variable(variable.variable_key)).value == "3"
    message = body(models.MessageCorrelationRequest, name="filed", correlationKey="c1")
    await refused(errors.NotFoundError, client.correlate_message(data=message))
    await client.complete_job(job.job_key, data=models.JobCompletionRequest())
    await refused(errors.NotFoundError, client.complete_job(job.job_key, data=models.JobCompletionRequest()))
    assert (await client.correlate_message(data=message)).process_instance_key == key
    assert (await client.get_process_instance(key)).state == "COMPLETED"
    assert await variables(client, key) == {"case": "c1", "approved": True}

    key = (await start(client, processDefinitionId="review")).process_instance_key
    await client.cancel_process_instance(key, data=models.CancelProcessInstanceRequest())
    assert (await client.get_process_instance(key)).state == "TERMINATED"
    query = body(models.ProcessInstanceSearchQuery, filter={"hasRetriesLeft": True})
    assert "hasRetriesLeft" in await refused(errors.BadRequestError, client.search_process_instances(data=query))


async def main(server):
    configuration = {
        "CAMUNDA_REST_ADDRESS": server.url,
        "CAMUNDA_AUTH_STRATEGY": "BASIC",
        "CAMUNDA_BASIC_AUTH_USERNAME": "any",
        "CAMUNDA_BASIC_AUTH_PASSWORD": "operator-token",
    }
    async with CamundaAsyncClient(configuration=configuration) as client:
        await orders_outlive_a_kill(client, server)
        await every_other_route(client)


logger.remove()
with tempfile.TemporaryDirectory() as folder:
    server = Server(sys.argv[1], folder)
    server.start()
    try:
        asyncio.run(asyncio.wait_for(main(server), 90))
    finally:
        server.kill()
print("Camunda's Python client: ok")
