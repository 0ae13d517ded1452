"""Vosk, sherpa-onnx and NeMo."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from phonotact.arrays import softmax
from phonotact.errors import FormatError, InputError
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import recording_id
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import Segment, Word, untimed_words

_LONGEST_TOKEN_S = 0.3
"""sherpa-onnx gives only a token's start. It lasts until the next one, or this long."""


def is_vosk(item: Json) -> bool:
    return (
        fields.leads_with(item, "result", "word")
        or fields.leads_with(item, "alternatives", "result", "text")
        or fields.leads_with(item, "monologues", "terms")
        or "partial" in item
        or ("text" in item and item.keys() <= {"text", "result", "spk", "spk_frames"})
    )


def read_vosk(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    if "monologues" in item:  # from its command-line tool
        yield from (_vosk_segment(part, "terms") for part in fields.children(item, "monologues"))
    elif readings := fields.children(item, "alternatives"):
        best, *others = segments = [_vosk_segment(reading, "result") for reading in readings]
        log_likelihoods = [fields.number(reading, "confidence") or 0.0 for reading in readings]
        for segment, share in zip(segments, softmax(np.array(log_likelihoods)), strict=True):
            segment.probability = float(share)
        best.alternatives = others
        yield best
    elif "partial" not in item:
        yield _vosk_segment(item, "result")


def _vosk_segment(item: Json, key: str) -> Segment:
    words = [
        Word(
            fields.text(word, "word", "text"),
            fields.number(word, "start"),
            fields.number(word, "end"),
            fields.confidence(word, "conf", "confidence", "probability"),
        )
        for word in fields.children(item, key)
    ]
    return Segment(words or untimed_words(fields.label(item, "text") or ""))


def is_sherpa(item: Json) -> bool:
    return {"tokens", "timestamps"} <= item.keys()


def read_sherpa(item: Json, _options: ReadOptions) -> Iterator[Segment]:
    if item.get("is_final") is False and "segment" in item and not item.get("is_eof"):
        return  # a streaming result that a later one replaces
    tokens = [fields.text({"tokens": token}, "tokens") for token in fields.values(item, "tokens")]
    origin_s = fields.number(item, "start_time") or 0.0
    starts = [origin_s + time_s for time_s in _series(item, "timestamps")]
    if starts and len(starts) != len(tokens):
        raise FormatError(f"there are {len(tokens)} `tokens` and {len(starts)} `timestamps`")
    durations, log_probabilities = _series(item, "durations"), _series(item, "ys_log_probs")
    columns = starts, starts[1:], durations, log_probabilities or _series(item, "ys_probs")
    words = []
    for text, (start_s, next_s, duration_s, log_probability) in zip(
        _spaced(tokens) if starts else [], zip_longest(*columns), strict=False
    ):
        end_s = start_s + (duration_s or _LONGEST_TOKEN_S)
        end_s = end_s if next_s is None else min(end_s, next_s)
        words.append(Word(text, start_s, end_s, fields.from_log(log_probability)))
    language = (fields.label(item, "lang") or "").strip("<|>")
    yield Segment(words or untimed_words(fields.label(item, "text") or ""), language=language)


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
        " " * (not before.endswith("@@")) + token.removesuffix("@@")
        for before, token in zip(["", *tokens], tokens, strict=False)
    ]


def is_nemo(item: Json) -> bool:
    """A line of a manifest, a hypothesis, its timestamps alone, or the diarizer's transcript."""
    stamps = fields.first(item, "timestamp", "timestep")
    return (
        "pred_text" in item
        or isinstance((stamps if isinstance(stamps, dict) else item).get("word"), list)
        or ("session_id" in item and fields.leads_with(item, "words", "start_time"))
    )


def read_nemo(item: Json, options: ReadOptions) -> Iterator[Segment]:
    """A manifest's line is a segment of a recording, which begins at its `offset`."""
    stamps = item if "pred_text" in item else fields.child(item, "timestamp", "timestep") or item
    origin_s = fields.number(item, "offset") or 0.0

    def time_s(word: Json, edge: str) -> float | None:
        found = fields.number(word, edge, f"{edge}_time")
        if found is None and (frame := fields.number(word, f"{edge}_offset")) is not None:
            if options.frame_shift is None:
                raise InputError(
                    "this NeMo output counts frames and does not say how long one is. Give "
                    "`frame_shift`: 0.08 for FastConformer and Parakeet, 0.04 for Conformer",
                    needs="frame_shift",
                )
            found = frame * options.frame_shift
        return None if found is None else origin_s + found

    words = [
        Word(
            fields.text(word, "word"),
            time_s(word, "start"),
            time_s(word, "end"),
            fields.confidence(word),
            fields.label(word, "speaker"),
        )
        for word in fields.children(stamps, "word", "timestamps_word", "words")
    ]
    segment = Segment(words or untimed_words(fields.label(item, "pred_text", "text") or ""))
    if not words and (duration_s := fields.number(item, "duration")):
        segment.start_s, segment.end_s = origin_s, origin_s + duration_s
    segment.language = fields.label(item, "pred_lang", "source_lang", "lang")
    path = fields.label(item, "audio_filepath")
    segment.recording = path and recording_id(path)
    yield segment
