// The tab "Search": the results and the call that the address names.

import { go } from "../common/address.js";
import { $, fill, onSubmit } from "../common/dom.js";
import { rowsToKeep } from "../common/paging.js";
import { Task } from "../common/task.js";
import { offerFacets, readForm, setQuery, showForm } from "./form.js";
import { resultsOf } from "./results.js";
import { PAGE_ROWS, searchAddress, searchIn } from "./search.js";
import { showCall } from "./stored-call.js";

const task = new Task($("search-status"));

/** The Search whose results are shown or awaited, and whether they are to be fetched anew. */
let searched = null;
let isDue = false;

export const lastSearch = () => searched && searchAddress(searched);

/** Take the results away, since they are of another collection or out of date. */
export function clearSearch({ keepsAddress = false } = {}) {
  task.cancel();
  fill($("results"));
  if (!keepsAddress) searched = null;
  isDue = true;
}

/** If only the collection `isNew`, the list keeps its length and its place. */
export function showSearch(shown, parameters, isNew) {
  const given = searchIn(parameters);
  const search = { ...given, date: given.date || (shown.facets.dates[0] ?? "") };
  const isOther = searchAddress(search) !== lastSearch();
  if (isOther) showForm(search, shown.facets);
  else if (isNew) offerFacets(shown.facets);
  if (isOther || isDue) fill($("results"));
  if (isOther || isDue || isNew) run(search, shown);
  [searched, isDue] = [search, false];
  markDifference();
  showCall(search, parameters);
}

function run(search, shown) {
  const isAwaited = document.activeElement.matches("#query, #search-form .primary") && isDue;
  task.run($("results").hasChildNodes() ? "" : "Searching…", async (signal) => {
    const nRows = rowsToKeep($("results"), PAGE_ROWS);
    fill($("results"), await resultsOf(search, shown, nRows, signal));
    // On a phone they are below the form. A user who has typed on since is left where they are.
    if (isAwaited && $("unsearched").hidden) {
      $("results").firstChild.scrollIntoView({ block: "nearest" });
    }
  });
}

const typedAddress = () => searchAddress({ ...readForm(), collection: searched.collection });

/** Say so whenever the form holds something that the results do not go by. */
function markDifference() {
  $("unsearched").hidden = typedAddress() === lastSearch();
}

/** The search is made even if it is the one that is shown. */
function searchAfresh(address) {
  isDue = true;
  go(address, { replace: address === lastSearch() });
}

/** A filter applies as soon as it is whole. A date is not, while its year is being typed. */
function onFilterChange({ target }) {
  const isWhole = !target.validity || target.validity.valid;
  if (isWhole && typedAddress() !== lastSearch()) searchAfresh(typedAddress());
}

onSubmit($("search-form"), () => searchAfresh(typedAddress()));
$("search-form").addEventListener("input", markDifference);
$("filters").onchange = onFilterChange;
$("clear-search").onclick = () => {
  setQuery("");
  const address = searchAddress({ collection: searched.collection });
  searched = null;
  searchAfresh(address);
};
