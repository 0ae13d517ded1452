"""The audio of a data folder: a `wav.scp`, or a folder or archive named `audio`."""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import InputError, blame
from app.formats.detect import audio_id
from app.formats.folders import files, parse_file, read_bytes
from app.formats.read import Output, segment_table
from app.formats.tables import read_wav_scp
from app.progress import Progress
from app.services.ears import LONG_WINDOW_S, WHISPER, Channel, ears_of
from app.services.inputs import Part
from app.services.workers import in_workers


@dataclass(frozen=True)
class Listening:
    whisper_folder: Path | None
    workers: int


class _Clip(NamedTuple):
    path: str
    data: bytes
    spans: dict[str, tuple[float, float | None]]
    """The utterances in it that are wanted."""


def has_audio(folder: Path) -> bool:
    return (folder / "wav.scp").exists() or any(folder.glob("audio*"))


def listen_to(
    folder: Path,
    ids: Collection[str] | None,
    wanted: Collection[str],
    window_s: float,
    listening: Listening,
    progress: Progress,
    *,
    augment: bool = False,
) -> dict[str, list[Part]]:
    """Each utterance as the `wanted` recognizers hear it; with `augment`, worse copies too."""
    clips = list(_clips(folder, ids))
    job = partial(
        _listen, listening.whisper_folder, wanted, window_s, augment and WHISPER in wanted
    )
    done, heard = in_workers(job, clips, listening.workers), dict[str, list[Part]]()
    for _ in progress(clips, f"Listening to {folder.name}"):
        heard |= next(done)
    done.close()
    return heard


def _clips(folder: Path, ids: Collection[str] | None) -> Iterator[_Clip]:
    spans: dict[str, dict[str, tuple[float, float | None]]] = {}
    if ids is not None and (folder / "segments").exists():
        for id_, segment in parse_file(folder / "segments", segment_table).items():
            spans.setdefault(segment.recording, {})[id_] = segment.start_s, segment.end_s
    for recording, path, data in _files(folder):
        own = spans.get(recording, {}) if spans else {recording: (0.0, None)}
        if own := {id_: span for id_, span in own.items() if ids is None or id_ in ids}:
            yield _Clip(path, data, own)


def _files(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    if not (folder / "wav.scp").exists():
        for source in sorted(folder.glob("audio*")):
            yield from ((audio_id(data, path), path, data) for path, data in files(source))
        return
    for recording, name in parse_file(folder / "wav.scp", read_wav_scp).items():
        # Kaldi's paths start from the working folder. Those beside the file are found too.
        path = folder / name if (folder / name).exists() else Path(name)
        with blame(str(path)):
            data = read_bytes(path)
        yield recording, str(path), data


def _listen(
    whisper_folder: Path | None,
    wanted: Collection[str],
    window_s: float,
    augment: bool,
    clip: _Clip,
) -> dict[str, list[Part]]:
    ears, heard = ears_of(whisper_folder), {}
    with blame(clip.path):
        (origin, samples), *others = ears.decode(Output(clip.data, file_name=clip.path))
        if others:
            raise InputError("it has several channels. In a data folder, give each its own file")
    from app.audio.decode import RATE  # noqa: PLC0415 - the extra is there by now
    from app.audio.degrade import noisy, telephone  # noqa: PLC0415

    for id_, (start_s, end_s) in clip.spans.items():
        own = samples[round(start_s * RATE) : round(end_s * RATE) if end_s and end_s > 0 else None]
        channel = Channel(replace(origin, recording=id_), own)
        heard[id_] = [ears.listen(channel, wanted, window_s)]
        if augment and len(own) > RATE / 2:
            rng = np.random.default_rng(zlib.crc32(id_.encode()))
            rough = noisy(own, rng)
            copies = [
                (telephone(own), window_s),
                (telephone(rough) if rng.random() < 0.5 else rough, LONG_WINDOW_S),
            ]
            heard[id_] += [
                ears.listen(channel._replace(samples=copy), [WHISPER], length_s)
                for copy, length_s in copies
            ]
    return heard
