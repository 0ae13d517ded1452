// Calls to the API, with the key. A call that needs another key waits for it, and goes on.

import { Refusal, send } from "./http.js";
import { askForKey, currentKey } from "./key.js";

export const MAX_PAGE_ITEMS = 10_000;

/** A tag for a path, which escapes its values: route`collections/${name}`. */
export const route = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

/** The answer's JSON, or null. Once `signal` is aborted it throws, even if the answer has come. */
export async function call(method, path, options = {}) {
  const text = await (await callForFile(method, path, options)).blob.text();
  options.signal?.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

/** As `send`, for a path under /v1. */
export async function callForFile(method, path, options = {}) {
  for (;;) {
    const key = currentKey();
    try {
      return await send(method, `v1/${path}`, { ...options, key });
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
