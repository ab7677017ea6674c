// The server's SVG, read for use in a page.

/** @typedef {{createHTML(text: string): string}} Policy */
/** @typedef {{trustedTypes?: {createPolicy(name: string, rules: Policy): Policy}}} Trusting */

// The only markup that the console parses. The server has escaped all users' text in it.
const policy = /** @type {Trusting} */ (window).trustedTypes?.createPolicy("diagram", { createHTML: (text) => text });

export class Drawing {
  /** @param {string} text */
  constructor(text) {
    this.svg = new DOMParser().parseFromString(policy?.createHTML(text) ?? text, "image/svg+xml").documentElement;
    this.caption = this.svg.querySelector("title")?.textContent ?? "";
    // The page says these things itself.
    this.svg.querySelectorAll(":scope > :is(title, .paper, .caption, .incident-message)").forEach((it) => it.remove());
    this.nodes = [...this.svg.querySelectorAll("[data-node]")].map((node) => ({
      id: node.getAttribute("data-node") ?? "",
      name: node.getAttribute("data-name") ?? "",
      hasTokens: node.classList.contains("active"),
    }));
    const names = new Map(this.nodes.map(({ id, name }) => [id, name]));
    /** A node's name, or else its id. @param {string} id */
    this.nameOf = (id) => names.get(id) || id;
  }
}
