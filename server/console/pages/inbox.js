// A person's tasks: those to do, those that are done, and the copies that they have been sent.

import { hereWith } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { actor, identity, isAmong } from "../core/session.js";
import { PAGE_LENGTH, button, empty, heading, pager, table } from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { filters, textFilter } from "../parts/filters.js";
import { instanceLink, lasting, none, pill, when } from "../parts/format.js";
import { taskButtons } from "../parts/task-actions.js";

/** @import { View } from "../core/dom.js" */

/** @typedef {{path: string, label: string, nothing: string, show: (rows: any[], person: string) => View}} Tab */

/** @type {Tab[]} */
const TABS = [
  { path: "tasks", label: "To do", nothing: "A task appears here as soon as an instance needs it done.", show: open },
  { path: "done-tasks", label: "Done", nothing: "A task moves here once it has been acted on.", show: done },
  { path: "copies", label: "Copies", nothing: "An instance that is sent for information appears here.", show: copies },
];

/** @returns {import("../core/screen.js").Page<{tab: Tab, person: string, page?: Api.Page<unknown>}>} */
export const inboxPage = () => ({
  title: () => "Inbox",

  async load(query) {
    const tab = TABS.find(({ path }) => path === query.get("tab")) ?? TABS[0];
    // Only the open tasks can be listed for everyone at once.
    const named = isAmong("reader") ? query.get("for") : actor();
    const person = named || (tab === TABS[0] ? "" : actor());
    if (!person && tab !== TABS[0]) return { tab, person };
    return { tab, person, page: await get([tab.path], { for: person, after: query.get("after"), limit: PAGE_LENGTH }) };
  },

  view({ tab, person, page }, query) {
    const link = (/** @type {Tab} */ one) =>
      h("a", { href: hereWith({ tab: one.path, after: null }), "aria-current": one === tab }, one.label);
    const anyone = tab === TABS[0] ? "Everyone" : actor();
    const list = page && (page.items.length > 0 ? tab.show(page.items, person) : empty("Nothing here", tab.nothing));
    return [
      heading("Inbox", person ? `The tasks of ${person}.` : "Everyone's tasks. Name a person to see theirs."),
      h("div.card", {},
        h("nav.tabs", { "aria-label": "Lists" }, TABS.map(link)),
        isAmong("reader") && filters(textFilter(query, "for", "Person", anyone)),
        page ? [list, pager(page, query)] : empty("Whose?", "Name a person above.")),
    ];
  },
});

/** @param {{instance: number, definition: string}} row */
const where = ({ instance, definition }) => [instanceLink(instance), h("span.muted", {}, ` ${definition}`)];

/**
 * @param {Api.Task[]} tasks
 * @param {string} person
 */
function open(tasks, person) {
  /** @param {Api.Task} task */
  const name = (task) => [
    h("strong", {}, task.name ?? task.node), " ",
    task.countersign && pill("countersign"),
    task.claimed && pill("active", "claimed"),
  ];
  return table(tasks, (task) => task.task, [
    ["Task", name, "lead"],
    ["Instance", where],
    ["Started by", (task) => task.initiator ?? none],
    ["For", (task) => task.actors.join(", ") || "Anyone"],
    ["Waiting", (task) => h("span", { title: task.created }, lasting(task.created)), "number"],
    isAmong("user") && ["Actions", (task) => taskButtons(task, person || actor()), "acts"],
  ]);
}

/** @param {Api.DoneTask[]} tasks */
function done(tasks) {
  return table(tasks, (task) => task.task, [
    ["Task", (task) => h("strong", {}, task.name ?? task.node), "lead"],
    ["Instance", where],
    ["Action", (task) => [pill(task.action), task.overridden && h("span.faint", {}, " as an operator")], "tight"],
    ["Comment", (task) => task.comment ?? none],
    ["When", (task) => when(task.done), "tight"],
  ]);
}

/**
 * @param {Api.Copy[]} rows
 * @param {string} person
 */
function copies(rows, person) {
  const areOwn = isAmong("user") && (!identity?.authenticated || person === actor());
  /** @param {Api.Copy} copy */
  const markRead = ({ instance }) => ask({
    title: `Mark the copy of #${instance} as read`,
    verb: "Mark as read",
    needsReason: false,
    as: person,
    body: () => h("p.muted", {}, "Its history will say that you have read it."),
    change: () => ({ path: ["copies", instance, "read"] }),
  });
  return table(rows, (copy) => copy.instance, [
    ["Instance", (copy) => [where(copy), " ", !copy.read && pill("active", "unread")], "lead"],
    ["State", (copy) => pill(copy.state), "tight"],
    ["Started by", (copy) => copy.initiator ?? none],
    ["Sent", (copy) => when(copy.sent), "tight"],
    areOwn && ["Actions", (copy) => !copy.read && button("Mark as read", () => markRead(copy), "small"), "acts"],
  ]);
}
