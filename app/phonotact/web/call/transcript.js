// A call's words as turns, with the hits marked. A click on a word plays from there.

import { box, element } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { dotted } from "../common/text.js";
import { verdictOf } from "./hits.js";
import { REDACTED } from "./lanes.js";
import { tint } from "./palette.js";

const PAUSE_S = 1.5;
const LONG_TURN_WORDS = 60;
const READING_MS = 5000; // after the user scrolls, the transcript stays put for this long

export class Transcript {
  #words = [];
  #current = null;
  #scrolledMs = -Infinity;

  constructor(lanes, player) {
    const turns = lanes.flatMap(turnsOf).sort((a, b) => a.words[0].start - b.words[0].start);
    const rows = turns.map((turn) => this.#row(turn, player));
    const properties = { role: "region", ariaLabel: "Transcript", tabIndex: 0 };
    this.node = element(`div.transcript${player.sound ? ".playable" : ""}`, properties, rows);
    this.#words.sort((a, b) => a.start - b.start);
    for (const type of ["wheel", "touchmove", "keydown", "pointerdown"]) {
      this.node.addEventListener(type, () => (this.#scrolledMs = performance.now()), {
        passive: true,
      });
    }
  }

  /** Mark the word that is being said, and keep it in sight unless the user is reading. */
  follow(seconds) {
    this.#current?.classList.remove("now");
    const word = (this.#current = this.#words.findLast(({ start }) => start <= seconds)?.node);
    if (!word) return;
    word.classList.add("now");
    const top = word.offsetTop - this.node.scrollTop;
    const isInSight = top >= 0 && top + 2 * word.offsetHeight <= this.node.clientHeight;
    if (!isInSight && performance.now() - this.#scrolledMs > READING_MS) this.#scrollTo(word);
  }

  /** Scroll the transcript, but not the page, to a moment. */
  reveal(seconds) {
    const word = this.#words.find(({ start }) => start >= seconds)?.node;
    if (word) this.#scrollTo(word);
  }

  #scrollTo(word) {
    this.node.scrollTop = word.offsetTop - this.node.clientHeight / 3;
  }

  #row({ lane, language, words }, player) {
    const [{ start, speaker }] = words;
    const who = dotted(speaker ?? lane.label, language && languageName(language));
    const text = words.map((word) => [this.#word(word, lane.hits, player), " "]);
    return element(
      language ? "div.turn.tinted" : "div.turn",
      { style: language ? tint(language) : {} },
      player.timeButton(start, "the turn"),
      box("div", box("small", who), element("p", { dir: "auto" }, text)),
    );
  }

  #word(word, hits, player) {
    const hit = covering(hits, word);
    const selector = hit
      ? `mark.${verdictOf(hit).className}`
      : word.text === REDACTED
        ? "span.erased"
        : "span";
    const node = element(selector, { onclick: () => player.playWord(word.start) }, word.text);
    this.#words.push({ start: word.start, node });
    return node;
  }
}

function turnsOf(lane) {
  const turns = [];
  for (const word of lane.words) {
    const language = word.language ?? covering(lane.spans, word)?.language;
    const turn = turns.at(-1);
    if (turn && turn.language === language && continues(turn.words, word)) turn.words.push(word);
    else turns.push({ lane, language, words: [word] });
  }
  return turns;
}

function continues(words, word) {
  const last = words.at(-1);
  const isFull = words.length > LONG_TURN_WORDS && /[.?!。]$/.test(last.text);
  return !isFull && last.speaker === word.speaker && word.start - last.end < PAUSE_S;
}

/** The first of `segments` that holds the middle of the word. */
function covering(segments, word) {
  const middle = (word.start + word.end) / 2;
  return segments.find(({ start, end }) => start <= middle && middle <= end);
}
