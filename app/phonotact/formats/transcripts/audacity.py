"""Audacity's label tracks: a start, an end and a text on each line, parted by tabs."""

import re
from collections.abc import Iterator
from itertools import islice

from phonotact.errors import FormatError, quoted
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import lines
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.cues import Cue, segments_of
from phonotact.formats.transcripts.timed_lines import clock_s
from phonotact.lattice import Lattice

_TIME = r"\d{1,9}(?:[.,]\d{1,20})?"
_LABEL = re.compile(rf"({_TIME})\t({_TIME})(?:\t(.*))?")
_FREQUENCIES = "\\\t"
"""A line that begins so gives the band of the label above it."""


def are_labels(opening: str) -> bool:
    """HTK's labels have whole numbers, and Allosaurus gives a length in place of an end."""
    rows = [line for _, line in islice(lines(opening), 5) if not line.startswith(_FREQUENCIES)]
    labels = [label for label in map(_LABEL.fullmatch, rows) if label]
    return (
        bool(rows and _LABEL.fullmatch(rows[0]))
        and not all((label[1] + label[2]).isdigit() for label in labels)
        and (
            len(labels[0][2].replace(",", ".").partition(".")[2]) == 6  # as Audacity writes it
            or all(clock_s(label[1]) <= clock_s(label[2]) for label in labels)
        )
    )


def read(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    """Several tracks follow each other in one file. A label at a point has no end of its own."""
    cues = []
    for number, line in lines(text):
        if line.startswith(_FREQUENCIES):
            continue
        if not (label := _LABEL.fullmatch(line)):
            cause = f"expected a start, an end and a text, parted by tabs: {quoted(line)}"
            raise FormatError(cause, line=number)
        start_s, end_s = clock_s(label[1]), clock_s(label[2])
        if end_s < start_s:
            raise FormatError(f"the label runs backwards, to {end_s:g} s", line=number)
        cues.append(Cue(start_s, end_s, [label[3] or ""]))
    segments = segments_of(sorted(cues, key=lambda cue: cue.start_s))
    for segment in segments:
        if segment.end_s == segment.start_s:
            segment.end_s = None
    return assemble(segments, None, may_loop=False)
