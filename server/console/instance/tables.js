// The tables under an instance: a run's steps, the decisions of people, and its children and forks.

import { href } from "../core/address.js";
import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { panel, table } from "../parts/blocks.js";
import { definitionLink, figure, instanceLink, lasting, none, pill, prose, statePills, when } from "../parts/format.js";
import { stepStatus } from "./naming.js";

/** @import { Data } from "./load.js" */

/** @param {Data} data */
export function stepsPanel({ now, then, record }) {
  if (!then.steps) return null;
  // What was running at a past moment had run until then.
  const end = then.ended ?? (then.position === now.position ? new Date().toISOString() : record.time);
  const [origin, span] = [Date.parse(then.started), Math.max(1, Date.parse(end) - Date.parse(then.started))];
  /** @param {Api.Step} step */
  const bar = ({ started, ended, status }) => {
    if (!started) return null;
    const [from, to] = [started, ended ?? end].map((time) => Math.max(0, (99 * (Date.parse(time) - origin)) / span));
    const place = { x: `${Math.min(from, 99)}%`, width: `${Math.max(1, to - from)}%`, height: "100%", rx: 2 };
    return h("svg.span", { class: status, "aria-hidden": true }, h("rect", place));
  };
  /** @param {Api.Step} step */
  const status = (step) => {
    const { item_count: count, done_count: done } = step;
    return [pill(stepStatus(then, step)), count !== null && done !== null && ` ${figure(done)} of ${figure(count)}`];
  };
  return panel("Steps", table(then.steps, (row) => row.step, [
    ["Step", (row) => [h("strong", {}, row.step), row.error !== null && h("p.bad", {}, prose(row.error))], "lead"],
    ["Status", status, "tight corner"],
    ["Attempts", (row) => row.attempts || none, "number"],
    ["Started", (row) => (row.started ? when(row.started) : none), "tight"],
    ["Time", (row) => (row.started ? lasting(row.started, row.ended ?? end) : none), "number"],
    ["Timeline", bar, "wide minor"],
    ["Cost", (row) => (row.cost ? spell(row.cost) : none), "number"],
    ["Tokens used", (row) => (row.tokens ? figure(row.tokens) : none), "number"],
  ]));
}

/** @param {Data} data */
export function decisionsPanel({ then: { done_tasks } }) {
  const MOST = 100;
  return done_tasks.length > 0 && panel("Decisions", table(done_tasks.slice(-MOST), (row) => row.task, [
    ["Task", (row) => row.name ?? row.node, "lead"],
    ["Action", (row) => pill(row.action), "tight corner"],
    ["By", (row) => [row.actor ?? none, row.overridden && h("span.faint", {}, " as an operator")]],
    ["Comment", (row) => row.comment ?? none, "wide"],
    ["When", (row) => when(row.done), "tight"],
  ]), done_tasks.length > MOST && h("span.faint", {}, `The last ${MOST} of ${figure(done_tasks.length)}`));
}

/**
 * @param {string} title
 * @param {Api.Page<Api.Summary> | undefined} page
 * @param {import("../core/address.js").Fields} filter that lists them all
 */
export function relatedPanel(title, page, filter) {
  return !!page?.items.length && panel(title, table(page.items, (row) => row.instance, [
    ["Instance", (row) => instanceLink(row.instance), "lead tight"],
    ["Definition", (row) => definitionLink(row.definition, row.version)],
    ["State", (row) => statePills(row, row.incident_count), "tight corner"],
    ["At", (row) => row.node_names.join(", ") || none],
    ["Started", (row) => when(row.started), "tight"],
  ]), page.next !== null && h("a", { href: href(["instances"], filter) }, "See all"));
}
