// The open page and its data. One load runs at a time, and those that are asked for meanwhile become one.

import { Problem } from "./api.js";

/** @import { View } from "./dom.js" */

/**
 * @template Data
 * @typedef {object} Page
 * @property {(query: URLSearchParams, last: {data?: Data, isStale: boolean}) => Promise<Data>} load
 * @property {(data: Data, query: URLSearchParams) => View} view `query` may be newer than `data`
 * @property {(data: Data) => string} title
 */

/**
 * @typedef {object} Opened
 * @property {Page<any>} page
 * @property {URLSearchParams} query
 * @property {any} [data]
 * @property {Problem} [problem] of the last load
 * @property {boolean} isStale the journal has grown since the last load began
 * @property {boolean} [isWanted]
 * @property {Promise<void>} [loading]
 */

/** @type {Opened | undefined} */
export let opened;

/** Its event `draw` asks for the screen to be drawn. */
export const screen = new EventTarget();

export const redraw = () => screen.dispatchEvent(new Event("draw"));

/**
 * @param {Page<any> | undefined} page
 * @param {URLSearchParams} query
 */
export function open(page, query) {
  opened = page && { page, query, isStale: true };
  return show(query);
}

/** Shows the open page for another query. The URL stays as it is. @param {URLSearchParams} query */
export function show(query) {
  if (opened) opened.query = query;
  redraw();
  return load();
}

export function refresh() {
  if (opened) opened.isStale = true;
  return load();
}

function load() {
  if (!opened) return Promise.resolve();
  opened.isWanted = true;
  return (opened.loading ??= keepLoading(opened));
}

/** @param {Opened} own */
async function keepLoading(own) {
  while (own.isWanted && own === opened) {
    const { data, isStale } = own;
    own.isWanted = own.isStale = false;
    try {
      own.data = await own.page.load(own.query, { data, isStale });
      own.problem = undefined;
    } catch (error) {
      own.isStale ||= isStale;
      own.problem = error instanceof Problem ? error : new Problem(500, `a fault in the console: ${error}`);
      if (error !== own.problem) reportError(error);
    }
    redraw();
  }
  own.loading = undefined;
}
