"""The keyword arguments of the Python API. A test holds them to the HTTP requests' fields."""

import io
import json
import wave
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired, Required, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phonotact.archive.tags import Value
from phonotact.audio.samples import Encoding
from phonotact.errors import InputError, blame
from phonotact.formats.folders import read_bytes
from phonotact.formats.text import inflate
from phonotact.gate.model import Detector
from phonotact.language.feedback import Expansion
from phonotact.language.model import Pipeline
from phonotact.requests.fields import Upload
from phonotact.terms.model import GateMode
from phonotact.terms.options import Match

File = PathLike[str] | bytes | str
"""A path or bytes is a file, and a string is a file's text."""

Output = File | Mapping[str, Any]
"""A file; or one as `data`, beside what it cannot say, such as `symbols`."""

Audio = PathLike[str] | bytes | Mapping[str, Any] | tuple[NDArray[Any], int]
"""A file; or samples, shape (n,) or (n, n_channels), with their rate. Floats run from -1 to 1."""

Terms = Sequence[str | Mapping[str, Any]] | PathLike[str]
Tags = Mapping[str, Value | Sequence[Value]]
Filter = Mapping[str, Value | Sequence[Value] | Mapping[str, Value]]
"""For each key: a value, several, or a range such as `{"gte": 3, "lt": 7}`."""


class LanguageSpeech(TypedDict, total=False):
    phones: Output | Mapping[str, Output]
    audio: Audio
    vectors: Mapping[str, ArrayLike]


class IdentifyArguments(LanguageSpeech, total=False):
    expansion: Expansion
    pipeline: Pipeline
    settings: Mapping[str, float]
    candidates: Sequence[str]
    priors: Mapping[str, float]
    speaker: str
    timeline: bool


class Reference(LanguageSpeech, total=False):
    language: Required[str]
    id: NotRequired[str]
    id_prefix: NotRequired[str]
    speaker: NotRequired[str]
    channel: NotRequired[str]


class TermsSpeech(TypedDict, total=False):
    words: Output
    phones: Output | Mapping[str, Output]
    audio: Audio
    posteriors: Output
    language: str
    candidates: Sequence[str]


class Redacting(TypedDict, total=False):
    redact: Sequence[Literal["numbers"] | Mapping[str, Any]]


class TranscribeArguments(Redacting, total=False):
    language: str
    candidates: Sequence[str]
    prompt: str
    keywords: Sequence[str]


class GateArguments(TypedDict, total=False):
    gate: GateMode
    gate_threshold: float


class MatchArguments(GateArguments, total=False):
    forms: bool
    min_score: float
    match: Match
    search_foreign: bool


class FindArguments(TermsSpeech, Redacting, MatchArguments, total=False):
    detector: Detector
    transcript: bool
    skip_bad_terms: bool


class ListenArguments(Redacting, MatchArguments, total=False):
    sample_rate: int
    encoding: Encoding
    channels: int
    language: str
    candidates: Sequence[str]
    detector: Literal["fused"]
    transcript: bool
    skip_bad_terms: bool
    collection: str
    recording: str
    metadata: Tags
    keep_audio: bool


class OutOfLanguageArguments(TermsSpeech, GateArguments, total=False):
    frames: bool
    detector: Detector
    window: float


class RecordingArguments(TermsSpeech, Redacting, total=False):
    metadata: Tags
    keep_audio: bool


class SettingsArguments(Redacting, total=False):
    candidates: Sequence[str] | None
    keep_audio: bool | None
    keep_days: float | None
    channels: Mapping[str, str] | None
    confirm: bool


class RuleArguments(TypedDict, total=False):
    min_probability: float
    forms: bool
    quotes: bool


class QueryArguments(TypedDict, total=False):
    filter: Filter
    recordings: Sequence[str]
    min_probability: float
    group_by: str
    forms: bool
    match: Match
    gate: GateMode
    limit: int
    cursor: str | None


class SearchArguments(MatchArguments, total=False):
    filter: Filter
    recordings: Sequence[str]
    limit: int
    cursor: str | None


def as_request(value: Any, name: str = "") -> Any:
    """Arguments as a parsed form would have them: files as uploads, and sequences as lists."""
    if isinstance(value, PathLike):
        with blame(str(value)):
            return Upload(inflate(read_bytes(Path(value))), Path(value).name)
    if isinstance(value, bytes):
        return Upload(inflate(value), None)
    if name == "audio" and isinstance(value, str):
        raise InputError("a string is a file's text. Give a path as pathlib.Path", name)
    if name == "audio" and isinstance(value, np.ndarray | tuple):
        return Upload(_as_wav(value), None)
    if name == "posteriors" and isinstance(value, Mapping):
        value = {key: _as_file(item) for key, item in value.items()}
    if isinstance(value, Mapping):
        return {key: as_request(item, key) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [as_request(item) for item in value] if isinstance(value, list | tuple) else value


def _as_file(value: Any) -> Any:
    """An array as `.npy`, and a list or map of symbols as JSON."""
    if isinstance(value, np.ndarray):
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return file.getvalue()
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


def _as_wav(audio: Any) -> bytes:
    if not (isinstance(audio, tuple) and len(audio) == 2 and np.ndim(audio[1]) == 0):
        raise InputError("give samples with their rate, as (samples, rate)", "audio")
    samples, rate = np.asarray(audio[0]), audio[1]
    if samples.ndim not in (1, 2) or samples.shape[1:] > samples.shape[:1] or not 0 < rate < 2**22:
        raise InputError("samples have shape (n,) or (n, n_channels), at a rate in Hz", "audio")
    if samples.dtype != np.int16:
        # Resampling overshoots a little. Values far past 1 are on some other scale.
        if samples.dtype.kind != "f" or not (np.abs(samples) <= 2).all():
            raise InputError("samples are int16, or floats from -1 to 1", "audio")
        samples = np.rint(32768 * samples.astype(np.float32)).clip(-32768, 32767)
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setnchannels(samples.shape[1] if samples.ndim == 2 else 1)
        writer.setsampwidth(2)
        writer.setframerate(round(rate))
        writer.writeframes(samples.astype(np.int16).tobytes())
    return file.getvalue()
