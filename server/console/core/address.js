// Each view's URL. All of it is in the fragment, so the console works under any prefix.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Fields */

/** Without the fields that are not given. @param {Fields} fields */
export function queryOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => value || value === 0);
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
}

/**
 * @param {(string | number)[]} path
 * @param {Fields} fields
 */
export function join(path, fields) {
  const query = String(queryOf(fields));
  return path.map(encodeURIComponent).join("/") + (query && `?${query}`);
}

/**
 * @param {(string | number)[]} path
 * @param {Fields} [fields]
 */
export const href = (path, fields = {}) => `#/${join(path, fields)}`;

export function here() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

/**
 * @param {URLSearchParams} query
 * @param {string} name
 */
export function numberIn(query, name) {
  const text = query.get(name);
  if (text && !/^\d+$/.test(text)) throw new Error(`expected a whole number for ${name} in the address, found ${text}`);
  return text ? Number(text) : undefined;
}

/** The URL of this page, with some fields changed. @param {Fields} fields */
export function hereWith(fields) {
  const { path, query } = here();
  return href(path, { ...Object.fromEntries(query), ...fields });
}

/** @param {string} target */
export function go(target) {
  location.hash = target;
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
