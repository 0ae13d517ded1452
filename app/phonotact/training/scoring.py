"""Scoring a kwslist as NIST does."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from phonotact.errors import InputError, blame, quoted
from phonotact.evaluation.twv import (
    Detection,
    Excerpt,
    Occurrence,
    ReferenceTranscript,
    Scores,
    Word,
    score_detections,
)
from phonotact.formats import nist
from phonotact.formats.folders import parse_file, read_bytes


def score_files(ecf: Path, rttm: Path, kwlist: Path, kwslist: Path, charset: str | None) -> Scores:
    excerpts, _, occurrences = read_truth(ecf, rttm, kwlist, charset)
    with blame(str(kwslist)):
        detections = nist.read_kwslist(read_bytes(kwslist))
        if strangers := detections.keys() - occurrences.keys():
            raise InputError(f"the term {quoted(min(strangers))} is not in the kwlist")
    return score(excerpts, occurrences, detections)


def read_truth(
    ecf: Path, rttm: Path, kwlist: Path, charset: str | None
) -> tuple[list[Excerpt], nist.KeywordList, dict[str, list[Occurrence]]]:
    """An RTTM cannot state its encoding, so it is taken to have that of the kwlist."""
    with blame(str(ecf)):
        excerpts = nist.read_ecf(read_bytes(ecf))
    with blame(str(kwlist)):
        keywords = nist.read_kwlist(data := read_bytes(kwlist))
    words = parse_file(
        rttm, lambda text: list(nist.read_rttm(text)), charset or nist.stated_encoding(data)
    )
    return excerpts, keywords, _occurrences(words, keywords)


def _occurrences(words: Iterable[Word], keywords: nist.KeywordList) -> dict[str, list[Occurrence]]:
    def normal(text: str) -> str:
        return unicodedata.normalize("NFC", text.lower() if keywords.ignores_case else text)

    reference = ReferenceTranscript(word._replace(text=normal(word.text)) for word in words)
    return {
        id_: reference.occurrences(normal(text).split()) for id_, text in keywords.terms.items()
    }


def score(
    excerpts: Sequence[Excerpt],
    occurrences: Mapping[str, Sequence[Occurrence]],
    detections: Mapping[str, Sequence[Detection]],
) -> Scores:
    alignment, scores, decisions = score_detections(excerpts, occurrences, detections)
    if not alignment.n_true.any():
        raise InputError("no term occurs in the reference within the ECF's excerpts")
    return alignment.scores(scores, decisions)
