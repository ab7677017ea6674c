// The forms that change an instance. Each acts on its present, whatever moment is shown.

import { go, href } from "../core/address.js";
import { h } from "../core/dom.js";
import { spell } from "../core/json.js";
import { actor, identity, isAmong, isOperator } from "../core/session.js";
import { button } from "../parts/blocks.js";
import { ask, choiceField, field, jsonField, jsonOf, variablesOf } from "../parts/dialog.js";
import { when } from "../parts/format.js";
import { tokenNames } from "./naming.js";

/** @import { Drawing } from "../diagram/drawing.js" */
/** @import { Data } from "./load.js" */

/** How many tokens a form offers. */
const MOST_SCOPES = 200;

const EFFECTS = {
  retry: ["Retry", "Every incident of the instance is tried again, and so are the steps that failed a run."],
  suspend: ["Suspend", "It does nothing until it is resumed. Its messages are held for it."],
  resume: ["Resume", "It goes on from where it is."],
  cancel: ["Cancel", "It ends, and so do the instances that it has called. This cannot be undone."],
  withdraw: ["Withdraw", "It ends as withdrawn. This cannot be undone."],
};

/**
 * Afterwards the page shows the present, where the change is.
 * @param {Api.Instance} now
 * @param {Parameters<typeof ask>[0]} form
 */
const repair = (now, form) => ask({ then: () => go(href(["instances", now.instance])), ...form });

/** @param {Data} data */
export function repairButtons(data) {
  const { now } = data;
  const { state, ended, erased, parent, initiator } = now;
  const isOwn = identity?.role === "user" && initiator === actor() && parent === null;
  return !erased && [
    isAmong("user") && button("Send a copy", () => sendCopy(now)),
    isOwn && state === "active" && button("Withdraw", () => plainly(now, "withdraw"), "grave"),
    isOperator() && !ended && [
      button("Set variables", () => setVariables(data)),
      button("Move a token", () => move(data)),
      state === "active" ? button("Suspend", () => plainly(now, "suspend")) :
        button("Resume", () => plainly(now, "resume"), "primary"),
      button("Cancel", () => plainly(now, "cancel"), "grave"),
    ],
  ];
}

/**
 * @param {Api.Instance} now
 * @param {keyof typeof EFFECTS} action
 */
export function plainly(now, action) {
  const [verb, effect] = EFFECTS[action];
  const isInterrupted = now.incidents.some(({ kind }) => kind === "interrupted");
  const mayRepeat = action === "retry" && (isInterrupted || now.state === "failed");
  const caution = isInterrupted
    ? "An interrupted job may have taken effect. Retry only if it did not."
    : "If a step that is not idempotent was cut off, look first at what it did.";
  repair(now, {
    title: `${verb} instance ${now.instance}`,
    verb: `${verb} the instance`,
    isGrave: action === "cancel" || action === "withdraw",
    body: () => [
      h("p.muted", {}, effect),
      mayRepeat && h("p.caution", {}, caution),
    ],
    change: () => ({ path: ["instances", now.instance, action] }),
  });
}

/**
 * @param {Api.Instance} now
 * @param {Api.Job} job
 * @param {Drawing} drawing
 */
export function completeByHand(now, job, drawing) {
  const step = now.steps?.find(({ step }) => step === job.node);
  const hint = step ? "Optional. The step's output, as any JSON." :
    "Optional. Variables, as a JSON object; or if a handler is asked for actors or a flow, its answer.";
  repair(now, {
    title: `Complete ${tokenNames(now, drawing)(job)} by hand`,
    verb: "Complete the job",
    body: () => [
      h("p.muted", {}, `Job ${job.job} counts as done and is not run again. The instance goes on.`),
      jsonField("result", "Result", hint),
      step?.kind === "router" && field("route", "Route", {}, "By default the output, as text."),
    ],
    change: ({ result, route }) => {
      const name = !step && result.trim().startsWith("{") ? "variables" : "output";
      return { path: ["jobs", job.job, "complete"], body: { [name]: jsonOf(result), route: route || undefined } };
    },
  });
}

/** @param {string} value */
const variablesField = (value) =>
  jsonField("variables", "Variables", "A JSON object. The others stay.", { required: true, rows: 7, value });

/**
 * @param {Api.Instance} now
 * @param {string} typed
 * @param {Api.Place} [place] of the token whose locals they are
 * @returns {import("../core/api.js").Change}
 */
const writing = (now, typed, place) => ({
  method: "PATCH",
  path: ["instances", now.instance],
  body: { variables: variablesOf(typed) ?? {}, node: place?.node, token: place?.token },
});

/**
 * @param {Data} data
 * @param {string} name
 * @param {Api.Locals} [locals] that have it, or else it is the instance's own
 */
export function editVariable({ now, drawing }, name, locals) {
  const value = spell({ [name]: (locals ?? now).variables[name] }, 2);
  repair(now, {
    title: locals ? `Set variables local to ${tokenNames(now, drawing)(locals)}` : "Set variables",
    verb: "Set",
    body: () => variablesField(value),
    change: ({ variables }) => writing(now, variables, locals),
  });
}

/** @param {Data} data */
function setVariables({ now, drawing }) {
  const nameOf = tokenNames(now, drawing);
  // Token 0 is the instance itself.
  const places = [...now.incidents, ...now.locals, ...now.jobs].filter(({ token }) => token !== 0);
  const scopes = new Map(places.map((place) => [String(place.token), place]));
  /** @type {[string, string][]} */
  const choices = [...scopes].slice(0, MOST_SCOPES).map(([token, place]) => [token, `Local to ${nameOf(place)}`]);
  repair(now, {
    title: "Set variables",
    verb: "Set",
    body: () => [
      variablesField(""),
      choices.length > 0 && choiceField("scope", "Scope", [["0", "The instance"], ...choices]),
    ],
    change: ({ variables, scope }) => writing(now, variables, scopes.get(scope)),
  });
}

/** @param {Data} data */
function move({ now, then, drawing }) {
  const drawn = drawing.nodes.filter(({ hasTokens }) => hasTokens && then.position === now.position);
  const occupied = [...now.waiting, ...drawn.map(({ id }) => id)];
  /** @type {(ids: string[]) => [string, string][]} */
  const choices = (ids) =>
    [...new Set(ids)].map((id) => [id, drawing.nameOf(id) === id ? id : `${drawing.nameOf(id)} (${id})`]);
  const all = drawing.nodes.map(({ id }) => id);
  repair(now, {
    title: "Move a token",
    verb: "Move",
    body: () => [
      h("p.muted", {}, "What is open at the one node is cancelled, and the other is entered."),
      choiceField("from", "From", choices(occupied.length > 0 ? occupied : all)),
      choiceField("to", "To", [["", "Choose a node"], ...choices(all)]),
    ],
    change: ({ from, to }) => ({ path: ["instances", now.instance, "move"], body: { from, to } }),
  });
}

/** @param {Data} data */
export function fork({ now, record }) {
  ask({
    title: `Fork instance ${now.instance}`,
    verb: "Fork",
    body: () => h("p.muted", {},
      "A new instance begins as this one was at ", when(record.time), `, position ${record.position}. `,
      "It is suspended, so that you can change it first. This one stays as it is."),
    change: () => ({ path: ["instances", now.instance, "fork"], body: { at: record.position } }),
    then: ({ instance }) => go(href(["instances", instance])),
  });
}

/** @param {Api.Instance} now */
function sendCopy(now) {
  repair(now, {
    title: "Send a copy",
    verb: "Send",
    needsReason: false,
    body: () => field("to", "To", { required: true }, "Names, with commas between. Each can then see this instance."),
    change: ({ to }) =>
      ({ path: ["instances", now.instance, "copies"], body: { to: to.split(",").map((name) => name.trim()) } }),
  });
}
