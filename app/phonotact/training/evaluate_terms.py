"""How well does a model find foreign speech and terms in a labelled folder?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.errors import InputError, blame
from phonotact.evaluation.detection import Curve, det_curve
from phonotact.evaluation.twv import (
    Alignment,
    Detection,
    Excerpt,
    Occurrence,
    Scores,
    score_detections,
    term_specific,
)
from phonotact.formats.nist import channel_of
from phonotact.gate.analysis import GateOptions
from phonotact.gate.measures import Measures, measure, median_filtered
from phonotact.gate.model import refined
from phonotact.ingest.datasets import DatasetReader, MixedRecording
from phonotact.ingest.needs import Needs
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.tracks import mean_over
from phonotact.models.folder import Models
from phonotact.progress import Progress
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.channel import score_channel
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import Gating, HitGate, everywhere
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.model import GateMode
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.terms.results import make_term
from phonotact.terms.search import find
from phonotact.training.scoring import read_truth

WINDOWS_S = (0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)
THRESHOLDS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_FOREIGN, _TARGET, _UNLABELLED = 0, 1, -1


@dataclass(frozen=True)
class GateEvaluation:
    """Over the 10 ms frames inside the true spans."""

    curves: dict[str, Curve]
    target_rejected: float
    foreign_rejected: float
    """The shares of each side's frames that lie in the default foreign segments."""
    by_window: dict[str, list[float]]
    """Each measure's EER at `WINDOWS_S`, if asked for."""


@dataclass(frozen=True)
class TermRow:
    name: str
    scores: Scores
    """ATWV is at per-term thresholds; MTWV and EER are at one threshold on the plain scores."""
    curve: Curve


@dataclass(frozen=True)
class TermsEvaluation:
    gate: GateEvaluation
    terms: dict[str, list[TermRow]]
    """For the terms in the lexicon, and for the others."""
    by_threshold: list[Scores]
    """Of the first of those, under the hard gate at `THRESHOLDS`."""


def evaluate_terms(
    models: Models, folder: Path, reader: DatasetReader, *, from_audio: bool, sweep: bool
) -> TermsEvaluation:
    """Audio is recognized as `find` would recognize it under this model and these settings."""
    needs = Needs.for_terms(models, reader.registry)
    labelled = reader.terms_folder(folder, "alone" if from_audio else "unused", needs)
    model = models.part_for(labelled[0].decoded).model
    progress = reader.progress
    recordings = []
    for mixed in labelled:
        with blame(mixed.decoded.origin.recording or ""):
            recordings.append(score_channel(model, mixed.decoded))
    truths = [
        _true_frames(mixed, recording)
        for mixed, recording in zip(labelled, recordings, strict=True)
    ]
    gate = _gate(recordings, truths, progress, sweep=sweep)
    if not all((folder / name).exists() for name in ("ecf.xml", "kwlist.xml", "ref.rttm")):
        return TermsEvaluation(gate, {}, [])

    excerpts, keywords, occurrences = read_truth(
        folder / "ecf.xml", folder / "ref.rttm", folder / "kwlist.xml", reader.options.charset
    )
    language = model.language if model.ctc else None  # Whisper writes every language
    terms = {
        id_: make_term(model, TermQuery(text, is_strict=True, language=language))
        for id_, text in keywords.terms.items()
    }
    lexicon = model.dictionary.lexicon
    known = {
        id_
        for id_, t in terms.items()
        if not len(lexicon.words) or all(w in lexicon for w in t.words) or not t.unknown_words
    }
    groups, by_threshold = {}, list[Scores]()
    for title, ids in [("In the lexicon", known), ("Not in the lexicon", terms.keys() - known)]:
        said = {id_: occurrences[id_] for id_ in sorted(ids) if occurrences[id_]}
        if said:
            table = _Table(
                recordings, truths, {id_: terms[id_] for id_ in said}, excerpts, said, progress
            )
            groups[title] = table.rows()
            by_threshold = by_threshold or [
                table.gated("", "hard", t).scores for t in THRESHOLDS * sweep
            ]
    return TermsEvaluation(gate, groups, by_threshold)


def _true_frames(labelled: MixedRecording, recording: ScoredChannel) -> np.ndarray:
    """`_TARGET`, `_FOREIGN` or `_UNLABELLED` for each 10 ms frame."""
    truth = np.full(round(recording.inputs.duration_s * FINE_FRAMES_PER_S), _UNLABELLED)
    for span in labelled.spans:
        is_target = span.language.casefold() == recording.model.language.casefold()
        first, stop = (round(t * FINE_FRAMES_PER_S) for t in (span.start_s, span.end_s))
        truth[first:stop] = is_target
    return truth


def _gate(
    recordings: Sequence[ScoredChannel],
    truths: Sequence[np.ndarray],
    progress: Progress,
    *,
    sweep: bool,
) -> GateEvaluation:
    truth = np.concatenate(truths)
    if not (truth == _TARGET).any() or not (truth == _FOREIGN).any():
        language = recordings[0].model.language
        raise InputError(
            f"it needs spans in {language} and in other languages", field="languages.tsv"
        )

    def curve(tracks: Sequence[FloatArray]) -> Curve:
        return det_curve(
            np.concatenate(tracks)[truth != _UNLABELLED], truth[truth != _UNLABELLED] == _TARGET
        )

    def filtered(name: str, window_s: float) -> Curve:
        sign = 1 if name.startswith("c_") else -1
        return curve(
            [sign * median_filtered(getattr(m, name)[:, None], window_s)[:, 0] for m in measures]
        )

    def detector(tracks: Callable[[ScoredChannel], FloatArray]) -> Curve:
        return curve(
            [refined(tracks(r), len(labels)) for r, labels in zip(recordings, truths, strict=True)]
        )

    if recordings[0].model.ctc:  # the other detectors read a lattice of one language
        measures, curves = [], {"From the audio (default)": detector(lambda r: r.track.probability)}
    else:
        measures = [measure(recording.inputs) for recording in progress(recordings, "Measuring")]
        curves = {
            "e_word": filtered("e_word", 0.0),
            "e_word, 3 s median": filtered("e_word", 3.0),
            "Six measures, maximum entropy": detector(
                lambda r: replace(r.gate, options=GateOptions("published")).track.probability
            ),
            "Fused (default)": detector(lambda r: r.track.probability),
        }
    rejected = [np.zeros(len(labels), np.bool_) for labels in truths]
    for recording, is_rejected in zip(recordings, rejected, strict=True):
        threshold = recording.treatment.backend.gate_threshold
        for start_s, end_s, _ in recording.foreign_segments(threshold):
            is_rejected[round(start_s * FINE_FRAMES_PER_S) : round(end_s * FINE_FRAMES_PER_S)] = (
                True
            )
    names = [
        name
        for name in Measures._fields
        if sweep and measures and all(getattr(m, name) is not None for m in measures)
    ]
    return GateEvaluation(
        curves,
        float(np.concatenate(rejected)[truth == _TARGET].mean()),
        float(np.concatenate(rejected)[truth == _FOREIGN].mean()),
        by_window={name: [filtered(name, w).equal_error_rate for w in WINDOWS_S] for name in names},
    )


class _Table:
    """The hits of some terms in all recordings, scored under each gate."""

    def __init__(
        self,
        recordings: Sequence[ScoredChannel],
        truths: Sequence[np.ndarray],
        terms: Mapping[str, Term],
        excerpts: Sequence[Excerpt],
        occurrences: Mapping[str, Sequence[Occurrence]],
        progress: Progress,
    ) -> None:
        found = [
            _hits(recording, list(terms.values()))
            for recording in progress(recordings, "Searching")
        ]
        found = [hits.take((hits.score >= MIN_WORD_SCORE) | (hits.posterior > 0)) for hits in found]
        origins = [recording.inputs.words.origin for recording in recordings]
        self._hits, self._ids = Hits.join(found), list(terms)
        self._channels = [
            channel_of(o.recording or "", o.channel)
            for o, hits in zip(origins, found, strict=True)
            for _ in hits.label
        ]
        self._excerpts, self._occurrences = excerpts, occurrences
        self._threshold = recordings[0].treatment.backend.gate_threshold
        self._is_foreign = np.concatenate(
            [_mostly(truth == _FOREIGN, hits) for truth, hits in zip(truths, found, strict=True)]
        )

    def rows(self) -> list[TermRow]:
        plain = self._hits.posterior
        return [
            *([self._row("Posteriors, no gate", plain)] if plain.any() else []),
            self.gated("No gate", "none", 0.0),
            self.gated(f"hard at {self._threshold:g}", "hard", self._threshold),
            self.gated("soft", "soft", 0.0),
            self._row("True language spans", self._hits.score * ~self._is_foreign),
        ]

    def gated(self, name: str, mode: GateMode, threshold: float) -> TermRow:
        return self._row(
            name, self._hits.score * Gating(mode, threshold).factor(self._hits.in_language)
        )

    def _row(self, name: str, scores: FloatArray) -> TermRow:
        detections: dict[str, list[Detection]] = {id_: [] for id_ in self._ids}
        columns = (
            column.tolist()
            for column in (self._hits.label, self._hits.start_s, self._hits.end_s, scores)
        )
        for channel, term, start_s, end_s, score in zip(self._channels, *columns, strict=True):
            detections[self._ids[term]].append(Detection(channel, start_s, end_s, score, False))
        alignment, score, _ = score_detections(self._excerpts, self._occurrences, detections)
        return TermRow(
            name, alignment.scores(score, _decisions(alignment, score)), alignment.curve(score)
        )


def _hits(recording: ScoredChannel, terms: Sequence[Term]) -> Hits:
    """Each has its `in_language`, so that any gate can be applied afterwards."""
    gate = HitGate(recording.model, SearchOptions(gate="soft"), everywhere(recording.timeline))
    return find(recording.source(recording.track), terms, gate)


def _decisions(alignment: Alignment, score: FloatArray) -> BoolArray:
    return term_specific(score, alignment.term, alignment.duration_s) >= DECISION


def _mostly(flag: BoolArray, hits: Hits) -> BoolArray:
    """Whether `flag`, one for each 10 ms frame, is set over most of each hit."""
    first = np.minimum(hits.start_s * FINE_FRAMES_PER_S, len(flag)).astype(np.int64)
    stop = np.clip(hits.end_s * FINE_FRAMES_PER_S, first + 1, len(flag) + 1).astype(np.int64)
    return mean_over(np.append(flag, False).astype(np.float64), first, stop) > 0.5
