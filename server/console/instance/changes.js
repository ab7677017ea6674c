// What the shown record changed.

import { h } from "../core/dom.js";
import { note, panel } from "../parts/blocks.js";
import { counted, figure, pill, prose, relativeLink } from "../parts/format.js";
import { briefly } from "../parts/variables.js";
import { author, told } from "./history.js";
import { stepStatus, tokenNames } from "./naming.js";

/** @import { View } from "../core/dom.js" */

const MOST = 100;
const SIGNS = { added: "+", removed: "−", changed: "~" };

/** @typedef {[change: keyof typeof SIGNS, what: string, words: View]} Line */

/**
 * @param {import("./load.js").Data} data
 * @returns {Line[]}
 */
function lines({ diff: { state, nodes, variables, locals, incidents, steps }, then, drawing }) {
  const incidentOf = (/** @type {Api.Change<Api.Incident>} */ { before, after }) =>
    /** @type {Api.Incident} */ (after ?? before);
  const nameOf = tokenNames(then, drawing, [...locals, ...incidents.map(incidentOf)]);
  const named = (/** @type {string} */ text) => [h("strong", {}, text), " "];
  /** @type {<T>(change: Api.Change<T>, show: (side: T) => View) => View} */
  const sides = ({ change, before, after }, show) => [
    change !== "added" && show(/** @type {any} */ (before)),
    change === "changed" && " → ",
    change !== "removed" && show(/** @type {any} */ (after)),
  ];
  /** @type {<T>(items: T[], line: (item: T) => Line) => Line[]} */
  const each = (items, line) => items.map(line);
  const settled = steps.filter(({ before, after }) => (before?.status ?? "pending") !== after?.status);
  return [
    ...each(state ? [state] : [], (one) => [one.change, "State", sides(one, (name) => pill(name))]),
    ...each(incidents, (one) =>
      [one.change, "Incident", [named(nameOf(incidentOf(one))), one.after ? prose(one.after.kind) : "resolved"]]),
    ...each(nodes, ({ node, before, after }) => [after > before ? "added" : "removed", "Token",
      [named(drawing.nameOf(node)), Math.max(before, after) > 1 && `${figure(before)} → ${figure(after)}`]]),
    ...each(variables, (one) => [one.change, "Variable", [named(one.name), sides(one, briefly)]]),
    ...each(settled, (one) => [one.change, "Step", [named(one.step), one.after && pill(stepStatus(then, one.after))]]),
    ...each(locals, (one) =>
      [one.change, "Local", [named(one.name), sides(one, briefly), h("span.faint", {}, ` at ${nameOf(one)}`)]]),
  ];
}

/** @param {import("./load.js").Data} data */
export function changesPanel(data) {
  const { record } = data;
  const [all, { events, reason, set_off_by }] = [lines(data), record];
  const line = (/** @type {Line} */ [change, what, words]) =>
    h("li", {},
      h("span.sign", { class: change, role: "img", "aria-label": change }, SIGNS[change]),
      h("span.muted", {}, what),
      h("span", {}, words));
  /** @param {unknown[]} list */
  const rest = (list) => list.length > MOST && h("li.faint", {}, `and ${figure(list.length - MOST)} more`);
  return panel("What changed", h("div.scroll", {},
    reason !== null && note(["Reason: ", h("q", {}, reason)]),
    set_off_by !== null && note(["Set off by ", relativeLink(set_off_by, record.position)]),
    all.length === 0 ? note("No token moved, and no variable changed.") :
      h("ul.changes", {}, all.slice(0, MOST).map(line), rest(all)),
    h("details.all-events", {},
      h("summary", {}, `${counted(events.length, "event")} at position ${record.position}`),
      h("ul.events", {}, told(events.slice(0, MOST)), rest(events)))), author(record));
}
