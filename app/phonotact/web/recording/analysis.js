// What the service says of one recording, put together as lanes.

import { isWorthShowing } from "../call/hits.js";
import { channelOf, lanesOf, sharesOf, spansOf, withForeign } from "../call/lanes.js";
import { call } from "../common/api.js";
import { fieldsOf } from "../common/files.js";
import { distinct } from "../common/text.js";

/** The parts that tell a language. A transcript does not: a recognizer writes only its own. */
export const audible = (parts) => parts.filter(({ kind }) => kind === "audio" || kind === "phones");

/** The answer for each channel of each recording, with its timeline. */
export async function askLanguages(parts, candidates, signal) {
  const audio = parts.filter(({ kind }) => kind === "audio");
  const sent = audio.length ? audio : audible(parts);
  if (!sent.length) return [];
  const form = { ...fieldsOf(sent), candidates, timeline: true };
  const answer = await call("POST", "language", { form, signal });
  return answer.parts ?? [answer];
}

/** The hits, however faint, and the transcript. `stated` holds further fields. */
export async function askTerms(parts, terms, stated, signal) {
  if (parts.every(({ kind }) => kind === "phones")) {
    const cause = "phones alone cannot be searched. Add the audio or a transcript";
    const skipped = terms.map((term) => ({ term, cause }));
    const nothing = { hits: [], transcript: [], wordless: [], out_of_language: [], notes: [] };
    return { ...nothing, skipped, gate: "none" };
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
export function lanesIn(analysis, recording) {
  const { languages, found, hasAudio, wordsLanguage } = analysis;
  const its = (items) => items.filter((item) => !recording || item.recording === recording);
  const answers = its(languages);
  const [words, hits] = [its(found.transcript), its(found.hits).filter(isWorthShowing)];
  const withAnswer = (lane) => {
    const isHere = (item) => channelOf(item) === lane.channel;
    const answer = answers.find(isHere);
    const heard = answer?.timeline ?? lane.spans;
    if (hasAudio || found.gate === "none") {
      return { ...lane, answer, spans: heard, shares: answer?.shares ?? sharesOf(heard) };
    }
    // Without audio, the words' recognizer is the best judge of where its language is spoken.
    const written = spansOf(lane.words.map((word) => ({ ...word, language: wordsLanguage })));
    const foreign = its(found.out_of_language).filter(isHere);
    const spans = withForeign(heard.length ? heard : written, foreign, wordsLanguage);
    return { ...lane, answer, spans, shares: sharesOf(spans) };
  };
  if (!analysis.hasWords || !isOfTheMix(words, answers)) {
    return lanesOf({ words, hits, wordless: found.wordless, others: answers }).map(withAnswer);
  }
  const [mix] = lanesOf({ words, hits });
  return [...lanesOf({ others: answers }).map(withAnswer), { ...mix, channel: null, shares: {} }];
}

/**
 * Whether one transcript may be of several channels together. A CTM must name a channel, and
 * names the first for a mix too.
 */
function isOfTheMix(words, answers) {
  const nSpoken = answers.filter(({ speech }) => speech > 0).length;
  const isUnplaced = (word) => word.channel === null || (channelOf(word) === "1" && nSpoken > 1);
  return answers.length > 1 && words.length > 0 && words.every(isUnplaced);
}
