// The service's notes and errors in plain words. It writes them for programmers.

import { box } from "./dom.js";
import { languageName } from "./languages.js";
import { capitalized, distinct } from "./text.js";

/** Notes on what the page shows in its own way, or on options that it does not offer. */
const NOT_SHOWN = [
  /^More than one language is spoken/,
  /^The language is not settled/,
  /^The speech fits none/,
  /^There is no speech in this output/,
  /^There are \d+ recordings or channels/,
  /^The phones were taken to be/,
  /^No hit for .*: it is not in the recognizer's output/,
];

/** Notes on how a kind of input is scored. They hold for every such recording. */
const ROUTINE =
  /^(The model was trained on output|There is no gate|The words were gated|.* had no times)/;

const REWORDED = [
  [
    /^The model was trained on output of.*/,
    "The scores are the transcript's own, and foreign speech is not marked. Add the audio, or say which recognizer wrote the transcript.",
  ],
  [
    /^There is no gate, since the words state no language.*/,
    "Choose the transcript's language, so that hits in any other are set aside.",
  ],
  [
    /^The words were gated by the audio.*/,
    "The scores are the transcript's own, lowered where the audio is in another language.",
  ],
  [
    /If they are utterances of one, give `segments`.*/,
    "If they are parts of one, add Kaldi's segments file. If not, store it with phonotact index",
  ],
  [
    /^a reference is one channel of one recording, not (\d+)/,
    "a reference is one channel of one recording, and this has $1. Choose a channel",
  ],
  [/\. To go ahead, send it again with `confirm`/, ""],
  [/\. Send `enrol: true`.*/, ""],
  [/it needs `pronunciations`/, "its pronunciation is not known"],
  [/Ask for fewer, or raise `min_score`/, "Ask for fewer terms"],
  [/`([a-z]{2,3})`/g, (_, code) => languageName(code)],
  [/`([^`]*)`/g, (_, name) => `“${name.replaceAll("_", " ")}”`],
];

/** A message as a sentence, without the API's names. */
export function plain(message) {
  const text = REWORDED.reduce((sofar, [old, fresh]) => sofar.replace(old, fresh), message);
  return capitalized(text).replace(/(?<![.?!])$/, ".");
}

export const isRoutine = (note) => ROUTINE.test(note);

export const worthReading = (notes) =>
  distinct(notes).filter((note) => !NOT_SHOWN.some((known) => known.test(note)));

/** The list of those notes that are worth reading, or null. */
export function noteList(notes) {
  const shown = worthReading(notes);
  return shown.length
    ? box(
        "ul.notes",
        shown.map((note) => box("li", plain(note))),
      )
    : null;
}
