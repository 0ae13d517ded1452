"""Where were terms said?"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from app import limits, work
from app.arrays import FloatArray
from app.errors import LimitError, blame, quoted
from app.gate.model import Detector, Stretch
from app.lattice import Origin
from app.services.ears import WHISPER
from app.services.inputs import WORDS, Part
from app.terms.dictionary import Term
from app.terms.model import GateMode, TermsModel, Variant
from app.terms.recording import Recording
from app.terms.search import Gating, Match, find, sought
from app.terms.transcript import Quote

DECISION = 0.5
_MOST_EXPLAINED = 20


class Asked(NamedTuple):
    text: str
    pronunciations: Sequence[str] = ()


@dataclass(frozen=True)
class SearchOptions:
    """None means the model's default."""

    gate: GateMode | None = None
    gate_threshold: float | None = None
    min_score: float = 0.01
    match: Match = "both"
    search_foreign: bool = False

    def gating(self, variant: Variant, *, is_trained_for: bool) -> Gating | None:
        """None where the gate has no say: on output that it was not trained for, unless asked."""
        if not is_trained_for and self.gate in (None, "none"):
            return None
        threshold = variant.gate_threshold if self.gate_threshold is None else self.gate_threshold
        return Gating(self.gate or variant.gate_mode, threshold, self.search_foreign)


@dataclass(frozen=True, slots=True)
class Hit:
    term: str
    start: float
    end: float
    posterior: float
    """The word lattice's own, summed over the cluster. 0 for a match by sound."""
    in_language: float | None
    """The probability that the speech here is in the model's language."""
    score: float
    """The probability that the hit is real, after the gate."""
    decision: bool
    match: Literal["words", "sounds"]
    text: str
    """What the recognizer's best path has here. It need not be the term."""
    context: str
    """The same among the nearest words."""
    recording: str | None
    channel: str | None


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    confidence: float
    recording: str | None
    channel: str | None


@dataclass(frozen=True)
class TermsResult:
    hits: list[Hit]
    """Best first."""
    out_of_language: list[Segment]
    out_of_vocabulary: list[Segment]
    """Where a word that the recognizer does not know was probably said."""
    gate: GateMode
    notes: list[str]


def listen(model: TermsModel, part: Part) -> Recording:
    phones = part.phones
    if len(phones) > 1:
        phones = {name: lattice for name, lattice in phones.items() if model.is_for(name)}
    return Recording.of(
        model, part.lattices[WORDS], next(iter(phones.values()), None), part.vectors.get(WHISPER)
    )


def make_terms(model: TermsModel, asked: Iterable[Asked]) -> list[Term]:
    terms: dict[str, Term] = {}
    for position, (text, pronunciations) in enumerate(work.paced(asked)):
        with blame(f"terms.{position}"):
            terms.setdefault(text, model.dictionary.term(text, pronunciations))
    return list(terms.values())


def find_terms(
    model: TermsModel,
    parts: Iterable[Part],
    asked: Iterable[Asked],
    options: SearchOptions,
    detector: Detector = "fused",
) -> TermsResult:
    terms = make_terms(model, asked)
    hits, foreign, unknown, notes = list[Hit](), list[Segment](), list[Segment](), list[str]()
    best: FloatArray = np.full((2, len(terms)), -1.0)
    gate: GateMode = "none"
    for part in work.paced(parts):
        recording = replace(listen(model, part), detector=detector)
        gating = options.gating(recording.variant, is_trained_for=recording.is_trained_for)
        hits += _hits(recording, part.origin, terms, options, gating, best)
        notes += describe(recording, part, gated=gating is not None)
        if gating:
            gate = gating.mode
            foreign += segments_of(recording.foreign_stretches(gating.threshold), part.origin)
        if recording.is_trained_for:
            unknown += segments_of(recording.unknown_word_stretches(), part.origin)
        check_hits(len(hits))
    found = {hit.term for hit in hits}
    missing = [(t, *scores) for t, *scores in zip(terms, *best, strict=True) if t.text not in found]
    notes += explain_missing(model, missing, options, "the recognizer's output")
    hits.sort(key=lambda hit: (-hit.score, hit.start))
    return TermsResult(hits, foreign, unknown, gate, list(dict.fromkeys(notes)))


def _hits(
    recording: Recording,
    origin: Origin,
    terms: Sequence[Term],
    options: SearchOptions,
    gating: Gating | None,
    best: FloatArray,
) -> Iterator[Hit]:
    """Also raises `best` to each term's best score before and after the gate."""
    found = find(recording, terms, options.match, gating)
    in_language = recording.in_language_over(found.start_s, found.end_s) if gating else None
    score = (
        found.score if gating is None or in_language is None else gating.apply(found, in_language)
    )
    np.maximum.at(best[0], found.term, found.score)
    np.maximum.at(best[1], found.term, score)
    kept = np.flatnonzero(score >= options.min_score)
    check_hits(len(kept))
    confidences = [None] * len(kept) if in_language is None else in_language[kept].tolist()
    columns = (column.tolist() for column in found._replace(score=score).take(kept))
    for term, start_s, end_s, posterior, own, confidence in zip(*columns, confidences, strict=True):
        quote = recording.transcript.quote(start_s, end_s)
        yield make_hit(
            terms[term],
            start_s,
            end_s,
            posterior,
            confidence,
            own,
            quote,
            origin.recording,
            origin.channel,
        )


def check_hits(n_hits: int) -> None:
    if n_hits > limits.HITS:
        raise LimitError(
            f"there are over {limits.HITS:,} hits. Ask for fewer, or raise `min_score`"
        )


def make_hit(
    term: Term,
    start_s: float,
    end_s: float,
    posterior: float,
    in_language: float | None,
    score: float,
    quote: Quote,
    recording: str | None,
    channel: str | None,
) -> Hit:
    match: Literal["words", "sounds"] = "words" if posterior else "sounds"
    times = round(start_s, 3), round(end_s, 3)
    return Hit(
        term.text,
        *times,
        posterior,
        in_language,
        score,
        score >= DECISION,
        match,
        *quote,
        recording,
        channel,
    )


def explain_missing(
    model: TermsModel,
    missing: Sequence[tuple[Term, float, float]],
    options: SearchOptions,
    where: str,
    *,
    stored: bool = False,
) -> list[str]:
    """Why terms have no hit. Each comes with its best score before and after the gate, or -1."""
    scorers = next(iter(model.variants.values())).scorers
    notes = []
    for term, before, after in missing[:_MOST_EXPLAINED]:
        if before >= options.min_score:
            why = "its hits are in speech of another language. Try `gate`: `none`"
        elif after >= 0:
            why = f"its best hit scores {after:.2g}, which is under `min_score`"
        elif not term.unknown_words:
            why = f"it is not in {where}{', or scores under `min_score`' * stored}"
        else:
            why = f"{quoted(term.unknown_words[0])} is outside the recognizer's vocabulary, and "
            if scorers is None or scorers.sounds is None or options.match == "words":
                why += "it was not looked for by sound"
            elif sought(term, options.match):
                why += "nothing sounds like it"
            else:
                why += (
                    "it is too short to find by sound"
                    if term.pronunciations
                    else "it needs `pronunciations`"
                )
        notes.append(f"No hit for {quoted(term.text)}: {why}.")
    if len(missing) > _MOST_EXPLAINED:
        notes.append(f"{len(missing) - _MOST_EXPLAINED} more terms have no hit.")
    return notes


def describe(recording: Recording, part: Part, *, gated: bool) -> list[str]:
    """What the caller should know of how this input was treated."""
    model, notes = recording.model, part.notes
    if not recording.evidence.words.label.any():
        notes.append("The recognizer's output holds no words.")
    if not recording.is_trained_for:
        own = f"`{model.recognizers[0]}`" if model.recognizers else "an unnamed recognizer"
        effect = "The gate was applied as asked, but may be wrong" if gated else "There is no gate"
        notes.append(
            f"The model was trained on output of {own}, and this does not say that it is. "
            f"{effect}, and scores are not calibrated: a word's is its posterior. If it is, say "
            "so in `recognizer`. If not, `phonotact train terms` trains for yours."
        )
    elif part.phones and recording.reduced.phones is None:
        notes.append(
            "The phones were not used: the model was not trained on such phones with such words."
        )
    return notes


def segments_of(found: Iterable[Stretch], origin: Origin) -> list[Segment]:
    return [
        Segment(round(a, 3), round(b, 3), p, origin.recording, origin.channel) for a, b, p in found
    ]
