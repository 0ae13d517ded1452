// A call's words, hits and languages, sorted into one lane for each channel. Times are seconds.

/**
 * `label` names the lane beside its words and hits, where that says anything. `gaps` are the
 * stretches that have no words: of the `kind` "redacted", or "wordless" speech.
 * @typedef {{start: number, end: number, language: string, probability?: number}} Span
 * @typedef {{channel: ?string, label: ?string, words: object[], hits: object[], spans: Span[],
 *   gaps: {start: number, end: number, kind: string}[]}} Lane
 */

export const REDACTED = "[redacted]";

const CHANNEL_NUMBERS = { a: "1", b: "2" };
const MAX_GAP_IN_SPAN_S = 3;

/** Audio numbers its channels, and transcripts often letter them. */
export const channelOf = ({ channel }) => CHANNEL_NUMBERS[channel?.toLowerCase()] ?? channel ?? "1";

/** A Lane for each channel of any of these items, in order. */
export function lanesOf({ words = [], hits = [], wordless = [], others = [] }) {
  const channels = new Set([...words, ...hits, ...wordless, ...others].map(channelOf));
  return [...(channels.size ? channels : ["1"])].sort().map((channel) => {
    const here = (items) => items.filter((item) => channelOf(item) === channel);
    const redacted = here(words).filter(({ text }) => text === REDACTED);
    return {
      channel,
      label: channels.size > 1 ? `Channel ${channel}` : null,
      words: here(words),
      hits: here(hits),
      spans: spansOf(here(words)),
      gaps: [
        ...here(wordless).map((span) => ({ ...span, kind: "wordless" })),
        ...redacted.map((word) => ({ ...word, kind: "redacted" })),
      ],
    };
  });
}

/** The runs of words in one language, without the long pauses. */
export function spansOf(words) {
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

export const overlap = (a, b) => a.start < b.end && b.start < a.end;
