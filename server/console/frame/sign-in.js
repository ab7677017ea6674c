// Signing in with a token.

import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { signIn } from "../core/session.js";
import { sentence } from "../parts/format.js";

let refusal = "";

/** @param {() => void} signedIn */
export function signInForm(signedIn) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    refusal = await signIn(String(fields.get("token")).trim(), fields.has("stay")).then(
      (isKnown) => (isKnown ? "" : "This server does not know that token."),
      (problem) => sentence(problem.message),
    );
    if (refusal) redraw();
    else signedIn();
  }
  const token = { type: "password", name: "token", required: true, autofocus: true, autocomplete: "current-password" };
  return h("form.card.sign-in", { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.muted", {}, "Whoever runs this server can give you a token. It says who you are and what you may do."),
    // Password managers want a name to keep the token under.
    h("input", { hidden: true, type: "text", name: "name", autocomplete: "username", value: "perdure" }),
    h("label.field", {}, h("span", {}, "Token"), h("input", token)),
    h("label.check", {}, h("input", { type: "checkbox", name: "stay" }), "Stay signed in on this browser"),
    h("p.refusal", { role: "alert" }, refusal || null),
    h("button.button.primary", {}, "Sign in"));
}
