// What pages are laid out with.

import { hereWith } from "../core/address.js";
import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/** @import { View } from "../core/dom.js" */

export const PAGE_LENGTH = 50;

/**
 * @param {View} title
 * @param {View} below
 * @param {View} [actions]
 */
export const heading = (title, below, actions) =>
  h("div.heading", {}, h("div", {}, h("h1", {}, title), below && h("p", {}, below)), h("div.actions", {}, actions));

/**
 * @param {string} title
 * @param {View} body
 * @param {View} [aside] beside the title
 */
export const panel = (title, body, aside) =>
  h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), aside), body);

/** Those with no value are left out. @param {[string, View][]} pairs */
export const facts = (pairs) =>
  h("dl.facts", {}, pairs.map(([name, value]) => !!value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/**
 * @param {string} title
 * @param {View} text what to do next
 * @param {View} [action]
 */
export const empty = (title, text, action) =>
  h("div.empty", {}, icon("empty"), h("h2", {}, title), h("p", {}, text), action);

/** @param {View} text */
export const note = (text) => h("p.note", {}, text);

/**
 * @param {"warning" | "danger"} tone
 * @param {View} title
 * @param {View} text
 * @param {View} [actions]
 */
export const banner = (tone, title, text, actions) =>
  h("div.banner", { class: tone },
    icon("alert"),
    h("div.words", {}, h("strong", {}, title), h("p", {}, text)),
    h("div.actions", {}, actions));

/**
 * @param {View} label
 * @param {() => unknown} onclick
 * @param {string} [classes]
 */
export const button = (label, onclick, classes) =>
  h("button.button", { type: "button", class: classes, onclick }, label);

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => View, classes?: string] | false} Column
 */

/**
 * On a narrow screen each row is a card, whose cells have their column's title.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} key
 * @param {Column<Row>[]} columns
 */
export function table(rows, key, columns) {
  const shown = columns.filter((column) => column !== false);
  const titles = shown.map(([title, , classes]) => h("th", { scope: "col", class: classes }, h("span", {}, title)));
  /** @param {Row} row */
  const cells = (row) =>
    shown.map(([title, cell, classes]) => h("td", { class: classes, "data-title": title }, h("div", {}, cell(row))));
  return h("div.table", {}, h("table", {},
    h("thead", {}, h("tr", {}, titles)),
    h("tbody", {}, rows.map((row) => h("tr", { key: key(row) }, cells(row))))));
}

/**
 * @param {Api.Page<unknown>} page
 * @param {URLSearchParams} query
 */
export function pager({ next, damaged }, query) {
  return [
    damaged && note(`Left out of lists, for damage: ${damaged.join(", ")}. Run perdure verify.`),
    (next !== null || query.has("after")) && h("nav.pager", { "aria-label": "Pages" },
      query.has("after") && h("a.button", { href: hereWith({ after: null }) }, icon("first"), "First page"),
      next !== null && h("a.button", { href: hereWith({ after: next }) }, "Next page", icon("next"))),
  ];
}
