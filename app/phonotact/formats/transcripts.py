"""The JSON of the Whisper family and of Vosk."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from phonotact.arrays import softmax
from phonotact.errors import FormatError, InputError, quoted
from phonotact.formats.confusion_network import Token, from_choices
from phonotact.formats.options import ReadOptions
from phonotact.lattice import Lattice, Origin

_WORD_S = 0.3
"""The length given to an untimed word that nothing bounds."""

_SPACE = re.compile(r"[\s,]*")
_DECIMAL_COMMA = re.compile(r"\d,\d")


class _Word(NamedTuple):
    text: str
    start_s: float | None
    end_s: float | None
    confidence: float = 1.0


class _Run(NamedTuple):
    """A segment's words, its own times if it has any, and its share among alternatives."""

    words: list[_Word]
    start_s: float | None = None
    end_s: float | None = None
    share: float = 1.0


def read(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    objects = [
        item for value in _values(text) for item in (value if isinstance(value, list) else [value])
    ]
    blocks = [block for item in objects for block in _blocks(_object(item))]
    words = [word for block in blocks for run in block for word in run.words]
    n_untimed = sum(word.start_s is None or word.end_s is None for word in words)
    if words and all(word.start_s is None for word in words):
        raise InputError(
            "the words have no times. Export them with: whisper --word_timestamps True; "
            "faster-whisper word_timestamps=True; WhisperX without --no_align; whisper.cpp -ojf; "
            "Vosk SetWords(True)"
        )
    is_vosk = any(
        "segments" not in o
        and o.keys() & {"result", "alternatives", "monologues"}
        and "transcription" not in o
        for o in objects
    )
    notes = (f"{n_untimed} of the words had no times, so theirs are estimates.",) * bool(n_untimed)
    choices, reach_s = [], 0.0
    for block in blocks:
        choices.append([(_timed(run, reach_s), run.share) for run in block])
        reach_s = max([reach_s, *(run[-1].end_s for run, _ in choices[-1] if run)])
    yield from_choices(choices, Origin(recognizer="vosk" if is_vosk else "whisper", notes=notes))


def _values(text: str) -> Iterator[Any]:
    """One JSON value, or several in a row as Vosk and JSON Lines have them."""
    decoder, at = json.JSONDecoder(strict=False, parse_int=float), 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON: {error.msg}"
            if _DECIMAL_COMMA.search(text[max(error.pos - 2, 0) : error.pos + 2]):
                cause = "a number has a decimal comma. Run the recognizer with LC_NUMERIC=C"
            elif error.pos >= len(text.rstrip()) or "Unterminated" in error.msg:
                cause += ". Is the file cut short?"
            raise FormatError(cause, line=error.lineno) from None
        except RecursionError:
            raise FormatError("the JSON is nested too deeply to be a transcript") from None
        yield value


def _blocks(item: dict[str, Any]) -> list[list[_Run]]:
    """The object's segments of speech, each with its alternatives."""
    if "transcription" in item:
        return [[_whisper_cpp(segment)] for segment in _objects(item["transcription"])]
    if "segments" in item and not item.get("words"):
        return [[_segment(segment, "words")] for segment in _objects(item["segments"])]
    if "monologues" in item:
        return [[_segment(monologue, "terms")] for monologue in _objects(item["monologues"])]
    if "alternatives" in item:
        # Vosk's `confidence` here is a log likelihood.
        rivals = _objects(item["alternatives"])
        log_likelihoods = [_number(rival, "confidence") or 0.0 for rival in rivals]
        shares = softmax(np.array(log_likelihoods or [0.0])).tolist()
        runs = [_segment(rival, "result") for rival in rivals]
        return [[run._replace(share=share) for run, share in zip(runs, shares, strict=False)]]
    if "partial" in item:
        return []
    if "word" in item:
        return [[_Run([_word(item)])]]
    for key in ("result", "words", "word_segments", "text"):
        if key in item:
            return [[_segment(item, key if key != "text" else "words")]]
    raise FormatError("this JSON is not from Whisper, WhisperX, whisper.cpp or Vosk")


def _segment(segment: dict[str, Any], key: str) -> _Run:
    words = [_word(word) for word in _objects(segment.get(key) or [])]
    return _Run(words or _untimed(segment), _number(segment, "start"), _number(segment, "end"))


def _untimed(segment: dict[str, Any]) -> list[_Word]:
    return [_Word(word, None, None) for word in _text(segment).split()]


def _word(word: dict[str, Any]) -> _Word:
    stated = (_number(word, key) for key in ("probability", "score", "confidence", "conf", "p"))
    confidence = next((value for value in stated if value is not None), 1.0)
    if not 0 <= confidence <= 1.05:
        raise FormatError(f"{quoted(_text(word))} has the confidence {confidence:g}, not 0 to 1")
    return _Word(_text(word), _number(word, "start"), _number(word, "end"), min(confidence, 1.0))


def _whisper_cpp(segment: dict[str, Any]) -> _Run:
    """Tokens are parts of words, and times are milliseconds."""

    def seconds(item: dict[str, Any]) -> tuple[float | None, float | None]:
        start, end = (_number(_object(item.get("offsets", {})), key) for key in ("from", "to"))
        if start is None or end is None or start < 0:
            return None, None
        return start / 1e3, end / 1e3

    words: list[_Word] = []
    for token in _objects(segment.get("tokens", [])):
        part = _Word(_text(token), *seconds(token), _word(token).confidence)
        if part.text.startswith("[_") or not part.text:
            continue
        before = words[-1] if words and not part.text[0].isspace() else None
        if before is None or (_stands_alone(part.text) and _is_whole(before.text)):
            words.append(part)
        elif any(c.isalnum() or not _is_whole(c) for c in part.text):
            start_s = part.start_s if before.start_s is None else before.start_s
            confidence = min(before.confidence, part.confidence)
            words[-1] = _Word(
                before.text + part.text, start_s, part.end_s or before.end_s, confidence
            )
        else:
            words[-1] = before._replace(text=before.text + part.text)
    if not words and len(_text(segment).split()) == 1:  # --max-len 1 makes each word a segment
        words = [_Word(_text(segment), *seconds(segment))]
    return _Run(words or _untimed(segment), *seconds(segment))


def _stands_alone(text: str) -> bool:
    """Whether this token begins with a character of a script that is written without spaces."""
    return (
        "\u0e00" <= text[0] <= "\u0eff"
        or "\u3040" <= text[0] <= "\u9fff"
        or "\udce3" <= text[0] <= "\udce9"
    )


def _is_whole(text: str) -> bool:
    return "\ufffd" not in _mended(text)


def _mended(text: str) -> str:
    """Join the bytes of a character that older builds of whisper.cpp split between tokens."""
    raw = b"".join(
        c.encode(errors="surrogateescape" if "\udc80" <= c <= "\udcff" else "replace") for c in text
    )
    return raw.decode(errors="replace")


def _timed(run: _Run, reach_s: float) -> list[Token]:
    """Words without times share the gap between their neighbours."""
    tokens: list[Token] = []
    waiting: list[_Word] = []
    at_s = reach_s if run.start_s is None else run.start_s

    def settle(until_s: float | None) -> None:
        step_s = _WORD_S if until_s is None else max(until_s - at_s, 0) / max(len(waiting), 1)
        for k, word in enumerate(waiting):
            tokens.append(
                Token(word.text, at_s + k * step_s, at_s + (k + 1) * step_s, word.confidence)
            )
        waiting.clear()

    for word in run.words:
        text = word.text.strip() if word.text.isascii() else _mended(word.text).strip()
        if word.start_s is None or word.end_s is None:
            waiting.append(word._replace(text=text))
        else:
            settle(word.start_s)
            tokens.append(Token(text, word.start_s, word.end_s, word.confidence))
            at_s = word.end_s
    settle(run.end_s)
    return tokens


def _object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FormatError(f"expected a JSON object with named fields, found {quoted(value)}")
    return value


def _objects(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise FormatError(f"expected a JSON list of segments or words, found {quoted(value)}")
    return [_object(item) for item in value]


def _text(item: dict[str, Any]) -> str:
    text = item.get("word", item.get("text", ""))
    if not isinstance(text, str):
        raise FormatError(f"expected a word as a JSON string, found {quoted(text)}")
    return text


def _number(item: dict[str, Any], key: str) -> float | None:
    """None where it is missing. WhisperX writes NaN for that."""
    value = item.get(key)
    if value is not None and (not isinstance(value, float) or math.isinf(value)):
        raise FormatError(f"`{key}` is {quoted(value)}, not a finite number")
    return None if value is None or math.isnan(value) else value
