// Which page is at which path, and for which roles.

import { href } from "../core/address.js";
import { h } from "../core/dom.js";
import { identity, isAmong } from "../core/session.js";
import { instancePage } from "../instance/page.js";
import { definitionPage } from "../pages/definition.js";
import { definitionsPage } from "../pages/definitions.js";
import { inboxPage } from "../pages/inbox.js";
import { listPage } from "../pages/instances.js";
import { messagesPage } from "../pages/messages.js";
import { empty } from "../parts/blocks.js";

/** @import { Page } from "../core/screen.js" */

/**
 * @typedef {object} Section
 * @property {string} path
 * @property {string} label
 * @property {Api.Role[]} roles beside the operator
 * @property {() => Page<any>} list
 * @property {(id: string) => Page<any>} [one]
 */

/** @type {Section[]} */
const SECTIONS = [
  { path: "definitions", label: "Definitions", roles: ["reader"], list: definitionsPage, one: definitionPage },
  { path: "instances", label: "Instances", roles: ["reader", "user"], list: () => listPage(false), one: instancePage },
  { path: "runs", label: "Runs", roles: ["reader", "user"], list: () => listPage(true) },
  { path: "inbox", label: "Inbox", roles: ["reader", "user"], list: inboxPage },
  { path: "messages", label: "Held messages", roles: ["reader"], list: messagesPage },
];

export const sections = () => SECTIONS.filter(({ roles }) => isAmong(...roles));

/** @param {string[]} path */
export const sectionOf = ([first]) => first ?? (isAmong("reader") ? "definitions" : "inbox");

/** @param {string[]} path */
export function pageAt(path) {
  if (!identity) return undefined;
  if (identity.role === "worker") {
    return notice("This token is a worker's", "Workers use the API. Sign out, and sign in with a person's token.");
  }
  const section = SECTIONS.find((section) => section.path === sectionOf(path));
  if (section && !isAmong(...section.roles)) {
    return notice(`${section.label} are not open to you`, `Your token has the role ${identity.role}.`);
  }
  const page = [section?.list, section?.one][Math.max(0, path.length - 1)];
  return page?.(path[1]) ?? notice("There is no such page", "The address may be mistyped.");
}

/**
 * @param {string} title
 * @param {string} text
 * @returns {Page<null>}
 */
function notice(title, text) {
  const home = sections().length > 0 && h("a.button", { href: href([]) }, "Go to the first page");
  return { load: async () => null, title: () => title, view: () => h("div.card", {}, empty(title, text, home)) };
}
