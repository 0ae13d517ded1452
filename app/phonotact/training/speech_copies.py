"""Transcribed utterances as segments like those of serving, in their own voice and in others."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from phonotact.audio import degrade, voice
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.ctc import (
    BOUNDARY,
    N_LETTER_UNITS,
    align,
    between_boundaries,
    letter_units,
    to_costs,
)
from phonotact.ingest.transcribed import Utterance
from phonotact.recognizers.whisper.encoder import Encoder
from phonotact.recognizers.whisper.segments import MARGIN_FRAMES
from phonotact.terms.ctc.head import CtcHead

_LONGEST_S = 12.0
"""At the lowest speed, this is as long as the trainer takes."""
_SEGMENT_S = 5.0, 10.0
_LEAST_SPEECH_S = 0.2
_SPEEDS = 0.8, 0.85, 0.9, 0.95, 1.05, 1.1, 1.15, 1.2
"""Speed also moves the pitch and the formants, which differ by about a fifth between voices."""
_HEARD_AT_ONCE = 500
"""Rows of a long utterance."""


def frames_of(samples: Samples) -> np.ndarray:
    """The numbers of all its 10 ms frames that the encoder takes."""
    return np.arange(len(samples) // (2 * HOP) * 2)


def is_usable(segment: Utterance) -> bool:
    return _LEAST_SPEECH_S <= segment.duration_s <= 1.25 * _LONGEST_S


def without_pauses(utterances: Sequence[Utterance]) -> list[Utterance]:
    """One recording's. One in which the voice detector hears next to nothing stays whole."""
    whole = [u.samples[: len(u.samples) // HOP * HOP] for u in utterances]
    is_speech = voice.detect(np.concatenate(whole)).widened(MARGIN_FRAMES).is_speech.repeat(HOP)
    masks = np.split(is_speech, np.cumsum(list(map(len, whole)))[:-1])
    kept = (samples[: len(mask)][mask] for samples, mask in zip(whole, masks, strict=True))
    return [
        u._replace(samples=speech) if len(speech) >= _LEAST_SPEECH_S * RATE else u
        for u, speech in zip(utterances, kept, strict=True)
    ]


def shortened(utterance: Utterance, encoder: Encoder, head: CtcHead) -> list[Utterance]:
    """A long one is cut between words, where the romanised `head` places them."""
    if utterance.duration_s <= _LONGEST_S:
        return [utterance]
    samples, frames = utterance.samples, frames_of(utterance.samples)
    pieces = np.array_split(frames.reshape(-1, 2), -(-len(frames) // (2 * _HEARD_AT_ONCE)))
    logits = [head.logits(encoder.encode(samples, piece.ravel())[0].speech) for piece in pieces]
    units = between_boundaries(list(map(letter_units, utterance.words)))
    index, _ = align(to_costs(np.concatenate(logits)[:, :N_LETTER_UNITS]), units)
    if not len(rows := np.flatnonzero((index >= 0) & (units[index] != BOUNDARY))):
        return [utterance]
    after = np.flatnonzero(np.diff(np.cumsum(units == BOUNDARY)[index[rows]])) + 1
    starts = np.r_[0, (rows[after - 1] + rows[after]) * HOP, len(samples)]
    n_parts = -(-utterance.duration_s // _SEGMENT_S[1])
    cuts = np.unique(starts.searchsorted(np.linspace(0, len(samples), int(n_parts) + 1)))
    return [
        utterance._replace(words=utterance.words[a:b], samples=samples[starts[a] : starts[b]])
        for a, b in pairwise(cuts.tolist())
    ]


def segments(utterances: Sequence[Utterance], rng: np.random.Generator) -> Iterator[Utterance]:
    """Neighbours joined, up to lengths at random. Each has its first one's speaker."""
    numbers, room_s = [], 0.0
    for utterance in utterances:
        if is_first := utterance.duration_s > room_s:
            room_s = rng.uniform(*_SEGMENT_S)
        numbers.append(is_first)
        room_s -= utterance.duration_s
    for _, run in groupby(zip(np.cumsum(numbers), utterances, strict=True), lambda pair: pair[0]):
        group = [utterance for _, utterance in run]
        words = tuple(word for utterance in group for word in utterance.words)
        yield group[0]._replace(words=words, samples=np.concatenate([u.samples for u in group]))


def in_other_voice(samples: Samples, rng: np.random.Generator) -> Samples:
    """At another speed; and at times across a room, in noise or by telephone."""
    samples = degrade.at_speed(samples, rng.choice(_SPEEDS))
    samples = degrade.reverberant(samples, rng) if rng.random() < 0.3 else samples
    samples = degrade.noisy(samples, rng) if rng.random() < 0.4 else samples
    return degrade.telephone(samples) if rng.random() < 0.15 else samples
