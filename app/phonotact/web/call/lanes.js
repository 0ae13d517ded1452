// A call's words, hits and languages, sorted into one lane for each channel. Times are seconds.

/**
 * @typedef {{start: number, end: number, language: string, probability?: number}} Span
 * @typedef {{channel: string, words: object[], hits: object[], spans: Span[]}} Lane
 */

const CHANNEL_NUMBERS = { a: "1", b: "2" };
const MAX_GAP_IN_SPAN_S = 3;

/** Audio numbers its channels, and transcripts often letter them. */
export const channelOf = ({ channel }) => CHANNEL_NUMBERS[channel?.toLowerCase()] ?? channel ?? "1";

/** A Lane for each channel of the `words`, the `hits` and the `others`, in order. */
export function lanesOf(words, hits, others = []) {
  const channels = new Set([...words, ...hits, ...others].map(channelOf));
  return [...(channels.size ? channels : ["1"])].sort().map((channel) => {
    const here = (items) => items.filter((item) => channelOf(item) === channel);
    return { channel, words: here(words), hits: here(hits), spans: spansOf(here(words)) };
  });
}

/** The runs of words in one language. */
function spansOf(words) {
  const spans = [];
  for (const { start, end, language } of words.filter((word) => word.language)) {
    const last = spans.at(-1);
    if (last?.language === language && start - last.end < MAX_GAP_IN_SPAN_S) last.end = end;
    else spans.push({ start, end, language });
  }
  return spans;
}

/** `spans`, with the `foreign` segments cut out of those in `language`, as "other". */
export function withForeign(spans, foreign, language) {
  return spans.flatMap((span) => {
    if (span.language !== language) return [span];
    const pieces = [];
    let reached = span.start;
    for (const segment of foreign.filter((each) => overlap(each, span))) {
      const [start, end] = [Math.max(segment.start, reached), Math.min(segment.end, span.end)];
      const last = pieces.at(-1);
      if (last && start - reached < 1) last.end = end;
      else {
        pieces.push({ ...span, start: reached, end: start });
        pieces.push({ start, end, language: "other", probability: segment.confidence });
      }
      reached = end;
    }
    return [...pieces, { ...span, start: reached }].filter(({ start, end }) => start < end);
  });
}

/** By language, its part of the spans' length. */
export function sharesOf(spans) {
  const length = (some) => some.reduce((sum, { start, end }) => sum + end - start, 0);
  const groups = [...Map.groupBy(spans, (span) => span.language)];
  return Object.fromEntries(groups.map(([name, some]) => [name, length(some) / length(spans)]));
}

const overlap = (a, b) => a.start < b.end && b.start < a.end;
