"""Vosk and NeMo."""

from collections.abc import Iterator

import numpy as np

from phonotact.arrays import softmax
from phonotact.errors import InputError
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import fields
from phonotact.formats.transcripts.fields import Json
from phonotact.formats.transcripts.segments import Segment, Word, interim, untimed_words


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
    elif "partial" in item:
        yield interim(item["partial"])
    else:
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

    # `words` holds timed words in a diarizer's transcript, and bare strings beside confidences.
    keys = ["word", "timestamps_word", *["words"] * fields.leads_with(stamps, "words", "word")]
    words = [
        Word(
            fields.text(word, "word"),
            time_s(word, "start"),
            time_s(word, "end"),
            fields.confidence(word),
            fields.label(word, "speaker"),
        )
        for word in fields.children(stamps, *keys)
    ]
    said = words or untimed_words(fields.label(item, "pred_text", "text") or "")
    listed = fields.values(item, "word_confidence")
    if len(listed) == len(said):
        confidences = (fields.confidence({"confidence": value}) for value in listed)
        said = [word._replace(confidence=p) for word, p in zip(said, confidences, strict=True)]
    segment = Segment(said)
    if not words and (duration_s := fields.number(item, "duration")):
        segment.start_s, segment.end_s = origin_s, origin_s + duration_s
    segment.language = fields.label(item, "pred_lang", "source_lang", "lang")
    segment.recording = fields.label(item, "audio_filepath", "session_id")
    yield segment
