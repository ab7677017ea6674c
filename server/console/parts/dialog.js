// A form that asks before a change is sent, and stays open with the reason if the server refuses it.

import { Problem, send } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { hasParts, parse } from "../core/json.js";
import { refresh } from "../core/screen.js";
import { actor, identity } from "../core/session.js";
import { remember } from "../core/storage.js";
import { button } from "./blocks.js";
import { prose, sentence } from "./format.js";

/** @import { Change } from "../core/api.js" */
/** @import { Props, View } from "../core/dom.js" */

/** @typedef {Record<string, string>} Values of the form's fields, by name */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} verb on its button
 * @property {(values: Values) => View} body
 * @property {(values: Values) => Promise<unknown>} submit
 * @property {boolean} [isGrave]
 */

/** @param {Form} form */
export function openForm({ title, verb, body, submit, isGrave }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  let [refusal, isBusy] = ["", false];
  const values = () => {
    const fields = new FormData(dialog.querySelector("form") ?? undefined);
    return /** @type {Values} */ (Object.fromEntries(fields));
  };
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    [refusal, isBusy] = ["", true];
    draw();
    try {
      await submit(values());
      dialog.close();
    } catch (error) {
      [refusal, isBusy] = [sentence(/** @type {Error} */ (error).message), false];
      draw();
      // It was closed before the answer came, and the change would pass for done.
      if (!dialog.open) document.body.appendChild(dialog).showModal();
    }
  }
  function draw() {
    render(dialog, h("form", { onsubmit, oninput: draw },
      h("h2", { id: "dialog-title" }, title),
      body(values()),
      h("p.refusal", { role: "alert" }, refusal ? prose(refusal) : null),
      h("div.actions", {},
        button("Close", () => dialog.close()),
        h("button.button", { class: isGrave ? "danger" : "primary", "aria-disabled": isBusy }, verb))));
  }
  dialog.setAttribute("aria-labelledby", "dialog-title");
  dialog.onclose = () => void (dialog.open || dialog.remove());
  draw();
  dialog.showModal();
  /** @type {HTMLElement | null} */ (dialog.querySelector("input, select, textarea"))?.focus();
}

/**
 * @typedef {object} Asking
 * @property {(values: Values) => Change} change
 * @property {(answer: any) => void} [then]
 * @property {boolean} [needsReason] as it does unless told
 * @property {string} [as] with no tokens: who must be named, to begin with
 */

/** @param {Omit<Form, "submit"> & Asking} asking */
export function ask({ body, change, then, needsReason = true, as, ...form }) {
  let requestId = newId();
  /** @param {Values} values */
  async function submit(values) {
    const signature = { actor: values.actor?.trim(), reason: values.reason?.trim(), requestId };
    const answer = await send(change(values), signature).catch((error) => {
      // With the same id, a repeat of what may have been done has no second effect.
      if (error instanceof Problem && error.isAbsence) error.message += "; it is safe to try again";
      else requestId = newId();
      throw error;
    });
    if (signature.actor) remember("actor", signature.actor);
    then?.(answer);
    refresh();
  }
  const reason = { required: true, pattern: ".*\\S.*" };
  const name = { value: as ?? actor(), required: as !== undefined };
  const signed = (/** @type {Values} */ values) => [
    body(values),
    needsReason && field("reason", "Reason", reason, "It goes on record in the history."),
    !identity?.authenticated && field("actor", "Your name", name, "This server has no tokens, so it takes your word."),
  ];
  openForm({ ...form, body: signed, submit });
}

const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * @param {string} name
 * @param {string} label
 * @param {Props & {tag?: string}} [props]
 * @param {string} [hint]
 * @param {View} [children]
 */
export function field(name, label, { tag = "input", ...props } = {}, hint = undefined, children = undefined) {
  const [id, hintId] = [`field-${name}`, hint && `hint-${name}`];
  return h("div.field", { key: name },
    h("label", { for: id }, label),
    h(tag, { id, name, autocomplete: "off", "aria-describedby": hintId, ...props }, children),
    hint && h("small", { id: hintId }, hint));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 */
export const choiceField = (name, label, choices) =>
  field(name, label, { tag: "select", required: true }, undefined,
    choices.map(([value, text]) => h("option", { value }, text)));

/**
 * @param {string} name
 * @param {string} label
 * @param {string} hint
 * @param {Props} [props]
 */
export const jsonField = (name, label, hint, props) =>
  field(name, label, { tag: "textarea.code", rows: 4, spellcheck: "false", ...props }, hint);

/** Undefined if nothing is typed. @param {string | undefined} text */
export function jsonOf(text) {
  try {
    return text?.trim() ? parse(text) : undefined;
  } catch (error) {
    throw new Error(`that is no JSON: ${/** @type {Error} */ (error).message}`, { cause: error });
  }
}

/** @param {string | undefined} text */
export function variablesOf(text) {
  const variables = jsonOf(text);
  if (variables === undefined || (hasParts(variables) && !Array.isArray(variables))) return variables;
  throw new Error('variables are a JSON object, such as {"total": 12}');
}
