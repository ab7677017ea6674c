// What the page of an instance needs: its present, and one moment of its history.

import { numberIn } from "../core/address.js";
import { get, getText } from "../core/api.js";
import { isAmong } from "../core/session.js";
import { Drawing } from "../diagram/drawing.js";

/** Up to so many records, the page has them all. */
const MOST_RECORDS = 300;
/** Of a longer history, it has so many on each side of the moment. */
const REACH = 30;
export const MOST_RELATED = 8;

/**
 * @typedef {object} Present
 * @property {Api.Instance} now
 * @property {Api.Entry[]} beginning its first records, in brief
 * @property {boolean} isWhole whether those are all
 * @property {Api.Page<Api.Summary>} [children]
 * @property {Api.Page<Api.Summary>} [forks]
 */

/**
 * @typedef {object} Moment
 * @property {number} asked the position that it was loaded for
 * @property {Api.Instance} then
 * @property {Api.Entry} record the one that led to it, in full
 * @property {Api.Entry[]} nearby the records round it, in brief, if the present has not all
 * @property {Api.Diff} diff what that record changed
 * @property {Drawing} drawing
 */

/** @typedef {Present & Moment} Data */

/**
 * A position within its history.
 * @param {URLSearchParams} query
 * @param {Present} present
 */
export function positionIn(query, { now, beginning }) {
  const at = query.get("at") ?? "";
  return /^\d+$/.test(at) ? Math.max(beginning[0].position, Math.min(Number(at), now.position)) : now.position;
}

/** @param {Data} data */
export const recordsOf = ({ isWhole, beginning, nearby }) => (isWhole ? beginning : nearby);

/**
 * A past changes only if it is erased, or if the server has come back with another store.
 * @param {Api.Instance} earlier
 * @param {Api.Instance} later
 */
const sharePast = (earlier, later) =>
  earlier.erased === later.erased && earlier.started === later.started && earlier.position <= later.position;

/**
 * It asks again only for what may have changed.
 * @param {string} id
 * @param {URLSearchParams} query
 * @param {{data?: Data, isStale: boolean}} last
 * @returns {Promise<Data>}
 */
export async function load(id, query, { data, isStale }) {
  // Here a mistyped position is shown as an error. Drawing must not throw.
  numberIn(query, "at");
  const present = data && !isStale ? data : await loadPresent(id, data);
  const asked = positionIn(query, present);
  if (data?.asked === asked && sharePast(data.now, present.now)) {
    const isCutShort = !present.isWhole && data.nearby.filter(({ position }) => position > asked).length < REACH;
    if (!isCutShort || data.now.position === present.now.position) return { ...data, ...present };
  }
  return { ...present, ...(await loadMoment(id, present, asked)) };
}

/**
 * @param {string} id
 * @param {Present} [last]
 * @returns {Promise<Present>}
 */
async function loadPresent(id, last) {
  /** @type {Api.Instance} */
  const now = await get(["instances", id]);
  const known = last && sharePast(last.now, now) ? last.beginning : [];
  const after = known.at(-1)?.position ?? 0;
  const isBehind = after < now.position && known.length < MOST_RECORDS;
  /** @param {string} kin */
  const related = (kin) =>
    isAmong("reader") ? get(["instances"], { [kin]: id, newest_first: true, limit: MOST_RELATED }) : undefined;
  const [more, children, forks] = await Promise.all([
    isBehind ? history(id, { after, limit: MOST_RECORDS - known.length }) : [],
    related("parent"),
    related("forked_from"),
  ]);
  const beginning = [...known, ...more.filter(({ position }) => position <= now.position)];
  return { now, beginning, isWhole: beginning.at(-1)?.position === now.position, children, forks };
}

/**
 * @param {string} id
 * @param {Present} present
 * @param {number} asked
 * @returns {Promise<Moment>}
 */
async function loadMoment(id, { now, beginning, isWhole }, asked) {
  const nearby = isWhole ? [] : await around(id, asked);
  const upToThen = (isWhole ? beginning : nearby).filter(({ position }) => position <= asked);
  const [from, at] = [upToThen.at(-2)?.position ?? 0, upToThen.at(-1)?.position];
  const [then, svg, diff, [record]] = await Promise.all([
    at === now.position ? now : get(["instances", id], { at }),
    getText(["instances", id, "diagram"], { at }),
    get(["instances", id, "diff"], { from, to: at }),
    history(id, { after: from, limit: 1, brief: false }),
  ]);
  const known = nearby.filter(({ position }) => position <= now.position);
  return { asked, then, record, nearby: known, diff, drawing: new Drawing(svg) };
}

/**
 * @param {string} id
 * @param {number} position
 */
async function around(id, position) {
  const [earlier, later] = await Promise.all([
    history(id, { after: position + 1, limit: REACH, newest_first: true }),
    history(id, { after: position, limit: REACH }),
  ]);
  return [...earlier.reverse(), ...later];
}

/**
 * @param {string} id
 * @param {import("../core/address.js").Fields} fields
 * @returns {Promise<Api.Entry[]>}
 */
const history = async (id, fields) => (await get(["instances", id, "history"], { brief: true, ...fields })).items;
