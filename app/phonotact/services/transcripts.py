"""What was said: a recognizer's best words, with their times and languages."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.labels import join_words
from phonotact.lattice.posteriors import best_arcs
from phonotact.terms.results import Place

_CUE_S, _CUE_CHARACTERS, _CUE_PAUSE_S = 7.0, 84, 0.7
"""The usual limits of a subtitle, and the pause that ends one."""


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


def as_webvtt(words: Sequence[Word]) -> str:
    """A cue has one channel, speaker and language. Its voice is the speaker or the channel."""
    cues = []
    for cue in sorted(_cues(words), key=lambda cue: cue[0].start):
        first, text = cue[0], _escaped(join_words(word.text for word in cue))
        if first.language:
            text = f"<lang {_escaped(first.language)}>{text}</lang>"
        if voice := first.speaker or first.channel:
            text = f"<v {_escaped(voice)}>{text}"
        end_s = max(cue[-1].end, first.start + 0.001)
        cues.append(f"\n{_timestamp(first.start)} --> {_timestamp(end_s)}\n{text}\n")
    return "WEBVTT\n" + "".join(cues)


def _cues(words: Sequence[Word]) -> Iterator[list[Word]]:
    open_cues: dict[tuple[str | None, ...], list[Word]] = {}
    for word in words:
        cue = open_cues.setdefault((word.recording, word.channel, word.speaker), [])
        if cue and _ends_before(cue, word):
            yield cue.copy()
            cue.clear()
        cue.append(word)
    yield from open_cues.values()


def _ends_before(cue: Sequence[Word], word: Word) -> bool:
    last = cue[-1]
    return (
        word.language != last.language
        or last.text.endswith((".", "?", "!", "\u3002"))
        or word.start - last.end > _CUE_PAUSE_S
        or word.end - cue[0].start > _CUE_S
        or sum(len(each.text) + 1 for each in cue) + len(word.text) > _CUE_CHARACTERS
    )


def _escaped(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _timestamp(time_s: float) -> str:
    minutes, ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"
