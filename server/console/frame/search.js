// Finding an instance by its number or its key.

import { go, href } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { numbered } from "../pages/instances.js";
import { icon } from "../parts/icons.js";

export function searchBox() {
  const label = "Find by number or key";
  return h("form.search", { role: "search", onsubmit: search },
    icon("search"),
    h("input", { type: "search", name: "text", placeholder: label, "aria-label": label, autocomplete: "off" }));
}

/** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
async function search(event) {
  event.preventDefault();
  const form = event.currentTarget;
  const key = String(new FormData(form).get("text")).trim();
  if (!key) return;
  // The list says what is wrong, should the server not answer.
  const found = await Promise.all([numbered(key), get(["instances"], { key, limit: 2 })]).then(
    ([byNumber, byKey]) => new Set([byNumber, ...byKey.items].filter(Boolean).map((one) => one.instance)),
    () => new Set(),
  );
  form.reset();
  go(found.size === 1 ? href(["instances", ...found]) : href(["instances"], { key }));
}
