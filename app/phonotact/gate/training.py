"""Fitting the gate. Whatever feeds a classifier in training has not seen that frame's speaker."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.decoded.phones import PhoneLattice
from phonotact.evaluation.detection import equal_error_rate
from phonotact.gate.features import PHONES, FrameFeatures, Phonotactics, frame_features
from phonotact.gate.inputs import GateInput
from phonotact.gate.measures import measure, median_filtered
from phonotact.gate.model import WINDOW_FRAMES, Gate, coarsened, smooth
from phonotact.language.counts import DURATIONS, NGRAMS
from phonotact.language.features import Linear
from phonotact.language.inputs import LidInput
from phonotact.language.training.discriminant import Stream, fit_vocabulary
from phonotact.language.training.examples import Example, Table, speaker_folds
from phonotact.lattice.edit import shift
from phonotact.lattice.lexicon import Lexicon, WordTable
from phonotact.lattice.tracks import FRAME_S, moving_mean, to_frames
from phonotact.network import Network, fit_binary

N_FOLDS = 3
WINDOWS_S = (1.0, 2.0, 3.0, 4.0, 5.0)

_ISOTROPIC = 0.004
_HARD_PRUNING = 1e-2
"""Training also sees each lattice pruned this hard, so that it relies on features that survive."""


class LabelledTurn(NamedTuple):
    """A segment of one speaker in one language."""

    start_s: float
    end_s: float
    is_target: bool
    speaker: int


@dataclass(frozen=True)
class Truth:
    """Labels for the frames of all recordings, end to end."""

    turns: Sequence[Sequence[LabelledTurn]]
    fold_of: dict[tuple[int, int], int]
    """The fold of each (recording, turn)."""
    offsets: IntArray
    labelled: BoolArray
    is_target: BoolArray
    fold: IntArray
    weight: FloatArray
    """Each frame's. A speaker's total weight grows as the square root of their speaking time."""

    @classmethod
    def of(cls, turns: Sequence[Sequence[LabelledTurn]], lengths: Sequence[int]) -> "Truth":
        places = [(r, k) for r, recording in enumerate(turns) for k in range(len(recording))]
        start_s, end_s, target, speaker = np.array([turns[r][k] for r, k in places]).T
        speaker = speaker.astype(np.int64)
        fold = speaker_folds(target.astype(np.int64), speaker, np.arange(len(places)), N_FOLDS)
        weight = (np.bincount(speaker, end_s - start_s)[speaker] + 1) ** -0.5
        offsets = np.cumsum([0, *lengths])
        turn, labelled = np.zeros(offsets[-1], np.int64), np.zeros(offsets[-1], np.bool_)
        for k in np.argsort(start_s).tolist():
            frames = slice(*offsets[places[k][0] : places[k][0] + 2])
            first, stop = round(start_s[k] / FRAME_S), round(end_s[k] / FRAME_S)
            turn[frames][first:] = k  # a gap goes with the turn before it
            labelled[frames][first:stop] = True
        fold_of = dict(zip(places, fold.tolist(), strict=True))
        is_target = labelled & (target[turn] > 0)
        return cls(turns, fold_of, offsets, labelled, is_target, fold[turn], weight[turn])

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.offsets[1:-1])

    def balanced(self, used: BoolArray) -> FloatArray:
        weight, label = self.weight[used], self.is_target[used].astype(np.int64)
        return np.asarray(weight / np.bincount(label, weight)[label])


class FittedGate(NamedTuple):
    gate: Gate
    features: list[FrameFeatures]
    in_language: list[FloatArray]
    """For each recording, from classifiers that did not see the speaker."""


def fit_gate(
    recordings: Sequence[GateInput],
    truth: Truth,
    lexicon: Lexicon,
    extra: Sequence[Example],
    seed: int,
) -> FittedGate:
    """`extra` is more speech for the phonotactic scorer, with language 1 for the target."""
    folds: list[int | None] = [*range(N_FOLDS), None]
    word_odds = [_word_odds(recordings, truth, fold) for fold in folds]
    scorers = _phonotactics(recordings, truth, extra, seed) if recordings[0].phones else None

    features, pruned = [], []
    for inputs, fold in zip(recordings, truth.split(truth.fold), strict=True):
        held_out = [k for k in range(N_FOLDS) if k in fold]
        phones, n = inputs.phones, inputs.n_frames
        tracks = {k: scorers[k].tracks(phones, n) if phones and scorers else [] for k in held_out}
        whole = {k: frame_features(inputs, lexicon, word_odds[k], tracks[k]) for k in held_out}
        hard = {
            k: frame_features(inputs, lexicon, word_odds[k], tracks[k], _HARD_PRUNING)
            for k in held_out
        }
        features.append(_stitch(whole, fold))
        pruned.append(_stitch(hard, fold))

    views = [
        np.concatenate([moving_mean(*c, WINDOW_FRAMES) for c in v]) for v in (features, pruned)
    ]
    speech = np.concatenate([c.speech for c in features])
    usable = truth.labelled & (speech > 0.5) & (np.arange(len(speech)) % 3 == 0)

    def local(used: BoolArray) -> Network:
        examples = np.concatenate([v[used] for v in views])
        label = np.tile(truth.is_target[used], 2)
        return fit_binary(examples, label, np.tile(truth.balanced(used), 2), penalty=200.0)

    log_odds = np.zeros(len(speech))
    for k in range(N_FOLDS):
        in_fold = truth.fold == k
        log_odds[in_fold] = local(usable & ~in_fold).log_odds(views[0][in_fold])
    by_recording = list(map(smooth, truth.split(log_odds), truth.split(speech)))
    smoothed = np.concatenate(by_recording)[:, None]
    calibration = fit_binary(
        smoothed[usable], truth.is_target[usable], truth.balanced(usable) * _prior(truth, usable)
    )
    published, window_s = _published(recordings, truth)
    gate = Gate(
        word_odds=word_odds[-1],
        phonotactics=scorers[-1] if scorers else None,
        local=local(usable),
        calibration=calibration,
        published=published,
        window_s=window_s,
    )
    return FittedGate(gate, features, truth.split(calibration.probability(smoothed)))


def _prior(truth: Truth, used: BoolArray) -> FloatArray:
    """Each frame's class's share of the training speech."""
    share = float(truth.is_target[used].mean())
    return np.where(truth.is_target[used], share, 1 - share)


def _stitch(by_fold: dict[int, FrameFeatures], fold: IntArray) -> FrameFeatures:
    values, speech = next(iter(by_fold.values()))
    for k, features in by_fold.items():
        values[fold == k] = features.values[fold == k]
    return FrameFeatures(values, speech)


def _word_odds(recordings: Sequence[GateInput], truth: Truth, fold: int | None) -> WordTable:
    """Log of each word's expected rate in the target language, over its rate in other speech."""
    counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for inputs, offset in zip(recordings, truth.offsets, strict=False):
        spans, symbols = inputs.clusters.spans, inputs.words.symbols
        frame = offset + np.add(*to_frames(spans.start_s, spans.end_s, inputs.n_frames)) // 2
        frame = np.minimum(frame, offset + inputs.n_frames - 1)
        used = truth.labelled[frame] & (truth.fold[frame] != fold)
        for side, count in enumerate(counts):
            weight = spans.posterior * (used & (truth.is_target[frame] == side))
            totals = np.bincount(spans.label, weight, len(symbols)).tolist()
            count.update(dict(zip(symbols[1:], totals[1:], strict=True)))
    other, target = counts
    ratio = (other.total() + 1) / (target.total() + 1)
    common = [word for word in other if other[word] + target[word] > 0.05]
    return WordTable.of({w: np.log((target[w] * ratio + 0.5) / (other[w] + 0.5)) for w in common})


def _phonotactics(
    recordings: Sequence[GateInput], truth: Truth, extra: Sequence[Example], seed: int
) -> list[Phonotactics]:
    """A scorer without each fold, and last the scorer from everything."""
    examples, folds = [], []
    for (r, k), fold in truth.fold_of.items():
        phones, turn = recordings[r].phones, truth.turns[r][k]
        assert phones is not None
        arcs = (phones.lattice.start_s >= turn.start_s) & (phones.lattice.end_s <= turn.end_s)
        clip = shift(phones.lattice.select(arcs), -turn.start_s)
        speech = LidInput({PHONES: PhoneLattice(clip, phones.phone_set, phones.phone[arcs])})
        if speech.speech_s > 0:
            examples.append(Example(speech, int(turn.is_target), turn.speaker))
            folds.append(fold)
    streams = f"{PHONES}/{NGRAMS}", f"{PHONES}/{DURATIONS}"
    table = Table([*examples, *extra], lambda _: streams)
    window_fold = np.array(folds + [-1] * len(extra))[table.example]
    scorers = [Phonotactics({}, {}) for _ in range(N_FOLDS + 1)]
    for name in streams:
        vocabulary = fit_vocabulary(table.counts(name))
        no_drift = np.zeros(len(vocabulary.codes), np.float32)
        stream = Stream(table, vocabulary, table.matrix(name, vocabulary), 2, no_drift)
        for fold, scorer in enumerate(scorers):
            used = window_fold != fold
            spread = stream.spread(used, seed, max_rank=60)
            both = stream.discriminant(spread, stream.means(used), _ISOTROPIC).scorer.lattice
            scorer.vocabularies[name] = vocabulary
            scorer.scorers[name] = Linear(np.diff(both.weights), np.diff(both.bias))
    return scorers


def _published(recordings: Sequence[GateInput], truth: Truth) -> tuple[Network, float]:
    """The maximum-entropy fusion of the six measures, with the window that suits it best."""
    measures = [measure(inputs).features() for inputs in recordings]
    used = truth.labelled & (np.arange(len(truth.labelled)) % 3 == 0)
    label, fits = truth.is_target[used], []
    for window_s in WINDOWS_S:
        features = np.concatenate(
            [
                coarsened(median_filtered(frames, window_s), inputs.n_frames)
                for frames, inputs in zip(measures, recordings, strict=True)
            ]
        )[used]
        network = fit_binary(features, label, np.where(label, 1 - label.mean(), label.mean()))
        fits.append((equal_error_rate(network.log_odds(features), label), window_s, network))
    _, window_s, network = min(fits, key=lambda fit: fit[:2])
    return network, window_s
