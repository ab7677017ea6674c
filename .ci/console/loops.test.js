// Repairing the iterations of a loop, and what a run's open steps are called.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Server, confirm, panel, press, shows } from "./rig.js";

const PAYMENTS = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn"
  xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" id="d" targetNamespace="t"><process id="p" isExecutable="true">
    <serviceTask id="pay" name="Pay" perdure:idempotent="false">
      <extensionElements><zeebe:ioMapping>
        <zeebe:input source='=assert(x, x != "bad")' target="who"/>
      </zeebe:ioMapping></extensionElements>
      <multiInstanceLoopCharacteristics><extensionElements>
        <zeebe:loopCharacteristics inputCollection="=xs" inputElement="x"/>
      </extensionElements></multiInstanceLoopCharacteristics>
    </serviceTask></process></definitions>`;

/** An iteration for each name, with an incident: "bad" has no job, and the jobs of the others have failed. */
async function refused(t, xs) {
  const server = await Server.start(t);
  await server.call("POST deployments", PAYMENTS);
  await server.call("POST instances", { definition: "p", variables: { xs } });
  const { jobs } = await server.call("POST jobs/take", { type: "pay", limit: 100 });
  for (const { job, lease, variables } of jobs) {
    await server.call(`POST jobs/${job}/fail`, { lease, message: `refused ${variables.who}.` });
  }
  return server;
}

const banner = (page, hasText) => page.locator(".banner").filter({ hasText });

const messages = async (server) => (await server.call("GET instances/1")).incidents.map(({ message }) => message);

test("only the incident that holds up a job offers to complete it", async (t) => {
  const server = await refused(t, ["bad", "bob"]);
  await server.visit("#/instances/1", async (page) => {
    await shows(banner(page, "refused bob"), "Pay, iteration 2");
    assert.deepEqual(await banner(page, "iteration 1").getByRole("button").allInnerTexts(), ["Retry"]);
    await press(banner(page, "refused bob"), "Complete by hand");
    await shows(page.getByRole("dialog"), "Pay, iteration 2");
    await confirm(page, "Complete the job", { Reason: "paid in cash" });
    await banner(page, "refused bob").waitFor({ state: "detached" });
    await shows(page.locator(".banner"), "expression");
  });
});

test("the last of many incidents can be completed by hand", async (t) => {
  const server = await refused(t, Array.from({ length: 35 }, (_, index) => `n${index}`));
  await server.visit("#/instances/1", async (page) => {
    await press(page, "Show 30 of 32 more incidents");
    await press(page, "Show 2 more incidents");
    for (const last of ["refused n34.", "refused n33."]) {
      await press(banner(page, last), "Complete by hand");
      await confirm(page, "Complete the job", { Reason: "paid in cash" });
      await banner(page, last).waitFor({ state: "detached" });
    }
    assert.equal((await messages(server)).length, 33);
    await press(page, "Show 23 more tokens");
    await panel(page, "Local to Pay, iteration 33, token 34").waitFor();
    await press(page, "Show 3 more items");
    await shows(panel(page, "Waiting for"), "refused n32.");
  });
});

test("a loop's item is mended where it is, and the change is shown", async (t) => {
  const server = await refused(t, ["bad", "bad"]);
  await server.visit("#/instances/1", async (page) => {
    const [changes, second] = [panel(page, "What changed"), panel(page, "Local to Pay, iteration 2, token 3")];
    await press(second, "Edit x");
    assert.deepEqual(JSON.parse(await page.getByRole("dialog").getByLabel("Variables").inputValue()), { x: "bad" });
    await confirm(page, "Set", { Variables: '{"x": "bob"}', Reason: "a typo" });
    await shows(changes, /Local\s*x "bad" → "bob" at Pay, iteration 2/);
    await shows(second.locator(".changed"), "bob");

    await press(page, "Set variables");
    const Scope = "Local to Pay, iteration 1, token 2";
    await confirm(page, "Set", { Variables: '{"x": "ann"}', Scope, Reason: "a typo" });
    await shows(changes, /"bad" → "ann" at Pay, iteration 1/);
    await press(page, "Set variables");
    await confirm(page, "Set", { Variables: '{"x": "own"}', Reason: "to see" });
    await shows(changes, /Variable\s*x "own"/);

    await press(banner(page, "iteration 1"), "Retry");
    await confirm(page, "Retry the instance", { Reason: "mended" });
    await shows(panel(page, "Waiting for").getByRole("listitem"), /iteration 2, token 3.*Job 2/);
    const { jobs } = await server.call("POST jobs/take", { type: "pay", limit: 2 });
    assert.deepEqual(jobs.map(({ variables }) => variables.who), ["ann", "bob"]);
  });
});

test("an open step is told by what it waits for", async (t) => {
  const server = await Server.start(t);
  await server.call("POST deployments", `pipeline: p
steps:
  - {id: gate, bodyKey: human.gate}
  - {id: work, bodyKey: work}
  - {id: flaky, bodyKey: flaky, retry: {maxAttempts: 3, initialDelay: PT1H}}`);
  await server.call("POST instances", { definition: "p" });
  const { jobs: [{ job, lease }] } = await server.call("POST jobs/take", { type: "flaky" });
  await server.call(`POST jobs/${job}/fail`, { lease, message: "no" });
  await server.visit("#/instances/1", async (page) => {
    const pills = panel(page, "Steps").locator(".pill");
    await shows(pills, "backing off");
    assert.deepEqual(await pills.allTextContents(), ["waiting", "running", "backing off"]);
    await page.getByRole("slider").press("Home");
    await shows(panel(page, "What changed").getByRole("listitem"), /Step\s*gate waiting/);
  });
});
