// One request to the service. Addresses are relative, so the page works under any prefix.

import { plain } from "./notes.js";

/** An answer that is an error. `status` is 0 if there was no answer. */
export class Refusal extends Error {
  constructor(status, { detail, field = null }) {
    super(plain(detail.replace(`${field}: `, "").replace(`${field}, `, "")));
    Object.assign(this, { status, field });
  }

  /** Whether the same request may succeed later. */
  get isTransient() {
    return this.status === 0 || this.status >= 500;
  }
}

/**
 * The body is `json`, or a `form` that maps dotted names to values, files or lists of them.
 * Gives the answer's `headers` and its whole body as a `blob`, or throws a Refusal.
 */
export async function send(method, path, { key, query, json, form, headers, signal } = {}) {
  const address = query ? `${path}?${new URLSearchParams(pairsOf(query))}` : path;
  const body = form ? asForm(form) : JSON.stringify(json);
  const authorization = key && { Authorization: `Bearer ${asBytes(key)}` };
  let response, blob;
  try {
    const init = { method, body, signal, headers: { ...authorization, ...headers } };
    response = await fetch(address, init);
    blob = await response.blob();
  } catch {
    signal?.throwIfAborted();
    throw new Refusal(0, { detail: "the service cannot be reached" });
  }
  if (!response.ok) throw new Refusal(response.status, await problemOf(response, blob));
  return { blob, headers: response.headers };
}

async function problemOf({ headers, status }, blob) {
  if (headers.get("Content-Type") === "application/problem+json") {
    return JSON.parse(await blob.text());
  }
  return { detail: `the service did not answer (error ${status})` };
}

function pairsOf(fields) {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value].flat().map((item) => [name, item]),
  );
  return pairs.filter(([, value]) => (value ?? "") !== "");
}

function asForm(fields) {
  const form = new FormData();
  for (const [name, value] of pairsOf(fields)) form.append(name, value);
  return form;
}

/** A header holds bytes, and `fetch` throws on any character that is not one. */
export const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
