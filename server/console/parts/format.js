// Times, numbers, states and sentences, for people.

import { href } from "../core/address.js";
import { h } from "../core/dom.js";
import { isAmong } from "../core/session.js";

/** @param {number} number */
const two = (number) => String(number).padStart(2, "0");

/** @param {Date} time */
export const day = (time) => `${time.getFullYear()}-${two(time.getMonth() + 1)}-${two(time.getDate())}`;

/** @param {Date} time */
export const clock = (time) => [time.getHours(), time.getMinutes(), time.getSeconds()].map(two).join(":");

/** In the browser's time zone. @param {string} text */
export function when(text) {
  const time = new Date(text);
  return h("time", { datetime: text, title: text }, Number.isNaN(+time) ? text : `${day(time)} ${clock(time)}`);
}

/**
 * @param {string} from
 * @param {string | null} [to] now, by default
 */
export function lasting(from, to) {
  const ms = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from));
  const [seconds, minutes, hours, days] = [1e3, 6e4, 36e5, 864e5].map((unit) => Math.floor(ms / unit));
  if (days) return `${days} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  if (minutes) return `${minutes} min ${seconds % 60} s`;
  if (!to || seconds >= 10) return `${seconds} s`;
  return seconds ? `${(ms / 1000).toFixed(1)} s` : `${ms} ms`;
}

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const sentence = (text) => capital(text) + (/[.!?]$/.test(text) ? "" : ".");

/** The engine puts names in backticks. Those stay in the text, and are only not shown. @param {string} text */
export function prose(text) {
  const tick = h("span.tick", { "aria-hidden": true }, "`");
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, tick, part, tick) : part));
}

export const none = h("span.faint.none", {}, "–");

/** @type {Record<string, string>} */
const TONES = {
  active: "blue", running: "blue", leased: "blue", ready: "blue", completed: "green", approve: "green",
  suspended: "amber", "backing-off": "amber", waiting: "amber", failed: "red", rejected: "red", reject: "red",
  disagree: "red", interrupted: "red", abandoned: "red", incident: "red",
};

/**
 * @param {string} name of a state, a status or an action
 * @param {string} [text]
 */
export const pill = (name, text = name.replaceAll("-", " ")) => h("span.pill", { class: TONES[name] }, text);

/**
 * @param {Api.Heading} instance
 * @param {number} incidents
 */
export const statePills = ({ state, erased }, incidents) =>
  h("span.pills", {},
    (!incidents || state !== "active") && pill(state),
    incidents > 0 && pill("incident", incidents > 1 ? counted(incidents, "incident") : "incident"),
    erased && pill("erased"));

/**
 * @param {number} id
 * @param {number | null} [at]
 */
export const instanceLink = (id, at) => h("a.id", { href: href(["instances", id], { at }) }, `#${id}`);

/** No link for a user, who may see an instance and not those that it names. @type {typeof instanceLink} */
export const relativeLink = (id, at) => (isAmong("reader") ? instanceLink(id, at) : h("span", {}, `#${id}`));

/**
 * @param {string} id
 * @param {number} [version]
 */
export const definitionLink = (id, version) => [
  isAmong("reader") ? h("a", { href: href(["definitions", id], { version }) }, id) : id,
  version !== undefined && h("span.faint", {}, ` v${version}`),
];
