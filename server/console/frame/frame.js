// What is round every page: the bar, the state of the connection, and why a page cannot be shown.

import { here, href } from "../core/address.js";
import { h } from "../core/dom.js";
import { awaySince } from "../core/live.js";
import { opened, refresh } from "../core/screen.js";
import { identity, signOut } from "../core/session.js";
import { banner, empty } from "../parts/blocks.js";
import { clock, prose, sentence } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { sectionOf, sections } from "./routes.js";
import { searchBox } from "./search.js";
import { signInForm } from "./sign-in.js";
import { themeSwitch } from "./theme.js";

/**
 * @param {string} pageKey
 * @param {() => void} identityChanged
 */
export function frame(pageKey, identityChanged) {
  const skip = () => document.querySelector("main")?.focus();
  const content = identity === null ? signInForm(identityChanged) : page();
  return [
    h("button.skip", { type: "button", onclick: skip }, "Skip to the content"),
    bar(identityChanged),
    h("div.away", { role: "alert" }, awaySince && [
      h("strong", {}, "The server is away. "),
      identity && `This page is as of ${clock(awaySince)}. `,
      "Trying again…",
    ]),
    h("main", { tabindex: -1 }, h("div.page", { key: pageKey }, content)),
  ];
}

/** @param {() => void} identityChanged */
function bar(identityChanged) {
  const isRun = opened?.data?.now?.steps;
  const current = isRun ? "runs" : sectionOf(here().path);
  const links = sections().map(({ path, label }) =>
    h("a", { href: href([path]), "aria-current": path === current && "page" }, label));
  const leave = () => {
    signOut();
    identityChanged();
  };
  return h("header.bar", {},
    h("a.brand", { href: href([]) }, h("span.mark", {}, icon("history")), "Perdure"),
    links.length > 0 && [h("nav", { "aria-label": "Sections" }, links), searchBox()],
    h("div.tools", {},
      links.length > 0 && h("span.pulse", { class: awaySince && "lost" }, awaySince ? "Away" : "Live"),
      themeSwitch(),
      identity?.authenticated && [
        h("span.who", {}, h("strong", {}, identity.actor), identity.role),
        h("button.icon-button", { type: "button", title: "Sign out", "aria-label": "Sign out", onclick: leave },
          icon("exit")),
      ]));
}

function page() {
  const { page, data, query, problem } = opened ?? {};
  if (problem && (data === undefined || [400, 403, 404].includes(problem.status))) {
    const title = { 403: "This is not open to you", 404: "Not found" }[problem.status] ?? "This cannot be shown";
    const again = h("button.button", { type: "button", onclick: refresh }, "Try again");
    return h("div.card", {}, empty(title, prose(sentence(problem.message)), again));
  }
  if (!page || !query || data === undefined) return h("p.loading", {}, "Loading…");
  const isOwnFault = problem && !awaySince;
  return [
    isOwnFault && banner("warning", "This page may be out of date", prose(sentence(problem.message))),
    page.view(data, query),
  ];
}
