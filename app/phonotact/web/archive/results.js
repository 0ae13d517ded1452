// What a search found: the recordings that its query holds for, or without one, all of them.

import { context, isWorthShowing } from "../call/hits.js";
import { channelOf } from "../call/lanes.js";
import { shareBadges } from "../call/view.js";
import { actionButton, confirmed, notify } from "../common/actions.js";
import { go } from "../common/address.js";
import { call, route } from "../common/api.js";
import { box, element } from "../common/dom.js";
import { noteList } from "../common/notes.js";
import { pagedList } from "../common/paging.js";
import { clock, counted, percent } from "../common/text.js";
import { dayChart } from "./chart.js";
import { csvFiles, fetchMatches, fetchRecordings, filterOf, searchAddress } from "./search.js";

const MIN_SHOWN_SHARE = 0.05;

/** By recording, the hits of the rows that are shown. */
export const shownHits = new Map();

/** The nodes that show a Search of a `collection`. `onDeleted` is called if a recording is. */
export function resultsOf(search, collection, onDeleted, signal) {
  shownHits.clear();
  return search.query
    ? matches(search, onDeleted, signal)
    : recordings(search, collection, onDeleted, signal);
}

async function matches(search, onDeleted, signal) {
  const fetchPage = (cursor) => fetchMatches(search, cursor, signal);
  const page = await fetchPage(null);
  const rowsOf = ({ recordings }) => recordings.map((match) => matchRow(match, search, onDeleted));
  const total = `${page.total.toLocaleString("en")} of ${counted(page.filtered, "recording")}`;
  const addressOfDay = (day) => searchAddress({ ...search, from: day, to: day });
  const chart = page.groups
    ? dayChart(page.groups, addressOfDay)
    : box("small", "Recordings that are stored with a date get a chart by day.");
  return [
    box(
      "div.row.ends",
      box("h2", `${total} ${page.total === 1 ? "matches" : "match"}`),
      page.total && actionButton("Download CSV", () => download(search)),
    ),
    noteList(page.notes),
    page.total && chart,
    pagedList({ label: "Recordings", page, fetchPage, rowsOf, signal }),
  ];
}

async function recordings(search, collection, onDeleted, signal) {
  const fetchPage = (cursor) => fetchRecordings(search, cursor, signal);
  const page = await fetchPage(null);
  const rowsOf = ({ items }) => items.map((item) => recordingRow(item, search, onDeleted));
  const passing = page.next_cursor ? "Recordings" : counted(page.items.length, "recording");
  const isFiltered = Object.keys(filterOf(search)).length > 0;
  return [
    box(
      "h2",
      isFiltered ? `${passing} within the filters` : counted(collection.recordings, "recording"),
    ),
    noteList([...page.notes, search.channel && "the channel matters only with a query"]),
    pagedList({ label: "Recordings", page, fetchPage, rowsOf, signal }),
  ];
}

function matchRow({ recording, probability, metadata, hits }, search, onDeleted) {
  shownHits.set(recording, hits.filter(isWorthShowing));
  const evidence = shownHits.get(recording).map((hit) => {
    const time = callLink("a.time.play", search, recording, hit.start, clock(hit.start));
    time.ariaLabel = `Open ${recording} at ${clock(hit.start)}`;
    return box(
      "p.evidence",
      time,
      context(hit),
      hit.channel && box("small", `Channel ${channelOf(hit)}`),
    );
  });
  const sure = box("span.badge.said", `${percent(probability)} sure`);
  return row(recording, metadata, search, onDeleted, { badges: sure, evidence });
}

function recordingRow({ id, duration, metadata, channels }, search, onDeleted) {
  const badges = [shareBadges(overallShares(channels)), box("span.time", clock(duration))];
  return row(id, metadata, search, onDeleted, { badges });
}

function row(id, metadata, search, onDeleted, { badges, evidence }) {
  async function discard() {
    const text = box("p", "Its transcript, metadata and audio are erased. This cannot be undone.");
    if (!(await confirmed(`Delete ${id}?`, text, "Delete"))) return;
    await call("DELETE", route`collections/${search.collection}/recordings/${id}`);
    notify(`Deleted ${id}.`);
    onDeleted();
  }

  const name = box("div.grow", callLink("a.name", search, id, "", id), metadataLine(metadata));
  const deleting = actionButton("Delete", discard, {
    className: "link danger",
    ariaLabel: `Delete ${id}`,
  });
  return box("li", box("div.row.ends", name, box("div.row", badges, deleting)), evidence);
}

/** The entry in the history is marked, so that closing the call can go back. */
function callLink(selector, search, id, at, text) {
  const href = searchAddress(search, { call: id, at: String(at) });
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(href, { state: { isOverSearch: true } });
  };
  return element(selector, { href, onclick }, text);
}

export function metadataLine(metadata) {
  const pairs = Object.entries(metadata).map(
    ([key, value]) => `${key}: ${[value].flat().join(", ")}`,
  );
  return box("small", pairs.join(" · "));
}

/** Each language's share, with the channels that hold speech counted alike. */
export function overallShares(channels) {
  const spoken = channels
    .map(({ languages }) => Object.entries(languages))
    .filter((pairs) => pairs.length);
  const shares = new Map();
  for (const [language, share] of spoken.flat()) {
    shares.set(language, (shares.get(language) ?? 0) + share / spoken.length);
  }
  return Object.fromEntries([...shares].filter(([, share]) => share >= MIN_SHOWN_SHARE));
}

async function download(search) {
  let number = 0;
  for await (const blob of csvFiles(search)) {
    number += 1;
    const name = `${search.collection}${number > 1 ? ` part ${number}` : ""}.csv`;
    const link = element("a", { href: URL.createObjectURL(blob), download: name });
    link.click();
    URL.revokeObjectURL(link.href);
  }
}
