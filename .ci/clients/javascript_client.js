// Camunda's JavaScript client against `perdure serve`: its worker loop across a SIGKILL, and then every other route.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import console from "node:console";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { createCamundaClient } from "@camunda8/orchestration-cluster-api";

const here = (name) => join(import.meta.dirname, name);
const AT_ONCE = { consistency: { waitUpToMs: 0 } };

class Server {
  folder = mkdtempSync(join(tmpdir(), "perdure-"));
  url = "http://127.0.0.1:0";

  async start() {
    const serve = ["serve", "--tokens", here("tokens.yaml"), "--listen", this.url.replace("http://", "")];
    const stdio = ["ignore", "pipe", "inherit"];
    this.process = spawn(process.argv[2], ["--store", join(this.folder, "perdure.db"), "--json", ...serve], { stdio });
    const [line] = await once(createInterface(this.process.stdout), "line");
    this.url = JSON.parse(line).url;
  }

  async kill() {
    if (this.process.kill("SIGKILL")) await once(this.process, "exit");
  }
}

async function until(what, look) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

async function variables(client, processInstanceKey) {
  const { items } = await client.searchVariables({ filter: { processInstanceKey } }, AT_ONCE);
  return Object.fromEntries(items.map(({ name, value }) => [name, JSON.parse(value)]));
}

async function ordersOutliveAKill(client, server) {
  await client.deployResourcesFromFiles([here("order.bpmn")]);
  const attempts = [];
  let restarted = false;

  async function charge(job) {
    const order = job.variables.orderId;
    attempts.push(`${order} ${job.retries}`);
    assert.equal(job.customHeaders.currency, "EUR");
    if (order === "declined") return job.error({ errorCode: "declined", errorMessage: "the card has expired" });
    if (order === "failing" && !restarted) {
      return job.fail({ errorMessage: "the bank is down", retries: job.retries - 1 });
    }
    if (order === "slow") await until("the restart", () => restarted);
    return job.complete({ charged: true });
  }

  const ship = (job) => job.complete({ shipped: job.variables.amount });
  client.createJobWorker({ jobType: "charge", jobHandler: charge });
  client.createJobWorker({ jobType: "ship", jobHandler: ship, fetchVariables: ["amount"] });
  const keys = {};
  for (const orderId of ["plain", "declined", "failing", "slow"]) {
    const started = await client.createProcessInstance({ processDefinitionId: "order", variables: { orderId } });
    keys[orderId] = started.processInstanceKey;
  }
  const pay = (correlationKey) =>
    client.publishMessage({ name: "paid", correlationKey, timeToLive: 60_000, variables: { amount: 12 } });

  const open = () => client.searchIncidents({ filter: { state: "ACTIVE" } }, AT_ONCE);
  const { incidentKey, jobKey, ...incident } = await until("the incident", async () => (await open()).items[0]);
  assert.deepEqual([incident.errorType, incident.errorMessage], ["JOB_NO_RETRIES", "the bank is down"]);
  assert.equal(incident.processInstanceKey, keys.failing);
  await until("the slow job", () => attempts.includes("slow 2"));
  // No report is under way at the kill, so it is known which attempts there will be.
  const declined = () => client.getProcessInstance({ processInstanceKey: keys.declined }, AT_ONCE);
  await until("the declined order", async () => (await declined()).state === "COMPLETED");
  await until("the plain charge", async () => (await variables(client, keys.plain)).charged);
  await pay("slow");

  await server.kill();
  await server.start();
  // This client repeats no request whose connection fails, and its pool may still hold the dead ones.
  await until("the server", () => client.getTopology().catch(() => null));
  restarted = true;

  await assert.rejects(client.resolveIncident({ incidentKey }), { status: 409 });
  await client.updateJob({ jobKey, changeset: { retries: 5 } });
  await client.resolveIncident({ incidentKey });
  await pay("plain");
  await pay("failing");

  const completed = () => client.searchProcessInstances({ filter: { state: "COMPLETED" } }, AT_ONCE);
  await until("the orders to complete", async () => (await completed()).page.totalItems === 4);
  for (const [order, key] of Object.entries(keys)) {
    assert.equal((await variables(client, key)).shipped, order === "declined" ? undefined : 12);
  }
  assert.deepEqual(attempts.sort(), ["declined 2", "failing 1", "failing 2", "failing 5", "plain 2", "slow 2"]);
  assert.equal((await client.getIncident({ incidentKey }, AT_ONCE)).state, "RESOLVED");
}

async function everyOtherRoute(client) {
  assert.equal((await client.getTopology()).clusterSize, 1);
  const { processes } = await client.deployResourcesFromFiles([here("review.bpmn"), here("order.bpmn")]);
  const [review, double] = processes.map(({ processDefinitionKey }) => ({ processDefinitionKey }));
  assert.deepEqual(processes.map((one) => one.processDefinitionVersion), [1, 1, 1]);
  await assert.rejects(client.deployResourcesFromFiles([here("../package.json")]), { status: 400 });
  assert.equal((await client.getProcessDefinition(review, AT_ONCE)).name, "Review");
  const definitions = (page) =>
    client.searchProcessDefinitions({ sort: [{ field: "processDefinitionId" }], page }, AT_ONCE);
  const first = await definitions({ limit: 2 });
  const found = [...first.items, ...(await definitions({ after: first.page.endCursor })).items];
  assert.deepEqual(found.map((one) => one.processDefinitionId), ["double", "order", "review"]);

  const awaited = { awaitCompletion: true, variables: { n: 21 }, fetchVariables: ["twice"] };
  assert.deepEqual((await client.createProcessInstance({ ...double, ...awaited })).variables, { twice: 42 });

  const { processInstanceKey } = await client.createProcessInstance({ ...review, variables: { case: "c1" } });
  const tasks = await client.searchUserTasks({ filter: { processInstanceKey, state: "CREATED" } }, AT_ONCE);
  const [{ userTaskKey, assignee, candidateUsers }] = tasks.items;
  assert.deepEqual([assignee, candidateUsers], [null, ["u1", "u2"]]);
  await client.assignUserTask({ userTaskKey, assignee: "u2" });
  assert.equal((await client.getUserTask({ userTaskKey }, AT_ONCE)).assignee, "u2");
  await client.completeUserTask({ userTaskKey, variables: { approved: true } });
  assert.equal((await client.getUserTask({ userTaskKey }, AT_ONCE)).state, "COMPLETED");
  await client.broadcastSignal({ signalName: "go" });

  const { jobs } = await client.activateJobs({ type: "file", timeout: 1000, maxJobsToActivate: 5 });
  const [{ jobKey, elementInstanceKey }] = jobs;
  await client.updateJob({ jobKey, changeset: { timeout: 60_000 } });
  await client.createElementInstanceVariables({ elementInstanceKey, variables: { drawer: 3 }, local: true });
  const [{ variableKey }] = (await client.searchVariables({ filter: { scopeKey: elementInstanceKey } }, AT_ONCE)).items;
  assert.equal((await client.getVariable({ variableKey }, AT_ONCE)).value, "3");
  const message = { name: "filed", correlationKey: "c1" };
  await assert.rejects(client.correlateMessage(message), { status: 404 });
  await client.completeJob({ jobKey });
  await assert.rejects(client.completeJob({ jobKey }), { status: 404 });
  assert.equal((await client.correlateMessage(message)).processInstanceKey, processInstanceKey);
  assert.equal((await client.getProcessInstance({ processInstanceKey }, AT_ONCE)).state, "COMPLETED");
  assert.deepEqual(await variables(client, processInstanceKey), { case: "c1", approved: true });

  const other = { processInstanceKey: (await client.createProcessInstance(review)).processInstanceKey };
  await client.cancelProcessInstance(other);
  assert.equal((await client.getProcessInstance(other, AT_ONCE)).state, "TERMINATED");
  await assert.rejects(client.searchProcessInstances({ filter: { hasRetriesLeft: true } }, AT_ONCE), { status: 400 });
}

const server = new Server();
await server.start();
const client = createCamundaClient({
  config: {
    CAMUNDA_REST_ADDRESS: server.url,
    CAMUNDA_AUTH_STRATEGY: "BASIC",
    CAMUNDA_BASIC_AUTH_USERNAME: "any",
    CAMUNDA_BASIC_AUTH_PASSWORD: "operator-token",
    // Its validation of requests would drop a search's cursor before sending it.
    CAMUNDA_SDK_VALIDATION: "req:none,res:strict",
    CAMUNDA_SDK_LOG_LEVEL: "silent",
  },
});
try {
  await ordersOutliveAKill(client, server);
  await everyOtherRoute(client);
} finally {
  client.stopAllWorkers();
  await server.kill();
  rmSync(server.folder, { recursive: true });
}
console.log("Camunda's JavaScript client: ok");
