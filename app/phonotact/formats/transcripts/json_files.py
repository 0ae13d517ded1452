"""Tell the JSON formats apart, each by its own marks, and read them."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from phonotact.errors import FormatError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import recording_ids
from phonotact.formats.transcripts import (
    amazon,
    assemblyai,
    azure,
    deepgram,
    elevenlabs,
    google,
    rev,
    sherpa,
    speechmatics,
    toolkits,
    whisper,
)
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.fields import Json, as_object
from phonotact.formats.transcripts.segments import RecognitionError, Segment
from phonotact.lattice import Lattice

_SPACE = re.compile(r"[\s,]*")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_WHOLE = {
    "segments",
    "chunks",
    "transcription",
    "monologues",
    "phrases",
    "results",
    "JobStatus",
    "language_probability",
}
"""Fields of a whole recording's transcript."""

_CUT_SHORT = "The stream ends with an interim result, whose words are left out. Is it cut short?"


class JsonFormat(NamedTuple):
    recognizer: str
    has_marks: Callable[[Json], bool]
    read: Callable[[Json, ReadOptions], Iterator[Segment]]
    settle: Callable[[list[Json]], list[Json]] = list
    """From a stream's messages to those to read, where one message changes another's meaning."""


FORMATS = [
    JsonFormat("amazon", amazon.is_amazon, amazon.read_amazon),
    JsonFormat("amazon", amazon.is_call_analytics, amazon.read_call_analytics),
    JsonFormat("amazon", amazon.is_stream, amazon.read_stream),
    JsonFormat(
        "assemblyai",
        assemblyai.is_assemblyai,
        assemblyai.read_assemblyai,
        assemblyai.without_repeats,
    ),
    JsonFormat("azure", azure.is_azure, azure.read_azure),
    JsonFormat("deepgram", deepgram.is_deepgram, deepgram.read_deepgram),
    JsonFormat(
        "elevenlabs",
        elevenlabs.is_elevenlabs,
        elevenlabs.read_elevenlabs,
        elevenlabs.without_repeats,
    ),
    JsonFormat("speechmatics", speechmatics.is_speechmatics, speechmatics.read_speechmatics),
    JsonFormat("google", google.is_google, google.read_google, google.as_one_response),
    JsonFormat("rev", rev.is_rev, rev.read_rev),
    JsonFormat("nemo", toolkits.is_nemo, toolkits.read_nemo),
    JsonFormat("sherpa-onnx", sherpa.is_sherpa, sherpa.read_sherpa, sherpa.latest_results),
    JsonFormat("vosk", toolkits.is_vosk, toolkits.read_vosk),
    JsonFormat("whisper", whisper.is_whisper_cpp, whisper.read_whisper_cpp),
    JsonFormat("whisper", whisper.is_hugging_face, whisper.read_hugging_face),
    JsonFormat("whisper", whisper.is_whisper, whisper.read_whisper),
]
"""The first whose marks an object has is its format. Whisper's are the least distinctive."""

_KNOWN = (
    "Whisper or one of its ports, Hugging Face, Vosk, sherpa-onnx, NeMo, Amazon Transcribe, "
    "AssemblyAI, Azure, Deepgram, ElevenLabs, Google, Rev AI or Speechmatics"
)


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    """One JSON value, or several in a row. Each is an object or a list of objects."""
    parts: list[tuple[Json, list[Segment]]] = []
    recognizer, failure = "whisper", None
    for format_, items in groupby(_objects(text), _format_of):
        recognizer = format_.recognizer
        for item in format_.settle(list(items)):
            parts.append((item, found := []))
            try:
                for segment in format_.read(item, options):
                    found.append(segment)  # those before a failure are kept
            except RecognitionError as error:
                failure = error
    segments = [segment for _, found in parts for segment in found]
    if failure and not any(segment.words for segment in segments):
        raise failure
    _name_recordings(parts)
    last = next((s for s in reversed(segments) if s.words or s.is_interim), None)
    notes = [_CUT_SHORT] if last and last.is_interim else []
    notes += [f"Words may be missing: {failure.cause}."] if failure else []
    lattices = assemble(segments, recognizer, may_loop=recognizer == "whisper")
    return (lattice.noting(*notes) for lattice in lattices)


def is_other_json(text: str) -> bool:
    """Whether it is sound JSON that no recognizer wrote, such as a call's metadata."""
    try:
        values = list(_values(text))
    except FormatError:
        return False
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return not any(isinstance(item, dict) and f.has_marks(item) for item in items for f in FORMATS)


def _name_recordings(parts: list[tuple[Json, list[Segment]]]) -> None:
    """Give each segment the id of its recording, or None if the file holds only one.

    Whole transcripts that name no audio are numbered. One that takes up where the last left off is
    more of the same recording.
    """
    number, reached_s = 1, 0.0
    for item, segments in parts if parts[1:] else []:
        if _WHOLE.isdisjoint(item) or "message" in item:
            continue
        times_s = [w.start_s or s.start_s or 0.0 for s in segments for w in s.words]
        number += min(times_s, default=reached_s) < reached_s
        reached_s = max(times_s, default=reached_s)
        for segment in segments:
            segment.recording = segment.recording or str(number)
    every = [segment for _, segments in parts for segment in segments]
    ids = recording_ids({segment.recording for segment in every if segment.recording})
    is_one = len(set(ids.values())) < 2
    for segment in every:
        segment.recording = None if is_one else ids.get(segment.recording or "")


def _objects(text: str) -> Iterator[Json]:
    for value in _values(text):
        yield from map(as_object, value if isinstance(value, list) else [value])


def _format_of(item: Json) -> JsonFormat:
    for candidate in FORMATS:
        if candidate.has_marks(item):
            return candidate
    raise FormatError(
        f"this JSON is in no format that is known. It has the fields {quoted(', '.join(item), 80)}"
        f", and is not from {_KNOWN}. Write its words as CTM or subtitles"
    )


def _values(text: str) -> Iterator[Any]:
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
