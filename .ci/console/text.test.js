// Users' text stays text.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Server, model, open, panel, press, shows } from "./rig.js";

const markup = (label) => `<img src=x onerror=alert(1)></text><script>${label}</script>"'&amp;`;
const [NAME, KEY, VALUE, COMMENT, ERROR, REASON, ACTOR] =
  ["name", "key", "value", "comment", "error", "reason", "actor"].map(markup);

test("markup in names, keys, variables, comments and errors is shown on every page, and never runs", async (t) => {
  const server = await Server.start(t);
  const variables = { [NAME]: VALUE, nested: { [KEY]: [VALUE] } };
  await server.call("POST deployments", model(NAME));
  await server.call("POST deployments", { pipeline: "line", steps: [{ id: "step", bodyKey: "job" }] });
  for (const [definition, key] of [["p", KEY], ["p", "done"], ["p", "open"], ["line", KEY]]) {
    await server.call("POST instances", { definition, key, variables }, { by: ACTOR });
  }
  for (const job of [1, 4]) await server.call(`POST jobs/${job}/fail`, { message: ERROR }, { reason: REASON });
  for (const job of [2, 3]) await server.call(`POST jobs/${job}/complete`, {});
  await server.call("POST tasks/5/approve", { comment: COMMENT }, { by: "manager" });
  await server.call("POST instances/2/copies", { to: ["manager"] });
  await server.call("POST messages", { name: NAME, key: KEY, variables: { a: VALUE } });
  await server.call("POST messages", { name: "reply", key: COMMENT });

  const pages = {
    definitions: [NAME],
    "definitions/p": [NAME],
    instances: [KEY, NAME, ACTOR],
    [`instances?node=work&definition=p&key=${encodeURIComponent(KEY)}`]: [KEY],
    runs: [KEY, ACTOR],
    "instances/1": [NAME, KEY, VALUE, ERROR, REASON, ACTOR],
    "instances/1?at=0": [NAME, VALUE],
    "instances/2": [COMMENT],
    "instances/4": [ERROR, KEY],
    inbox: [NAME, ACTOR],
    [`inbox?for=${encodeURIComponent(ACTOR)}`]: [ACTOR],
    "inbox?for=manager&tab=done-tasks": [NAME, COMMENT],
    "inbox?for=manager&tab=copies": [ACTOR],
    messages: [NAME, KEY, COMMENT],
  };
  await server.visit("", async (page) => {
    const nothingWasMade = async () => assert.equal(await page.locator("body :is(img, script)").count(), 0);
    for (const [path, texts] of Object.entries(pages)) {
      await open(page, path);
      for (const text of texts) await shows(page.getByRole("main"), text);
      await nothingWasMade();
    }
    await page.goto(`${server.url}/#/instances/1`);
    assert.ok((await page.locator('[data-node="work"] > title').textContent()).includes(ERROR));
    await shows(page.locator('[data-node="work"] > text'), "<img");
    await press(page, "Move a token");
    await shows(page.getByRole("dialog").getByRole("combobox"), NAME);
    await page.goto(`${server.url}/#/inbox`);
    await press(page, "Approve");
    for (const text of [NAME, VALUE, ACTOR]) await shows(page.getByRole("dialog"), text);
    await nothingWasMade();
  });
});

test("the policy lets no markup or inline script in", async (t) => {
  const server = await Server.start(t);
  await server.visit("", async (page) => {
    await shows(page.getByRole("main"), "Nothing is deployed yet");
    await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
    await assert.rejects(page.addScriptTag({ content: "alert(1)" }), /Trusted|Content Security Policy/);
  }, { expected: /Trusted|Content Security Policy/ });
});

test("numbers keep every digit, shown and edited", async (t) => {
  const server = await Server.start(t);
  await server.call("POST deployments", model());
  await server.call("POST instances", '{"definition": "p", "variables": {"n": 12345678901234567890.125}}');
  await server.visit("#/instances/1", async (page) => {
    await press(page, "Edit n");
    const text = page.getByRole("dialog").getByLabel("Variables");
    await text.fill((await text.inputValue()).replace("125", "126"));
    await page.getByLabel("Reason").fill("one more");
    await page.keyboard.press("Enter");
    await shows(panel(page, "Variables"), "12345678901234567890.126");
  });
});
