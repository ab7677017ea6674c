// JSON whose numbers keep every digit, in a browser that tells a reviver their spelling.

const exact = /** @type {{rawJSON?(text: string): object, isRawJSON?(value: unknown): boolean}} */ (JSON);

/** @param {string} text */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_key, value, { source } = {}) =>
    typeof value === "number" && source && source !== String(value) ? (exact.rawJSON?.(source) ?? value) : value;
  return JSON.parse(text, keepDigits);
}

/**
 * @param {unknown} value
 * @param {number} [indent]
 */
export const spell = (value, indent) => JSON.stringify(value ?? null, null, indent);

/**
 * Whether it is a list or an object.
 * @param {unknown} value
 * @returns {value is object}
 */
export const hasParts = (value) => typeof value === "object" && value !== null && !exact.isRawJSON?.(value);
