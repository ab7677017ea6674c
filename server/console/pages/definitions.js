// The first page: all definitions, with how many instances each has at work.

import { href } from "../core/address.js";
import { ROOT, get, getAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { empty, heading, table } from "../parts/blocks.js";
import { figure, none, pill } from "../parts/format.js";

/** @import { Fields } from "../core/address.js" */
/** @import { Column } from "../parts/blocks.js" */

/** @typedef {"active" | "suspended" | "with_incident"} Count */

/** @type {[Count, string, Fields][]} */
const COUNTS = [
  ["active", "Active", { state: "active" }],
  ["suspended", "Suspended", { state: "suspended" }],
  ["with_incident", "With an incident", { incident: true }],
];

/**
 * @param {Api.VersionCount[]} versions
 * @param {Count} count
 */
const sum = (versions, count) => versions.reduce((all, version) => all + version[count], 0);

/**
 * Each count is a link to the instances that it counts.
 * @template Row
 * @param {Api.VersionCount[]} versions
 * @param {(row: Row) => {definition: string, version?: number}} of
 * @returns {Column<Row>[]}
 */
export const countColumns = (versions, of) =>
  COUNTS.map(([count, title, fields]) => [title, (row) => {
    const { definition, version } = of(row);
    const own = versions.filter((one) => one.definition === definition && one.version === (version ?? one.version));
    const target = href(["instances"], { definition, version, ...fields });
    return sum(own, count) ? h("a.count", { href: target, class: count }, figure(sum(own, count))) : none;
  }, "number"]);

/** @param {Api.Definition} definition */
export function statusPill({ deployed, enabled }) {
  if (!deployed) return pill("undeployed");
  return enabled ? pill("completed", "enabled") : pill("suspended", "disabled");
}

/** @returns {import("../core/screen.js").Page<{definitions: Api.Definition[], versions: Api.VersionCount[]}>} */
export const definitionsPage = () => ({
  title: () => "Definitions",

  async load() {
    const [definitions, { versions }] = await Promise.all([getAll(["definitions"]), get(["unfinished"])]);
    return { definitions, versions };
  },

  view({ definitions, versions }) {
    const tile = (/** @type {typeof COUNTS[0]} */ [count, title, fields]) =>
      h("a.card.tile", { href: href(["instances"], fields), class: sum(versions, count) > 0 && count },
        h("strong", {}, figure(sum(versions, count))),
        title);
    const link = (/** @type {Api.Definition} */ { definition }) =>
      h("a.id", { href: href(["definitions", definition]) }, definition);
    const first = ["Deploy a BPMN model, a pipeline or an approval flow, and it appears here: ",
      h("code", {}, `perdure --server ${ROOT.href.slice(0, -1)} deploy FILE`)];
    return [
      heading("Definitions", "The processes and pipelines in this store, and their unfinished instances."),
      definitions.length > 0 && h("div.tiles", {}, COUNTS.map(tile)),
      h("div.card", {}, definitions.length === 0 ? empty("Nothing is deployed yet", first) :
        table(definitions, (row) => row.definition, [
          ["Id", link, "lead"],
          ["Name", (row) => row.name || none],
          ["Kind", (row) => (row.kind === "pipeline" ? "Pipeline" : "Process"), "tight minor"],
          ["Status", statusPill, "tight corner"],
          ["Version", (row) => row.version, "number"],
          ...countColumns(versions, (/** @type {Api.Definition} */ { definition }) => ({ definition })),
        ])),
    ];
  },
});
