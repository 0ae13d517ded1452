"""Where were terms said in speech that is not stored?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat

import numpy as np

from phonotact import work
from phonotact.decoded.channel import DecodedChannel
from phonotact.gate.analysis import GateOptions
from phonotact.gate.track import ScoredSegment
from phonotact.lattice import Origin
from phonotact.models.folder import Models
from phonotact.services.transcripts import Word, WordlessSpan, timed_words, wordless_spans
from phonotact.terms.backend import DEFAULT_GATE
from phonotact.terms.gating import HitGate, everywhere
from phonotact.terms.model import GateMode
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.terms.results import (
    BestScores,
    Hit,
    Place,
    check_hits,
    explain_missing,
    listed,
    make_terms,
)
from phonotact.terms.search import find


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    confidence: float
    recording: str | None
    channel: str | None


@dataclass(frozen=True)
class SkippedTerm:
    term: str
    cause: str


@dataclass(frozen=True)
class TermsResult:
    hits: list[Hit]
    """Best first."""
    out_of_language: list[Segment]
    out_of_vocabulary: list[Segment]
    """Where a word that the recognizer does not know was probably said."""
    gate: GateMode
    notes: list[str]
    transcript: list[Word] | None = None
    """If it was asked for: the recognizer's best words."""
    wordless: list[WordlessSpan] | None = None
    """With those, the speech that got none."""
    skipped: list[SkippedTerm] | None = None
    """With `skip_bad_terms`: those that cannot be sought."""


def find_terms(
    models: Models,
    channels: Iterable[DecodedChannel],
    queries: Sequence[TermQuery],
    options: SearchOptions,
    gate_options: GateOptions = DEFAULT_GATE,
    *,
    transcript: bool = False,
) -> TermsResult:
    """Search each channel in turn, with the backend that suits it."""
    terms_of = cache(lambda model: make_terms(model, queries))
    spelt_by = cache(lambda backend: backend.spelt(terms_of(backend.model)))
    model = models.terms.model
    mode: GateMode = "none"
    is_trained_for = False
    if len(models.all_terms) == 1:
        terms_of(model)  # a bad term is refused before any speech is recognized
    hits, foreign, unknown, notes = list[Hit](), list[Segment](), list[Segment](), list[str]()
    best_ungated, best_gated = np.full((2, len({query.text for query in queries})), -1.0)
    words, wordless = list[Word](), list[WordlessSpan]()
    for decoded in work.paced(channels):
        backend, origin = models.backend_for(decoded), decoded.origin
        scored, model, terms = (
            backend.score(decoded, gate_options),
            backend.model,
            spelt_by(backend),
        )
        gate = HitGate(backend, options, everywhere(timeline := scored.timeline))
        gating = gate.gating(scored.input_code)
        is_trained_for |= backend.has_closed_vocabulary
        found = find(scored.source(scored.track if gating else None), terms, gate)
        np.maximum.at(best_ungated, found.label, found.score)
        np.maximum.at(best_gated, found.label, found.gated)
        found = found.take(found.gated >= options.min_score)
        check_hits(len(hits) + found.n)
        place = Place(origin.recording, origin.channel, scored.transcript, timeline)
        hits += listed(found, terms, repeat(place))
        if transcript:
            words += timed_words(place, scored.lattice)
            wordless += wordless_spans(decoded.wordless, origin.channel)
        notes += scored.notes(is_gated=gating is not None)
        unknown += segments_of(scored.unknown_word_segments(), origin)
        if gating:
            mode = gating.mode
            foreign += segments_of(scored.foreign_segments(gating.threshold), origin)
        elif scored.hears_languages:
            foreign += segments_of(scored.foreign_segments(DECISION), origin)
        if timeline and any(term.language for term in terms):
            mode = options.gate or "soft"
    missing = [
        (term, BestScores(ungated, gated))
        for term, ungated, gated in zip(terms_of(model), best_ungated, best_gated, strict=True)
        if gated < options.min_score
    ]
    absent = "it is not in the recognizer's output"
    notes += explain_missing(model, missing, options, absent, is_trained_for=is_trained_for)
    hits.sort(key=lambda hit: (-hit.score, hit.start))
    return TermsResult(
        hits=hits,
        out_of_language=foreign,
        out_of_vocabulary=unknown,
        gate=mode,
        notes=list(dict.fromkeys(notes)),
        transcript=words if transcript else None,
        wordless=wordless if transcript else None,
    )


def segments_of(found: Iterable[ScoredSegment], origin: Origin) -> list[Segment]:
    return [
        Segment(round(start_s, 3), round(end_s, 3), confidence, origin.recording, origin.channel)
        for start_s, end_s, confidence in found
    ]
