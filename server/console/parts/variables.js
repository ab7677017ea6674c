// Variables and their values.

import { h } from "../core/dom.js";
import { hasParts, spell } from "../core/json.js";
import { note } from "./blocks.js";
import { counted } from "./format.js";

/** @import { View } from "../core/dom.js" */

const SHORT = 80;
const LONGEST = 50_000;
const MOST_VARIABLES = 500;

/**
 * @param {string} text
 * @param {number} length
 */
const cut = (text, length) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);

/** So that a large value is not spelled again at each redraw. @type {WeakMap<object, string>} */
const indented = new WeakMap();

/** Text is shown as it is, with no escapes. @param {unknown} value */
function inLines(value) {
  if (!hasParts(value)) return typeof value === "string" ? `"${value}"` : spell(value);
  const text = indented.get(value) ?? spell(value, 2);
  indented.set(value, text);
  return text;
}

/** Its beginning. @param {unknown} value */
function inOneLine(value) {
  const text = inLines(value).slice(0, 50 * SHORT);
  return hasParts(value) ? text.replace(/,\n */g, ", ").replace(/\n */g, "") : text;
}

/** @param {unknown} value */
export const briefly = (value) =>
  h("code.value", { class: hasParts(value) ? null : typeof value }, cut(inOneLine(value), SHORT));

/** A long one opens. @param {unknown} value */
export function inFull(value) {
  if (inOneLine(value).length <= SHORT) return briefly(value);
  const text = inLines(value);
  return h("details.long", {},
    h("summary", {}, briefly(value)),
    h("pre", {}, cut(text, LONGEST)),
    text.length > LONGEST && note(`It has ${counted(text.length, "character")}. The API gives all of them.`));
}

/**
 * @param {Api.Variables} variables
 * @param {{changed?: Set<string>, action?: (name: string) => View}} [options]
 */
export function variableList(variables, { changed, action } = {}) {
  const all = Object.entries(variables);
  const row = (/** @type {[string, unknown]} */ [name, value]) =>
    h("div", { key: name, class: changed?.has(name) && "changed" },
      h("dt", {}, name),
      h("dd", {}, inFull(value), action?.(name)));
  return [
    h("dl.variables", {}, all.slice(0, MOST_VARIABLES).map(row)),
    all.length > MOST_VARIABLES && note(`The API gives ${counted(all.length - MOST_VARIABLES, "more variable")}.`),
  ];
}
