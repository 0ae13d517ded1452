// A call's words as turns, with the hits marked. A click on a word plays from there.

import { box, element } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { verdictOf } from "./hits.js";
import { tint } from "./palette.js";

const PAUSE_S = 1.5;
const LONG_TURN_WORDS = 60;

export class Transcript {
  #words = [];
  #current = null;

  constructor(lanes, player) {
    const turns = lanes.flatMap(turnsOf).sort((a, b) => a.words[0].start - b.words[0].start);
    const rows = turns.map((turn) => this.#row(turn, player, lanes.length > 1));
    const properties = { role: "region", ariaLabel: "Transcript", tabIndex: 0 };
    this.node = element(`div.transcript${player.sound ? ".playable" : ""}`, properties, rows);
    this.#words.sort((a, b) => a.start - b.start);
  }

  /** Mark the word that is being said. */
  follow(seconds) {
    this.#current?.classList.remove("now");
    this.#current = this.#words.findLast(({ start }) => start <= seconds)?.node;
    this.#current?.classList.add("now");
  }

  /** Scroll the transcript, but not the page, to a moment. */
  reveal(seconds) {
    const word = this.#words.find(({ start }) => start >= seconds)?.node;
    if (word) this.node.scrollTop = word.offsetTop - this.node.clientHeight / 2;
  }

  #row({ lane, language, words }, player, hasChannels) {
    const [{ start, speaker }] = words;
    const who = [
      speaker ?? (hasChannels && `Channel ${lane.channel}`),
      language && languageName(language),
    ];
    const text = words.map((word) => [this.#word(word, lane.hits, player), " "]);
    return element(
      language ? "div.turn.tinted" : "div.turn",
      { style: language ? tint(language) : {} },
      player.timeButton(start, "the turn"),
      box(
        "div",
        box("small", who.filter(Boolean).join(" · ")),
        element("p", { dir: "auto" }, text),
      ),
    );
  }

  #word(word, hits, player) {
    const hit = covering(hits, word);
    const selector = hit ? `mark.${verdictOf(hit).className}` : "span";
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
