"""How well a model names, writes and searches a language, on transcribed speech.

Each recording's utterances are laid end to end and recognized as `find` would, with nothing told.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.samples import RATE
from phonotact.decoded.channel import DecodedChannel
from phonotact.evaluation.text import Words, are_real, drawn_terms, likely_terms, n_errors
from phonotact.evaluation.twv import BETA
from phonotact.ingest.speech_models import FolderModels
from phonotact.ingest.transcribed import Utterance
from phonotact.lattice import Origin
from phonotact.progress import Progress
from phonotact.recognizers.protocol import AudioChannel, Task
from phonotact.recognizers.registry import Registry
from phonotact.recognizers.whisper.recognizer import TIMELINE_WINDOW_S, WORDS
from phonotact.services.terms import find_terms
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from phonotact.text.words import word_keys

_MAX_TERMS = 600


class Recognized(NamedTuple):
    """One recording's utterances, end to end."""

    channel: DecodedChannel
    said: list[Words]
    ends_s: FloatArray

    def utterance_at(self, time_s: FloatArray | float) -> IntArray:
        return np.asarray(self.ends_s[:-1].searchsorted(time_s))


class Figures(NamedTuple):
    minutes: float
    named: float
    """The share of the speech whose language was named right."""
    letter_error: float
    word_error: float
    n_terms: int
    found: float
    """The share of a term's occurrences that are a yes, on average over the terms."""
    n_false: int

    @property
    def false_an_hour(self) -> float:
        """For each term."""
        return 60 * self.n_false / max(self.n_terms, 1) / self.minutes

    @property
    def atwv(self) -> float:
        return self.found - BETA * self.false_an_hour / 3600

    def lines(self) -> list[str]:
        rows = {
            "Language named": f"{self.named:.0%} of the speech",
            "Letter error": f"{self.letter_error:.0%}",
            "Word error": f"{self.word_error:.0%}",
            "Terms found": f"{self.found:.0%}, of {self.n_terms} words and phrases",
            "False hits": f"{self.n_false}, or {self.false_an_hour:.2f} an hour for each term",
            "ATWV": f"{self.atwv:.2f}",
        }
        return [f"  {name:<16}{value}" for name, value in rows.items()]


def recognized(
    utterances: Sequence[Utterance], models: FolderModels, registry: Registry, progress: Progress
) -> list[Recognized]:
    recordings = [list(run) for _, run in groupby(utterances, attrgetter("recording"))]
    task, found = Task([WORDS], TIMELINE_WINDOW_S, models=models), []
    for number, own in enumerate(progress(recordings, "Recognizing")):
        audio = AudioChannel(Origin(str(number)), np.concatenate([u.samples for u in own]))
        ends_s = np.cumsum([len(u.samples) for u in own]) / RATE
        found.append(Recognized(registry.recognize(audio, task), [u.words for u in own], ends_s))
    return found


def figures_of(recordings: Sequence[Recognized], models: FolderModels, language: str) -> Figures:
    """The terms are words and pairs of words that were said, drawn at random."""
    said = Counter(
        ((number, k), term)
        for number, recording in enumerate(recordings)
        for k, words in enumerate(recording.said)
        for term in likely_terms(words)
    )
    n_said = Counter(term for _, term in said.elements())
    terms = {" ".join(t): t for t in drawn_terms(n_said, _MAX_TERMS, np.random.default_rng(0))}
    channels, options = [each.channel for each in recordings], SearchOptions(min_score=DECISION)
    queries = list(map(TermQuery, terms))
    result = find_terms(models.models, channels, queries, options, transcript=True)

    hits = []
    for hit in result.hits:
        number, middle_s = int(hit.recording or 0), (hit.start + hit.end) / 2
        hits.append(((number, int(recordings[number].utterance_at(middle_s))), terms[hit.term]))
    real = [term for (_, term), is_real in zip(hits, are_real(hits, said), strict=True) if is_real]

    written: list[list[str]] = [[] for _ in recordings]
    for word in result.transcript or ():
        written[int(word.recording or 0)] += word_keys(word.text)
    truth = [[word for words in each.said for word in words] for each in recordings]
    spans = [span for each in channels if each.timeline for span in each.timeline.spans()]
    named_s = sum(span.speech_s for span in spans if span.language == language)
    return Figures(
        minutes=sum(each.ends_s[-1] for each in recordings) / 60,
        named=named_s / max(sum(span.speech_s for span in spans), 1e-9),
        letter_error=error_rate(list(map("".join, truth)), list(map("".join, written))),
        word_error=error_rate(truth, written),
        n_terms=len(terms),
        found=sum(1 / n_said[term] for term in real) / max(len(terms), 1),
        n_false=len(hits) - len(real),
    )


def error_rate(said: Sequence[Sequence[str]], written: Sequence[Sequence[str]]) -> float:
    return sum(map(n_errors, said, written)) / max(sum(map(len, said)), 1)
