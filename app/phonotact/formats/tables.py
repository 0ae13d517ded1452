"""The small text files of a data folder, lexicons, and term lists."""

import math
import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from phonotact.errors import FormatError, blame, quoted
from phonotact.formats.text import NUMBER, lines, number, rows
from phonotact.lattice.labels import label_keys


class LabelledSpan(NamedTuple):
    recording: str
    start_s: float
    end_s: float
    language: str
    speaker: str | None


def read_map(text: str) -> dict[str, str]:
    """Kaldi's `utt2lang`, `utt2spk` and the like: `utterance value`."""
    table: dict[str, str] = {}
    for line, fields in rows(text):
        if len(fields) < 2:
            raise FormatError("expected `utterance value`", line=line)
        value = unicodedata.normalize("NFC", " ".join(fields[1:]))
        if table.setdefault(fields[0], value) != value:
            raise FormatError(f"{quoted(fields[0])} is listed twice, with two values", line=line)
    return table


class KaldiSegment(NamedTuple):
    recording: str
    start_s: float
    end_s: float
    channel: str | None


@lru_cache(maxsize=2)
def segment_table(text: str) -> dict[str, KaldiSegment]:
    """Kaldi's `segments`: `utterance recording start end [channel]`."""
    table = {}
    with blame("segments"):
        for line, fields in rows(text):
            if len(fields) not in (4, 5):
                raise FormatError("expected `utterance recording start end [channel]`", line=line)
            start_s = number(fields[2], "the start", line)
            if start_s < 0 or fields[0] in table:
                raise FormatError(
                    "the start is negative, or the utterance is listed twice", line=line
                )
            table[fields[0]] = KaldiSegment(
                fields[1],
                start_s,
                number(fields[3], "the end", line),
                fields[4] if len(fields) == 5 else None,
            )
    return table


def read_wav_scp(text: str) -> dict[str, str]:
    """Each recording's path. Kaldi also allows commands here, which are never run."""
    paths = {}
    for line, row in lines(text):
        recording, *path = row.split(maxsplit=1)
        if not path or path[0].endswith("|"):
            raise FormatError("expected `recording path`. Commands are not run", line=line)
        paths[recording] = path[0]
    return paths


def read_language_spans(text: str) -> list[LabelledSpan]:
    """`languages.tsv`: `recording start end language [speaker]`, or as its header orders them."""
    columns, spans = ["recording", "start", "end", "language", "speaker"], list[LabelledSpan]()
    for line, row in lines(text):
        fields = [
            field.strip().strip('"') for field in (row.split("\t") if "\t" in row else row.split())
        ]
        if not spans and {field.lower() for field in fields} >= set(columns[:4]):
            columns = [field.lower() for field in fields]
            continue
        named = {column: field for column, field in zip(columns, fields, strict=False) if field}
        if not named.keys() >= {"recording", "start", "end", "language"}:
            raise FormatError("expected `recording start end language [speaker]`", line=line)
        start_s, end_s = (number(named[name], f"the {name}", line) for name in ("start", "end"))
        if not 0 <= start_s <= end_s:
            raise FormatError("the span is negative or runs backwards", line=line)
        language = unicodedata.normalize("NFC", named["language"])
        spans.append(
            LabelledSpan(named["recording"], start_s, end_s, language, named.get("speaker"))
        )
    return spans


def read_lexicon(text: str) -> dict[str, list[list[str]]]:
    """`word [probability] phone phone ...`, as CMUdict, Kaldi and HTK write it."""
    entries: dict[str, list[list[str]]] = {}
    for line, (word, *phones) in rows(text, comment=(";;", "#")):
        phones = phones[: phones.index("#")] if "#" in phones else phones
        while phones and re.fullmatch(r"\d*\.\d+(e-?\d+)?|\[.*\]", phones[0]):
            phones.pop(0)
        if not phones:
            raise FormatError(f"{quoted(word)} has no phones", line=line)
        if len(keys := label_keys(word)) == 1:
            entries.setdefault(keys[0], []).append(phones)
    return entries


def read_unigrams(text: str) -> dict[str, float]:
    """Each word's log frequency, from `word count` lines or from an ARPA model's 1-grams."""
    counts: Counter[str] = Counter()
    is_arpa, section = "\\data\\" in text[:10_000], ""
    for line, fields in rows(text):
        if is_arpa and fields[0].startswith("\\"):
            if section == "\\1-grams:":
                break
            section = fields[0]
        elif not is_arpa or section == "\\1-grams:":
            word, amount = fields[1::-1] if is_arpa and len(fields) > 1 else (fields[0], fields[-1])
            if len(fields) < 2 or not NUMBER.fullmatch(amount):
                raise FormatError("expected `word count`, or an ARPA language model", line=line)
            value = number(amount, "the count", line)
            if not is_arpa and not 0 <= value < 1e30:
                raise FormatError("a count is negative or too large", line=line)
            for key in label_keys(word):
                counts[key] += 10 ** min(value, 0) if is_arpa else value  # type: ignore[assignment]
    total = counts.total()
    return {word: math.log(count) - math.log(total) for word, count in counts.items() if count > 0}


def read_terms(text: str) -> list[str]:
    """One term a line. A spreadsheet's quotes and empty cells are no part of it."""
    terms = []
    for line, row in lines(text):
        if "\t" in (term := row.strip(",; \t")):
            raise FormatError("this has several columns. Give one term a line", line=line)
        if cell := re.fullmatch(r'"((?:[^"]|"")*+)"', term):
            term = cell[1].replace('""', '"').strip()
        terms += [term] if term else []
    return terms
