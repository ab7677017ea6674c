// One instance or run. What is above the diagram is of the present, and the rest follows the slider.

import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { isOperator } from "../core/session.js";
import { Viewer } from "../diagram/viewer.js";
import { banner, button, facts, heading, note, panel } from "../parts/blocks.js";
import { counted, definitionLink, figure, lasting, prose, relativeLink, statePills, when } from "../parts/format.js";
import { variableList } from "../parts/variables.js";
import { changesPanel } from "./changes.js";
import { historyPanel } from "./history.js";
import { load, positionIn } from "./load.js";
import { completeByHand, plainly, repairButtons, setVariables } from "./repair.js";
import { Slider } from "./slider.js";
import { decisionsPanel, relatedPanel, stepsPanel } from "./tables.js";
import { waitingPanel } from "./waiting.js";

/** @import { Data } from "./load.js" */

const MOST_BANNERS = 3;
const MOST_LOCALS = 10;

/** @param {Data} data */
const title = ({ now }) => `${now.definition} #${now.instance}`;

/**
 * @param {string} id
 * @returns {import("../core/screen.js").Page<Data>}
 */
export function instancePage(id) {
  const [viewer, slider] = [new Viewer(), new Slider()];
  return {
    title,
    load: (query, last) => load(id, query, last),
    view(data, query) {
      const { now, drawing, children, forks } = data;
      /** @type {[string, string][]} */
      const legend = now.steps
        ? [["green", "Completed"], ["blue", "Running"], ["red", "Failed"], ["grey", "Skipped"]]
        : [["green", "Passed"], ["blue", "Token"], ["red", "Incident"]];
      return [
        heading([title(data), statePills(now, now.incidents.length)], null, repairButtons(data)),
        about(data),
        troubles(data),
        viewer.view(drawing, legend, slider.view(data, query)),
        stepsPanel(data),
        h("div.columns.moment-panels", { "aria-busy": positionIn(query, data) !== data.asked },
          historyPanel(data),
          h("div.stack", {}, changesPanel(data), waitingPanel(data)),
          h("div.stack", {}, variablesPanel(data), localsPanels(data))),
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

/** @param {Data} data */
function troubles({ now, drawing }) {
  const retry = isOperator() && !now.erased && button("Retry", () => plainly(now, "retry"), "small");
  const stopped = new Set(now.jobs.filter(({ status }) => ["interrupted", "incident"].includes(status)));
  const incidents = now.incidents.slice(0, MOST_BANNERS).map(({ node, kind, message }) => {
    const job = [...stopped].find((job) => job.node === node);
    if (job) stopped.delete(job);
    return banner("danger", `Incident at ${drawing.nameOf(node)}: ${kind}`, prose(message), [
      job && isOperator() && button("Complete by hand", () => completeByHand(now, job, drawing), "small"),
      retry,
    ]);
  });
  // Those that failed earlier let the run go on.
  const failures = now.steps?.filter(({ status }) => status === "failed") ?? [];
  const failed = failures.sort((a, b) => String(a.ended).localeCompare(String(b.ended))).at(-1);
  const more = now.incidents.length - MOST_BANNERS;
  return [
    incidents,
    more > 0 && h("p.muted", {}, `It has ${counted(more, "more incident")}.`),
    now.state === "failed" && failed &&
      banner("danger", `The run failed at ${failed.step}`, prose(failed.error ?? ""), retry),
  ];
}

/** @param {Data} data */
function variablesPanel({ now, then, diff }) {
  const mayEdit = isOperator() && then.position === now.position && !now.ended;
  const changed = new Set(diff.variables.map(({ name }) => name));
  /** @param {string} name */
  const action = (name) => mayEdit &&
    h("button.edit", { type: "button", "aria-label": `Edit ${name}`, onclick: () => setVariables(now, name) }, "Edit");
  const nothing = then.erased ? "Its data has been erased." : "It has none at this moment.";
  return panel("Variables", Object.keys(then.variables).length === 0 ? note(nothing) :
    h("div.scroll", {}, variableList(then.variables, { changed, action })));
}

/** @param {Data} data */
function localsPanels({ then: { locals }, drawing }) {
  return [
    locals.slice(0, MOST_LOCALS).map(({ node, iteration, variables }) =>
      panel(`Local to ${drawing.nameOf(node)}${iteration === null ? "" : `, iteration ${iteration + 1}`}`,
        h("div.scroll", {}, variableList(variables)))),
    locals.length > MOST_LOCALS && note(`The API gives the variables of ${locals.length - MOST_LOCALS} more tokens.`),
  ];
}
