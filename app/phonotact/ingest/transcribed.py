"""A folder of transcribed speech, as utterances with their samples and words.

It has audio or video files, each beside a transcript of the same name; or it is Kaldi's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.alphabet import is_number
from phonotact.errors import InputError, PhonotactError, blame, quoted
from phonotact.formats import elan, textgrid
from phonotact.formats.detect import audio_id, detect
from phonotact.formats.folders import files, parse_file
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output
from phonotact.formats.tables import read_map, segment_table
from phonotact.formats.text import decode, inflate, rows
from phonotact.formats.tiers import choose
from phonotact.formats.transcripts.cues import spoken_words
from phonotact.formats.transcripts.subtitles import subtitle_segments
from phonotact.ingest.audio import audio_channels, is_audio
from phonotact.ingest.audio_folders import audio_files
from phonotact.progress import Watch, silent
from phonotact.text.languages import language_code
from phonotact.text.words import word_keys

_TRANSCRIPTS = ".eaf", ".textgrid", ".vtt", ".srt"
"""Where a recording has several, the first of these is read."""

_UNCLEAR = re.compile(
    r"\bx{3,}\b|\?{3}|\*{3}|\(\(|[\[<(](?:unk|unclear|unintelligible|inaudible)[\]>)]",
    re.IGNORECASE,
)
_TAG = re.compile(r"<[^<>\s]*>")
_LONGEST_S = 300
_MAX_LETTERS_A_SECOND = 30
_MAX_OVERLAP = 0.3
"""The share of an utterance during which another's transcript may be spoken."""
_OVERRUN_S = 0.5
_SHORT_S, _GAP_S = 2.0, 0.15
"""An utterance that is this short, such as a word, is joined to one that follows this soon."""


class Utterance(NamedTuple):
    recording: str
    speaker: str | None
    words: tuple[str, ...]
    """As `word_keys` gives them."""
    samples: Samples

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE


@dataclass
class TranscribedFolder:
    utterances: list[Utterance] = field(default_factory=list)
    untranscribed_s: float = 0.0
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files and the utterances that cannot be used, by the reason."""

    def notes(self) -> list[str]:
        notes = [
            f"Left out, {reason}: {places[0]}" + f" and {len(places) - 1} more" * bool(places[1:])
            for reason, places in self.left_out.items()
        ]
        if self.untranscribed_s >= 6:
            notes.append(f"Left out, with no transcript: {self.untranscribed_s / 60:.1f} minutes")
        return [f"{note}." for note in notes]


class _Line(NamedTuple):
    """An utterance as its transcript gives it."""

    start_s: float
    end_s: float | None
    text: str
    speaker: str | None
    channel: str | None = None


def read_transcribed(
    folder: Path, options: ReadOptions, watch: Watch = silent
) -> TranscribedFolder:
    if not folder.is_dir():
        raise InputError("this is not a folder", field=str(folder))
    found = TranscribedFolder()
    recordings = _kaldi if (folder / "text").is_file() else _side_by_side
    for name, data, lines in watch(recordings(folder, options, found), "Reading"):
        try:
            channels, _ = audio_channels(Output(data, file_name=name))
        except PhonotactError as error:
            found.left_out[f"since {error.cause}"].append(name)
        else:
            _add(found, name, [channel.samples for channel in channels], lines)
    if not found.utterances:
        needed = (
            "it needs audio files beside .eaf, .TextGrid, .vtt or .srt files of the same names, "
            "or Kaldi's `text`"
        )
        cause = f"there is no transcribed speech: {needed}"
        raise InputError(". ".join([cause, *(note[:-1] for note in found.notes())]), str(folder))
    return found


def _side_by_side(
    folder: Path, options: ReadOptions, found: TranscribedFolder
) -> Iterator[tuple[str, bytes, list[_Line]]]:
    """All transcripts are read first, so that a question about tiers comes before any long work."""
    transcripts: dict[PurePath, tuple[Path, list[_Line]]] = {}
    paths = [
        p for p in sorted(folder.rglob("[!.]*")) if p.is_file() and p.suffix.lower() in _TRANSCRIPTS
    ]
    for path in sorted(paths, key=lambda path: _TRANSCRIPTS.index(path.suffix.lower())):
        if (stem := path.with_suffix("")) in transcripts:
            found.left_out["since its recording has another transcript"].append(str(path))
            continue
        try:
            with blame(str(path)):
                transcripts[stem] = path, _lines(path.read_bytes(), options)
        except PhonotactError as error:
            if error.needs and getattr(options, error.needs) is None:
                raise
            place = f"{path}, line {error.line}" if error.line else str(path)
            found.left_out[f"since {_reason(error)}"].append(place)
    unused = dict(transcripts)
    for name, data in files(
        folder, lambda e: found.left_out[f"since {e.cause}"].append(e.field or "")
    ):
        if PurePath(name).suffix.lower() in _TRANSCRIPTS or not is_audio(data, name):
            continue
        stems = [Path(name).with_name(audio_id(data, name)), Path(name).with_suffix(""), Path(name)]
        if own := next((stem for stem in stems if stem in unused), None):
            yield name, data, unused.pop(own)[1]
        elif any(stem in transcripts for stem in stems):
            found.left_out["since its transcript has other audio"].append(name)
        else:
            found.left_out["with no transcript that can be read"].append(name)
    for path, _ in unused.values():
        found.left_out["with no audio of the same name"].append(str(path))


def _reason(error: PhonotactError) -> str:
    if error.needs != "tier":
        return error.cause
    return f"it lacks that tier (it has {error.cause.partition('The tiers are: ')[2]})"


def _lines(data: bytes, options: ReadOptions) -> list[_Line]:
    text = decode(inflate(data), options.charset).replace("\r\n", "\n").replace("\r", "\n")
    if tiers := {"elan": elan.tiers, "textgrid": textgrid.tiers}.get(detect(text)):
        chosen = choose(tiers(text), options)
        return [
            _Line(
                t.start_s, t.end_s, t.spelling, tier.speaker or (tier.name if chosen[1:] else None)
            )
            for tier in chosen
            for t in tier.tokens
        ]
    return [
        _Line(s.start_s or 0.0, s.end_s, " ".join(word.text for word in s.words), s.speaker)
        for s in subtitle_segments(_UNCLEAR.sub(" xxx ", text))[0]
    ]


def _kaldi(
    folder: Path, options: ReadOptions, found: TranscribedFolder
) -> Iterator[tuple[str, bytes, list[_Line]]]:
    speakers, languages = (
        parse_file(folder / name, read_map) if (folder / name).exists() else {}
        for name in ("utt2spk", "utt2lang")
    )
    has_segments, lines = (folder / "segments").exists(), defaultdict(list)
    segments = parse_file(folder / "segments", segment_table) if has_segments else {}
    for _, (id_, *words) in parse_file(folder / "text", lambda t: list(rows(t)), options.charset):
        line = _Line(0.0, None, " ".join(words), speakers.get(id_))
        label = languages.get(id_)
        if label and options.language and (language_code(label) or label) != options.language:
            found.left_out["since `utt2lang` names another language"].append(quoted(id_))
        elif not has_segments:
            lines[id_].append(line)
        elif place := segments.get(id_):
            end_s = place.end_s if place.end_s > 0 else None
            placed = line._replace(start_s=place.start_s, end_s=end_s, channel=place.channel)
            lines[place.recording].append(placed)
        else:
            found.left_out["since it is not in `segments`"].append(quoted(id_))
    for recording, path, data in audio_files(folder, list(lines)):
        if recording in lines:
            yield path, data, lines.pop(recording)
        elif recording not in languages:
            found.left_out["since it is not in `text`"].append(path)
    for recording in lines:
        found.left_out["with no audio"].append(quoted(recording))


def _add(
    found: TranscribedFolder, name: str, channels: Sequence[Samples], lines: Sequence[_Line]
) -> None:
    """A line that names no channel gets them all, mixed."""
    mixed: Samples = channels[0]
    if channels[1:]:
        mixed = np.asarray(np.mean(channels, axis=0, dtype=np.float32), np.int16)
    own = {label: c for k, c in enumerate(channels) for label in (str(k + 1), chr(ord("A") + k))}
    length_s = len(mixed) / RATE
    lines = sorted((each for each in lines if each.text), key=lambda line: line.start_s)
    spans = np.array([(x.start_s, length_s if x.end_s is None else x.end_s) for x in lines])
    kept: list[tuple[_Line, float, tuple[str, ...]]] = []
    for line, (start_s, end_s) in zip(lines, spans.tolist(), strict=True):
        words = word_keys(" ".join(spoken_words(_TAG.sub(" ", line.text))))
        shared_s = (np.minimum(spans[:, 1], end_s) - np.maximum(spans[:, 0], start_s)).clip(0)
        overlap_s = 0.0 if line.channel else shared_s.sum() - (end_s - start_s)
        if fault := _fault(line._replace(end_s=end_s), words, overlap_s, length_s):
            found.left_out[fault].append(f"{name} at {start_s:.1f} s")
        elif words and kept and _runs_on(*kept[-1][:2], line):
            kept[-1] = kept[-1][0], end_s, kept[-1][2] + words
        elif words:
            kept.append((line, end_s, words))
    for line, end_s, words in kept:
        samples = own.get(line.channel or "", mixed)[
            round(line.start_s * RATE) : round(end_s * RATE)
        ]
        found.utterances.append(Utterance(name, line.speaker, words, samples.copy()))
    found.untranscribed_s += max(length_s - float(np.diff(spans.reshape(-1, 2)).sum()), 0.0)


def _runs_on(before: _Line, its_end_s: float, line: _Line) -> bool:
    is_same = (before.speaker, before.channel) == (line.speaker, line.channel)
    return is_same and its_end_s - before.start_s < _SHORT_S and line.start_s - its_end_s < _GAP_S


def _fault(line: _Line, words: Sequence[str], overlap_s: float, length_s: float) -> str | None:
    assert line.end_s is not None
    duration_s = line.end_s - line.start_s
    if _UNCLEAR.search(line.text):
        return "since some of it is marked as unclear"
    faults = {
        "since it lies outside the audio": line.start_s < 0
        or line.start_s >= length_s
        or line.end_s > length_s + _OVERRUN_S,
        "since figures do not show how a number was said": any(map(is_number, words)),
        "with more text than its time allows": sum(map(len, words))
        > _MAX_LETTERS_A_SECOND * (duration_s + 0.1),
        "since another utterance is said over it": overlap_s > _MAX_OVERLAP * duration_s + 0.01,
        f"since it is over {_LONGEST_S // 60} minutes long": duration_s > _LONGEST_S,
    }
    return next((reason for reason, holds in faults.items() if holds and words), None)
