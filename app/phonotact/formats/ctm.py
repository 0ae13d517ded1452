"""NIST's time-marked transcripts: `recording channel start duration token [confidence]`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.errors import FormatError, InputError
from phonotact.formats.confusion_network import Token, from_choices, from_columns
from phonotact.formats.options import ReadOptions
from phonotact.formats.symbols import spell
from phonotact.formats.text import numbers, rows
from phonotact.lattice import Lattice, Origin

_MAX_CHANNELS = 32
MAX_CONFIDENCE = 1.05
"""Decoders round, and write confidences such as 1.0002."""

_Row = tuple[int, list[str]]


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    tracks: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    for row in rows(text, comment=(";;", "#")):
        line, fields = row
        if not 5 <= len(fields) <= 8:
            raise FormatError(
                "expected `recording channel start duration token [confidence]`, found "
                f"{len(fields)} fields{'. Is the file cut short?' if len(fields) < 5 else ''}",
                line=line,
            )
        tracks[fields[0], fields[1]].append(row)
    has_ids = _has_ids(tracks, options)
    for (recording, channel), own in tracks.items():
        yield _lattice(own, Origin(recording, channel), options if has_ids else None)


def _has_ids(tracks: dict[tuple[str, str], list[_Row]], options: ReadOptions) -> bool:
    """Kaldi's programs write integer ids."""
    if not tracks or not all(fields[4].isdigit() for own in tracks.values() for _, fields in own):
        return False
    if len({channel for _, channel in tracks}) > _MAX_CHANNELS:
        raise InputError(
            "the second column is not a channel, so this is not a CTM. If it is from "
            "lattice-arc-post, send the lattice itself"
        )
    if options.symbols is None and not options.format:
        raise InputError(
            "every token is an integer. If they are Kaldi's ids, give `symbols`: the model's "
            "words.txt. If they are spoken numbers, give `format`: `ctm`"
        )
    return options.symbols is not None


def _lattice(track: list[_Row], origin: Origin, spelling: ReadOptions | None) -> Lattice:
    timed = [row for row in track if row[1][2] != "*"]
    lines, fields = zip(*timed, strict=True) if timed else ((), ())
    _, _, starts, lengths, words, *_ = zip(*fields, strict=False) if timed else [()] * 5
    start_s = numbers(starts, "the start", lines)
    end_s = start_s + numbers(lengths, "the duration", lines)
    confidence = _confidences(fields, lines)
    if confidence is None:
        note = "The CTM's confidences are not all between 0 and 1, so they were not used."
        confidence, origin = np.ones(len(timed)), replace(origin, notes=(note,))
    tokens = spell(words, spelling) if spelling else words
    if len(timed) < len(track):
        columns = zip(
            tokens, start_s.tolist(), end_s.tolist(), confidence.tolist(), lines, strict=True
        )
        return from_choices(_blocks(track, map(Token._make, columns)), origin)
    if (start_s[1:] >= start_s[:-1]).all():
        return from_columns(tokens, start_s, end_s, confidence, lines, origin)
    order = start_s.argsort(kind="stable")
    tokens, lines = (tuple(column[k] for k in order) for column in (tokens, lines))
    return from_columns(tokens, start_s[order], end_s[order], confidence[order], lines, origin)


def _confidences(fields: Sequence[list[str]], lines: Sequence[int]) -> FloatArray | None:
    """None if they cannot be probabilities."""
    if max(map(len, fields), default=0) < 6:
        return np.ones(len(fields))
    stated = [
        own[5] if len(own) > 5 and own[5].upper().strip("<>") != "NA" else "1" for own in fields
    ]
    values = numbers(stated, "the confidence", lines)
    return None if values.min() < 0 or values.max() > MAX_CONFIDENCE else np.minimum(values, 1.0)


def _blocks(track: list[_Row], tokens: Iterator[Token]) -> list[list[tuple[list[Token], float]]]:
    """Each block of alternatives, which are equally likely, and each token outside one."""
    blocks: list[list[list[Token]]] = []
    is_open = False
    for line, fields in track:
        marker = fields[4].upper() if fields[2] == "*" else None
        if marker not in ((None, "<ALT>", "<ALT_END>") if is_open else (None, "<ALT_BEGIN>")):
            raise FormatError(
                "`*` as a time needs <ALT_BEGIN>, <ALT>, <ALT_END> in turn", line=line
            )
        if not is_open:
            blocks.append([[]])
        if marker == "<ALT>":
            blocks[-1].append([])
        elif marker:
            is_open = marker == "<ALT_BEGIN>"
        elif (token := next(tokens)).spelling != "@":
            blocks[-1][-1].append(token)
    if is_open:
        raise FormatError("<ALT_BEGIN> has no <ALT_END>. Is the file cut short?", line=track[-1][0])
    blocks.sort(key=lambda block: min((run[0].start_s for run in block if run), default=0.0))
    return [[(run, 1 / len(block)) for run in block] for block in blocks]
