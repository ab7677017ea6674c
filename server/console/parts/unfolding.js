// A long list, of which more is shown on request.

import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { button } from "./blocks.js";
import { counted, figure } from "./format.js";

/** @import { View } from "../core/dom.js" */

const STRIDE = 30;

/** It outlasts redraws, so a page keeps one for each such list. */
export class Unfolding {
  /**
   * @param {number} shown to begin with
   * @param {string} noun of an item
   */
  constructor(shown, noun) {
    this.shown = shown;
    this.noun = noun;
  }

  /** The button that shows more, if there are any. @param {number} length of the whole list */
  more(length) {
    const rest = length - this.shown;
    const unfold = () => {
      this.shown += STRIDE;
      redraw();
    };
    const label = `Show ${rest > STRIDE ? `${figure(STRIDE)} of ` : ""}${counted(rest, `more ${this.noun}`)}`;
    return rest > 0 && h("div", {}, button(label, unfold, "small"));
  }

  /**
   * @template Item
   * @param {Item[]} items
   * @param {(item: Item) => View} view
   */
  view(items, view) {
    return [items.slice(0, this.shown).map(view), this.more(items.length)];
  }
}
