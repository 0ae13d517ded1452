"""How well does a model find foreign speech and terms in a labelled folder?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.errors import blame
from phonotact.evaluation.detection import Curve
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
from phonotact.ingest.datasets import DatasetReader
from phonotact.ingest.needs import Needs
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.lattice.tracks import mean_over
from phonotact.models.folder import Models
from phonotact.progress import Progress
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate, everywhere
from phonotact.terms.hits import MIN_WORD_SCORE, Hits
from phonotact.terms.model import GateMode, Gating
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.terms.results import make_term
from phonotact.terms.search import find
from phonotact.training.evaluate_gate import FOREIGN, GateEvaluation, evaluate_gate, true_frames
from phonotact.training.scoring import read_truth

THRESHOLDS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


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
    """The scores of the first group of `terms`, under the hard gate at `THRESHOLDS`."""


def evaluate_terms(
    models: Models, folder: Path, reader: DatasetReader, *, from_audio: bool, sweep: bool
) -> TermsEvaluation:
    """Audio is recognized as `find` would recognize it under this model and these settings."""
    needs = Needs.for_terms(models, reader.registry)
    labelled = reader.terms_folder(folder, "alone" if from_audio else "unused", needs)
    progress = reader.progress
    recordings = []
    for mixed in labelled:
        with blame(mixed.decoded.origin.recording or ""):
            recordings.append(models.backend_for(mixed.decoded).score(mixed.decoded))
    truths = [
        true_frames(mixed, recording) for mixed, recording in zip(labelled, recordings, strict=True)
    ]
    gate = evaluate_gate(recordings, truths, progress, sweep=sweep)
    if not all((folder / name).exists() for name in ("ecf.xml", "kwlist.xml", "ref.rttm")):
        return TermsEvaluation(gate, {}, [])

    excerpts, keywords, occurrences = read_truth(
        folder / "ecf.xml", folder / "ref.rttm", folder / "kwlist.xml", reader.options.charset
    )
    model = recordings[0].backend.model
    language = model.language if recordings[0].hears_languages else None
    queries = (
        TermQuery(text, is_strict=True, language=language) for text in keywords.terms.values()
    )
    spelt = recordings[0].backend.spelt([make_term(model, query) for query in queries])
    terms = dict(zip(keywords.terms, spelt, strict=True))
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
        self._threshold = recordings[0].backend.gating(recordings[0].input_code).threshold
        self._is_foreign = np.concatenate(
            [_mostly(truth == FOREIGN, hits) for truth, hits in zip(truths, found, strict=True)]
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
    gate = HitGate(recording.backend, SearchOptions(gate="soft"), everywhere(recording.timeline))
    return find(recording.source(recording.track), terms, gate)


def _decisions(alignment: Alignment, score: FloatArray) -> BoolArray:
    return term_specific(score, alignment.term, alignment.duration_s) >= DECISION


def _mostly(flag: BoolArray, hits: Hits) -> BoolArray:
    """Whether `flag`, one for each 10 ms frame, is set over most of each hit."""
    first = np.minimum(hits.start_s * FINE_FRAMES_PER_S, len(flag)).astype(np.int64)
    stop = np.clip(hits.end_s * FINE_FRAMES_PER_S, first + 1, len(flag) + 1).astype(np.int64)
    return mean_over(np.append(flag, False).astype(np.float64), first, stop) > 0.5
