// The search form. It offers the dates, languages and metadata that a collection has.

import { $, setChoices, submitOnEnter } from "../common/dom.js";
import { languageChoices } from "../common/languages.js";
import { Pairs } from "../common/pairs.js";
import { distinct } from "../common/text.js";
import { builtQuery } from "./builder.js";

const metadataFilter = new Pairs($("metadata-filter"), "Filter by metadata");
const builderControls = [...$("builder").querySelectorAll("[name]")];

/** Show a Search. A control that has its value already is left alone, since it may be in use. */
export function showForm(search, facets) {
  const typed = readForm();
  if (search.query !== typed.query) setQuery(search.query);
  for (const id of ["from", "to", "sure"]) if (search[id] !== typed[id]) $(id).value = search[id];
  const isSame = JSON.stringify(search.metadata) === JSON.stringify(typed.metadata);
  if (!isSame) metadataFilter.pairs = search.metadata;
  offerFacets(facets, search);
}

export function setQuery(query) {
  $("query").value = query;
  clearBuilder();
}

export function offerFacets({ metadata, dates, languages, channels }, chosen = readForm()) {
  const asChoices = (values) => values.map((value) => [value, value]);
  setChoices($("date-key"), asChoices(dates), chosen.date);
  setChoices($("language"), [["", "Any"], ...languageChoices(languages)], chosen.language);
  const everyChannel = asChoices(distinct(["1", "2", ...channels]));
  setChoices($("channel"), [["", "Any"], ...everyChannel], chosen.channel);
  $("date-filter").hidden = !chosen.date;
  $("date-key").parentElement.hidden = $("date-key").length < 2;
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
  sure: $("sure").value,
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
