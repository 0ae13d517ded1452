"""Files of one name, in one folder, are one recording: a transcript and the audio that it is of."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from phonotact.errors import PhonotactError, quoted
from phonotact.formats.detect import audio_id
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, utterances
from phonotact.formats.side_files import are_notes
from phonotact.ingest.audio import is_audio

_log = logging.getLogger(__name__)

_COPIES = ".json", ".vtt", ".srt", ".ass", ".ssa", ".sbv", ".tsv", ".csv", ".lrc", ".txt"
"""By default Whisper writes a transcript in most of these forms. The earlier ones hold more."""

_NAMED_NOTES = 5


class File(NamedTuple):
    name: str
    data: bytes


Pair = tuple[File, File | None]


def paired(files: Iterable[File], options: ReadOptions) -> Iterator[Pair]:
    """Each file, with its audio if it is a transcript that has some. They must be sorted.

    Notes and call metadata are passed over with a warning, unless there is nothing else. Then they
    come too, so that reading them says what they lack.
    """
    notes: list[File] = []
    has_others = False
    for group in _by_name(files):
        recordings, others = _of_one_name(group, options)
        yield from recordings
        has_others |= bool(recordings)
        for file in others:
            if not options.format and are_notes(
                file.data, file.name, has_recording=bool(recordings)
            ):
                notes.append(file._replace(data=b"") if has_others else file)
            else:
                has_others = True
                yield file, None
    if not has_others:
        yield from ((file, None) for file in notes)
    elif notes:
        names = ", ".join(quoted(file.name, 200) for file in notes[:_NAMED_NOTES])
        more = f" and {len(notes) - _NAMED_NOTES:,} more" if notes[_NAMED_NOTES:] else ""
        _log.warning("Passed over, as neither audio nor a timed transcript: %s%s.", names, more)


def _by_name(files: Iterable[File]) -> Iterator[list[File]]:
    waiting: dict[str, list[File]] = {}
    for file in files:
        stem = str(PurePath(file.name).parent / audio_id(file.data, file.name))
        # `a.part.json` sorts between `a.json` and `a.wav`.
        for passed in [other for other in waiting if not f"{stem}.".startswith(f"{other}.")]:
            yield waiting.pop(passed)
        waiting.setdefault(stem, []).append(file)
    yield from waiting.values()


def _of_one_name(group: list[File], options: ReadOptions) -> tuple[list[Pair], list[File]]:
    """The transcript with its audio, and any more audio; then the rest, less its copies."""
    audio = [file for file in group if is_audio(file.data, file.name)]
    others = sorted((file for file in group if file not in audio), key=_copy_rank)
    pairs: list[Pair] = []
    candidates = others if len(group) > 1 else []
    if transcript := next((file for file in candidates if _is_timed(file, options)), None):
        pairs.append((transcript, audio.pop(0) if audio else None))
        others.remove(transcript)
        others = [f for f in others if not _copy_rank(transcript) < _copy_rank(f) < len(_COPIES)]
    return [*pairs, *((file, None) for file in audio)], others


def _copy_rank(file: File) -> int:
    suffix = PurePath(file.name.lower().removesuffix(".gz")).suffix
    return _COPIES.index(suffix) if suffix in _COPIES else len(_COPIES)


def _is_timed(file: File, options: ReadOptions) -> bool:
    """Whether it is a timed transcript of one recording, and not, say, a recorder's metadata."""
    with suppress(PhonotactError):
        origins = [lattice.origin for lattice in utterances(Output(file.data, options, file.name))]
        return origins[0].timed and len({origin.recording for origin in origins}) == 1
    return False
