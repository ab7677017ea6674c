// Who is signed in. The pages offer what their role allows, and the server decides.

import { request } from "./api.js";
import { recall, remember } from "./storage.js";

/** Null if a token is needed, and undefined until the server has said. @type {Api.Identity | null | undefined} */
export let identity;

/** @param {Record<string, string>} [headers] @returns {Promise<Api.Identity | null>} */
const ask = async (headers) => JSON.parse(await request("console/session", { headers }));

/** The one that `identity` is of. Another tab may sign out, or in as someone else. @type {string | null} */
let identified = null;

export const isIdentified = () => identity !== undefined && identified === recall("token");

export async function identify() {
  const token = recall("token");
  [identity, identified] = [await ask(), token];
}

/**
 * False if the server does not know the token.
 * @param {string} token
 * @param {boolean} outlastsTab
 */
export async function signIn(token, outlastsTab) {
  identity = /^[ -~]+$/.test(token) ? await ask({ Authorization: `Bearer ${token}` }) : null;
  if (identity) remember("token", (identified = token), outlastsTab);
  return identity !== null;
}

export function signOut() {
  remember("token", null);
  identity = identified = null;
}

/** An operator has every role. @param {Api.Role[]} roles */
export const isAmong = (...roles) => !!identity && (identity.role === "operator" || roles.includes(identity.role));

export const isOperator = () => isAmong();

/** The token's or, with no tokens, the name that was last given for the record. */
export const actor = () => (identity?.authenticated ? identity.actor : recall("actor")) ?? "";
