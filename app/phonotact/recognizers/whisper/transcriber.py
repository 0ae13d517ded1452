"""From segments to words: the encoder, the CTC head, and the decoder that the head guides.

The text must cover the speech that the head heard. Where it does not, the segment is cut around
the gap and its parts are decoded again. Speech that still has no words is reported as such.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import ByteArray, IntArray
from phonotact.audio.samples import Samples
from phonotact.decoded.ctc import MAX_COST, N_LETTER_UNITS, letter_spikes, to_costs
from phonotact.decoded.spans import TimeSpan
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.protocol import NO_PROMPT, Prompt
from phonotact.recognizers.whisper.beam import Outcome
from phonotact.recognizers.whisper.decoder import Decoder
from phonotact.recognizers.whisper.encoder import Encoded, Encoder
from phonotact.recognizers.whisper.hypotheses import NO_WORDS, SegmentWords, choose_words
from phonotact.recognizers.whisper.segments import Segment
from phonotact.terms.ctc.head import PHONE_LANGUAGE, CtcHead

_BATCH_S = 48
"""More segments at once share the decoder's weights, but leave threads fewer batches to share."""

_MISLED_NATS = 2.0
"""How much worse a prompt may make a text fit the head. A name's right spelling can cost some."""

MIN_MISSED_LETTERS = 8
"""This many heard letters in a row under no word, which is about two words, are a gap."""


class Heard(NamedTuple):
    """A segment, and the head's costs with a row for every second frame of it."""

    segment: Segment
    letters: ByteArray
    phones: ByteArray

    @property
    def frame(self) -> IntArray:
        return self.segment.frames[::2]

    def part(self, first_row: int, stop_row: int) -> "Heard":
        frames, rows = self.segment.frames[2 * first_row : 2 * stop_row], slice(first_row, stop_row)
        return Heard(self.segment._replace(frames=frames), self.letters[rows], self.phones[rows])


class Transcribed(NamedTuple):
    heard: Heard
    words: SegmentWords
    is_runaway: bool = False
    """Whether the best text did not end by itself, as in a loop."""

    def before(self, frame: int) -> "Transcribed":
        heard = self.heard.part(0, int(self.heard.frame.searchsorted(frame)))
        return Transcribed(heard, self.words.before(frame / FINE_FRAMES_PER_S))

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """The first row of each gap in the text, and the row after it."""
        rows, words = letter_spikes(self.heard.letters), self.words
        time_s = self.heard.frame[rows] / FINE_FRAMES_PER_S
        n_begun = words.start_s.searchsorted(time_s, "right")
        is_missed = n_begun == words.end_s.searchsorted(time_s)
        runs = np.split(rows[is_missed], np.flatnonzero(np.diff(n_begun[is_missed])) + 1)
        return [(run[0], run[-1] + 1) for run in runs if len(run) >= MIN_MISSED_LETTERS]

    @property
    def wordless(self) -> list[TimeSpan]:
        time_s = (self.heard.frame / FINE_FRAMES_PER_S).tolist()
        return [TimeSpan(time_s[first], time_s[stop - 1]) for first, stop in self.gaps]


@dataclass(frozen=True)
class Transcriber:
    encode: Callable[[Samples, IntArray], Encoded]
    """By whisper-base's encoder, which feeds the head."""
    head: CtcHead
    decoder: Decoder | None
    """None if no words are wanted."""
    other_encoder: Encoder | None
    """That of the Whisper that writes the words, unless it is the base."""
    prompt: Prompt = NO_PROMPT

    def transcribe(self, samples: Samples, segments: Sequence[Segment]) -> list[Transcribed]:
        """One for each segment, or for each part of one that was decoded again, in any order.

        A segment in a language that the decoder lacks gets no words, since they would be invented.
        """
        found, heard, encodings = list[Transcribed](), list[Heard](), list[Encoded]()
        for segment in work.paced(segments):
            encoded = self.encode(samples, segment.frames)
            costs = hear(self.head, segment, encoded)
            if self.decoder and segment.language in self.decoder.language_tokens:
                heard.append(costs)
                encodings += [encoded] * (self.other_encoder is None)
            else:
                found.append(Transcribed(costs, NO_WORDS))
        again = list[Heard]()
        for result in self._decode(samples, heard, encodings):
            if parts := _parts_around_gaps(result):
                again += parts
            else:
                found.append(result)
        return [*found, *self._decode(samples, again)]

    def resume(
        self, samples: Samples, first_frame: int, segment: Segment, n_new: int, said: str
    ) -> Transcribed:
        """The last `n_new` frames of a segment whose text so far is `said`.

        The samples begin at the segment's frame number `first_frame`.
        """
        frames, language, decoder = segment.frames - first_frame, segment.language, self.decoder
        encoded = self.encode(samples, frames)
        heard = hear(self.head, segment, encoded).part((len(frames) - n_new) // 2, len(frames))
        has_letters = len(letter_spikes(heard.letters)) > 0
        if not (decoder and language in decoder.language_tokens and has_letters):
            return Transcribed(heard, NO_WORDS)
        if self.other_encoder:
            encoded, _ = self.other_encoder.encode(samples, frames)
        job = decoder.job(language, heard.letters, decoder.previous_text(self.prompt), said)
        (outcome,) = decoder.search([encoded], [job])
        words = choose_words(outcome, decoder.spell, language, heard.letters, heard.frame)
        best = max(outcome.finished, key=lambda hypothesis: hypothesis.score)
        return Transcribed(heard, words, is_runaway=len(best.tokens) >= job.max_tokens)

    def _decode(
        self, samples: Samples, heard: Sequence[Heard], encodings: Sequence[Encoded] = ()
    ) -> Iterator[Transcribed]:
        if not heard or not self.decoder:
            return
        other = self.other_encoder
        encodings = encodings or [
            other.encode(samples, frames)[0] if other else self.encode(samples, frames)
            for frames in work.paced([each.segment.frames for each in heard])
        ]
        outcomes = _search(self.decoder, heard, encodings, self.prompt)
        if self.prompt.text:
            without_text = _search(self.decoder, heard, encodings, self.prompt._replace(text=""))
            outcomes = list(map(_unless_misled, outcomes, without_text))
        for each, outcome in zip(heard, outcomes, strict=True):
            words = choose_words(
                outcome, self.decoder.spell, each.segment.language, each.letters, each.frame
            )
            yield Transcribed(each, words)


def _search(
    decoder: Decoder, heard: Sequence[Heard], encodings: Sequence[Encoded], prompt: Prompt
) -> list[Outcome]:
    previous = decoder.previous_text(prompt)
    jobs = [decoder.job(each.segment.language, each.letters, previous) for each in heard]
    return decoder.search(encodings, jobs)


def _unless_misled(prompted: Outcome, plain: Outcome) -> Outcome:
    """Text in another language makes Whisper translate, and the head hears that it has."""

    def head_cost(outcome: Outcome) -> float:
        best = max(outcome.finished, key=lambda hypothesis: hypothesis.score)
        return best.log_probability - best.score

    return plain if head_cost(prompted) > head_cost(plain) + _MISLED_NATS else prompted


def hear(head: CtcHead, segment: Segment, encoded: Encoded) -> Heard:
    logits = head.logits(encoded.speech)
    letters, phones = to_costs(logits[:, :N_LETTER_UNITS]), to_costs(logits[:, N_LETTER_UNITS:])
    if segment.language != PHONE_LANGUAGE:
        phones[:] = MAX_COST
    return Heard(segment, letters, phones)


def batches(segments: Sequence[Segment]) -> list[list[Segment]]:
    """Those to decode together, with equal speech in each. Segments of like length end together."""
    by_length = sorted(segments, key=lambda segment: -len(segment.frames))
    until = np.cumsum([len(segment.frames) for segment in by_length])
    if not len(until):
        return []
    n_batches = -(-until[-1] // (_BATCH_S * FINE_FRAMES_PER_S))
    _, first = np.unique((until - 1) * n_batches // until[-1], return_index=True)
    return [by_length[a:b] for a, b in pairwise([*first.tolist(), len(by_length)])]


def _parts_around_gaps(result: Transcribed) -> list[Heard]:
    """The segment, cut on both sides of each gap. There are none if that would not divide it."""
    heard, spikes = result.heard, letter_spikes(result.heard.letters)
    cuts = {
        int(spikes[k - 1] + spikes[k]) // 2
        for k in spikes.searchsorted(np.ravel(result.gaps))
        if 0 < k < len(spikes)
    }
    edges = [0, *sorted(cuts), len(heard.letters)]
    return [heard.part(first, stop) for first, stop in pairwise(edges)] if cuts else []
