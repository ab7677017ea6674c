// What an instance waits for, at the shown moment.

import { h } from "../core/dom.js";
import { isOperator } from "../core/session.js";
import { button, note, panel } from "../parts/blocks.js";
import { pill, prose, relativeLink, when } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { taskButtons } from "../parts/task-actions.js";
import { tokenNames } from "./naming.js";
import { completeByHand } from "./repair.js";

/** @import { View } from "../core/dom.js" */
/** @import { Icon } from "../parts/icons.js" */

/** @typedef {Api.Place | string | null} At a token, a node, or none for a call */

/**
 * @param {import("./load.js").Data} data
 * @param {import("../parts/unfolding.js").Unfolding} waits
 */
export function waitingPanel({ now, then, drawing }, waits) {
  const nameOf = tokenNames(then, drawing);
  /** @param {At} at */
  const title = (at) => (at === null ? "A called instance" : typeof at === "string" ? drawing.nameOf(at) : nameOf(at));
  const mayAct = then.position === now.position && now.state === "active";
  /** @type {View[]} */
  const items = [];
  const told = new Set();
  /** @type {(name: Icon, at: At, words: () => View, actions?: () => View, key?: string) => void} */
  const add = (name, at, words, actions, key) => {
    told.add(typeof at === "string" ? at : at?.node);
    items.push(items.length < waits.shown && h("li", { key, class: name }, icon(name), h("div", {},
      h("strong", {}, title(at)),
      h("p", {}, words()),
      mayAct && actions?.())));
  };
  for (const incident of then.incidents) {
    add("alert", incident, () => [pill("incident", incident.kind), " ", prose(incident.message)]);
  }
  for (const task of then.tasks) {
    const words = () => `Task ${task.task}, for ${task.actors.join(", ") || "anyone"}`;
    add("person", task.node, words, () => taskButtons(task), `task ${task.task}`);
  }
  for (const job of then.jobs.filter(({ status }) => !["interrupted", "incident"].includes(status))) {
    const words = () => [
      pill(job.status), ` Job ${job.job} of type `, h("code", {}, job.type),
      job.failures > 0 && `, after ${job.failures} of ${job.max_attempts} attempts`,
      job.until && [", until ", when(job.until)],
    ];
    const complete = button("Complete by hand", () => completeByHand(now, job, drawing), "small");
    add("job", job, words, () => isOperator() && h("div.actions", {}, complete), `job ${job.job}`);
  }
  for (const { node, name, key } of then.messages) {
    const keyed = key !== null && [" with the key ", h("code", {}, key)];
    add("message", node, () => ["The message ", h("code", {}, name), keyed]);
  }
  then.timers.forEach(({ node, due }) => add("timer", node, () => ["A timer, due ", when(due)]));
  then.children.forEach((child) => add("wait", null, () => ["The end of ", relativeLink(child)]));
  then.waiting.forEach((node) => told.has(node) || add("wait", node, () => "An event"));
  const nothing = then.ended ? ["Nothing. It ended at ", when(then.ended), "."] : "Nothing outside the instance.";
  const more = waits.more(items.length);
  return panel("Waiting for", items.length === 0 ? note(nothing) :
    h("ul.waiting.scroll", {}, items.slice(0, waits.shown), more && h("li", {}, more)));
}
