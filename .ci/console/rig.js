// Servers, and tabs that fail their test if the browser logs an error or asks another host for anything.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
});
after(() => browser.close());

const ROLES = { operator: "operator", auditor: "reader", robot: "worker", manager: "user", clerk: "user" };

export class Server {
  /** Each actor of `ROLES` has the token `ACTOR-token`. */
  static async start(test, { hasTokens = false } = {}) {
    const folder = mkdtempSync(join(tmpdir(), "perdure-"));
    const tokens = Object.entries(ROLES).map(([actor, role]) => ({ token: `${actor}-token`, actor, role }));
    writeFileSync(join(folder, "tokens.json"), JSON.stringify(tokens));
    const flags = ["--store", join(folder, "perdure.db")];
    if (hasTokens) flags.push("--tokens", join(folder, "tokens.json"));
    const server = await new Server(test, process.env.PERDURE, ["serve", ...flags, "--listen"]).listen();
    test.after(() => rmSync(folder, { recursive: true }));
    return server;
  }

  static shop = (test) => new Server(test, process.env.SHOP, []).listen();

  constructor(test, program, flags) {
    Object.assign(this, { program, flags, contexts: [] });
    test.after(async () => {
      await Promise.all(this.contexts.map((context) => context.close()));
      await this.stop();
    });
  }

  /** Again on the same port. */
  async listen() {
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    this.child = spawn(this.program, [...this.flags, address], { stdio: ["ignore", "pipe", "pipe"] });
    const complaints = text(this.child.stderr);
    this.exit = once(this.child, "exit");
    for await (const line of createInterface(this.child.stdout)) {
      const [url] = /http:\/\/[\d.:]+/.exec(line) ?? [];
      if (url) return Object.assign(this, { url });
    }
    assert.fail(`the server did not start: ${await complaints}`);
  }

  async stop() {
    this.child.kill("SIGINT");
    await this.exit;
  }

  /** `line` is like `POST instances`. A body that is text is sent as it is. */
  async call(line, body, { by = "operator", reason = "" } = {}) {
    const [method, path] = line.split(" ");
    const response = await fetch(`${this.url}/api/v1/${path}`, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { Authorization: `Bearer ${by}-token`, "Perdure-Actor": by, "Perdure-Reason": reason },
    });
    const answer = await response.json();
    assert.ok(response.ok, `${line}: ${answer.detail}`);
    return answer;
  }

  /** Runs `use` with a tab at this fragment. `expected` matches what the browser may log. */
  async visit(fragment, use, { url = this.url, expected, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    this.contexts.push(context);
    context.setDefaultTimeout(20_000);
    const faults = [];
    context.on("console", (message) => expected?.test(message.text()) || faults.push(message.text()));
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
    context.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
    const page = await context.newPage();
    await page.goto(`${url}/${fragment}`);
    await use(page);
    await context.close();
    assert.deepEqual(faults, []);
  }
}

export const panel = (page, name) => page.getByRole("region", { name, exact: true });

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

export const follow = (within, name) => within.getByRole("link", { name, exact: true }).first().click();

/** By way of another page, so that nothing of the last one is still shown. */
export async function open(page, path) {
  await page.evaluate(() => (location.hash = "#/nowhere"));
  await page.getByRole("heading", { name: "There is no such page" }).waitFor();
  await page.evaluate((path) => (location.hash = `#/${path}`), path);
}

/** Waits until it has this text. */
export const shows = (locator, hasText) => locator.filter({ hasText }).first().waitFor();

/** Waits until the diagram has tokens at just these nodes. */
export const tokensAreAt = (page, nodes) =>
  page.waitForFunction(
    (wanted) => [...document.querySelectorAll(".node.active")].map((node) => node.dataset.node).join() === wanted,
    nodes.join(),
  );

/** Fills the open dialog by its labels, sends it, and waits until it has closed. */
export async function confirm(page, verb, fields) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog.getByLabel(label, { exact: true });
    const isChoice = await field.evaluate((element) => element instanceof HTMLSelectElement);
    await (isChoice ? field.selectOption(value) : field.fill(value));
  }
  await press(dialog, verb);
  await dialog.waitFor({ state: "detached" });
}

export async function signIn(page, actor) {
  await page.getByLabel("Token").fill(`${actor}-token`);
  await press(page, "Sign in");
}

/** The process `p`: the job `work`, then the task `check` for `manager`, then the message `reply`. */
export function model(name = "Step") {
  const escaped = name.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const flows = ["start", "work", "check", "wait", "end"].map((node, index, all) =>
    index ? `<sequenceFlow id="to_${node}" name="${escaped}" sourceRef="${all[index - 1]}" targetRef="${node}"/>` : "");
  return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn"
    xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" id="d" targetNamespace="t">
    <message id="reply" name="reply"/>
    <process id="p" name="${escaped}" isExecutable="true">
      <startEvent id="start"/><serviceTask id="work" name="${escaped}" perdure:idempotent="false"/>
      <userTask id="check" name="${escaped}">
        <extensionElements><zeebe:assignmentDefinition assignee="manager"/></extensionElements>
      </userTask>
      <receiveTask id="wait" messageRef="reply"/><endEvent id="end"/>${flows.join("")}
    </process></definitions>`;
}
