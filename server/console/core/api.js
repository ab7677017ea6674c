// Requests to the server.

import { join } from "./address.js";
import { parse } from "./json.js";
import { recall } from "./storage.js";

/** @import { Fields } from "./address.js" */

/** @typedef {(string | number)[]} Path under /api/v1 */

export const ROOT = new URL("../..", import.meta.url);
const PATIENCE_MS = 60_000;

export class Problem extends Error {
  /**
   * @param {number} status 0 if no answer came
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** Whether the server could not be reached or could not serve. A change may then have been made or not. */
  get isAbsence() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/**
 * @param {string} target
 * @param {{method?: string, body?: string, headers?: Record<string, string>, patienceMs?: number}} [options]
 */
export async function request(target, { patienceMs = PATIENCE_MS, headers = {}, ...options } = {}) {
  const token = recall("token");
  let response, text;
  try {
    response = await fetch(new URL(target, ROOT), {
      ...options,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      cache: "no-store",
      signal: AbortSignal.timeout(patienceMs),
    });
    text = await response.text();
  } catch {
    throw new Problem(0, "the server does not answer");
  }
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type") === "application/problem+json";
  throw new Problem(response.status, isOurs ? parse(text).detail : `the answer has the status ${response.status}`);
}

/**
 * @param {Path} path
 * @param {Fields} [fields]
 */
export const getText = (path, fields = {}) => request(`api/v1/${join(path, fields)}`);

/**
 * @param {Path} path
 * @param {Fields} [fields]
 */
export const get = async (path, fields) => parse(await getText(path, fields));

/** All the pages of a list that is known to be short. @param {Path} path */
export async function getAll(path) {
  const items = [];
  let after = null;
  do {
    /** @type {Api.Page<any>} */
    const page = await get(path, { after, limit: 1000 });
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

/**
 * @typedef {object} Change
 * @property {Path} path
 * @property {string} [method]
 * @property {Record<string, unknown>} [body]
 */

/**
 * @param {Change} change
 * @param {{actor?: string, reason?: string, requestId?: string}} [signature]
 */
export async function send({ path, method = "POST", body = {} }, { actor, reason, requestId } = {}) {
  const headers = Object.entries({ "Perdure-Actor": actor, "Perdure-Reason": reason, "Idempotency-Key": requestId })
    .flatMap(([name, text]) => (text ? [[name, encodeURIComponent(text.toWellFormed())]] : []))
    .concat([["Content-Type", "application/json"]]);
  const options = { method, body: JSON.stringify(body), headers: Object.fromEntries(headers) };
  return parse(await request(`api/v1/${join(path, {})}`, options));
}
