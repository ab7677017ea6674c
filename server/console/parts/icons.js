// Line icons, on a grid of 24.

import { h } from "../core/dom.js";

const ring = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

const PATHS = {
  alert: "M12 3.5 2.5 20h19zM12 10v4.5M12 17.2v.1",
  dark: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5",
  empty: "M3 13h5l2 3h4l2-3h5M3 13l3-8h12l3 8v6H3z",
  exit: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  expand: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  first: "M6 5v14M18 6l-6 6 6 6",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  fork: "M7 3v18M7 16c0-5 10-3 10-9V3M14 6l3-3 3 3",
  history: "M4.2 9A8.5 8.5 0 1 1 3.7 14M3.5 3.5V9H9M12.5 8v4.5l3 2",
  job: "M4 8h16v11H4zM9 8V5h6v3M4 13h16",
  last: "M18 5v14M6 6l6 6-6 6",
  light: "M12 8a4 4 0 1 0 0 8a4 4 0 0 0 0-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1 1M18 18l1 1M5 19l1-1M18 6l1-1",
  message: "M3 5h18v14H3zM3 6l9 7 9-7",
  minus: "M5 12h14",
  next: "M9 6l6 6-6 6",
  person: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4 21c0-4 4-6 8-6s8 2 8 6",
  plus: "M5 12h14M12 5v14",
  previous: "M15 6l-6 6 6 6",
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l5 5",
  shrink: "M20 10h-6V4M4 14h6v6M14 10l6-6M10 14l-6 6",
  timer: `${ring}M12 7v5l3 2`,
  wait: `${ring}M10 9v6M14 9v6`,
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: PATHS[name] }));
