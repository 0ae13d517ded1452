"""From a file in any format to one lattice for each channel of each recording."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from phonotact import limits, work
from phonotact.errors import FormatError, InputError, LimitError, quoted
from phonotact.formats import (
    allosaurus,
    ctm,
    elan,
    htk_labels,
    kaldi_binary,
    kaldi_text,
    mesh,
    sausage,
    slf,
    strings,
    textgrid,
)
from phonotact.formats.confusion_network import from_spellings
from phonotact.formats.detect import detect, is_common_audio, refuse_other_files
from phonotact.formats.graph import check_size
from phonotact.formats.json_size import measure_json
from phonotact.formats.options import NO_OPTIONS, Format, ReadOptions
from phonotact.formats.tables import KaldiSegment, segment_table
from phonotact.formats.text import decode, inflate, not_text, recording_id
from phonotact.formats.transcripts import audacity, json_files, segment_tables, subtitles
from phonotact.lattice import Lattice, Origin
from phonotact.lattice.edit import join, shift

READERS: dict[Format, Callable[[str, ReadOptions], Iterator[Lattice]]] = {
    "slf": slf.read,
    "kaldi": kaldi_text.read,
    "sausage": sausage.read,
    "mesh": mesh.read,
    "ctm": ctm.read,
    "htk": htk_labels.read,
    "textgrid": textgrid.read,
    "elan": elan.read,
    "allosaurus": allosaurus.read,
    "json": json_files.read,
    "subtitles": subtitles.read_subtitles,
    "tsv": segment_tables.read,
    "labels": audacity.read,
    "phones": strings.read_plain,
    "text": strings.read_keyed,
}
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Output(NamedTuple):
    """A recognizer's output as the user gave it."""

    data: bytes | str
    options: ReadOptions = NO_OPTIONS
    file_name: str | None = None


def read(output: Output) -> list[Lattice]:
    """At least one lattice, with times counted from the start of its recording."""
    return recordings(utterances(output), output.options)


def utterances(output: Output) -> list[Lattice]:
    """The file's lattices, each named for its recording and shifted to its place there."""
    data, options, file_name = output
    found = list(work.paced(_parse(data, options))) or [from_spellings([], Origin())]
    stem = file_name and recording_id(file_name)
    if len(found) == 1:
        return [_place(found[0], found[0].origin.recording or stem, options)]
    unnamed = [lattice.origin.channel for lattice in found if not lattice.origin.recording]
    is_numbered = len(set(unnamed)) < len(unnamed)
    placed, seen = [], set()
    for position, lattice in enumerate(found, 1):
        name = lattice.origin.recording or stem
        if is_numbered and not lattice.origin.recording:
            name = f"{stem}-{position}" if stem else str(position)
        if (name, lattice.origin.channel) in seen:
            raise FormatError(f"the file holds two utterances named {quoted(name)}")
        seen.add((name, lattice.origin.channel))
        placed.append(_place(lattice, name, options))
    return placed


def _place(lattice: Lattice, name: str | None, options: ReadOptions) -> Lattice:
    stated, segment = lattice.origin, _segment(name, options)
    recording, channel = name, stated.channel
    if segment:
        recording, channel = segment.recording, segment.channel or channel
    if max(len(recording or ""), len(channel or "")) > limits.NAME_CHARACTERS:
        raise LimitError(
            f"a recording's or a channel's name is over {limits.NAME_CHARACTERS} characters"
        )
    lattice = shift(lattice, options.offset + (segment.start_s if segment else 0.0))
    if lattice.duration_s > limits.RECORDING_S:
        raise LimitError(f"the recording is over {limits.RECORDING_S / 3600:g} hours long")
    if recording == stated.recording and not (segment or options.recognizer or options.language):
        return lattice
    origin = replace(
        lattice.origin,
        recording=recording,
        channel=channel,
        recognizer=options.recognizer or stated.recognizer,
        language=options.language or stated.language,
        languages=() if options.language else lattice.origin.languages,
    )
    return replace(lattice, origin=origin)


def recordings(lattices: Iterable[Lattice], options: ReadOptions) -> list[Lattice]:
    """Join the utterances of each channel. Different recordings are never pooled."""
    if options.segments is None:
        return list(lattices)
    groups = defaultdict(list)
    for lattice in lattices:
        groups[lattice.origin.recording, lattice.origin.channel].append(lattice)
    for group in groups.values():
        check_size(sum(lattice.n_arcs for lattice in group))
    return [join(group) for group in groups.values()]


def _parse(data: bytes | str, options: ReadOptions) -> Iterator[Lattice]:
    if isinstance(data, bytes):
        data = inflate(data)
        if kaldi_binary.MAGIC in data[:1024]:
            return kaldi_binary.read(data, options)
        if is_common_audio(data):
            raise InputError("this is audio, not a recognizer's output. Send it as `audio`")
        refuse_other_files(data)
        # Older builds of whisper.cpp split a character between two tokens. Its reader joins them.
        split = data.lstrip()[:1] == b"{" and b'"transcription"' in data[:4096]
        data = decode(data, options.charset, "surrogateescape" if split else "strict")
    elif not data.isascii():
        data = data.encode(errors="replace").decode().removeprefix("\ufeff")
    if not data or data.isspace():
        raise FormatError(
            "the file is empty, as a failed export leaves it. If nothing was said, send the "
            "recognizer's output with no words, such as a CTM that has only a `;;` comment"
        )
    if "\r" in data:
        data = data.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in data:
        data = _TERMINAL_COLOUR.sub("", data)
    if "\0" in data:
        raise not_text(data.encode(errors="replace"))
    format_ = options.format or detect(data)
    if len(data) > limits.TRANSCRIPT_BYTES and format_ not in ("slf", "kaldi"):
        raise LimitError(
            f"output other than a lattice is limited to {limits.TRANSCRIPT_BYTES >> 20} MiB a file"
        )
    if format_ == "json":
        _check_json_size(data)
    return READERS[format_](data, options)


def _check_json_size(text: str) -> None:
    if len(text) < 2 * limits.TRANSCRIPT_OBJECTS:
        return
    n_objects = measure_json(text.encode(errors="replace")).n_containers
    if n_objects > limits.TRANSCRIPT_OBJECTS:
        raise LimitError(f"the JSON has over {limits.TRANSCRIPT_OBJECTS:,} lists and objects")


def _segment(utterance: str | None, options: ReadOptions) -> KaldiSegment | None:
    if options.segments is None:
        return None
    table = segment_table(options.segments)
    if utterance is None and len(table) == 1:
        return next(iter(table.values()))
    if utterance not in table:
        raise InputError(f"the utterance {quoted(utterance)} is not in `segments`")
    return table[utterance]
