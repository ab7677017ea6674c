// Pages while the store changes, the server goes away, a proxy is between, or a history is long.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";

import { Server, follow, model, panel, press, shows, tokensAreAt } from "./rig.js";

async function started(t) {
  const server = await Server.start(t);
  await server.call("POST deployments", model());
  await server.call("POST instances", { definition: "p", key: "first" });
  return server;
}

const set = (server, n) => server.call("PATCH instances/1", { variables: { n } });

test("a change leaves the focus, what is typed, the zoom and the slider as they are", async (t) => {
  const server = await started(t);
  await set(server, 1);
  await server.visit("#/instances/1", async (page) => {
    const view = () => page.locator(".diagram").getAttribute("viewBox");
    await page.getByRole("slider").press("Home");
    await shows(panel(page, "Variables"), "none at this moment");
    const views = [await view()];
    await press(page, "Zoom in");
    views.push(await view());
    await page.locator('[data-node="check"]').dragTo(page.locator('[data-node="work"]'));
    views.push(await view());
    assert.equal(new Set(views).size, 3);
    await press(page, "Suspend");
    await page.keyboard.type("half a rea");
    await server.call("POST jobs/1/complete", {});
    await shows(page.locator(".moment"), "Moment 1 of 3");
    await page.keyboard.type("son");
    assert.equal(await page.getByLabel("Reason").inputValue(), "half a reason");
    await page.keyboard.press("Escape");
    await tokensAreAt(page, ["work"]);
    await page.getByRole("slider").press("End");
    await tokensAreAt(page, ["check"]);
    assert.equal(await view(), views[2]);

    await follow(page, "Instances");
    await page.getByLabel("Key", { exact: true }).fill("sec");
    await server.call("POST instances", { definition: "p", key: "second" });
    await shows(page.getByRole("row"), "second");
    await page.keyboard.type("ond\n");
    await page.getByRole("row").filter({ hasText: "first" }).waitFor({ state: "detached" });
    assert.match(page.url(), /key=second$/);
  });
});

test("more tabs than the browser has connections all follow, and load once for many changes", async (t) => {
  const server = await started(t);
  await server.visit("#/instances", async (page) => {
    const tabs = [page];
    while (tabs.length < 7) {
      tabs.push(await page.context().newPage());
      await tabs.at(-1).goto(page.url());
    }
    await shows(page.getByRole("row"), "first");
    const asked = [];
    page.on("request", (request) => asked.push(new URL(request.url()).pathname));
    await Promise.all(Array.from({ length: 60 }, () => server.call("POST instances", { definition: "p" })));
    for (const tab of tabs) await shows(tab.getByRole("row"), "#61");
    const count = (path) => asked.filter((one) => one === `/api/v1/${path}`).length;
    assert.ok(count("instances") <= count("position") + 1, asked.join());
    await follow(page, "Next page");
    await shows(page.getByRole("row"), "first");
    assert.equal(await page.locator("tbody tr").count(), 11);
  });
});

test("a page says when the server is away, and goes on when it is back", async (t) => {
  const server = await started(t);
  await server.visit("#/instances/1", async (page) => {
    const away = page.getByRole("alert").filter({ hasText: "The server is away" });
    await tokensAreAt(page, ["work"]);
    await server.stop();
    await away.waitFor();
    await tokensAreAt(page, ["work"]);
    await server.listen();
    await server.call("POST jobs/1/complete", {});
    await tokensAreAt(page, ["check"]);
    await away.waitFor({ state: "detached" });
  }, { expected: /net::ERR_/ });
});

test("it works behind a proxy that adds a prefix", async (t) => {
  const server = await started(t);
  const proxy = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    incoming.pipe(request(server.url + url.replace("/a/b", ""), { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))).on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  await server.visit("", async (page) => {
    await follow(page, "p");
    await tokensAreAt(page, ["work"]);
  }, { url: `http://127.0.0.1:${proxy.address().port}/a/b` });
});

test("the slider reaches each record of a history that is too long to load", async (t) => {
  const server = await started(t);
  for (let n = 0; n < 1200; n += 40) await Promise.all(Array.from({ length: 40 }, (_, more) => set(server, n + more)));
  const { position: last } = await server.call("GET instances/1");
  await server.visit("#/instances/1", async (page) => {
    const slider = page.getByRole("slider");
    async function isAt(position) {
      await shows(panel(page, "What changed"), new RegExp(`at position ${position}(?!\\d)`));
      const { variables } = await server.call(`GET instances/1?at=${position}`);
      assert.match(await panel(page, "Variables").innerText(), new RegExp(`n\\s+${variables.n}\\b`));
    }
    await isAt(last);
    await slider.press("ArrowLeft");
    await isAt(last - 1);
    await slider.click();
    await page.waitForURL(/at=[567]\d\d$/);
    const middle = Number(page.url().split("=").at(-1));
    await isAt(middle);
    await slider.press("ArrowRight");
    await isAt(middle + 1);
    await page.reload();
    await isAt(middle + 1);
    await press(page, "Step back");
    await isAt(middle);
    assert.equal(await panel(page, "History").getByRole("link").count(), 60);
    await press(page, "Go to the present");
    await isAt(last);
    await set(server, -1);
    await isAt(last + 1);
  });
});
