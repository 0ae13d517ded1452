// A bar for each channel, with its waveform, its languages and its hits, over one time axis.

import { box, button, cssPercent, element } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { clock, percent } from "../common/text.js";
import { isWeak, verdictOf } from "./hits.js";
import { tint } from "./palette.js";

const SVG = "http://www.w3.org/2000/svg";
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const MAX_TICKS = 6;
const GAP_NAMES = { redacted: "Redacted", wordless: "Speech with no words" };

/** Setting its CSS property --now, in seconds, moves the playhead. */
export function timeline(lanes, player) {
  const items = lanes.flatMap(({ words, hits, spans, gaps }) => [
    ...words,
    ...hits,
    ...spans,
    ...gaps,
  ]);
  const duration = items.reduce(
    (latest, { end }) => Math.max(latest, end),
    player.sound?.duration ?? 1,
  );
  const place = ({ start, end }) => ({
    left: cssPercent(start / duration),
    width: cssPercent((end - start) / duration),
  });

  const bars = lanes.map((lane) => {
    const seek = (event) => {
      const { left, width } = track.getBoundingClientRect();
      player.play((duration * (event.clientX - left)) / width);
    };
    const track = element(
      "div.track",
      { onclick: seek },
      lane.spans.map((span) => languageSpan(span, place(span))),
      outline(lane, lanes.length, player.sound, duration),
      lane.gaps.map((gap) => gapMark(gap, place(gap))),
      lane.hits.map((hit) => hitMark(hit, place(hit), player)),
    );
    const name = lanes.length > 1 && box("small", lane.label ?? "Transcript");
    return box("div.lane", name, track);
  });
  const selector = player.sound ? "div.timeline.playable" : "div.timeline";
  return element(
    selector,
    { style: { "--duration": duration } },
    bars,
    axis(duration),
    legend(lanes),
  );
}

function gapMark({ start, end, kind }, style) {
  const title = `${GAP_NAMES[kind]} from ${clock(start)} to ${clock(end)}`;
  return element(`div.gap.${kind}`, { title, role: "img", ariaLabel: title, style });
}

function legend(lanes) {
  const kinds = new Set(lanes.flatMap(({ gaps }) => gaps.map(({ kind }) => kind)));
  const entries = [...kinds].map((kind) => box("span", box(`span.gap.${kind}`), GAP_NAMES[kind]));
  return kinds.size && box("small.legend", entries);
}

function languageSpan({ start, end, language, probability = null }, place) {
  const isGuess = probability !== null && isWeak(probability);
  const name = languageName(language) + (isGuess ? "?" : "");
  const sure = probability === null ? "" : `, ${percent(probability)} sure`;
  const title = `${name} from ${clock(start)} to ${clock(end)}${sure}`;
  const properties = {
    title,
    role: "img",
    ariaLabel: title,
    style: { ...place, ...tint(language) },
  };
  return element(`div.span.tinted${isGuess ? ".weak" : ""}`, properties, box("span", name));
}

/** The hits' rows do the same by keyboard, so the marks are no tab stops. */
function hitMark(hit, style, player) {
  const { label, className } = verdictOf(hit);
  const title = `${hit.term} at ${clock(hit.start)}: ${label.toLowerCase()}`;
  if (!player.sound) return element(`span.mark.${className}`, { title, style });
  const play = (event) => {
    event.stopPropagation();
    player.playWord(hit.start);
  };
  const properties = { title, ariaLabel: title, tabIndex: -1, style };
  return button("", play, { className: `mark ${className}`, ...properties });
}

/** The waveform; or where there is none, a block for each word. */
function outline(lane, nLanes, sound, duration) {
  const peaks = peaksOf(lane, nLanes, sound);
  const step = peaks && sound.duration / peaks.length;
  const block = (start, width, height) => `M${start} ${-height}h${width}v${2 * height}h${-width}z`;
  const blocks = peaks
    ? peaks.map((peak, k) => block(k * step, step, Math.max(peak, 0.01)))
    : lane.words.map(({ start, end }) => block(start, 0.9 * (end - start), 0.2));
  const svg = document.createElementNS(SVG, "svg");
  svg.ariaHidden = "true";
  svg.setAttribute("viewBox", `0 -1 ${duration} 2`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", blocks.join(""));
  return svg;
}

/** A lone lane, or one of no channel, stands for all of the sound's channels. */
function peaksOf(lane, nLanes, sound) {
  const all = sound?.peaks ?? [];
  if (nLanes > 1 && lane.channel) return all[lane.channel - 1];
  return all[0]?.map((_, k) => Math.max(...all.map((peaks) => peaks[k])));
}

function axis(duration) {
  const step = TICK_STEPS_S.find((each) => duration / each <= MAX_TICKS) ?? TICK_STEPS_S.at(-1);
  const times = Array.from({ length: Math.ceil((0.9 * duration) / step) }, (_, k) => k * step);
  const tick = (time) =>
    element("span", { style: { left: cssPercent(time / duration) } }, clock(time));
  return element("div.axis", { ariaHidden: "true" }, times.map(tick));
}
