// One definition: where the tokens of a version rest, its versions, and what starts it.

import { go, hereWith, href, numberIn } from "../core/address.js";
import { get, getText } from "../core/api.js";
import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { isOperator } from "../core/session.js";
import { Drawing } from "../diagram/drawing.js";
import { Viewer } from "../diagram/viewer.js";
import { button, heading, note, panel, table } from "../parts/blocks.js";
import { ask, field, jsonField, variablesOf } from "../parts/dialog.js";
import { capital, figure, none, pill, when } from "../parts/format.js";
import { countColumns, statusPill } from "./definitions.js";

/**
 * @typedef {object} Data
 * @property {Api.Definition} definition
 * @property {number} version the one that is drawn
 * @property {Api.NodeLoad[]} nodes
 * @property {Api.VersionCount[]} versions
 * @property {Api.Trigger[]} triggers
 * @property {Drawing} drawing
 * @property {Viewer} viewer
 */

/**
 * @param {string} id
 * @returns {import("../core/screen.js").Page<Data>}
 */
export const definitionPage = (id) => ({
  title: ({ definition }) => definition.name || id,

  async load(query, { data }) {
    const path = ["definitions", id];
    /** @type {Api.Definition} */
    const definition = await get(path);
    const version = numberIn(query, "version") ?? definition.version;
    const [{ nodes }, { versions }, { triggers }] = await Promise.all([
      get([...path, "tokens"], { version }),
      get(["unfinished"]),
      definition.kind === "pipeline" ? get([...path, "triggers"]) : { triggers: [] },
    ]);
    const same = data?.version === version ? data : undefined;
    const isDrawn = same && spell(same.nodes) === spell(nodes);
    const drawing = isDrawn ? same.drawing : new Drawing(await getText([...path, "diagram"], { version }));
    const viewer = same?.viewer ?? new Viewer((node) => go(href(["instances"], { definition: id, version, node })));
    return { definition, version, nodes, versions, triggers, drawing, viewer };
  },

  view(data) {
    const { definition, version, drawing, viewer } = data;
    const [section, kind] = definition.kind === "pipeline" ? ["runs", "Pipeline"] : ["instances", "Process"];
    return [
      heading(
        [definition.name || id, statusPill(definition)],
        [`${kind} `, h("code", {}, id), ` · version ${version} of ${definition.version}`],
        [
          h("a.button", { href: href([section], { definition: id }) }, `All ${section}`),
          isOperator() && definition.deployed && [
            button(definition.enabled ? "Disable" : "Enable", () => switchOver(definition)),
            definition.enabled && button("Start…", () => start(id), "primary"),
          ],
        ],
      ),
      viewer.view(drawing, [["blue", "Tokens"], ["red", "Incidents"]]),
      h("div.columns", {}, tokens(data), versionList(data)),
      definition.kind === "pipeline" ? triggerList(data) : starterList(data),
    ];
  },
});

/** @param {Data} data */
function tokens({ definition: { definition }, version, nodes, drawing }) {
  const at = (/** @type {Api.NodeLoad} */ { node }) => href(["instances"], { definition, version, node });
  return panel("Where tokens rest", nodes.length === 0 ? note(`Version ${version} has no unfinished instance.`) :
    table(nodes, (row) => row.node, [
      ["Node", (row) => h("a", { href: at(row) }, drawing.nameOf(row.node)), "lead"],
      ["Tokens", (row) => figure(row.token_count), "number"],
      ["Incidents", (row) =>
        (row.incident_count ? h("span.count.with_incident", {}, figure(row.incident_count)) : none),
        "number"],
    ]));
}

/** @param {Data} data */
function versionList({ definition: { definition, version: latest }, version, versions }) {
  const all = Array.from({ length: latest }, (_, index) => latest - index);
  const link = (/** @type {number} */ one) => [
    h("a", { href: hereWith({ version: one }), "aria-current": one === version }, `Version ${one}`),
    one === latest && h("span.faint", {}, " latest"),
  ];
  return panel("Versions", h("div.scroll", {}, table(all, (one) => one, [
    ["Version", link, "lead tight"],
    ...countColumns(versions, (/** @type {number} */ version) => ({ definition, version })),
  ])));
}

/** @param {Data} data */
function starterList({ definition: { starters }, drawing }) {
  return panel("Starters", starters.length === 0 ? note("No message, signal or timer starts it now.") :
    table(starters, (row) => `${row.node} ${row.kind} ${row.name}`, [
      ["Node", (row) => drawing.nameOf(row.node), "lead"],
      ["Waits for", (row) => [capital(row.kind), " ", row.name && h("code", {}, row.name)]],
      ["Next due", (row) => (row.due ? when(row.due) : none), "tight"],
    ]));
}

/** @param {Data} data */
function triggerList({ definition: { definition }, triggers }) {
  /** @param {Api.Trigger} trigger */
  const flip = ({ trigger, enabled }) => ask({
    title: `Switch ${enabled ? "off" : "on"} the trigger ${trigger}`,
    verb: `Switch ${enabled ? "off" : "on"}`,
    body: () => h("p.muted", {}, "The setting outlasts deployments."),
    change: () =>
      ({ method: "PATCH", path: ["definitions", definition, "triggers", trigger], body: { enabled: !enabled } }),
  });
  return panel("Triggers", triggers.length === 0 ? note("It has none, so its runs are started by hand.") :
    table(triggers, (row) => row.trigger, [
      ["Trigger", (row) => [row.trigger, " ", !row.enabled && pill("suspended", "off")], "lead"],
      ["Fires at", (row) => [capital(row.kind), " ", row.name && h("code", {}, row.name)]],
      ["Next due", (row) => (row.due ? when(row.due) : none), "tight"],
      isOperator() &&
        ["Actions", (row) => button(`Switch ${row.enabled ? "off" : "on"}`, () => flip(row), "small"), "acts"],
    ]));
}

/** @param {Api.Definition} definition */
function switchOver({ definition, enabled }) {
  const [verb, effect] = enabled
    ? ["Disable", "No new instance starts until it is enabled. Those that have begun go on."]
    : ["Enable", "New instances may start again."];
  ask({
    title: `${verb} ${definition}`,
    verb,
    body: () => h("p.muted", {}, effect),
    change: () => ({ path: ["definitions", definition, verb.toLowerCase()] }),
  });
}

/** @param {string} definition */
function start(definition) {
  ask({
    title: `Start ${definition}`,
    verb: "Start",
    needsReason: false,
    body: () => [
      field("key", "Key", {}, "Optional. Messages and people find the instance by it."),
      jsonField("variables", "Variables", "Optional. A JSON object."),
    ],
    change: ({ key, variables }) =>
      ({ path: ["instances"], body: { definition, key: key || undefined, variables: variablesOf(variables) } }),
    then: ({ instance }) => go(href(["instances", instance])),
  });
}
