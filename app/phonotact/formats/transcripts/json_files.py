"""Tell the JSON formats apart, each by its own marks, and read them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from phonotact.errors import FormatError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.transcripts import amazon, azure, google, services, toolkits, whisper
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.fields import Json, as_object
from phonotact.formats.transcripts.segments import Segment
from phonotact.lattice import Lattice

_SPACE = re.compile(r"[\s,]*")
_DECIMAL_COMMA = re.compile(r"\d,\d")


class JsonFormat(NamedTuple):
    recognizer: str
    has_marks: Callable[[Json], bool]
    read: Callable[[Json, ReadOptions], Iterator[Segment]]


FORMATS = [
    JsonFormat("amazon", amazon.is_amazon, amazon.read_amazon),
    JsonFormat("amazon", amazon.is_call_analytics, amazon.read_call_analytics),
    JsonFormat("assemblyai", services.is_assemblyai, services.read_assemblyai),
    JsonFormat("azure", azure.is_azure, azure.read_azure),
    JsonFormat("deepgram", services.is_deepgram, services.read_deepgram),
    JsonFormat("elevenlabs", services.is_elevenlabs, services.read_elevenlabs),
    JsonFormat("speechmatics", services.is_speechmatics, services.read_speechmatics),
    JsonFormat("google", google.is_google, google.read_google),
    JsonFormat("rev", services.is_rev, services.read_rev),
    JsonFormat("nemo", toolkits.is_nemo, toolkits.read_nemo),
    JsonFormat("sherpa-onnx", toolkits.is_sherpa, toolkits.read_sherpa),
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
    segments: list[Segment] = []
    recognizer, n_clocks = "whisper", 0
    for value in _values(text):
        for item in map(as_object, value if isinstance(value, list) else [value]):
            recognizer, _, read_item = _format_of(item)
            found = list(read_item(item, options))
            # sherpa-onnx prints a line for each file that it is given, each timed from 0.
            if recognizer == "sherpa-onnx" and "start_time" not in item:
                n_clocks += 1
                for segment in found:
                    segment.recording = str(n_clocks)
            segments += found
    if len({segment.recording for segment in segments}) == 1:
        for segment in segments:  # a file of one recording gives it its own name
            segment.recording = None
    return assemble(segments, recognizer, may_loop=recognizer == "whisper")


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
