// An instance's records, each a link to the moment after it.

import { hereWith } from "../core/address.js";
import { h } from "../core/dom.js";
import { panel } from "../parts/blocks.js";
import { counted, figure, prose, when } from "../parts/format.js";
import { recordsOf } from "./load.js";

const BAD = /incident-raised|failed|job-interrupted/;

/** @type {Element | undefined} */
let revealed;

/** One line for those that follow each other at one node. @param {Api.Event[]} events */
export function told(events) {
  /** @type {Api.Event[][]} */
  const lines = [];
  for (const event of events) {
    const line = lines.at(-1);
    if (line?.[0].node === event.node && line.length < 3) line.push(event);
    else lines.push([event]);
  }
  /** @type {(event: Api.Event, index: number) => import("../core/dom.js").View} */
  const words = ({ type, text }, index) =>
    [index > 0 && " · ", h("span", { class: BAD.test(type) && "bad" }, prose(text))];
  return lines.map((line) =>
    h("li", {}, line[0].node && [h("strong", {}, line[0].node_name || line[0].node), " "], line.map(words)));
}

/** @param {Api.Entry} record */
export const author = ({ actor, authenticated }) =>
  actor !== null && h("span.actor", { title: authenticated ? "Proved by a token" : "Only claimed" }, actor);

/** @param {import("./load.js").Data} data */
export function historyPanel(data) {
  const [records, { position: shown }] = [recordsOf(data), data.record];
  /** @type {(record: Api.Entry, index: number) => import("../core/dom.js").View} */
  const entry = (record, index) => {
    const { position, time, reason, events, more_event_count } = record;
    const place = data.isWhole ? `Moment ${index + 1}` : `Position ${figure(position)}`;
    const rest = !!more_event_count && h("li.faint", {}, `and ${counted(more_event_count, "more event")}`);
    return h("li", { key: position, class: position > shown && "later" },
      h("a", { href: hereWith({ at: position }), "aria-current": position === shown },
        h("div.stamp", {}, h("strong", {}, place), when(time), author(record)),
        reason !== null && h("q", {}, reason),
        h("ul.events", {}, told(events), rest)));
  };
  queueMicrotask(reveal);
  const extent = data.isWhole ? counted(records.length, "moment") : "The moments round this one";
  return panel("History", h("ol.history.scroll", {}, records.map(entry)), h("span.faint", {}, extent));
}

/** Scrolls the list, and not the page, once for each record that becomes the shown one. */
function reveal() {
  const list = document.querySelector(".history");
  const current = list?.querySelector('[aria-current="true"]');
  if (!list || !current || current === revealed) return;
  revealed = current;
  const [outer, inner] = [list.getBoundingClientRect(), current.getBoundingClientRect()];
  const margin = Math.max(0, outer.height - inner.height) / 4;
  if (inner.top < outer.top || inner.bottom > outer.bottom) list.scrollTop += inner.top - outer.top - margin;
}
