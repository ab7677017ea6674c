// Light or dark: as the system is, until one is chosen.

import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { recall, remember } from "../core/storage.js";
import { icon } from "../parts/icons.js";

const ofSystem = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.style.colorScheme = recall("theme") ?? "";
}

export function themeSwitch() {
  const other = (recall("theme") ?? ofSystem()) === "dark" ? "light" : "dark";
  const label = `Switch to the ${other} theme`;
  const onclick = () => {
    remember("theme", other === ofSystem() ? null : other);
    applyTheme();
    redraw();
  };
  return h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick }, icon(other));
}
