// Calls to the API, with the key. A call that needs another key waits for it, and goes on.

import { Refusal, send } from "./http.js";
import { askForKey, currentKey } from "./key.js";

export const MAX_PAGE_ITEMS = 10_000;

/** A tag for a path, which escapes its values: route`collections/${name}`. */
export function route(strings, ...values) {
  // A browser takes these for steps along the path, so the request would go to another route.
  const step = values.find((value) => [".", ".."].includes(value));
  if (step) throw new Error(`A browser cannot address the name “${step}”.`);
  return String.raw(strings, ...values.map(encodeURIComponent));
}

/** The answer's JSON, or null. Once `signal` is aborted it throws, even if the answer has come. */
export async function call(method, path, options = {}) {
  const text = await (await callForFile(method, path, options)).blob.text();
  options.signal?.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

/** As `send`, for a path under /v1. */
export const callForFile = (method, path, options = {}) =>
  withKey((key) => send(method, `v1/${path}`, { ...options, key }));

/** The `items` of all the pages of a list. */
export async function everyItem(path, query, signal) {
  const items = [];
  let cursor = null;
  do {
    const page = await call("GET", path, {
      query: { ...query, cursor, limit: MAX_PAGE_ITEMS },
      signal,
    });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** What `request(key)` gives. If it is refused for its key, it is made again with another. */
export async function withKey(request) {
  for (;;) {
    const key = currentKey();
    try {
      return await request(key);
    } catch (error) {
      const why = whyKeyFails(error.status, key);
      if (!why) throw error;
      if (currentKey() === key) await askForKey(why);
      if (currentKey() === key) throw new Refusal(error.status, { detail: why });
    }
  }
}

function whyKeyFails(status, key) {
  if (status === 401) return key ? "Your key is no longer valid" : "This service needs a key";
  return status === 403 && key ? "Your key may only read, and this needs one that may write" : null;
}

/** A function that runs the work it is given, with at most `size` under way at a time. */
export function pool(size) {
  const waiting = [];
  let free = size;
  return async (work) => {
    if (free) free -= 1;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      if (waiting.length) waiting.shift()();
      else free += 1;
    }
  };
}
