"""What the default gate looks at, frame by frame: the six measures, and more."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.phones import PhoneLattice
from phonotact.gate.inputs import GateInput
from phonotact.gate.measures import measure
from phonotact.language.counts import count
from phonotact.language.features import Linear, Vocabulary
from phonotact.language.inputs import LidInput
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S
from phonotact.lattice.edit import prune
from phonotact.lattice.lexicon import Lexicon, WordTable
from phonotact.lattice.tracks import FRAME_S, coverage, posteriorgram, to_frames

FLOOR = 1e-3
"""The features ignore arcs under this posterior, so that pruning up to it changes nothing."""

PHONES = "phones"
_WINDOW_S = 1.0
_WORST_ACOUSTIC = -12.0


@dataclass(frozen=True, eq=False)
class Phonotactics:
    """The gate's own language scorer: the target language against all others."""

    vocabularies: dict[str, Vocabulary]
    scorers: dict[str, Linear]

    def tracks(self, phones: PhoneLattice, n_frames: int) -> list[FloatArray]:
        """For each stream, shape (n_frames,): the score of the 1 s window that holds each frame."""
        speech = LidInput({PHONES: phones})
        windows = speech.cut(_WINDOW_S)
        window = np.searchsorted(windows.edges_s[1:-1], (np.arange(n_frames) + 0.5) * FRAME_S)
        tracks = []
        for stream, vocabulary in self.vocabularies.items():
            rows = vocabulary.rows(count(speech, windows, stream), windows.size)
            tracks.append(self.scorers[stream](rows)[window, 0])
        return tracks


class FrameFeatures(NamedTuple):
    values: FloatArray
    """Shape (n_frames, n_features). Which features there are depends on the input type."""
    speech: FloatArray
    """The probability of a word, not a pause, at each frame."""


def frame_features(
    inputs: GateInput,
    lexicon: Lexicon,
    word_odds: WordTable,
    phonotactic: list[FloatArray],
    floor: float = FLOOR,
) -> FrameFeatures:
    """`word_odds` says how much likelier the recognizer is to write each word in its language."""
    if inputs.words.has_choices:
        inputs = replace(inputs, words=prune(inputs.words, floor))
    words, n = inputs.words, inputs.n_frames
    first, stop = to_frames(words.start_s, words.end_s, n)
    weight = words.posterior * (words.end_s > words.start_s)
    if not words.has_choices:
        weight = np.ones(words.n_arcs)
    spoken = weight * (words.label != EMPTY)
    mass, spoken_mass = (coverage(first, stop, w, n).clip(0) for w in (weight, spoken))
    speech = spoken_mass / (mass + 1e-4)

    letters = np.fromiter(map(len, words.symbols), np.int64).clip(max=12)
    of_words = [letters, letters <= 3, word_odds.look_up(words.symbols, 0.0)]
    columns = [
        coverage(first, stop, spoken * value[words.label], n) / (spoken_mass + 1e-4)
        for value in of_words
    ]
    if words.acoustic is not None:
        n_fine_frames = np.maximum((words.end_s - words.start_s) * FINE_FRAMES_PER_S, 1)
        per_frame = words.acoustic / n_fine_frames
        worst = _WORST_ACOUSTIC if np.median(per_frame) > _WORST_ACOUSTIC else -np.inf
        columns.append(coverage(first, stop, weight * per_frame.clip(worst), n) / (mass + 1e-4))
    if len(lexicon.words):
        columns += _pronounced(inputs, lexicon)
    if inputs.log_odds is not None:
        columns += [inputs.log_odds.clip(-bound, bound) for bound in (3, 8)]
    measures = measure(inputs, round(FRAME_S * FINE_FRAMES_PER_S)).features()
    return FrameFeatures(np.column_stack([measures, speech, *columns, *phonotactic]), speech)


def _pronounced(inputs: GateInput, lexicon: Lexicon) -> list[FloatArray]:
    """How unsure the words are of the phone, and how far the phone recognizer agrees with them."""
    n, said = inputs.n_frames, lexicon.main(inputs.words.symbols)
    gram = posteriorgram(inputs.merged.spans, *said, lexicon.phone_set.size, n)[:, EMPTY + 1 :]
    gram /= gram.sum(axis=1, keepdims=True) + np.float32(0.01)
    columns = [-np.einsum("tp,tp->t", gram, np.log(gram + np.float32(1e-9)))]
    if inputs.phones:
        recognized = np.pad(inputs.phones.posteriorgram(n)[:, EMPTY + 1 :], [(1, 1), (0, 0)])
        nearby = (recognized[:-2] + recognized[1:-1] + recognized[2:]) / 3
        columns.append(np.einsum("tp,tp->t", gram, np.log(nearby + np.float32(0.02))))
    return columns
