// Questions about what a file cannot say of itself, such as the length of a Kaldi frame.

import { box, element, fill, select } from "./dom.js";

const file = () => element("input", { type: "file" });
const number = () => element("input", { type: "number", min: 0, step: "any" });
const choice = (choices) => () => select([["", "Choose…"], ...Object.entries(choices)]);

/** By the API's name for each option. */
const QUESTIONS = {
  symbols: {
    label: "Word table",
    hint: "The file has numbers for words. Give the model's words.txt, vocab.json or tokens.txt.",
    control: file,
  },
  times: {
    label: "Times of the words",
    hint: "The file that Kaldi's lattice-mbr-decode writes as its fifth argument.",
    control: file,
  },
  frame_shift: {
    label: "Seconds in a frame",
    hint: "Kaldi: 0.01, or 0.03 for chain models. wav2vec 2.0: 0.02. Conformer: 0.04. Parakeet: 0.08.",
    control: number,
  },
  acoustic_scale: {
    label: "Weight of the acoustic scores",
    hint: "0.083 for most models. Chain models: 1, or 0.1 after --post-decode-acwt 10.",
    control: number,
  },
  tier: { label: "Tier that holds the words", control: () => element("input") },
  node_time: {
    label: "Program that wrote the lattice",
    control: choice({ start: "PocketSphinx or Sphinx4", end: "HTK, SRILM or Kaldi" }),
  },
  charset: {
    label: "How the text was saved",
    hint: "It is not in the usual encoding, UTF-8.",
    control: choice({
      cp1252: "Western European (Windows-1252)",
      cp1250: "Central European (Windows-1250)",
      cp1251: "Cyrillic (Windows-1251)",
      cp1253: "Greek (Windows-1253)",
      cp1254: "Turkish (Windows-1254)",
      cp1255: "Hebrew (Windows-1255)",
      cp1256: "Arabic (Windows-1256)",
      gb18030: "Simplified Chinese (GB 18030)",
      big5: "Traditional Chinese (Big5)",
      cp932: "Japanese (Shift JIS)",
      cp949: "Korean (EUC-KR)",
      "utf-16-le": "Unicode (UTF-16)",
    }),
  },
};

export class Questions {
  #container;
  #controls = new Map();

  constructor(container) {
    this.#container = container;
  }

  clear() {
    this.#controls.clear();
    fill(this.#container);
  }

  /** A string or a file, or nothing if it was not asked or not answered. */
  answer(name) {
    const control = this.#controls.get(name);
    return control?.files?.[0] ?? control?.value.trim();
  }

  /** Show a question, unless it is shown. `choices` are [value, text], and may be passed over. */
  offer(name, label, choices) {
    if (!this.#controls.has(name)) this.#add(name, select(choices), label);
  }

  /** Put the question for a file that `needs` an option, and say why. */
  ask({ file, needs, why }) {
    const { label, control, hint } = QUESTIONS[needs];
    const tiers = needs === "tier" && why.match(/The tiers are.*/s)?.[0];
    if (!this.#controls.has(needs)) this.#add(needs, control(), label, hint ?? tiers);
    this.#controls.get(needs).focus();
    return `To read ${file.name}, fill in “${label}”.`;
  }

  #add(name, control, label, hint) {
    this.#controls.set(name, control);
    this.#container.append(box("label", label, control, hint && box("small", hint)));
  }
}
