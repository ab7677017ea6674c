// The slider that moves through an instance's history.

import { go, hereWith, queryOf } from "../core/address.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { show } from "../core/screen.js";
import { isOperator } from "../core/session.js";
import { button } from "../parts/blocks.js";
import { field, openForm } from "../parts/dialog.js";
import { clock, day, figure, when } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { positionIn, recordsOf } from "./load.js";
import { fork } from "./repair.js";

/** @import { Icon } from "../parts/icons.js" */
/** @import { Data } from "./load.js" */

const COARSE_STOPS = 500;

/**
 * A stop for each record. Of a long history: for each record nearby, and evenly through the journal beyond those.
 * @param {Data} data
 */
function stopsOf(data) {
  const exact = recordsOf(data).map(({ position }) => position);
  if (data.isWhole) return exact;
  const [first, last] = [data.beginning[0].position, data.now.position];
  const coarse = Array.from({ length: COARSE_STOPS + 1 }, (_, stop) =>
    first + Math.round(((last - first) * stop) / COARSE_STOPS));
  const beyond = coarse.filter((position) => position < exact[0] || position > exact[exact.length - 1]);
  return [...new Set([...beyond, ...exact])].sort((a, b) => a - b);
}

export class Slider {
  /** While a finger or a key is on it: its stops, which then stay as they are. @type {number[] | undefined} */
  #held;
  /** Where it is, if the URL does not say so yet. Null is the present. @type {number | null | undefined} */
  #moved;

  /**
   * @param {Data} data
   * @param {URLSearchParams} query
   */
  view(data, query) {
    const stops = this.#held ?? stopsOf(data);
    const [last, wanted] = [stops.length - 1, positionIn(query, data)];
    const index = Math.max(0, stops.findLastIndex((position) => position <= wanted));
    const isLive = !query.has("at");
    /** The last stop follows the present. @param {number} stop */
    const at = (stop) => (stop >= last ? null : stops[stop]);
    /** @type {(name: Icon, label: string, stop: number, isOff: boolean) => import("../core/dom.js").View} */
    const step = (name, label, stop, isOff) => {
      const onclick = () => isOff || go(hereWith({ at: at(stop) }));
      const props = { type: "button", title: label, "aria-label": label, "aria-disabled": isOff, onclick };
      return h("button.icon-button", props, icon(name));
    };
    const place = data.isWhole ? `Moment ${index + 1} of ${stops.length}` : `Position ${figure(stops[index])}`;
    const [hold, letGo] = [() => void (this.#held = stops), () => this.#letGo()];
    return h("div.timeline", { class: !isLive && "past" },
      h("div.steps", {},
        step("first", "Go to the start", 0, index === 0),
        step("previous", "Step back", index - 1, index === 0),
        step("next", "Step forward", index + 1, index === last),
        step("last", "Go to the present", last, isLive)),
      h("input", {
        type: "range", min: 0, max: last, value: index, "aria-label": "Position in history", "aria-valuetext": place,
        onpointerdown: hold, onkeydown: hold, onpointerup: letGo, onpointercancel: letGo, onkeyup: letGo, onblur: letGo,
        oninput: ({ target }) => show(queryOf({ at: (this.#moved = at(target.valueAsNumber)) })),
        onchange: () => this.#held || letGo(),
      }),
      h("div.moment", {},
        h("strong", {}, h("span.mode", {}, isLive ? "Now" : index < last ? "Past" : "Pinned"), place),
        when(data.record.time)),
      h("div.actions", {},
        button([icon("timer"), "Go to a time"], () => goToTime(data), "small"),
        isOperator() && !data.now.erased && button([icon("fork"), "Fork from here"], () => fork(data), "small")));
  }

  /** One gesture is one entry in the browser's history. */
  #letGo() {
    if (this.#moved !== undefined) go(hereWith({ at: this.#moved }));
    this.#held = this.#moved = undefined;
  }
}

/** @param {Data} data */
function goToTime({ now, record }) {
  const shown = new Date(record.time);
  const props = { type: "datetime-local", step: 1, required: true, value: `${day(shown)}T${clock(shown)}` };
  openForm({
    title: "Go to a time",
    verb: "Go",
    body: () => field("time", "Time", props, "In your time zone. You see it as it was at the end of that second."),
    async submit({ time }) {
      const ms = new Date(time).getTime() + 999;
      if (ms < Date.parse(now.started)) throw new Error("the instance had not begun by then");
      const { position } = await get(["instances", now.instance], { at: new Date(ms).toISOString() });
      go(hereWith({ at: position }));
    },
  });
}
