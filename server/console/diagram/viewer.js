// A diagram in a page. It keeps its camera while one drawing follows another.

import { h } from "../core/dom.js";
import { redraw } from "../core/screen.js";
import { icon } from "../parts/icons.js";
import { Camera } from "./camera.js";

/** @import { View } from "../core/dom.js" */
/** @import { Icon } from "../parts/icons.js" */
/** @import { Drawing } from "./drawing.js" */

/** Below this scale names cannot be read, so the camera goes to the tokens instead of showing all. */
const LEGIBLE = 0.55;
const CLOSE_UP = 0.75;
const MARGIN = 28;

export class Viewer {
  #stage = document.createElement("div");
  #svg = this.#stage.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "svg"));
  #camera = new Camera(this.#stage, this.#svg);
  #isExpanded = false;
  #isMeasured = false;
  /** @type {Drawing | undefined} */
  #drawing;
  /** Of the first drawing's parts, which a badge at an edge would shift. @type {(string | null)[] | undefined} */
  #places;

  /** @param {(node: string) => void} [choose] is told of a click on a node that has tokens or incidents */
  constructor(choose) {
    Object.assign(this.#stage, { className: choose ? "stage choosing" : "stage", tabIndex: 0, role: "group" });
    this.#stage.ariaLabel = "Diagram. The arrow keys pan, plus and minus zoom, and zero shows all.";
    this.#stage.onclick = ({ target }) => {
      const node = /** @type {Element} */ (target).closest(".node.active, .node.incident")?.getAttribute("data-node");
      if (node && !this.#camera.hasDragged) choose?.(node);
    };
    this.#svg.role = "img";
    new ResizeObserver(() => this.#settle()).observe(this.#stage);
  }

  /**
   * @param {Drawing} drawing
   * @param {[classes: string, meaning: string][]} legend
   * @param {View} [below] stays with the diagram when that fills the window
   */
  view(drawing, legend, below) {
    if (drawing !== this.#drawing) this.#show(drawing);
    /** @type {(name: Icon, label: string, onclick: () => void) => View} */
    const tool = (name, label, onclick) =>
      h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
    const isExpanded = this.#isExpanded;
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => void (event.key === "Escape" && this.#expand(false));
    return h("section.card.viewer", { class: isExpanded && "expanded", "aria-label": "Diagram", onkeydown },
      h("header", {},
        h("ul.legend", {}, legend.map(([classes, meaning]) => h("li", { class: classes }, meaning))),
        h("div.zoom", {},
          h("span.hint", {}, `Drag to pan, ${isExpanded ? "" : "Ctrl and "}scroll to zoom`),
          tool("minus", "Zoom out", () => this.#camera.zoom(1 / 1.4)),
          tool("plus", "Zoom in", () => this.#camera.zoom(1.4)),
          tool("fit", "Show all", () => this.#camera.fit()),
          tool(isExpanded ? "shrink" : "expand", isExpanded ? "Leave the full window" : "Fill the window",
            () => this.#expand(!isExpanded)))),
      this.#stage,
      below);
  }

  /** @param {boolean} isExpanded */
  #expand(isExpanded) {
    this.#isExpanded = isExpanded;
    redraw();
  }

  /** @param {Drawing} drawing */
  #show(drawing) {
    this.#drawing = drawing;
    const parts = [...drawing.svg.children].map((part) => document.importNode(part, true));
    const places = (this.#places ??= parts.map((part) => part.getAttribute("transform")));
    parts.forEach((part, index) => places[index] && part.setAttribute("transform", places[index]));
    for (const name of ["class", "font-family", "stroke-width", "stroke-linejoin"]) {
      this.#svg.setAttribute(name, drawing.svg.getAttribute(name) ?? "");
    }
    this.#svg.ariaLabel = drawing.caption;
    this.#svg.replaceChildren(...parts);
    if (this.#isMeasured) this.#settle();
  }

  #settle() {
    const camera = this.#camera;
    if (!this.#stage.clientWidth) return;
    if (!this.#isMeasured) {
      const { x, y, width, height } = this.#svg.getBBox();
      camera.bounds = new DOMRect(x - MARGIN, y - MARGIN, width + 2 * MARGIN, height + 2 * MARGIN);
      this.#isMeasured = true;
      // Not from within the observer, which would then be owed a second call in one frame.
      const scale = Math.max(Math.min(1, this.#stage.clientWidth / camera.bounds.width), CLOSE_UP);
      requestAnimationFrame(() => this.#stage.style.setProperty("--wanted", `${camera.bounds.height * scale}px`));
    }
    if (camera.isMoved) return camera.apply();
    const marked = [".node.incident", ".node.active"].map((selector) => [...this.#svg.querySelectorAll(selector)]);
    const boxes = marked.find((nodes) => nodes.length > 0)?.map((node) => node.getBoundingClientRect()) ?? [];
    const isClose = camera.scale === CLOSE_UP;
    if (camera.fittingScale >= LEGIBLE || (!isClose && !boxes[0])) return camera.aim(camera, camera.fittingScale);
    const { left, right, top, bottom } = this.#stage.getBoundingClientRect();
    const isInSight = boxes.some((box) => box.left > left && box.right < right && box.top > top && box.bottom < bottom);
    if (isClose && (isInSight || !boxes[0])) return camera.aim(camera, CLOSE_UP);
    const middle = new DOMPoint(boxes[0].x + boxes[0].width / 2, boxes[0].y + boxes[0].height / 2);
    camera.aim(middle.matrixTransform(this.#svg.getScreenCTM()?.inverse()), CLOSE_UP);
  }
}
