// What an instance's tokens and a run's steps are called.

/** @import { Drawing } from "../diagram/drawing.js" */

/**
 * Names a token by its node, by its iteration if it is one, and by its number if the node has others.
 * @param {Api.Instance} instance
 * @param {Drawing} drawing
 * @param {Api.Place[]} [others] to be named too, which the instance may have no more
 * @returns {(place: Api.Place) => string}
 */
export function tokenNames({ locals, jobs, incidents }, drawing, others = []) {
  const iterations = new Map(locals.map(({ token, iteration }) => [token, iteration]));
  const [first, crowded] = [new Map(), new Set()];
  for (const { node, token } of [...locals, ...jobs, ...incidents, ...others]) {
    if (!first.has(node)) first.set(node, token);
    else if (first.get(node) !== token) crowded.add(node);
  }
  return ({ node, token }) => {
    const iteration = iterations.get(token) ?? null;
    const parts = [iteration !== null && `iteration ${iteration + 1}`, crowded.has(node) && `token ${token}`];
    return [drawing.nameOf(node), ...parts.filter(Boolean)].join(", ");
  };
}

/**
 * An open step is told by what it waits for, in the words of `perdure show`.
 * @param {Api.Instance} run
 * @param {Api.Step} step
 */
export function stepStatus(run, { step, status }) {
  if (status !== "running") return status;
  const jobs = run.jobs.filter(({ node }) => node === step);
  if (jobs.length === 0) return run.waiting.includes(step) ? "waiting" : status;
  return jobs.every((job) => job.status === "backing-off") ? "backing-off" : status;
}
