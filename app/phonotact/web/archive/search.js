// A search of the archive: as the address holds it, and as the API takes it.

import { addressOf } from "../common/address.js";
import { call, callForFile, MAX_PAGE_ITEMS, route } from "../common/api.js";
import { valuesByKey } from "../common/pairs.js";

const FIELDS = ["collection", "query", "date", "from", "to", "language", "channel"];
const METADATA = "metadata.";
const PAGE_ROWS = 25;

/**
 * Each of FIELDS is a string, which may be empty. `date` is the metadata key that `from`, `to`
 * and the chart go by. `metadata` holds [key, value] pairs, and one key's values are alternatives.
 * @typedef {object} Search
 */

export function searchIn(parameters) {
  const fields = Object.fromEntries(FIELDS.map((name) => [name, parameters.get(name) ?? ""]));
  const metadata = [...parameters]
    .filter(([name]) => name.startsWith(METADATA))
    .map(([name, value]) => [name.slice(METADATA.length), value]);
  return { ...fields, metadata };
}

/** `opened` may have the `call` to show, and the second `at` which to play it. */
export function searchAddress(search, opened = {}) {
  return addressOf("archive", [
    ...FIELDS.map((name) => [name, search[name] ?? ""]),
    ...(search.metadata ?? []).map(([key, value]) => [METADATA + key, value]),
    ...Object.entries(opened),
  ]);
}

export function filterOf({ metadata, language, date, from, to }) {
  const filter = valuesByKey(metadata);
  if (language) filter.set("language", language);
  if (date && (from || to)) filter.set(date, { gte: from || null, lte: to || null });
  return Object.fromEntries(filter);
}

/** A page of the recordings that pass the filters. */
export function fetchRecordings(search, cursor, signal) {
  const query = { filter: JSON.stringify(filterOf(search)), cursor, limit: PAGE_ROWS };
  return call("GET", route`collections/${search.collection}/recordings`, { query, signal });
}

/** A page of those that the query holds for. The first has the counts by day. */
export async function fetchMatches(search, cursor, signal) {
  const group_by = (!cursor && search.date) || null;
  const json = { ...queryBody(search), group_by, cursor, limit: PAGE_ROWS };
  try {
    return await call("POST", queryRoute(search), { json, signal });
  } catch (error) {
    if (error.field !== "query") throw error;
    const added = json.query.lastIndexOf(search.query); // the user counts from their own text
    const shifted = (_, place) => `At character ${place - added}`;
    throw new Error(error.message.replace(/^.*?at character (\d+)/i, shifted));
  }
}

/** All of them as CSV. Each page of the API is a file, since its columns may differ. */
export async function* csvFiles(search) {
  let cursor = null;
  do {
    const json = { ...queryBody(search), cursor, limit: MAX_PAGE_ITEMS };
    const options = { json, headers: { Accept: "text/csv" } };
    const { blob, headers } = await callForFile("POST", queryRoute(search), options);
    yield new Blob(["\ufeff", blob], { type: "text/csv" }); // Excel needs the mark to read UTF-8
    cursor = headers.get("Next-Cursor");
  } while (cursor);
}

const queryRoute = ({ collection }) => route`collections/${collection}/query`;

function queryBody(search) {
  const { query, channel } = search;
  return { query: channel ? `channel:"${channel}" (${query})` : query, filter: filterOf(search) };
}
