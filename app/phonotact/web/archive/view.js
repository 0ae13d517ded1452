// The view "Archive": its collections, and the search and the call that the address names.

import { confirmed, notify, oneAtATime } from "../common/actions.js";
import { go, readAddress } from "../common/address.js";
import { call, MAX_PAGE_ITEMS, route } from "../common/api.js";
import { $, box, fill, onSubmit, setChoices } from "../common/dom.js";
import { Task } from "../common/task.js";
import { amount, counted } from "../common/text.js";
import { fetchFacets, readForm, setQuery, showFilters, showQuery } from "./form.js";
import { resultsOf, shownHits } from "./results.js";
import { searchAddress, searchIn } from "./search.js";
import { openCall } from "./stored-call.js";
import { showUpload, suggestCollections } from "./upload.js";

const listing = new Task($("collections-status"));
const searching = new Task($("search-status"));

/** The collection that is shown, as the API describes it, and what it has to filter by. */
let shown = null;
/** The address of the search whose results are shown or awaited, and when they have come. */
let searched = { address: null, done: null };

export function showArchive(parameters, isArriving) {
  const search = searchIn(parameters);
  showQuery(search);
  if (isArriving || search.collection !== shown?.collection.name) return reload();
  if (searchAddress(search) !== searched.address) runSearch(search);
  showCall(parameters);
}

/** Fetch the collections anew, and then show what the address names. */
function reload() {
  shown = null;
  searching.cancel();
  fill($("results"));
  listing.run("Loading…", async (signal) => {
    const message = await loadCollection(signal);
    const { view, parameters } = readAddress();
    if (shown && view === "archive") {
      parameters.set("collection", shown.collection.name);
      searchAfresh(`#archive?${parameters}`, { replace: true, state: history.state });
    }
    return message;
  });
}

/** Show the collection that the address names, or the first. Gives why, if there is none. */
async function loadCollection(signal) {
  const { items } = await call("GET", "collections", { query: { limit: MAX_PAGE_ITEMS }, signal });
  const name = readAddress().parameters.get("collection") ?? items[0]?.name;
  const collection = items.find((each) => each.name === name);
  showCollections(items, collection);
  shown = collection ? { collection, facets: await fetchFacets(name, signal) } : null;
  if (!items.length) showUpload(true);
  if (!collection)
    return name ? `There is no collection “${name}”.` : "The archive is empty so far.";
}

function showCollections(all, collection) {
  const names = all.map(({ name }) => name);
  const choices = names.map((name) => [name, name]);
  setChoices(
    $("collection"),
    collection ? choices : [["", "Choose…"], ...choices],
    collection?.name,
  );
  suggestCollections(names, collection?.name);
  $("collection-controls").hidden = !all.length;
  $("archive").hidden = $("delete-collection").hidden = !collection;
  $("collection-size").textContent = collection
    ? `${counted(collection.recordings, "recording")}, ${amount(3600 * collection.hours)}`
    : "";
}

function runSearch(given) {
  const { collection, facets } = shown;
  const search = { ...given, date: given.date || (facets.dates[0] ?? "") };
  showFilters(search, facets);
  fill($("results"));
  const done = searching.run("Searching…", async (signal) => {
    fill($("results"), await resultsOf(search, collection, reload, signal));
  });
  searched = { address: searchAddress(given), done };
  $("archive-link").href = searched.address; // the search outlasts a visit to another view
}

async function showCall(parameters) {
  const [id, at, address] = [parameters.get("call"), parameters.get("at"), location.hash];
  if (!id) return $("call-dialog").close();
  await searched.done; // it has the hits to mark
  if (location.hash !== address) return;
  openCall(parameters.get("collection"), id, shownHits.get(id) ?? [], at && (Number(at) || 0));
}

/** As `go`, but the search is made even if it is the one that is shown. */
function searchAfresh(address, options) {
  searched.address = null;
  go(address, options);
}

function submit() {
  searchAfresh(searchAddress({ ...readForm(), collection: $("collection").value }));
}

function clear() {
  setQuery("");
  searchAfresh(searchAddress({ collection: $("collection").value }));
}

async function deleteCollection() {
  const name = $("collection").value;
  const { recordings } = await call("GET", route`collections/${name}`);
  const text = box("p", `This erases ${counted(recordings, "recording")}, and cannot be undone.`);
  if (!(await confirmed(`Delete the collection “${name}”?`, text, "Delete"))) return;
  await call("DELETE", route`collections/${name}`);
  notify(`Deleted the collection “${name}”.`);
  $("upload-collection").value = "";
  $("archive-link").href = "#archive";
  go(searchAddress({}), { replace: true });
}

/** Show what was stored. A user who is searching or listening only gets the new counts. */
function onStored({ detail: name }) {
  const { view, parameters } = readAddress();
  if (view !== "archive") return;
  if (shown && (parameters.has("call") || readForm().query)) listing.run("", loadCollection);
  else if (name === parameters.get("collection")) reload();
  else go(searchAddress({ collection: name }));
}

onSubmit($("search-form"), submit);
for (const id of ["date-key", "language", "channel"]) $(id).onchange = submit;
$("clear-search").onclick = clear;
$("collection").onchange = () =>
  go(searchAddress({ collection: $("collection").value, query: readForm().query }));
$("delete-collection").onclick = oneAtATime(deleteCollection);
$("upload").addEventListener("stored", onStored);
