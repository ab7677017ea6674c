// What the browser keeps for the console. Consoles under different prefixes of one host keep theirs apart.

const SCOPE = `perdure ${new URL("../..", import.meta.url).pathname} `;

/** For a browser that allows no storage. @type {Map<string, string | null>} */
const fallback = new Map();

/** @param {string} name */
export function recall(name) {
  try {
    return sessionStorage.getItem(SCOPE + name) ?? localStorage.getItem(SCOPE + name);
  } catch {
    return fallback.get(name) ?? null;
  }
}

/**
 * @param {string} name
 * @param {string | null} value null forgets it
 * @param {boolean} [outlastsTab]
 */
export function remember(name, value, outlastsTab = true) {
  try {
    [sessionStorage, localStorage].forEach((storage) => storage.removeItem(SCOPE + name));
    if (value !== null) (outlastsTab ? localStorage : sessionStorage).setItem(SCOPE + name, value);
  } catch {
    fallback.set(name, value);
  }
}
