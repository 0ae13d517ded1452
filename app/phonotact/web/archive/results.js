// What a search found: the recordings that its query holds for, or without one, all of them.

import { context, isWeak, isWorthShowing } from "../call/hits.js";
import { channelOf } from "../call/lanes.js";
import { shareBadges } from "../call/view.js";
import { actionButton, confirmed } from "../common/actions.js";
import { go } from "../common/address.js";
import { call, route } from "../common/api.js";
import { box, element, saveAs } from "../common/dom.js";
import { noteList } from "../common/notes.js";
import { notify } from "../common/notices.js";
import { pagedList } from "../common/paging.js";
import { clock, counted, percent } from "../common/text.js";
import { announceChange } from "./changes.js";
import { dayChart } from "./chart.js";
import { saveRule } from "./rules.js";
import { csvFiles, fetchPage, filterOf, PAGE_ROWS, searchAddress } from "./search.js";

const MIN_SHOWN_SHARE = 0.05;

/** The nodes that show a Search of what is `shown`, with its first `nRows` rows. */
export async function resultsOf(search, shown, nRows, signal) {
  const page = await fetchPage(search, null, nRows, signal);
  const { title, notes, chart, rowsOf } = (search.query ? matches : recordings)(
    search,
    shown,
    page,
  );
  const actions = [
    search.query && actionButton("Save as a rule…", () => saveRule(search)),
    (page.total ?? page.items.length) && actionButton("Download CSV", () => download(search)),
  ];
  const fetchMore = (cursor) => fetchPage(search, cursor, PAGE_ROWS, signal);
  return [
    box("div.row.ends", box("h2", title), box("div.row", actions)),
    noteList(notes),
    chart,
    pagedList({ label: "Recordings", page, fetchPage: fetchMore, rowsOf, signal }),
  ];
}

function matches(search, { facets }, { total, filtered, groups, notes }) {
  const share = `${total.toLocaleString("en")} of ${counted(filtered, "recording")}`;
  const chart = groups
    ? dayChart(groups, (day) => searchAddress({ ...search, from: day, to: day }))
    : box("small", "Recordings that are stored with a date get a chart by day.");
  const hasChannels = facets.channels.length > 1;
  return {
    title: `${share} ${total === 1 ? "matches" : "match"}`,
    notes,
    chart: total && chart,
    rowsOf: (page) => page.recordings.map((match) => matchRow(match, search, hasChannels)),
  };
}

function recordings(search, { collection }, { items, notes, next_cursor }) {
  const passing = next_cursor ? "Recordings" : counted(items.length, "recording");
  const isFiltered = Object.keys(filterOf(search)).length > 0;
  const isIdle = search.channel || search.sure;
  return {
    title: isFiltered
      ? `${passing} within the filters`
      : counted(collection.recordings, "recording"),
    notes: [...notes, isIdle && "the channel and the least probability matter only with a query"],
    rowsOf: (page) => page.items.map((item) => recordingRow(item, search)),
  };
}

function matchRow({ recording, probability, metadata, hits }, search, hasChannels) {
  const evidence = hits.filter(isWorthShowing).map((hit) => {
    const time = callLink("a.time.play", search, recording, hit.start, clock(hit.start));
    time.ariaLabel = `Open ${recording} at ${clock(hit.start)}`;
    const who = hit.speaker ?? (hasChannels && hit.channel && `Channel ${channelOf(hit)}`);
    return box("p.evidence", time, context(hit), who && box("small", who));
  });
  const kind = isWeak(probability) ? "unlikely" : "said";
  const sure = box(`span.badge.${kind}`, `${percent(probability)} sure`);
  return row(recording, metadata, search, { badges: sure, evidence });
}

function recordingRow({ id, duration, metadata, channels }, search) {
  const badges = [shareBadges(overallShares(channels)), box("span.time", clock(duration))];
  return row(id, metadata, search, { badges });
}

function row(id, metadata, search, { badges, evidence }) {
  async function discard() {
    const text = box("p", "Its transcript, metadata and audio are erased. This cannot be undone.");
    if (!(await confirmed(`Delete ${id}?`, text, "Delete"))) return;
    await call("DELETE", route`collections/${search.collection}/recordings/${id}`);
    notify(`Deleted ${id}.`);
    announceChange(search.collection);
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
    saveAs(blob, `${search.collection}${number > 1 ? ` part ${number}` : ""}.csv`);
  }
}
