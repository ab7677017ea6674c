// Signing in, and what each role sees and does.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Server, confirm, follow, model, panel, press, shows, signIn, tokensAreAt } from "./rig.js";

const sections = (page) => page.getByRole("navigation", { name: "Sections" }).getByRole("link").allInnerTexts();
const buttons = (page) => page.locator("main .button").allInnerTexts();

async function started(t) {
  const server = await Server.start(t, { hasTokens: true });
  await server.call("POST deployments", model());
  await server.call("POST instances", { definition: "p", key: "first" }, { by: "clerk" });
  return server;
}

test("a user sees only their own, live, and acts under their token's name", async (t) => {
  const server = await started(t);
  await server.visit("", async (page) => {
    await signIn(page, "nobody");
    await shows(page.getByRole("alert"), "does not know that token");
    await signIn(page, "manager");
    await shows(page.getByRole("main"), "Nothing here");
    assert.deepEqual(await sections(page), ["Instances", "Runs", "Inbox"]);
    await server.call("POST jobs/1/complete", {});
    await follow(page, "#1");
    await tokensAreAt(page, ["check"]);
    assert.deepEqual(await buttons(page), ["Send a copy", "Go to a time", "Approve", "Reject", "More…"]);
    await page.reload();
    await press(page, "More…");
    await confirm(page, "Confirm", { Action: "add-actor", Whom: "clerk" });
    await shows(panel(page, "Waiting for"), "for manager, clerk");
    await press(page, "Approve");
    await confirm(page, "Approve", {});
    await tokensAreAt(page, ["wait"]);
    const { actor, authenticated } = (await server.call("GET instances/1/history")).items.at(-1);
    assert.deepEqual([actor, authenticated], ["manager", true]);

    await follow(page, "Instances");
    await shows(page.getByRole("main"), "You have started none");
    await page.goto(`${server.url}/#/messages`);
    await shows(page.getByRole("main"), "not open to you");
    await press(page, "Sign out");
    await page.reload();
    await signIn(page, "clerk");
    await follow(page, "Instances");
    await follow(page, "#1");
    await press(page, "Withdraw");
    await confirm(page, "Withdraw the instance", { Reason: "not needed" });
    await shows(page.getByRole("heading", { level: 1 }), "withdrawn");
  });
});

test("a reader is offered no change, and a worker no page", async (t) => {
  const server = await started(t);
  await server.call("POST jobs/1/complete", {});
  await server.visit("#/instances/1", async (page) => {
    await signIn(page, "auditor");
    await tokensAreAt(page, ["check"]);
    assert.deepEqual(await sections(page), ["Definitions", "Instances", "Runs", "Inbox", "Held messages"]);
    assert.deepEqual(await buttons(page), ["Go to a time"]);
    await follow(page, "Inbox");
    await shows(page.getByRole("row"), "manager");
    assert.deepEqual(await buttons(page), []);
    await press(page, "Sign out");
    await signIn(page, "robot");
    await shows(page.getByRole("main"), "This token is a worker's");
    assert.deepEqual(await sections(page), []);
  });
});

test("an operator repairs, each time with a reason, and is told of a refusal", async (t) => {
  const server = await started(t);
  await server.call("POST jobs/1/fail", { message: "no line" });
  await server.visit("#/instances/1", async (page) => {
    await signIn(page, "operator");
    const title = page.getByRole("heading", { level: 1 });
    const repairs = [
      ["Retry", "Retry the instance", {}, () => shows(panel(page, "Waiting for"), "ready")],
      ["Set variables", "Set", { Variables: '{"mended": 1}' }, () => shows(panel(page, "Variables"), "mended")],
      ["Suspend", "Suspend the instance", {}, () => shows(title, "suspended")],
      ["Resume", "Resume the instance", {}, () => shows(title, "active")],
      ["Move a token", "Move", { From: "work", To: "check" }, () => tokensAreAt(page, ["check"])],
      ["Cancel", "Cancel the instance", {}, () => shows(title, "cancelled")],
    ];
    for (const [button, verb, fields, result] of repairs) {
      await press(page, button);
      assert.equal(await page.getByLabel("Reason").evaluate((field) => field.checkValidity()), false);
      await confirm(page, verb, { ...fields, Reason: `für ${button} 100%` });
      await result();
    }
    const reasons = (await server.call("GET instances/1/history")).items.flatMap(({ reason }) => reason ?? []);
    assert.deepEqual(reasons, repairs.map(([button]) => `für ${button} 100%`));

    await server.call("POST instances", { definition: "p", key: "taken" });
    await follow(page, "p");
    await press(page, "Start…");
    await page.getByLabel("Key", { exact: true }).fill("taken");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("dialog").getByRole("alert"), "taken");
    await confirm(page, "Start", { Key: "free" });
    await shows(title, "p #3");
  }, { expected: /status of 409/ });
});
