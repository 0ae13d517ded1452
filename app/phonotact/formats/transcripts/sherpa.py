"""sherpa-onnx: the results of its offline and streaming recognizers."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from phonotact.errors import FormatError
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import (
    Segment,
    Word,
    untimed_words,
)

_LONGEST_TOKEN_S = 0.3
"""sherpa-onnx gives only a token's start. It lasts until the next one, or this long."""


_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{1,2})>")


def is_sherpa(item: Json) -> bool:
    return {"tokens", "timestamps"} <= item.keys()


def latest_results(results: list[Json]) -> list[Json]:
    """The results that no later one revises, each with the number of its `recording`.

    A stream numbers its segments, and only the WebSocket server marks any as final. Other programs
    print a segment as it grows, or a line for each file that they are given, each timed from 0.
    """
    has_finals = any(result.get("is_final") for result in results)
    kept = [results[0] | {"recording": "1"}]
    for before, result in pairwise(results):
        number, earlier = (fields.number(each, "segment") or 0 for each in (result, before))
        recording = int(kept[-1]["recording"])
        is_open = "segment" in before and number == earlier and not before.get("is_final")
        if is_open and (has_finals or _revises(result, before)):
            kept.pop()
        elif number <= earlier and _start_s(result) <= _start_s(before) and not _is_blank(result):
            recording += 1
        kept.append(result | {"recording": str(recording)})
    return kept


def _is_blank(result: Json) -> bool:
    """Whether it is a stream's result with no words, as follows each endpoint."""
    return "segment" in result and not _tokens(result)


def _revises(result: Json, before: Json) -> bool:
    """Whether it keeps at least half of the earlier result's tokens, at the same times."""
    new, old = (
        set(zip(_tokens(each), _series(each, "timestamps"), strict=False))
        for each in (result, before)
    )
    return 2 * len(new & old) >= len(old)


def _start_s(result: Json) -> float:
    return fields.number(result, "start_time") or 0.0


def _tokens(result: Json) -> list[str]:
    """A token such as `<0xC3>` becomes that byte, which joins others to make a character."""
    listed = (fields.text({"tokens": token}, "tokens") for token in fields.values(result, "tokens"))
    return [
        bytes([int(byte[1], 16)]).decode(errors="surrogateescape")
        if (byte := _BYTE_TOKEN.fullmatch(token))
        else token
        for token in listed
    ]


def read_sherpa(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    tokens, starts = _tokens(item), [_start_s(item) + at_s for at_s in _series(item, "timestamps")]
    if 0 < len(starts) < len(tokens):
        raise FormatError(f"there are {len(tokens)} `tokens` and {len(starts)} `timestamps`")
    durations, log_probabilities = _series(item, "durations"), _series(item, "ys_log_probs")
    columns = starts, starts[1:], durations, log_probabilities or _series(item, "ys_probs")
    rows, words = list(zip_longest(*columns))[: len(starts)], []
    for k, text in enumerate(_spaced(tokens) if starts else []):
        # An `<unk>` leaves its time but no token. Which time is not said, so they are spread.
        row = round(k * (len(rows) - 1) / max(len(tokens) - 1, 1))
        start_s, next_s, duration_s, log_probability = rows[row]
        end_s = start_s + (duration_s or _LONGEST_TOKEN_S)
        end_s = end_s if next_s is None else min(end_s, next_s)
        words.append(Word(text, start_s, end_s, fields.from_log(log_probability)))
    language = (fields.label(item, "lang") or "").strip("<|>")
    words = words or untimed_words(fields.label(item, "text") or "")
    yield Segment(words, language=language, recording=item["recording"])


def _series(item: Json, key: str) -> list[float]:
    """A list of numbers. Older versions write it inside a string."""
    found = item.get(key)
    listed = re.findall(r"[^\s,\[\]]+", found) if isinstance(found, str) else None
    numbers = fields.values(item, key) if listed is None else listed
    return [fields.as_number(value, key) or 0.0 for value in numbers]


def _spaced(tokens: list[str]) -> list[str]:
    """Tokens with a space before each that begins a word, however the model marks those."""
    if any(token.startswith((" ", "▁")) for token in tokens):
        return [token.replace("▁", " ") for token in tokens]
    return [
        " " * (not before.endswith("@@") and not "\udc80" <= token < "\udcc0")
        + token.removesuffix("@@")
        for before, token in zip(["", *tokens], tokens, strict=False)
    ]
