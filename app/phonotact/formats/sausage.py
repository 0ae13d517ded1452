"""Kaldi's confusion networks: `key [ word p word p ] [ ... ]`, with bin times in a second file."""

import re
from collections.abc import Iterator

from phonotact.errors import FormatError, InputError, blame, quoted
from phonotact.formats.confusion_network import Token, from_tokens, untimed
from phonotact.formats.options import ReadOptions
from phonotact.formats.symbols import spell
from phonotact.formats.text import lines, number, probability, rows
from phonotact.lattice import Lattice, Origin

_BIN = re.compile(r"\[\s(.*?)(?<=\s)\](?:\s+|$)")


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    if options.times is None and options.units == "words":
        raise InputError(
            "Kaldi's sausages hold no times. Give `times`: the archive that lattice-mbr-decode "
            "writes as its fifth argument",
            needs="times",
        )
    with blame("times"):
        times = dict(_times(options.times, options.need_frame_shift())) if options.times else None
    for line, content in lines(text):
        key, bins = _bins(content, line)
        spans = None if times is None else times.get(key)
        if times is not None and len(spans or ()) != len(bins):
            raise FormatError(
                f"`times` does not have {len(bins)} bins for {quoted(key)}", line=line
            )
        entries = [(position, *pair) for position, pairs in enumerate(bins) for pair in pairs]
        words = spell([word for _, word, _ in entries], options)
        tokens = [
            Token(word, *spans[position], p, line) if spans else untimed(word, position, p, line)
            for (position, _, p), word in zip(entries, words, strict=True)
        ]
        yield from_tokens(tokens, Origin(key, timed=times is not None), [e[0] for e in entries])


def _bins(content: str, line: int) -> tuple[str, list[list[tuple[str, float]]]]:
    key, *rest = content.split(maxsplit=1)
    body, bins, at = "".join(rest), [], 0
    while at < len(body):
        found = _BIN.match(body, at)
        fields = found[1].split() if found else []
        if not found or not fields or len(fields) % 2:
            raise FormatError("expected `[ word posterior ... ]`. Is it cut short?", line=line)
        bins.append(
            [(w, probability(p, line)) for w, p in zip(fields[::2], fields[1::2], strict=True)]
        )
        at = found.end()
    return key, bins


def _times(text: str, frame_shift: float) -> Iterator[tuple[str, list[tuple[float, float]]]]:
    for line, (key, *fields) in rows(text):
        seconds = [number(field, "a time", line) * frame_shift for field in fields if field != ";"]
        if len(seconds) % 2:
            raise FormatError("expected `key begin end ; begin end ...`", line=line)
        # Kaldi's averaging can leave a bin of no length a hair short of that.
        yield key, [(a, max(a, b)) for a, b in zip(seconds[::2], seconds[1::2], strict=True)]
