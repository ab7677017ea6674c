// Panning and zooming an SVG: by dragging, pinching, the wheel and the keyboard.

const MOST_SCALE = 4;
/** A pointer that moves fewer pixels has clicked. */
const SLACK = 4;
const KEY_STEP = 60;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Camera {
  /** The point of the drawing that is in the middle. */
  x = 0;
  y = 0;
  scale = 1;
  /** Until a person has moved it, it may be aimed for them. */
  isMoved = false;
  bounds = new DOMRect(0, 0, 1, 1);
  /** @type {Map<number, {x: number, y: number}>} */
  #pointers = new Map();
  #travel = 0;

  /**
   * @param {HTMLElement} stage
   * @param {SVGSVGElement} svg
   */
  constructor(stage, svg) {
    this.stage = stage;
    this.svg = svg;
    stage.onpointerdown = (event) => {
      if (event.button !== 0) return;
      if (event.isPrimary) this.#pointers.clear();
      this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
      this.#travel = 0;
    };
    stage.onpointermove = (event) => this.#drag(event);
    stage.onpointerup = stage.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    stage.onkeydown = (event) => this.#press(event);
    stage.addEventListener("wheel", (event) => this.#turn(event), { passive: false });
  }

  get hasDragged() {
    return this.#travel > SLACK;
  }

  /** The scale at which all of the drawing shows. */
  get fittingScale() {
    const { clientWidth, clientHeight } = this.stage;
    return Math.min(clientWidth / this.bounds.width, clientHeight / this.bounds.height, 1.15);
  }

  /**
   * As near to a point as leaves no more margin than it must.
   * @param {{x: number, y: number}} point
   * @param {number} scale
   */
  aim(point, scale) {
    /** @type {(at: number, start: number, length: number, seen: number) => number} */
    const within = (at, start, length, seen) =>
      seen >= length ? start + length / 2 : clamp(at, start + seen / 2, start + length - seen / 2);
    const { x, y, width, height } = this.bounds;
    this.x = within(point.x, x, width, this.stage.clientWidth / scale);
    this.y = within(point.y, y, height, this.stage.clientHeight / scale);
    this.scale = scale;
    this.apply();
  }

  fit() {
    this.isMoved = true;
    this.aim(this, this.fittingScale);
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number}} [pointer] what is under it stays there
   */
  zoom(factor, pointer) {
    const box = this.stage.getBoundingClientRect();
    const [dx, dy] = pointer ? [pointer.x - box.x - box.width / 2, pointer.y - box.y - box.height / 2] : [0, 0];
    const scale = clamp(this.scale * factor, this.fittingScale / 2, MOST_SCALE);
    const shift = 1 - scale / this.scale;
    this.scale = scale;
    this.pan(dx * shift, dy * shift);
  }

  /**
   * By pixels of the screen. Some of the drawing stays in sight.
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    const { left, right, top, bottom } = this.bounds;
    this.x = clamp(this.x - dx / this.scale, left, right);
    this.y = clamp(this.y - dy / this.scale, top, bottom);
    this.isMoved = true;
    this.apply();
  }

  apply() {
    const [width, height] = [this.stage.clientWidth / this.scale, this.stage.clientHeight / this.scale];
    if (!(width > 0 && height > 0)) return;
    this.svg.setAttribute("viewBox", [this.x - width / 2, this.y - height / 2, width, height].join(" "));
  }

  /** @param {PointerEvent} event */
  #drag({ pointerId, clientX: x, clientY: y, buttons }) {
    const last = this.#pointers.get(pointerId);
    if (!last || !buttons) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
    this.#pointers.set(pointerId, { x, y });
    this.#travel += Math.hypot(x - last.x, y - last.y);
    if (!this.hasDragged) return;
    this.stage.setPointerCapture(pointerId);
    if (!other) return this.pan(x - last.x, y - last.y);
    this.zoom(Math.hypot(x - other.x, y - other.y) / (Math.hypot(last.x - other.x, last.y - other.y) || 1), other);
  }

  /** A plain turn is left to scroll the page, unless the diagram fills that. @param {WheelEvent} event */
  #turn(event) {
    if (!event.ctrlKey && !event.metaKey && !this.stage.closest(".expanded")) return;
    event.preventDefault();
    this.zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), { x: event.clientX, y: event.clientY });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) this.pan(ARROWS[key][0] * KEY_STEP, ARROWS[key][1] * KEY_STEP);
    else if (["+", "=", "-"].includes(key)) this.zoom(key === "-" ? 0.8 : 1.25);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
