"""The audio of a data folder: in a `wav.scp`, in `audio`, or in a folder for each language."""

import zlib
from collections.abc import Collection, Container, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, blame
from phonotact.formats.detect import audio_id
from phonotact.formats.folders import files, parse_file, read_bytes
from phonotact.formats.read import Output
from phonotact.formats.tables import read_wav_scp, segment_table
from phonotact.ingest.audio import audio_channels
from phonotact.ingest.labels import Ids, audio_by_language, is_by_language
from phonotact.ingest.needs import LONG_WINDOW_S, Needs
from phonotact.ingest.speech import Ingest
from phonotact.lattice import Origin
from phonotact.recognizers.protocol import AudioChannel, Task
from phonotact.recognizers.registry import Registry
from phonotact.recognizers.whisper.recognizer import TIMELINE_WINDOW_S
from phonotact.workers import in_workers


class _Clip(NamedTuple):
    path: str
    data: bytes
    spans: dict[str, tuple[float, float | None]]
    """The utterances in it that are wanted."""
    augmented: Collection[str] = ()


def has_audio(folder: Path) -> bool:
    return (folder / "wav.scp").exists() or any(folder.glob("audio*")) or is_by_language(folder)


def recognize_folder(
    ingest: Ingest,
    folder: Path,
    ids: Collection[str] | None,
    workers: int,
    *,
    augmented: Container[str] = (),
) -> dict[str, list[DecodedChannel]]:
    """Each utterance by its id; those `augmented` with degraded copies' embeddings after it."""
    clips = list(_clips(folder, ids))
    clips = [clip._replace(augmented=[i for i in clip.spans if i in augmented]) for clip in clips]
    job = partial(_recognize_clip, ingest.registry, ingest.needs)
    done, decoded = in_workers(job, clips, workers), dict[str, list[DecodedChannel]]()
    for _ in ingest.progress(clips, f"Recognizing {folder.name}"):
        decoded |= next(done)
    done.close()
    return decoded


def _clips(folder: Path, ids: Collection[str] | None) -> Iterator[_Clip]:
    spans: dict[str, dict[str, tuple[float, float | None]]] = {}
    if ids is not None and (folder / "segments").exists():
        for id_, segment in parse_file(folder / "segments", segment_table).items():
            spans.setdefault(segment.recording, {})[id_] = segment.start_s, segment.end_s
    for recording, path, data in audio_files(folder, spans or ids or ()):
        wanted = spans.get(recording, {}) if spans else {recording: (0.0, None)}
        if wanted := {id_: span for id_, span in wanted.items() if ids is None or id_ in ids}:
            yield _Clip(path, data, wanted)


def audio_files(folder: Path, recordings: Collection[str]) -> Iterator[tuple[str, str, bytes]]:
    """Each file's recording, path and content. An id may have as much of the path as it needs."""
    if recordings and is_by_language(folder):
        yield from audio_by_language(folder)
        return
    if not (folder / "wav.scp").exists():
        known = Ids({id_: id_ for id_ in recordings})
        for source in sorted(folder.glob("audio*")):
            for file, data in files(source):
                stem = audio_id(data, file)
                yield known.of_file(file, stem) or stem, file, data
        return
    for recording, name in parse_file(folder / "wav.scp", read_wav_scp).items():
        # Kaldi's paths start from the working folder. Those beside the file are found too.
        path = folder / name if (folder / name).exists() else Path(name)
        with blame(str(path)):
            data = read_bytes(path)
        yield recording, str(path), data


def _recognize_clip(
    registry: Registry, needs: Needs, clip: _Clip
) -> dict[str, list[DecodedChannel]]:
    with blame(clip.path):
        (whole, *others), _ = audio_channels(Output(clip.data, file_name=clip.path))
        if others:
            raise InputError("it has several channels. In a data folder, give each its own file")
    embeddings = [output for output in needs.from_audio if output.kind == "embeddings"]
    decoded = {}
    for id_, (start_s, end_s) in clip.spans.items():
        stop = round(end_s * RATE) if end_s and end_s > 0 else None
        audio = AudioChannel(Origin(id_), whole.samples[round(start_s * RATE) : stop])
        task = Task(needs.from_audio, needs.window_s, models=needs.models)
        decoded[id_] = [registry.recognize(audio, task)]
        if id_ in clip.augmented and embeddings and len(audio.samples) > RATE / 2:
            windows_s = needs.window_s, LONG_WINDOW_S, TIMELINE_WINDOW_S
            copies = zip(_degraded(audio.samples, id_), windows_s, strict=True)
            decoded[id_] += [
                registry.recognize(audio._replace(samples=samples), Task(embeddings, window_s))
                for samples, window_s in copies
            ]
    return decoded


def _degraded(samples: Samples, id_: str) -> tuple[Samples, ...]:
    from phonotact.audio.degrade import training_copies  # noqa: PLC0415 - it needs the extra

    return training_copies(samples, np.random.default_rng(zlib.crc32(id_.encode())))
