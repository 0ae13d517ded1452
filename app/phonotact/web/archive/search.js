// A search of the archive: as the address holds it, and as the API takes it.

import { channelOf, overlap } from "../call/lanes.js";
import { addressOf } from "../common/address.js";
import { call, callForFile, MAX_PAGE_ITEMS, route } from "../common/api.js";
import { valuesByKey } from "../common/pairs.js";
import { distinct } from "../common/text.js";

export const PAGE_ROWS = 25;

const FIELDS = ["collection", "query", "date", "from", "to", "language", "channel", "sure"];
const METADATA = "metadata.";
const DEFAULT_DATE_KEY = "date";
const MAX_HITS_IN_CALL = 1000;

/**
 * Each of FIELDS is a string, which may be empty. `date` is the metadata key that `from`, `to`
 * and the chart go by, and `sure` the least probability in percent. `metadata` holds
 * [key, value] pairs, and one key's values are alternatives.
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

/** A Search's `query` and `min_probability`, which are all that a rule keeps of it. */
export const questionOf = ({ query, channel, sure }) => ({
  query: channel ? `channel:"${channel}" (${query})` : query,
  min_probability: sure ? sure / 100 : undefined,
});

/** What a collection has to filter by. `metadata` is a Map of keys to some of their values. */
export async function fetchFacets(collection, signal) {
  const { keys, channels } = await call("GET", route`collections/${collection}/facets`, { signal });
  const metadata = new Map(keys.map(({ key, values }) => [key, values]));
  return {
    metadata,
    dates: keys.filter((facet) => facet.has_dates).map(({ key }) => key),
    languages: metadata.get("language") ?? [],
    channels: distinct(channels.map((channel) => channelOf({ channel }))),
  };
}

/** The key that a collection's dates are under already, so that one filter takes them all. */
export async function dateKeyOf(collection, signal) {
  const facets = await fetchFacets(collection, signal).catch((error) => {
    if (error.status !== 404) throw error; // it is made by what is stored next
  });
  return facets?.dates[0] ?? DEFAULT_DATE_KEY;
}

/** The method, path and options that ask for the matches; or without a query, for the list. */
function requestOf(search, paging) {
  const [base, filter] = [route`collections/${search.collection}`, filterOf(search)];
  return search.query
    ? ["POST", `${base}/query`, { json: { ...questionOf(search), filter, ...paging } }]
    : ["GET", `${base}/recordings`, { query: { filter: JSON.stringify(filter), ...paging } }];
}

/** A page of the results. The first of a query's has the counts by day. */
export async function fetchPage(search, cursor, limit, signal) {
  const group_by = (search.query && !cursor && search.date) || null;
  const [method, path, options] = requestOf(search, { cursor, limit, group_by });
  try {
    return await call(method, path, { ...options, signal });
  } catch (error) {
    if (error.field !== "query") throw error;
    const added = options.json.query.lastIndexOf(search.query); // the user counts from their text
    const shifted = (_, place) => `At character ${place - added}`;
    throw new Error(error.message.replace(/^.*?at character (\d+)/i, shifted));
  }
}

/** All the results as CSV. Each page of the API is a file, since its columns may differ. */
export async function* csvFiles(search) {
  let cursor = null;
  do {
    const [method, path, options] = requestOf(search, { cursor, limit: MAX_PAGE_ITEMS });
    const asked = { ...options, headers: { Accept: "text/csv" } };
    const { blob, headers } = await callForFile(method, path, asked);
    yield new Blob(["\ufeff", blob], { type: "text/csv" }); // Excel needs the mark to read UTF-8
    cursor = headers.get("Next-Cursor");
  } while (cursor);
}

/** Every hit of the query's terms in one recording. A match lists only each term's best. */
export async function fetchHits(search, id, signal) {
  if (!search.query) return [];
  const [base, recordings] = [route`collections/${search.collection}`, [id]];
  const json = { ...questionOf(search), min_probability: 0, recordings };
  const answer = await call("POST", `${base}/query`, { json, signal });
  const evidence = answer.recordings[0]?.hits ?? [];
  if (!evidence.length) return [];
  const terms = distinct(evidence.map(({ term }) => term));
  const asked = { terms, recordings, limit: MAX_HITS_IN_CALL };
  const { hits } = await call("POST", `${base}/search`, { json: asked, signal });
  const isSame = (a, b) => a.term === b.term && a.channel === b.channel && overlap(a, b);
  return [...evidence, ...hits.filter((hit) => !evidence.some((best) => isSame(best, hit)))];
}
