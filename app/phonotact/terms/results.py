"""Hits as callers get them, and the reasons why a term has none."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from phonotact import limits, work
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.errors import LimitError, blame, quoted
from phonotact.terms.dictionary import Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.sought import sought_pronunciations
from phonotact.terms.model import TermsModel
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.terms.transcript import Transcript
from phonotact.text.folding import fold
from phonotact.text.languages import language_code

_MAX_EXPLAINED = 20


@dataclass(frozen=True, slots=True)
class Hit:
    term: str
    start: float
    end: float
    posterior: float
    """In the word lattice, summed over the cluster. 0 for a phonetic match."""
    in_language: float | None
    """The probability that the speech here is in the term's language, or else in the words'."""
    score: float
    """The probability that the hit is real, after the gate."""
    decision: bool
    match: Literal["words", "sounds"]
    text: str
    """What the recognizer's best path has here. It need not be the term."""
    context: str
    """`text` with the same speaker's words before and after it."""
    recording: str | None
    channel: str | None
    speaker: str | None
    """Where the transcript names its speakers."""
    language: str | None
    """The language spoken here, where it is known."""


class Place(NamedTuple):
    """Where a hit is, and what was recognized around it."""

    recording: str | None
    channel: str | None
    transcript: Transcript
    timeline: LanguageTimeline | None


class BestScores(NamedTuple):
    """A term's best scores before and after the gate. They are negative if it had no hit at all."""

    ungated: float = -1.0
    gated: float = -1.0


def make_terms(model: TermsModel, queries: Iterable[TermQuery]) -> list[Term]:
    """A term for each different text, in the order of the queries."""
    terms: dict[str, Term] = {}
    for position, query in enumerate(work.paced(queries)):
        with blame(f"terms.{position}"):
            terms.setdefault(query.text, make_term(model, query))
    return list(terms.values())


def make_term(model: TermsModel, query: TermQuery) -> Term:
    term = model.dictionary.term(
        query.text, query.pronunciations, forms=query.forms, is_strict=query.is_strict
    )
    language = language_code(query.language) or query.language
    return replace(term, language=language) if language else term


def check_hits(n_hits: int) -> None:
    if n_hits > limits.HITS:
        raise LimitError(
            f"there are over {limits.HITS:,} hits. Ask for fewer, or raise `min_score`"
        )


def listed(hits: Hits, terms: Sequence[Term], places: Iterable[Place]) -> Iterator[Hit]:
    """`hits` are labelled with positions in `terms`, and each has one of the `places`."""
    columns = hits.label, hits.start_s, hits.end_s, hits.posterior, hits.in_language, hits.gated
    rows = zip(*(column.tolist() for column in (*columns, hits.speaker)), places, strict=False)
    for label, start_s, end_s, posterior, in_language, score, own, place in work.paced(rows):
        speaker = own or place.transcript.speaker_at(start_s, end_s)
        quote = place.transcript.said_by(speaker, start_s, end_s).quote(start_s, end_s)
        yield Hit(
            term=terms[label].text,
            start=round(start_s, 3),
            end=round(end_s, 3),
            posterior=posterior,
            in_language=None if math.isnan(in_language) else in_language,
            score=score,
            decision=score >= DECISION,
            match="words" if posterior else "sounds",
            text=quote.text,
            context=quote.context,
            recording=place.recording,
            channel=place.channel,
            speaker=place.transcript.names.get(speaker),
            language=place.timeline.language_at((start_s + end_s) / 2) if place.timeline else None,
        )


def explain_missing(
    model: TermsModel,
    missing: Sequence[tuple[Term, BestScores]],
    options: SearchOptions,
    absent: str,
    *,
    is_trained_for: bool,
) -> list[str]:
    """Why terms have no hit. `absent` is the reason for a known word of which there is no trace.

    The model knows a recognizer's vocabulary only if it `is_trained_for` that recognizer.
    """
    notes = []
    for term, best in missing[:_MAX_EXPLAINED]:
        if best.ungated >= options.min_score:
            why = "its hits are in speech of another language. Try `gate`: `none`"
        elif best.gated >= 0:
            why = f"its best hit scores {best.gated:.2g}, which is under `min_score`"
        elif is_trained_for and (unknown := list(filter(_has_no_digits, term.unknown_words))):
            why = (
                f"{quoted(unknown[0])} is outside the recognizer's vocabulary, "
                f"and {_why_no_phonetic_match(model, term, options)}"
            )
        else:
            why = absent
        notes.append(f"No hit for {quoted(term.text)}: {why}.")
    if len(missing) > _MAX_EXPLAINED:
        notes.append(f"{len(missing) - _MAX_EXPLAINED} more terms have no hit.")
    return notes


def _has_no_digits(word: str) -> bool:
    return not any(map(str.isdigit, word))


def _why_no_phonetic_match(model: TermsModel, term: Term, options: SearchOptions) -> str:
    scorers = next(iter(model.by_input.values())).scorers
    if scorers is None or scorers.phonetic is None or options.match == "words":
        return "it was not looked for by sound"
    if sought_pronunciations(term, options.match):
        return "nothing sounds like it"
    if term.pronunciations:
        return "it is too short to find by sound"
    if model.dictionary.g2p is None:
        return "it needs `pronunciations`"
    if all(fold(word).isascii() for word in term.words):
        return "it is too long to find by sound, or holds digits"
    return "it is written in letters that the recognizer does not use"
