// One instance or run. What is above the diagram is of the present, and the rest follows the slider.

import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { isOperator } from "../core/session.js";
import { Viewer } from "../diagram/viewer.js";
import { banner, button, facts, heading, note, panel } from "../parts/blocks.js";
import { definitionLink, figure, lasting, prose, relativeLink, statePills, when } from "../parts/format.js";
import { Unfolding } from "../parts/unfolding.js";
import { variableList } from "../parts/variables.js";
import { changesPanel } from "./changes.js";
import { historyPanel } from "./history.js";
import { load, positionIn } from "./load.js";
import { tokenNames } from "./naming.js";
import { completeByHand, editVariable, plainly, repairButtons } from "./repair.js";
import { Slider } from "./slider.js";
import { decisionsPanel, relatedPanel, stepsPanel } from "./tables.js";
import { waitingPanel } from "./waiting.js";

/** @import { Data } from "./load.js" */

/** @param {Data} data */
const title = ({ now }) => `${now.definition} #${now.instance}`;

/**
 * @param {string} id
 * @returns {import("../core/screen.js").Page<Data>}
 */
export function instancePage(id) {
  const [viewer, slider] = [new Viewer(), new Slider()];
  const banners = new Unfolding(3, "incident");
  const waits = new Unfolding(30, "item");
  const scopes = new Unfolding(10, "token");
  return {
    title,
    load: (query, last) => load(id, query, last),
    view(data, query) {
      const { now, drawing, children, forks } = data;
      /** @type {[string, string][]} */
      const legend = now.steps
        ? [["green", "Completed"], ["blue", "Running or waiting"], ["red", "Failed"], ["grey", "Skipped"]]
        : [["green", "Passed"], ["blue", "Token"], ["red", "Incident"]];
      return [
        heading([title(data), statePills(now, now.incidents.length)], null, repairButtons(data)),
        about(data),
        troubles(data, banners),
        viewer.view(drawing, legend, slider.view(data, query)),
        stepsPanel(data),
        h("div.columns.moment-panels", { "aria-busy": positionIn(query, data) !== data.asked },
          historyPanel(data),
          h("div.stack", {}, changesPanel(data), waitingPanel(data, waits)),
          h("div.stack", {}, variablesPanel(data), localsPanels(data, scopes))),
        decisionsPanel(data),
        relatedPanel("Called instances", children, { parent: id }),
        relatedPanel("Forks", forks, { forked_from: id }),
      ];
    },
  };
}

/** @param {Data} data */
function about({ now }) {
  return facts([
    [now.steps ? "Pipeline" : "Definition", definitionLink(now.definition, now.version)],
    ["Key", now.key],
    ["Started", when(now.started)],
    ["By", now.initiator],
    [now.ended ? "Took" : "Running for", lasting(now.started, now.ended)],
    ["Cost", !!now.cost && spell(now.cost)],
    ["Tokens used", !!now.tokens && figure(now.tokens)],
    ["Called by", now.parent !== null && relativeLink(now.parent)],
    ["Forked from", now.forked_from !== null && relativeLink(now.forked_from, now.forked_at)],
    ["Copies", now.copies.map(({ user }) => user).join(", ")],
  ]);
}

/**
 * @param {Data} data
 * @param {Unfolding} banners
 */
function troubles({ now, drawing }, banners) {
  const retry = isOperator() && !now.erased && button("Retry", () => plainly(now, "retry"), "small");
  const nameOf = tokenNames(now, drawing);
  const incidents = banners.view(now.incidents, (incident) => {
    const job = now.jobs.find(({ job }) => job === incident.job);
    return banner("danger", `Incident at ${nameOf(incident)}: ${incident.kind}`, prose(incident.message), [
      job && isOperator() && button("Complete by hand", () => completeByHand(now, job, drawing), "small"),
      retry,
    ]);
  });
  // Those that failed earlier let the run go on.
  const failures = now.steps?.filter(({ status }) => status === "failed") ?? [];
  const failed = failures.sort((a, b) => String(a.ended).localeCompare(String(b.ended))).at(-1);
  return [
    incidents,
    now.state === "failed" && failed &&
      banner("danger", `The run failed at ${failed.step}`, prose(failed.error ?? ""), retry),
  ];
}

/**
 * @param {Data} data
 * @param {Api.Locals} [locals] or else the instance's own
 */
function editableList(data, locals) {
  const { now, then, diff } = data;
  const mayEdit = isOperator() && then.position === now.position && !now.ended;
  const changes = locals ? diff.locals.filter(({ token }) => token === locals.token) : diff.variables;
  const changed = new Set(changes.map(({ name }) => name));
  /** @param {string} name */
  const action = (name) => mayEdit && h("button.edit",
    { type: "button", "aria-label": `Edit ${name}`, onclick: () => editVariable(data, name, locals) }, "Edit");
  return h("div.scroll", {}, variableList((locals ?? then).variables, { changed, action }));
}

/** @param {Data} data */
function variablesPanel(data) {
  const { erased, variables } = data.then;
  const nothing = erased ? "Its data has been erased." : "It has none at this moment.";
  return panel("Variables", Object.keys(variables).length === 0 ? note(nothing) : editableList(data));
}

/**
 * Those of tokens with an incident come first.
 * @param {Data} data
 * @param {Unfolding} scopes
 */
function localsPanels(data, scopes) {
  const { locals, incidents } = data.then;
  const [nameOf, stopped] = [tokenNames(data.then, data.drawing), new Set(incidents.map(({ token }) => token))];
  const ordered = locals.toSorted((a, b) => Number(stopped.has(b.token)) - Number(stopped.has(a.token)));
  return scopes.view(ordered, (own) => panel(`Local to ${nameOf(own)}`, editableList(data, own)));
}
