// The form above a list. Its fields are those of the URL.

import { go, hereWith } from "../core/address.js";
import { h } from "../core/dom.js";

/** @import { View } from "../core/dom.js" */

/** @param {View[]} fields */
export function filters(...fields) {
  /** @param {Event & {currentTarget: HTMLFormElement}} event */
  function apply(event) {
    event.preventDefault();
    const inputs = /** @type {NodeListOf<HTMLInputElement>} */ (event.currentTarget.querySelectorAll("[name]"));
    const values = [...inputs].map(({ name, type, checked, value }) => [name, type === "checkbox" ? checked : value]);
    // A version and a node belong to the definition that they were chosen with.
    const isOfAnother = event.target instanceof HTMLSelectElement && event.target.name === "definition";
    go(hereWith({ ...Object.fromEntries(values), after: null, ...(isOfAnother && { version: null, node: null }) }));
  }
  return h("form.filters", { onsubmit: apply, onchange: apply }, fields, h("button", { hidden: true }));
}

/**
 * @param {URLSearchParams} query
 * @param {string} name
 * @param {string} label
 * @param {string} placeholder
 */
export const textFilter = (query, name, label, placeholder) =>
  h("label.field", {}, h("span", {}, label),
    h("input", { name, placeholder, autocomplete: "off", value: query.get(name) ?? "" }));

/**
 * @param {URLSearchParams} query
 * @param {string} name
 * @param {string} label
 * @param {string[]} choices
 */
export function choiceFilter(query, name, label, choices) {
  const chosen = query.get(name) ?? "";
  const options = [...new Set(["", ...choices, chosen])].map((value) =>
    h("option", { key: value, value }, value || "All"));
  return h("div.field", {}, h("label", { for: name }, label), h("select", { id: name, name, value: chosen }, options));
}

/**
 * @param {URLSearchParams} query
 * @param {string} name
 * @param {string} label
 */
export const switchFilter = (query, name, label) =>
  h("label.check", {}, h("input", { type: "checkbox", name, checked: query.get(name) === "true" }), label);
