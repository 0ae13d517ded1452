"""Files of one name, in one folder, are one recording: a transcript and the audio that it is of."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from phonotact.errors import PhonotactError
from phonotact.formats.detect import audio_id
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, utterances
from phonotact.ingest.audio import is_audio

_COPIES = ".json", ".vtt", ".srt", ".tsv", ".csv", ".txt"
"""By default Whisper writes a transcript in most of these forms. The earlier ones hold more."""


class File(NamedTuple):
    name: str
    data: bytes


def paired(files: Iterable[File], options: ReadOptions) -> Iterator[tuple[File, File | None]]:
    """Each file, with its audio if it is a transcript that has some. They must be sorted."""
    waiting: dict[str, list[File]] = {}
    for file in files:
        stem = str(PurePath(file.name).parent / audio_id(file.data, file.name))
        # `a.part.json` sorts between `a.json` and `a.wav`.
        for passed in [other for other in waiting if not f"{stem}.".startswith(f"{other}.")]:
            yield from _of_one_name(waiting.pop(passed), options)
        waiting.setdefault(stem, []).append(file)
    for group in waiting.values():
        yield from _of_one_name(group, options)


def _of_one_name(group: list[File], options: ReadOptions) -> Iterator[tuple[File, File | None]]:
    """Files that are neither the transcript, a copy of it nor its audio come by themselves."""
    audio = [file for file in group if is_audio(file.data, file.name)]
    others = sorted((file for file in group if file not in audio), key=_copy_rank)
    candidates = others if len(group) > 1 else []
    if transcript := next((file for file in candidates if _is_timed(file, options)), None):
        yield transcript, audio.pop(0) if audio else None
        others.remove(transcript)
        others = [f for f in others if not _copy_rank(transcript) < _copy_rank(f) < len(_COPIES)]
    yield from ((file, None) for file in (*others, *audio))


def _copy_rank(file: File) -> int:
    suffix = PurePath(file.name.lower().removesuffix(".gz")).suffix
    return _COPIES.index(suffix) if suffix in _COPIES else len(_COPIES)


def _is_timed(file: File, options: ReadOptions) -> bool:
    """Whether it is a timed transcript of one recording, and not, say, a recorder's metadata."""
    with suppress(PhonotactError):
        origins = [lattice.origin for lattice in utterances(Output(file.data, options, file.name))]
        return origins[0].timed and len({origin.recording for origin in origins}) == 1
    return False
