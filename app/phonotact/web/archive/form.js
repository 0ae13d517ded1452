// The search form. It offers the dates, languages and metadata that a collection has.

import { channelOf } from "../call/lanes.js";
import { call, route } from "../common/api.js";
import { $, setChoices, submitOnEnter } from "../common/dom.js";
import { allLanguageChoices, languageChoices } from "../common/languages.js";
import { Pairs, valuesByKey } from "../common/pairs.js";
import { distinct } from "../common/text.js";
import { builtQuery } from "./builder.js";

const SAMPLE_RECORDINGS = 500;
const DATE = /^\d{4}-\d\d-\d\d/;

const metadataFilter = new Pairs($("metadata-filter"), "Filter by metadata");
const builderControls = [...$("builder").querySelectorAll("[name]")];

let shownQuery = "";

/** What there is to filter by, from a collection's first recordings. */
export async function fetchFacets(collection, signal) {
  const options = { query: { limit: SAMPLE_RECORDINGS }, signal };
  const { items } = await call("GET", route`collections/${collection}/recordings`, options);
  const metadata = valuesByKey(items.flatMap((item) => Object.entries(item.metadata)));
  const channels = items.flatMap((item) => item.channels);
  return {
    metadata,
    dates: [...metadata.keys()].filter((key) =>
      metadata.get(key).some((value) => DATE.test(value)),
    ),
    languages: distinct(channels.flatMap(({ languages }) => Object.keys(languages))),
    channels: distinct(["1", "2", ...channels.map(channelOf)]),
    isWhole: items.length < SAMPLE_RECORDINGS,
  };
}

/** Show a Search's text. What is being typed stays, for as long as the search has not changed. */
export function showQuery({ query }) {
  if (query !== shownQuery && query !== $("query").value.trim()) setQuery(query);
  shownQuery = query;
}

export function setQuery(query) {
  $("query").value = query;
  clearBuilder();
}

export function showFilters(search, { metadata, dates, languages, channels, isWhole }) {
  const asChoices = (values) => values.map((value) => [value, value]);
  const named = isWhole ? languageChoices(languages) : allLanguageChoices(languages);
  setChoices($("date-key"), asChoices(dates), search.date);
  setChoices($("language"), [["", "Any"], ...named], search.language);
  setChoices($("channel"), [["", "Any"], ...asChoices(channels)], search.channel);
  $("date-filter").hidden = !search.date;
  $("date-key").parentElement.hidden = $("date-key").length < 2;
  $("from").value = search.from;
  $("to").value = search.to;
  metadataFilter.pairs = search.metadata;
  metadataFilter.suggest(metadata);
}

/** The Search that the form holds, but for its collection. */
export const readForm = () => ({
  query: $("query").value.trim(),
  date: $("date-key").value,
  from: $("from").value,
  to: $("to").value,
  language: $("language").value,
  channel: $("channel").value,
  metadata: metadataFilter.pairs,
});

function clearBuilder() {
  for (const control of builderControls) control.value = "";
}

$("builder").oninput = () => {
  const values = builderControls.map(({ name, value }) => [name, value]);
  $("query").value = builtQuery(Object.fromEntries(values));
};
$("query").oninput = clearBuilder;
submitOnEnter($("query"));
