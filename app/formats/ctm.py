"""NIST's time-marked transcripts: `recording channel start duration token [confidence]`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from app.errors import FormatError, InputError
from app.formats.options import ReadOptions
from app.formats.slots import Token, from_choices, from_tokens
from app.formats.symbols import spell
from app.formats.text import number, rows
from app.lattice import Lattice, Origin

_MOST_CHANNELS = 32
_MOST_CONFIDENCE = 1.05
"""Decoders round, and write confidences such as 1.0002."""


@dataclass
class _Track:
    """The tokens of one channel of one recording."""

    tokens: list[Token] = field(default_factory=list)
    blocks: list[list[range]] = field(default_factory=list)
    """For each block of alternatives, the tokens of each alternative."""
    in_block: bool = False


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    tracks: dict[tuple[str, str], _Track] = {}
    line = 0
    for line, fields in rows(text, comment=(";;", "#")):
        if not 5 <= len(fields) <= 8:
            raise FormatError(
                "expected `recording channel start duration token [confidence]`, found "
                f"{len(fields)} fields{'. Is the file cut short?' if len(fields) < 5 else ''}",
                line=line,
            )
        track = tracks.get(key := (fields[0], fields[1])) or tracks.setdefault(key, _Track())
        if fields[2] == "*":
            _mark(track, fields[4].upper(), line)
            continue
        start_s = number(fields[2], "the start", line)
        end_s = start_s + number(fields[3], "the duration", line)
        stated = len(fields) > 5 and fields[5].upper() not in ("NA", "<NA>")
        confidence = number(fields[5], "the confidence", line) if stated else 1.0
        track.tokens.append(Token(fields[4], start_s, end_s, confidence, line))
    if any(track.in_block for track in tracks.values()):
        raise FormatError("<ALT_BEGIN> has no <ALT_END>. Is the file cut short?", line=line)
    _spell(tracks, options)
    for (recording, channel), track in tracks.items():
        yield _lattice(track, Origin(recording, channel, notes=_settle_confidences(track)))


def _mark(track: _Track, marker: str, line: int) -> None:
    if marker not in (("<ALT>", "<ALT_END>") if track.in_block else ("<ALT_BEGIN>",)):
        raise FormatError("`*` as a time needs <ALT_BEGIN>, <ALT>, <ALT_END> in turn", line=line)
    here = len(track.tokens)
    if track.in_block:
        track.blocks[-1][-1] = range(track.blocks[-1][-1].start, here)
    else:
        track.blocks.append([])
    track.in_block = marker != "<ALT_END>"
    if track.in_block:
        track.blocks[-1].append(range(here, here))


def _spell(tracks: dict[tuple[str, str], _Track], options: ReadOptions) -> None:
    """Kaldi's programs write integer ids."""
    if not all(token.spelling.isdigit() for track in tracks.values() for token in track.tokens):
        return
    if len({channel for _, channel in tracks}) > _MOST_CHANNELS:
        raise InputError(
            "the second column is not a channel, so this is not a CTM. If it is from "
            "lattice-arc-post, send the lattice itself"
        )
    if options.symbols is None and options.format:
        return
    if options.symbols is None and any(track.tokens for track in tracks.values()):
        raise InputError(
            "every token is an integer. If they are Kaldi's ids, give `symbols`: the model's "
            "words.txt. If they are spoken numbers, give `format`: `ctm`"
        )
    for track in tracks.values():
        words = spell([token.spelling for token in track.tokens], options)
        track.tokens = [t._replace(spelling=w) for t, w in zip(track.tokens, words, strict=True)]


def _settle_confidences(track: _Track) -> tuple[str, ...]:
    """Keep the confidences if they can be probabilities. Gives notes for the user."""
    confidences = [token.posterior for token in track.tokens] or [1.0]
    if min(confidences) < 0 or max(confidences) > _MOST_CONFIDENCE:
        track.tokens = [token._replace(posterior=1.0) for token in track.tokens]
        return ("The CTM's confidences are not all between 0 and 1, so they were not used.",)
    if max(confidences) > 1:
        track.tokens = [t._replace(posterior=min(t.posterior, 1.0)) for t in track.tokens]
    return ()


def _lattice(track: _Track, origin: Origin) -> Lattice:
    tokens = track.tokens
    blocks = [block for block in track.blocks if any(block)]
    if not blocks:
        return from_tokens(sorted(tokens, key=lambda token: token.start_s), origin)

    in_block = {k for block in blocks for path in block for k in path}
    blocks += [[range(k, k + 1)] for k in range(len(tokens)) if k not in in_block]
    blocks.sort(key=lambda block: min((tokens[k].start_s, k) for path in block for k in path))
    choices = [
        [([tokens[k] for k in path if tokens[k].spelling != "@"], 1 / len(block)) for path in block]
        for block in blocks
    ]
    return from_choices(choices, origin)
