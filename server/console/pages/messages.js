// Held messages, each with why it waits.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { PAGE_LENGTH, empty, heading, pager, table } from "../parts/blocks.js";
import { filters, textFilter } from "../parts/filters.js";
import { definitionLink, instanceLink, lasting, none, pill, prose, sentence, when } from "../parts/format.js";
import { inFull } from "../parts/variables.js";

/** @param {Api.HeldMessage} message */
const reasons = ({ holds }) => holds.map(({ cause, text, instance, definition }) =>
  h("p.hold", {},
    pill("suspended", cause.replace("-", " ")), " ", prose(sentence(text)), " ",
    instance === null ? definition !== null && ["See ", definitionLink(definition), "."] : instanceLink(instance)));

/** @returns {import("../core/screen.js").Page<Api.Page<Api.HeldMessage>>} */
export const messagesPage = () => ({
  title: () => "Held messages",

  load: (query) => get(["messages"], { name: query.get("name"), after: query.get("after"), limit: PAGE_LENGTH }),

  view(page, query) {
    const nothing = query.size > 0
      ? empty("Nothing matches", "A name must match exactly. Empty the field to see all.")
      : empty("No message is held", "One that is published and finds no taker waits here, until its time runs out.");
    return [
      heading("Held messages", "Messages that have come and are yet to be taken, oldest first."),
      h("div.card", {},
        filters(textFilter(query, "name", "Name", "Exact name")),
        page.items.length === 0 ? nothing : table(page.items, (row) => row.message, [
          ["Message", (row) => h("strong", {}, row.name), "lead"],
          ["Key", (row) => row.key ?? none],
          ["Why it waits", reasons, "wide"],
          ["Variables", (row) => (Object.keys(row.variables).length > 0 ? inFull(row.variables) : none)],
          ["Held for", (row) => h("span", { title: row.since }, lasting(row.since)), "number"],
          ["Expires", (row) => (row.expires ? when(row.expires) : "Not until there is room"), "tight"],
        ]),
        pager(page, query)),
    ];
  },
});
