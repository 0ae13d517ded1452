"""What was said: a recognizer's best words, with their times and languages."""

from dataclasses import dataclass

import numpy as np

from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.posteriors import best_arcs
from phonotact.terms.results import Place


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: float
    end: float
    language: str | None
    """That spoken here, where it is known."""
    speaker: str | None
    recording: str | None
    channel: str | None


@dataclass(frozen=True)
class TranscriptResult:
    words: list[Word]
    """Of all channels, in order of time."""


def timed_words(place: Place, lattice: Lattice) -> list[Word]:
    """A channel's transcript. Each word spans its speaker's nearest arcs on the best path."""
    transcript, timeline = place.transcript, place.timeline
    middle_s, arcs = transcript.middle_s, best_arcs(lattice)
    if not len(middle_s):
        return []
    arcs = arcs[lattice.label[arcs] != EMPTY]
    arc_middle_s = (lattice.start_s[arcs] + lattice.end_s[arcs]) / 2
    # Each speaker is put on a clock of their own, far from the others'.
    apart_s = 0.0 if lattice.speaker is None else 4 * np.ceil(lattice.duration_s + 1)
    own_s = middle_s + apart_s * transcript.speaker
    order = own_s.argsort(kind="stable")
    between_s = (own_s[order[:-1]] + own_s[order[1:]]) / 2
    word = order[between_s.searchsorted(arc_middle_s + apart_s * lattice.arc_speakers[arcs])]
    start_s, end_s = middle_s.copy(), middle_s.copy()
    np.minimum.at(start_s, word, lattice.start_s[arcs])
    np.maximum.at(end_s, word, lattice.end_s[arcs])
    columns = start_s.round(3).tolist(), end_s.round(3).tolist(), transcript.speaker.tolist()
    return [
        Word(
            text=text,
            start=start,
            end=end,
            language=timeline.language_at((start + end) / 2) if timeline else None,
            speaker=transcript.names.get(speaker),
            recording=place.recording,
            channel=place.channel,
        )
        for text, start, end, speaker in zip(transcript.words, *columns, strict=True)
    ]
