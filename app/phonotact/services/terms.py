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
from phonotact.services.transcripts import Word, timed_words
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.channel import score_channel
from phonotact.terms.gating import HitGate, everywhere
from phonotact.terms.model import GateMode, is_gated_by_audio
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

_DEFAULT_GATE = GateOptions()
_GATED_BY_AUDIO = (
    "The words were gated by the audio. Their scores are not calibrated: a word's is its posterior."
)
_NO_LANGUAGE = (
    "There is no gate, since the words state no language that the audio could be in. Give "
    "`language`, and list it among any `candidates`."
)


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
    skipped: list[SkippedTerm] | None = None
    """With `skip_bad_terms`: those that cannot be sought."""


def find_terms(
    models: Models,
    channels: Iterable[DecodedChannel],
    queries: Sequence[TermQuery],
    options: SearchOptions,
    gate_options: GateOptions = _DEFAULT_GATE,
    *,
    transcript: bool = False,
) -> TermsResult:
    """Search each channel in turn, with the terms part that was trained for its recognizer."""
    terms_of = cache(lambda model: make_terms(model, queries))
    model = models.terms.model
    mode: GateMode = "none"
    is_trained_for = False
    if len(models.all_terms) == 1:
        terms_of(model)  # a bad term is refused before any speech is recognized
    hits, foreign, unknown, notes = list[Hit](), list[Segment](), list[Segment](), list[str]()
    best_ungated, best_gated = np.full((2, len({query.text for query in queries})), -1.0)
    words: list[Word] = []
    for decoded in work.paced(channels):
        scored = score_channel(models.part_for(decoded).model, decoded, gate_options)
        model, origin = scored.model, decoded.origin
        timeline, terms = scored.timeline, terms_of(model)
        gate = HitGate(model, options, everywhere(timeline))
        gating = gate.gating(scored.input_code)
        is_trained_for |= scored.treatment.is_trained_for and not model.ctc
        found = find(scored.source(scored.track if gating else None), terms, gate)
        np.maximum.at(best_ungated, found.label, found.score)
        np.maximum.at(best_gated, found.label, found.gated)
        found = found.take(found.gated >= options.min_score)
        check_hits(len(hits) + found.n)
        place = Place(origin.recording, origin.channel, scored.transcript, timeline)
        hits += listed(found, terms, repeat(place))
        if transcript:
            words += timed_words(place, scored.lattice)
        notes += describe(scored, decoded, is_gated=gating is not None)
        unknown += segments_of(scored.unknown_word_segments(), origin)
        if gating:
            mode = gating.mode
            foreign += segments_of(scored.foreign_segments(gating.threshold), origin)
        elif decoded.timeline and model.ctc:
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
    )


def describe(scored: ScoredChannel, decoded: DecodedChannel, *, is_gated: bool) -> list[str]:
    """What the caller should know of how this input was treated."""
    model, notes = scored.model, decoded.notes
    is_silent = decoded.timeline and not decoded.timeline.likeliest
    if not (is_silent or scored.inputs.words.label.any() or model.ctc == "alone"):
        notes.append("The recognizer's output holds no words.")
    if is_gated_by_audio(scored.input_code):
        if not scored.treatment.is_trained_for:
            notes.append(_GATED_BY_AUDIO)
    elif decoded.timeline and decoded.timeline.likeliest and not is_gated and not model.ctc:
        notes.append(_NO_LANGUAGE)
    elif not scored.treatment.is_trained_for:
        name = f"`{model.recognizers[0]}`" if model.recognizers else "an unnamed recognizer"
        effect = (
            "The gate was applied as asked, but may be wrong" if is_gated else "There is no gate"
        )
        notes.append(
            f"The model was trained on output of {name} in `{model.language}`, and this does not "
            f"say that it is. {effect}, and scores are not calibrated: a word's is its posterior. "
            "If it is, say so in `recognizer`. If not, send the `audio` too, which gives any words "
            "a gate; or `phonotact train terms` trains for yours."
        )
    elif decoded.phones and not scored.treatment.trained_type.phones:
        notes.append(
            "The phones were not used: the model was not trained on such phones with such words."
        )
    return notes


def segments_of(found: Iterable[ScoredSegment], origin: Origin) -> list[Segment]:
    return [
        Segment(round(start_s, 3), round(end_s, 3), confidence, origin.recording, origin.channel)
        for start_s, end_s, confidence in found
    ]
