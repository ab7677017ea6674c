// Acting on a human task, from the inbox or from its instance.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { opened } from "../core/screen.js";
import { actor, identity, isOperator } from "../core/session.js";
import { button } from "./blocks.js";
import { ask, choiceField, field, jsonField, variablesOf } from "./dialog.js";
import { pill, prose, sentence } from "./format.js";
import { variableList } from "./variables.js";

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} effect
 * @property {string} [to] the label of that field, if it has it
 * @property {(task: Api.Task, isGate: boolean) => boolean} [fits]
 */

/** @type {Action["fits"]} */
const offGates = (_task, isGate) => !isGate;

/** @type {Record<string, Action>} */
const ACTIONS = {
  approve: { label: "Approve", effect: "The task is completed, and the instance goes on." },
  reject: { label: "Reject", effect: "The instance ends as rejected." },
  disagree: { label: "Disagree", effect: "It counts as your signature, against.", fits: (task) => task.countersign },
  transfer: { label: "Transfer", effect: "Someone else takes your place.", to: "To whom" },
  return: { label: "Return", effect: "The task before this one opens again.", fits: offGates },
  "return-to-initiator": {
    label: "Return to the initiator",
    effect: "All that is open is cancelled, and the first task opens again.",
    fits: offGates,
  },
  claim: { label: "Claim", effect: "You become its only actor.", fits: (task) => !task.claimed },
  release: { label: "Release", effect: "The others may act on it again.", fits: (task) => task.claimed },
  "add-actor": { label: "Add an actor", effect: "One more person may act on it.", to: "Whom" },
  "remove-actor": { label: "Remove an actor", effect: "One person fewer may act on it.", to: "Whom" },
  jump: {
    label: "Jump",
    effect: "All that is open is cancelled, and that node is entered. The definition must have open routing.",
    to: "To the node with the id",
    fits: offGates,
  },
};

/**
 * @param {Api.Task} task
 * @param {string} name
 */
const isFor = ({ actors }, name) => actors.length === 0 || actors.includes(name);

/**
 * @param {Api.Task} task
 * @param {string} [person] whose inbox it is in
 */
export function taskButtons(task, person = actor()) {
  const mayAct = isOperator() || (identity?.role === "user" && isFor(task, actor()));
  return mayAct && h("div.actions", { role: "group", "aria-label": `${task.name ?? task.node}, of #${task.instance}` },
    button("Approve", () => act(task, person, "approve"), "small primary"),
    button("Reject", () => act(task, person, "reject"), "small"),
    button("More…", () => act(task, person), "small"));
}

/**
 * @param {Api.Task} task
 * @param {string} person
 * @param {string} [given] else the form asks which
 */
async function act(task, person, given) {
  const page = opened;
  let failure = "";
  /** @type {Api.Instance | undefined} */
  const instance = await get(["instances", task.instance]).catch(({ message }) => void (failure = message));
  if (page !== opened || document.querySelector("dialog")) return;
  const isGate = !!instance?.steps;
  const others = Object.entries(ACTIONS).slice(2).filter(([, { fits }]) => fits?.(task, isGate) ?? true);
  const chosen = (/** @type {Record<string, string>} */ values) => given ?? values.action ?? others[0][0];
  const suggested = person && isFor(task, person) ? person : (task.actors[0] ?? "");
  const overrides = (/** @type {Record<string, string>} */ values) =>
    !isFor(task, identity?.authenticated ? actor() : (values.actor ?? suggested).trim());
  ask({
    title: task.name ?? task.node,
    verb: given ? ACTIONS[given].label : "Confirm",
    isGrave: given === "reject",
    needsReason: false,
    as: suggested,
    body: (values) => {
      const { effect, to } = ACTIONS[chosen(values)];
      return [
        instance ? context(instance) : h("p.caution", {}, prose(sentence(`its instance cannot be shown: ${failure}`))),
        !given && choiceField("action", "Action", others.map(([name, { label }]) => [name, label])),
        h("p.muted", {}, isGate && given === "reject" ? "The gate gives that decision, and the run goes on." : effect),
        overrides(values) && h("p.caution", {}, "This task is not yours. The record will say that an operator acted."),
        to && field("to", to, { required: true }),
        field("comment", "Comment", { tag: "textarea", rows: 2 }),
        h("details", {}, h("summary", {}, "Write variables too"),
          jsonField("variables", "Variables", "A JSON object. The others stay.")),
      ];
    },
    change: (values) => ({
      path: ["tasks", task.task, chosen(values)],
      body: {
        to: values.to?.trim(),
        comment: values.comment.trim() || undefined,
        variables: variablesOf(values.variables),
        as_operator: overrides(values),
      },
    }),
  });
}

/** What there is to decide on. @param {Api.Instance} instance */
function context({ instance, definition, key, initiator, variables, done_tasks }) {
  const about = [`${definition} #${instance}`, key, initiator && `started by ${initiator}`];
  return h("div.context", {},
    h("p.note", {}, about.filter(Boolean).join(" · ")),
    variableList(variables),
    done_tasks.slice(-10).map(({ actor, action, name, node, comment }) =>
      h("p.note", {}, pill(action), " ", h("strong", {}, actor), ` at ${name ?? node}`, comment && `: ${comment}`)));
}
