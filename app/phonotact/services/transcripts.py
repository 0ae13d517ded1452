"""What was said: a recognizer's best words, with their times and languages."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import BoolArray, IntArray
from phonotact.decoded.spans import TimeSpan
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.labels import REDACTED
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.spans import cluster_by_speaker, spans_of
from phonotact.terms.results import Place
from phonotact.terms.transcript import Transcript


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
    confidence: float
    """Its posterior among the recognizer's alternatives."""


@dataclass(frozen=True)
class TranscriptSegment:
    """A sentence, or as much of one as is said with no long pause."""

    text: str
    start: float
    end: float
    language: str | None
    speaker: str | None
    channel: str | None
    confidence: float
    """The mean of its words'."""


@dataclass(frozen=True)
class WordlessSpan:
    """Speech that got no words. A term there can be found only by its sound."""

    start: float
    end: float
    channel: str | None


@dataclass(frozen=True)
class TranscriptResult:
    text: str
    languages: list[str]
    """That with the most speech first."""
    duration: float
    segments: list[TranscriptSegment]
    words: list[Word]
    """Both are of all channels, in order of time."""
    notes: list[str]
    wordless: list[WordlessSpan]


def wordless_spans(spans: Iterable[TimeSpan], channel: str | None) -> list[WordlessSpan]:
    return [WordlessSpan(round(start_s, 3), round(end_s, 3), channel) for start_s, end_s in spans]


def timed_words(place: Place, lattice: Lattice) -> list[Word]:
    """A channel's transcript. Each word spans its speaker's nearest arcs on the best path."""
    transcript, timeline = place.transcript, place.timeline
    middle_s, arcs = transcript.middle_s, best_arcs(lattice)
    if not len(middle_s):
        return []
    arcs = arcs[(lattice.label[arcs] != EMPTY) | _is_redacted(transcript, lattice, arcs)]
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
    clusters, _ = cluster_by_speaker(spans_of(lattice), lattice.arc_speakers)
    confidence = np.ones(len(middle_s))
    np.minimum.at(confidence, word, clusters.spans.posterior[clusters.member_of[arcs]])
    confidence[[text == REDACTED for text in transcript.words]] = 1.0
    columns = [column.round(3).tolist() for column in (start_s, end_s, confidence)]
    return [
        Word(
            text=text,
            start=start,
            end=end,
            language=timeline.language_at((start + end) / 2) if timeline else None,
            speaker=transcript.names.get(speaker),
            recording=place.recording,
            channel=place.channel,
            confidence=posterior,
        )
        for text, speaker, start, end, posterior in zip(
            transcript.words, transcript.speaker.tolist(), *columns, strict=True
        )
    ]


def _is_redacted(transcript: Transcript, lattice: Lattice, arcs: IntArray) -> BoolArray:
    """Whether each arc is a redaction's marker. Those have no label, so their middles tell."""
    marker_s = np.r_[transcript.middle_s[[word == REDACTED for word in transcript.words]], np.inf]
    middle_s, rounding_s = (lattice.start_s[arcs] + lattice.end_s[arcs]) / 2, 0.002
    return np.asarray(
        marker_s[marker_s.searchsorted(middle_s - rounding_s)] < middle_s + rounding_s
    )
