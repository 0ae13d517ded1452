// One call, whether it was just sent or is stored: its timeline, its hits and its transcript.

import { box, element } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { percent } from "../common/text.js";
import { downloads } from "./downloads.js";
import { hitRow } from "./hits.js";
import { tint } from "./palette.js";
import { timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

/**
 * The `nodes` that show a call's lanes, and a function to `reveal` a moment in its transcript.
 * With a `name` it can be downloaded. `moreRows` follow those of the hits.
 */
export function callView(
  lanes,
  player,
  { name, duration = player.sound?.duration, moreRows = [] } = {},
) {
  const bars = timeline(lanes, player);
  const transcript = new Transcript(lanes, player);
  player.audio.ontimeupdate = () => {
    bars.style.setProperty("--now", player.audio.currentTime);
    transcript.follow(player.audio.currentTime);
  };
  const hits = lanes.flatMap(({ hits, label }) => hits.map((hit) => ({ hit, label })));
  hits.sort((a, b) => a.hit.start - b.hit.start);
  const rows = [...hits.map(({ hit, label }) => hitRow(hit, player, label)), ...moreRows];
  const list = element("ul.rows.terms", { ariaLabel: "Terms", tabIndex: 0 }, rows);
  const nodes = [
    bars,
    player.audio,
    rows.length && [box("h3", "Terms"), list],
    lanes.some((lane) => lane.words.length) && [box("h3", "Transcript"), transcript.node],
    name && downloads(lanes, name, duration),
  ];
  return { nodes, reveal: (seconds) => transcript.reveal(seconds) };
}

/** Each language with its part of the speech, the largest first. */
export function shareBadges(shares) {
  const sorted = Object.entries(shares).sort(([, a], [, b]) => b - a);
  return sorted.map(([language, share]) => {
    const text = languageName(language) + (sorted.length > 1 ? ` ${percent(share)}` : "");
    return element("span.badge.tinted", { style: tint(language) }, text);
  });
}
