// Hits as rows: when, what, and how sure.

import { box, element } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { dotted, percent } from "../common/text.js";

const DECISION = 0.5;
const MIN_SHOWN = 0.05;

export const isWeak = (probability) => probability < DECISION;

/** Whether the recognizer wrote the term where the speech was in another language. */
const isForeign = (hit) => !hit.decision && hit.in_language !== null && isWeak(hit.in_language);

/** Hits that may be real, and those that would have seemed so but for the foreign speech. */
export const isWorthShowing = (hit) => (isForeign(hit) ? hit.posterior : hit.score) >= MIN_SHOWN;

export function verdictOf(hit) {
  if (hit.decision) return { label: "Said", className: "said" };
  if (isForeign(hit)) return { label: "Foreign speech", className: "foreign" };
  return { label: "Unlikely", className: "unlikely" };
}

/** `place` is its lane's label. A click anywhere on the row plays it. */
export function hitRow(hit, player, place) {
  const { label, className } = verdictOf(hit);
  const facts = dotted(
    place,
    hit.speaker,
    hit.language && languageName(hit.language),
    hit.match === "sounds" && "Found by its sound",
  );
  // Beside "Foreign speech", the hit's low score would read as the chance that it is foreign.
  const verdict = isForeign(hit) ? "set aside" : percent(hit.score);
  const onclick = ({ target }) => target.closest("button") || player.playWord(hit.start);
  return element(
    `li.hit.${className}${player.sound ? ".playable" : ""}`,
    { onclick },
    player.timeButton(hit.start, hit.term),
    box("div", box("strong", hit.term), box("small", facts)),
    context(hit),
    box(`span.badge.${className}`, `${label} · ${verdict}`),
  );
}

/** The row of a term that has no hit to show. */
export const absentRow = (term, label, why) =>
  box(
    "li.hit.absent",
    box("span.time"),
    box("div", box("strong", term)),
    box("span.context", why),
    box("span.badge", label),
  );

/** The words around a hit, with its own marked. */
export function context(hit) {
  const { context, text } = hit;
  const at = text ? nearestToMiddle(context, text) : -1;
  const mark = box(`mark.${verdictOf(hit).className}`, text);
  const parts = at < 0 ? context : [context.slice(0, at), mark, context.slice(at + text.length)];
  return element("span.context", { dir: "auto" }, parts);
}

/** Where `text` stands in `context`, or -1. It may stand there twice, or inside a longer word. */
function nearestToMiddle(context, text) {
  const middle = (context.length - text.length) / 2;
  const places = [context.lastIndexOf(text, middle), context.indexOf(text, middle)];
  const byDistance = (a, b) => Math.abs(a - middle) - Math.abs(b - middle);
  return places.filter((at) => at >= 0).sort(byDistance)[0] ?? -1;
}
