// Keeps the open page up to date. It asks for the journal's position, and loads again only if that has moved. So a tab
// holds no connection, a hidden one asks nothing, and a busy store costs no more than one that changes once a second.

import { Problem, request } from "./api.js";
import { opened, redraw, refresh } from "./screen.js";
import { identify, identity, isAmong, isIdentified, signOut } from "./session.js";

const INTERVAL_MS = 1000;
const PATIENCE_MS = 5000;
/** After a load, the server is left alone for so many times as long. */
const REST = 4;

/** When the server last answered, if it is away now. @type {Date | undefined} */
export let awaySince;

let lastAnswer = new Date();
let position = "";

/** @param {() => unknown} identityChanged */
export async function follow(identityChanged) {
  for (;;) {
    const [began, before] = [performance.now(), identity];
    try {
      await catchUp();
      [awaySince, lastAnswer] = [undefined, new Date()];
    } catch (error) {
      if (!(error instanceof Problem)) reportError(error);
      else if (error.status === 401) signOut();
      else awaySince = lastAnswer;
    }
    if (identity !== before) identityChanged();
    redraw();
    await rest(awaySince ? 2 * INTERVAL_MS : Math.max(INTERVAL_MS, REST * (performance.now() - began)));
  }
}

async function catchUp() {
  if (!isIdentified() || (awaySince && !isAmong("reader", "user"))) return identify();
  if (!isAmong("reader", "user")) return;
  const now = await request("api/v1/position", { patienceMs: PATIENCE_MS });
  const problem = opened?.problem;
  const mayPass = problem && (problem.isAbsence || problem.status === 429);
  // What was refused would be refused again.
  const isRefused = problem && !mayPass && problem.status < 500;
  const hasMoved = now !== position;
  position = now;
  if (mayPass || (hasMoved && !isRefused)) await refresh();
}

/** @param {number} ms */
async function rest(ms) {
  await new Promise((resolve) => setTimeout(resolve, ms));
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
