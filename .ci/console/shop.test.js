// An operator, an approver and an auditor in the example's shop.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Server, confirm, follow, open, panel, press, shows, tokensAreAt } from "./rig.js";

test("the interrupted payment is found, seen in the past, forked there and completed by hand", async (t) => {
  const shop = await Server.shop(t);
  await shop.visit("", async (page) => {
    const [slider, variables] = [page.getByRole("slider"), panel(page, "Variables")];
    await shows(page.getByRole("row").filter({ hasText: "delivery" }), "Delivery");
    await page.getByRole("link", { name: "With an incident" }).click();
    await page.getByRole("row").filter({ hasText: "Charge the card" }).getByRole("link", { name: "#1" }).click();
    await shows(page.locator(".banner"), "interrupted");
    await page.locator('.node.incident[data-node="charge"]').waitFor();
    await shows(variables, "shelf");

    await slider.press("Home");
    await tokensAreAt(page, ["reserve"]);
    const first = page.url();
    for (const arrive of [() => {}, () => page.reload()]) {
      await arrive();
      await tokensAreAt(page, ["reserve"]);
      assert.equal(await slider.inputValue(), "0");
      assert.match(await variables.innerText(), /total\s+118/);
      assert.doesNotMatch(await variables.innerText(), /shelf/);
      assert.equal(await page.locator('.node.incident, .taken[data-flow="reserve-charge"]').count(), 0);
    }
    await slider.press("ArrowRight");
    await tokensAreAt(page, ["charge"]);
    await shows(panel(page, "What changed").getByRole("listitem"), /Variable\s*shelf "B2"/);
    assert.notEqual(page.url(), first);
    await page.goBack();
    await tokensAreAt(page, ["reserve"]);
    await page.goForward();
    await tokensAreAt(page, ["charge"]);
    assert.equal(await slider.inputValue(), "1");

    // A drag shows each moment on its way, and is one step for the back button.
    const { x, y, width, height } = await slider.boundingBox();
    await page.mouse.move(x + width - 5, y + height / 2);
    await page.mouse.down();
    await page.locator(".node.incident").waitFor();
    await page.mouse.move(x + 5, y + height / 2, { steps: 20 });
    await tokensAreAt(page, ["reserve"]);
    await page.mouse.up();
    await page.waitForURL(first);
    await page.goBack();
    await tokensAreAt(page, ["charge"]);
    await page.goForward();
    await tokensAreAt(page, ["reserve"]);

    await press(page, "Fork from here");
    await confirm(page, "Fork", { Reason: "to try it again" });
    await shows(page.getByRole("heading", { level: 1 }), "suspended");
    await tokensAreAt(page, ["reserve"]);
    await follow(page.locator(".facts"), "#1");
    await page.waitForURL(first);
    await shows(panel(page, "Forks"), "suspended");

    await press(page, "Complete by hand");
    await confirm(page, "Complete the job", { Result: '{"receipt": "R-1"}', Reason: "the bank has it" });
    await shows(page.getByRole("heading", { level: 1 }), "completed");
    await page.locator('.node.passed[data-node="shipped"]').waitFor();
    await shows(variables, "R-1");
    await shows(panel(page, "History"), "the bank has it");
    await panel(page, "Called instances").getByRole("link").first().click();
    await shows(page.locator(".facts"), /Called by\s*#1$/);
  });
});

test("approvals, runs, tokens and held messages", async (t) => {
  const shop = await Server.shop(t);
  await shop.visit("#/inbox?for=manager", async (page) => {
    const refund = page.getByRole("row").filter({ hasText: "Approve the refund" });
    await press(refund, "Approve");
    await shows(page.getByRole("dialog"), /The packet was torn.*The photo shows the tear/);
    await confirm(page, "Approve", { Comment: "pay it back" });
    await refund.waitFor({ state: "detached" });
    await follow(page, "Done");
    await shows(page.getByRole("row"), "pay it back");
    assert.deepEqual((await shop.call("GET tasks?for=accountant")).items.map(({ node }) => node), ["repay"]);

    await follow(page, "Runs");
    await shows(page.getByRole("row").filter({ hasText: "pottery" }), "review");
    assert.equal(await page.locator("tbody tr").count(), 2);
    await page.getByRole("searchbox").fill("tea garden");
    await page.keyboard.press("Enter");
    const steps = panel(page, "Steps").getByRole("row");
    await shows(steps, /^forecast.*completed2.*0\.0421,850$/);
    await shows(steps, /^reviewskipped/);

    await follow(page, "Definitions");
    await follow(page, "order");
    await shows(panel(page, "Where tokens rest").getByRole("row"), /^Charge the card11$/);
    await page.locator('[data-node="review"]').click();
    await shows(page.getByRole("row"), "A-1014");
    assert.equal(await page.locator("tbody tr").count(), 1);

    await follow(page, "Held messages");
    await shows(page.getByRole("row"), "No instance of `delivery` waits for it with the key `A-0999`");
    await shows(page.getByRole("row"), /review posted.*No deployed definition/);
  });
});

test("no page is wider than a narrow screen, and no colour of a diagram stays light in the dark", async (t) => {
  const shop = await Server.shop(t);
  const run = (await shop.call("GET instances?runs=true")).items[0].instance;
  const pages = ["definitions", "instances", "runs", "inbox", "messages", "definitions/delivery", "instances/1"];
  await shop.visit("", async (page) => {
    for (const path of [...pages, `instances/${run}`]) {
      await open(page, path);
      await page.locator(path.includes("/") ? ".node" : "tbody tr").first().waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
      const unchanged = await page.evaluate(() => ["fill", "stroke"].flatMap((paint) =>
        [...document.querySelectorAll(`.diagram [${paint}^="#"]`)].flatMap((shape) => {
          const { style } = new Option();
          style.color = shape.getAttribute(paint);
          return getComputedStyle(shape)[paint] === style.color ? [`${paint} ${shape.getAttribute(paint)}`] : [];
        })));
      assert.deepEqual(unchanged, [], path);
    }
  }, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
});
