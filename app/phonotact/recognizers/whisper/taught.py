"""From a segment in a taught language to words, by that language's head in place of the decoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.samples import Samples
from phonotact.decoded.taught import TaughtRows
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.recognizers.whisper.encoder import Encoded, Encoder
from phonotact.recognizers.whisper.hypotheses import NO_WORDS, SegmentWords
from phonotact.terms.ctc.head import normalised
from phonotact.terms.taught.model import Speller, Written


class Spelt(NamedTuple):
    rows: TaughtRows
    words: SegmentWords


def head_input(encoded: Encoded, inner: Sequence[FloatArray]) -> FloatArray:
    """The encoder's fourth layer beside its last, with a row for every second frame.

    The last layers keep what Whisper's own languages need, and the fourth has more of other sounds.
    """
    *_, layer_4, _ = inner
    return np.hstack([normalised(layer_4[: encoded.n_speech]), encoded.speech])


def spell(encoder: Encoder, speller: Speller, samples: Samples, frames: IntArray) -> Spelt:
    rows = speller.hear(head_input(*encoder.encode(samples, frames)), frames[::2])
    return Spelt(rows, words_of(speller, rows))


def words_of(speller: Speller, rows: TaughtRows) -> SegmentWords:
    spellings, matches = Written.of(rows)
    if not spellings:
        return NO_WORDS
    confidence = speller.scorer.probability(speller.features(rows, matches, spellings))
    spans, time_s = matches.spans(rows), rows.frame / FINE_FRAMES_PER_S
    start_s = np.maximum(spans.start_s, time_s[np.r_[0, matches.last[:-1]]])
    end_s = np.minimum(spans.end_s, np.r_[start_s[1:], time_s[-1]])
    words = list(map(speller.word, spellings))
    return SegmentWords(words, start_s, end_s, [], confidence)
