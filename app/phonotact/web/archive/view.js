// The view "Archive": its collections, and the tab of the one that the address names.

import { askForName, confirmed, oneAtATime } from "../common/actions.js";
import { addressOf, go, readAddress } from "../common/address.js";
import { call, everyItem, route } from "../common/api.js";
import { $, box, fill, setChoices, switchLinks } from "../common/dom.js";
import { notify } from "../common/notices.js";
import { Task } from "../common/task.js";
import { amount, counted } from "../common/text.js";
import { onChange } from "./changes.js";
import { readForm } from "./form.js";
import { showFailures, showJobs } from "./jobs.js";
import { showRules } from "./rules.js";
import { fetchFacets } from "./search.js";
import { clearSearch, lastSearch, showSearch } from "./searching.js";
import { showSettings } from "./settings.js";
import { showUpload, suggestCollections } from "./upload.js";

/** Each `show` takes what is `shown`, the address's parameters, and whether the former is new. */
const TABS = {
  search: { title: "Search", show: showSearch },
  rules: { title: "Rules", show: showRules },
  jobs: { title: "Jobs", show: showJobs },
  settings: { title: "Settings", show: showSettings },
};

const listing = new Task($("collections-status"));

/** The `collection` that is shown, as the API describes it, and its `facets` to filter by. */
let shown = null;

export function showArchive(parameters, isArriving) {
  if (parameters.get("collection") !== shown?.collection.name) {
    shown = null;
    clearSearch();
    $("archive").hidden = true;
    reload("Loading…");
  } else if (isArriving) reload("");
  else showTab(parameters, false);
}

/** Fetch the collections anew, and then show what the address names. */
function reload(doing) {
  listing.run(doing, async (signal) => {
    const [all] = await Promise.all([everyItem("collections", {}, signal), showFailures(signal)]);
    const name = readAddress().parameters.get("collection") ?? all[0]?.name;
    const collection = all.find((each) => each.name === name);
    const facets = collection && (await fetchFacets(name, signal));
    const { view, parameters } = readAddress();
    if (view !== "archive") return;
    shown = collection ? { collection, facets } : null;
    showCollections(all, collection);
    if (!all.length) showUpload(true);
    if (!shown) return name ? `There is no collection “${name}”.` : "The archive is empty so far.";
    parameters.set("collection", name);
    history.replaceState(history.state, "", `#archive?${parameters}`);
    showTab(parameters, true);
  });
}

function showCollections(all, collection) {
  const choices = all.map(({ name }) => [name, name]);
  setChoices(
    $("collection"),
    collection ? choices : [["", "Choose…"], ...choices],
    collection?.name,
  );
  suggestCollections(all, collection?.name);
  $("collection-controls").hidden = !all.length;
  $("archive").hidden = !collection;
  $("collection-size").textContent = collection
    ? `${counted(collection.recordings, "recording")}, ${amount(3600 * collection.hours)}`
    : "";
}

const tabIn = (parameters) =>
  Object.hasOwn(TABS, parameters.get("tab")) ? parameters.get("tab") : "search";

function showTab(parameters, isNew) {
  const [tab, collection] = [tabIn(parameters), shown.collection.name];
  for (const each of Object.keys(TABS)) $(`${each}-tab`).hidden = each !== tab;
  if (isNew && tab !== "search") clearSearch({ keepsAddress: true });
  TABS[tab].show(shown, parameters, isNew);

  // The search and the tab outlast a visit elsewhere.
  const addressOfTab = (each) =>
    (each === "search" && lastSearch()) || addressOf("archive", { collection, tab: each });
  const titles = Object.entries(TABS).map(([each, { title }]) => [each, title]);
  const hadFocus = $("tabs").contains(document.activeElement);
  fill($("tabs"), switchLinks(titles, tab, addressOfTab));
  if (hadFocus) $("tabs").querySelector("[aria-current]").focus();
  $("archive-link").href = addressOfTab(tab);
}

/** A user who is searching, listening or has turned to another collection stays where they are. */
onChange((name) => {
  const { view, parameters } = readAddress();
  if (view !== "archive") return;
  const isIdle = !parameters.has("call") && !readForm().query;
  const isAwaited = isIdle && name === $("upload-collection").value.trim();
  if (name === shown?.collection.name || (shown && !isAwaited)) reload("");
  else go(addressOf("archive", { collection: name }));
});

/** It opens at its settings, since redaction holds only for what is stored after it is set. */
async function makeCollection() {
  const collection = await askForName("New collection", "Make it");
  if (!collection) return;
  await call("PUT", route`collections/${collection}`, { json: {} });
  go(addressOf("archive", { collection, tab: "settings" }));
}

async function deleteCollection() {
  const { name, recordings } = await call("GET", route`collections/${shown.collection.name}`);
  const text = box("p", `This erases ${counted(recordings, "recording")}, and cannot be undone.`);
  if (!(await confirmed(`Delete the collection “${name}”?`, text, "Delete"))) return;
  await call("DELETE", route`collections/${name}`);
  notify(`Deleted the collection “${name}”.`);
  $("archive-link").href = "#archive";
  go("#archive", { replace: true });
}

$("collection").onchange = () => {
  const tab = readAddress().parameters.get("tab") ?? "";
  const query = $("search-tab").hidden ? "" : readForm().query;
  go(addressOf("archive", { collection: $("collection").value, tab, query }));
};
$("new-collection").onclick = oneAtATime(makeCollection);
$("delete-collection").onclick = oneAtATime(deleteCollection);
