// What the service says of one recording, put together as lanes.

import { isWorthShowing } from "../call/hits.js";
import { channelOf, lanesOf, sharesOf, withForeign } from "../call/lanes.js";
import { call } from "../common/api.js";
import { fieldsOf } from "../common/files.js";
import { distinct } from "../common/text.js";

/** The parts that tell a language. A transcript does not: a recognizer writes only its own. */
export const audible = (parts) => parts.filter(({ kind }) => kind === "audio" || kind === "phones");

/** The answer for each channel of each recording, with its timeline. */
export async function askLanguages(parts, signal) {
  const audio = parts.filter(({ kind }) => kind === "audio");
  const sent = audio.length ? audio : audible(parts);
  if (!sent.length) return [];
  const form = { ...fieldsOf(sent), timeline: true };
  const answer = await call("POST", "language", { form, signal });
  return answer.parts ?? [answer];
}

/** The hits, however faint, and the transcript. `stated` holds further fields. */
export async function askTerms(parts, terms, stated, signal) {
  if (parts.every(({ kind }) => kind === "phones")) {
    const notes = terms.length ? ["to find terms, add the audio or a transcript"] : [];
    return { hits: [], transcript: [], out_of_language: [], skipped: [], gate: "none", notes };
  }
  const options = { transcript: true, skip_bad_terms: true, min_score: 0 };
  const form = { ...fieldsOf(parts), ...stated, ...options, terms };
  return call("POST", "terms", { form, signal });
}

/** The ids of the recordings in the answers. Files of one recording may each call it otherwise. */
export function recordingsIn({ languages, found }) {
  const ids = (items) => distinct(items.map((item) => item.recording));
  return ids(found.transcript.length ? found.transcript : languages);
}

/**
 * The Lanes of one `recording`, or with null of the only one. Each also has the `shares` of its
 * languages, and the service's `answer` to which it is in, if that stands.
 */
export function lanesIn({ languages, found, hasAudio, wordsLanguage }, recording) {
  const its = (items) => items.filter((item) => !recording || item.recording === recording);
  const answers = its(languages);
  const lanes = lanesOf(its(found.transcript), its(found.hits).filter(isWorthShowing), answers);
  return lanes.map((lane) => {
    const isHere = (item) => channelOf(item) === lane.channel;
    const answer = answers.find(isHere);
    const heard = answer?.timeline ?? lane.spans;
    if (hasAudio || found.gate === "none") {
      return { ...lane, answer, spans: heard, shares: answer?.shares ?? sharesOf(heard) };
    }
    // Without audio, the words' recognizer is the best judge of where its language is spoken.
    const whole = { start: 0, end: lane.words.at(-1)?.end ?? 0, language: wordsLanguage };
    const foreign = its(found.out_of_language).filter(isHere);
    const spans = withForeign(heard.length ? heard : [whole], foreign, wordsLanguage);
    return { ...lane, answer, spans, shares: sharesOf(spans) };
  });
}
