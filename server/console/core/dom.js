// Views as plain objects, and bringing the page in line with one. Text only ever becomes a text node or an attribute.
// What is there is changed in place, so focus, scrolling and what has been typed outlast a redraw.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props
 * @typedef {{tag: string, props: Props, children: View[]}} Tag
 * @typedef {Tag | Element | string | number | false | null | undefined} Leaf
 * @typedef {Leaf | Views} View
 * @typedef {{[index: number]: View, length: number, flat: Function}} Views
 * @typedef {{key: string, leaf: Tag | Element | string}} Keyed
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * @param {string} selector such as `a.button.primary`
 * @param {Props} [props] attributes, handlers such as `onclick`, and a `key` for an item of a list
 * @param {View[]} children
 * @returns {Tag}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null }, children };
}

/**
 * @param {Element} parent
 * @param {View} view
 */
export function render(parent, view) {
  const wanted = flatten(view, "", []);
  const keys = new Set(wanted.map(({ key }) => key));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (key !== undefined && keys.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const { key, leaf } of wanted) {
    const old = kept.get(key);
    kept.delete(key);
    const node = draw(parent, old, key, leaf);
    if (old && old !== node) {
      if (next === old) next = old.nextSibling;
      old.remove();
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * A leaf with no key is known by its place, in which those that are left out count too.
 * @param {View} view
 * @param {string} place
 * @param {Keyed[]} found
 */
function flatten(view, place, found) {
  if (Array.isArray(view)) {
    view.forEach((child, index) => flatten(child, `${place}/${child?.props?.key ?? index}`, found));
  } else if (typeof view === "string" || typeof view === "number") {
    found.push({ key: `${place} text`, leaf: String(view) });
  } else if (view instanceof Element) {
    found.push({ key: `${place} element`, leaf: view });
  } else if (view && "tag" in view) {
    found.push({ key: `${place} ${view.tag}`, leaf: view });
  }
  return found;
}

/**
 * @param {Element} parent
 * @param {ChildNode | undefined} old
 * @param {string} key
 * @param {Keyed["leaf"]} leaf
 * @returns {ChildNode}
 */
function draw(parent, old, key, leaf) {
  if (typeof leaf === "string" || leaf instanceof Element) {
    const node = leaf instanceof Element ? leaf : (old ?? new Text());
    if (typeof leaf === "string" && node.nodeValue !== leaf) node.nodeValue = leaf;
    drawn.set(node, { key, props: {} });
    return node;
  }
  const made = () => document.createElementNS(leaf.tag === "svg" ? SVG : parent.namespaceURI, leaf.tag);
  const element = old instanceof Element ? old : made();
  const before = drawn.get(element)?.props ?? {};
  render(element, leaf.children);
  for (const name of Object.keys({ ...before, ...leaf.props })) {
    if (name !== "key" && before[name] !== leaf.props[name]) set(element, name, leaf.props[name]);
  }
  drawn.set(element, { key, props: leaf.props });
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {Props[string]} value
 */
function set(element, name, value) {
  if (name.startsWith("on") || name === "checked" || (name === "value" && element.localName !== "option")) {
    Reflect.set(element, name, value ?? null);
  } else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
  }
}
