// Instances, or only the runs of pipelines: newest first, with filters.

import { hereWith, href } from "../core/address.js";
import { ROOT, get, getAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { isAmong } from "../core/session.js";
import { PAGE_LENGTH, empty, heading, note, pager, table } from "../parts/blocks.js";
import { choiceFilter, filters, switchFilter, textFilter } from "../parts/filters.js";
import { definitionLink, instanceLink, lasting, none, statePills, when } from "../parts/format.js";

const STATES = ["active", "suspended", "completed", "failed", "cancelled", "rejected", "withdrawn"];
/** The filters that only a link sets. */
const LINKED = { version: "Version", node: "At the node", parent: "Called by", forked_from: "Forked from" };
const FILTERS = ["definition", "state", "key", "incident", ...Object.keys(LINKED)];

/** @typedef {{page: Api.Page<Api.Summary>, definitions?: Api.Definition[], byNumber?: Api.Summary}} Data */

/**
 * The instance whose number this text is. The list is asked, since that refuses nothing.
 * @param {string} text
 * @returns {Promise<Api.Summary | undefined>}
 */
export async function numbered(text) {
  const id = Number(/^#?(\d{1,15})$/.exec(text)?.[1]);
  const next = id > 0 ? (await get(["instances"], { after: id - 1, limit: 1 })).items[0] : undefined;
  return next?.instance === id ? next : undefined;
}

/**
 * @param {boolean} runs
 * @returns {import("../core/screen.js").Page<Data>}
 */
export const listPage = (runs) => ({
  title: () => (runs ? "Runs" : "Instances"),

  async load(query) {
    const fields = Object.fromEntries([...FILTERS, "after"].map((name) => [name, query.get(name)]));
    const [page, definitions, byNumber] = await Promise.all([
      get(["instances"], { ...fields, runs, newest_first: true, limit: PAGE_LENGTH }),
      isAmong("reader") ? getAll(["definitions"]) : undefined,
      numbered(fields.key ?? ""),
    ]);
    return { page, definitions, byNumber };
  },

  view({ page, definitions, byNumber }, query) {
    const [title, label] = runs ? ["Runs", "Pipeline"] : ["Instances", "Definition"];
    const ids = definitions?.filter((one) => one.kind === "pipeline" || !runs).map((one) => one.definition);
    const chips = Object.entries(LINKED).map(([name, words]) => query.has(name) &&
      h("a.chip", { href: hereWith({ [name]: null, after: null }), title: "Remove this filter" },
        `${words} ${query.get(name)}`));
    const isFiltered = FILTERS.some((name) => query.has(name));
    const whose = isAmong("reader") ? "" : " that you have started";
    return [
      heading(title, `${runs ? "The runs of pipelines" : "All instances"}${whose}, newest first.`),
      h("div.card", {},
        filters(
          ids ? choiceFilter(query, "definition", label, ids) : textFilter(query, "definition", label, "All"),
          choiceFilter(query, "state", "State", STATES),
          textFilter(query, "key", "Key", "Exact key"),
          !runs && switchFilter(query, "incident", "With an incident"),
          chips,
          isFiltered && h("a.clear", { href: href([runs ? "runs" : "instances"]) }, "Clear filters"),
        ),
        byNumber && note(["Or did you mean the instance with that number, ", instanceLink(byNumber.instance), "?"]),
        page.items.length > 0 ? instanceTable(page.items, runs) : nothing(runs, isFiltered || query.has("after")),
        pager(page, query)),
    ];
  },
});

/**
 * @param {Api.Summary[]} instances
 * @param {boolean} runs
 */
function instanceTable(instances, runs) {
  /** @param {Api.Summary} row */
  const progress = ({ run, state }) => run && h("span.progress", { class: state },
    h("progress", { max: run.step_count, value: run.done_count, "aria-hidden": true }),
    `${run.done_count} of ${run.step_count}`);
  return table(instances, (row) => row.instance, [
    [runs ? "Run" : "Instance", (row) => instanceLink(row.instance), "lead tight"],
    [runs ? "Pipeline" : "Definition", (row) => definitionLink(row.definition, row.version)],
    ["Key", (row) => row.key ?? none],
    ["State", (row) => statePills(row, row.incident_count), "tight corner"],
    runs && ["Steps", progress, "tight"],
    ["At", (row) => row.node_names.join(", ") || none],
    ["Started", (row) => when(row.started), "tight"],
    ["By", (row) => row.initiator ?? none, "minor"],
    ["Duration", (row) => lasting(row.started, row.ended), "number"],
    runs && ["Cost", (row) => (row.run?.cost ? spell(row.run.cost) : none), "number"],
  ]);
}

/**
 * @param {boolean} runs
 * @param {boolean} isNarrowed
 */
function nothing(runs, isNarrowed) {
  if (isNarrowed) return empty("Nothing matches", "Clear a filter to see more. A key must match exactly.");
  if (!isAmong("reader")) return empty("You have started none", "What others have started for you is in your inbox.");
  const [title, what] = runs ? ["No runs yet", "pipeline"] : ["No instances yet", "definition"];
  const command = h("code", {}, `perdure --server ${ROOT.href.slice(0, -1)} start ID`);
  const next = [`Open a ${what} and start it, or use `, command, "."];
  return empty(title, next, h("a.button", { href: href(["definitions"]) }, "Definitions"));
}
