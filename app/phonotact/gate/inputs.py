"""One recording's word and phone output, and how much that output tells."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, log_sum_exp
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.phones import PhoneLattice
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.edit import as_words, prune
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.silences import Silences
from phonotact.lattice.spans import Grouped, cluster, merge, spans_of
from phonotact.lattice.tracks import FRAME_S, n_frames
from phonotact.lazy import lazy

FLOOR = 1e-4
"""Word lattices are pruned at this posterior, whether they are searched at once or stored."""

SMALL_ARCS = 500
"""A lattice of up to this many arcs is never pruned."""


class Detail(IntEnum):
    """How much a recognizer's output holds. Each level has all that the one before has."""

    NONE = 0
    TRANSCRIPT = 1
    CONFIDENCES = 2
    LATTICE = 3
    ACOUSTIC = 4

    @classmethod
    def of(cls, lattice: Lattice) -> "Detail":
        if lattice.has_choices:
            return cls.LATTICE if lattice.acoustic is None else cls.ACOUSTIC
        return cls.CONFIDENCES if (lattice.posterior < 0.999).any() else cls.TRANSCRIPT


class InputType(NamedTuple):
    """What a channel provides. Classifiers are trained for each type that the data can give."""

    words: Detail
    phones: Detail
    logits: bool = False
    """Whether an acoustic model gives language logits."""

    @property
    def name(self) -> str:
        return f"{self.words.name}+{self.phones.name}{'+logits' * self.logits}".lower()

    @classmethod
    def named(cls, name: str) -> "InputType":
        words, phones, *logits = name.upper().split("+")
        return cls(Detail[words], Detail[phones], bool(logits))

    @property
    def code(self) -> int:
        return self.logits << 6 | self.words << 3 | self.phones

    @classmethod
    def coded(cls, code: int) -> "InputType":
        return cls(Detail(code >> 3 & 7), Detail(code & 7), bool(code >> 6))

    def covers(self, other: "InputType") -> bool:
        return all(mine >= theirs for mine, theirs in zip(self, other, strict=True))

    def poorer(self) -> list["InputType"]:
        """This type and the usual ones that it covers, best first."""
        usual = [
            self,
            InputType(self.words, self.phones),
            InputType(self.words, Detail.NONE),
            InputType(Detail.LATTICE, Detail.NONE),
            InputType(Detail.CONFIDENCES, Detail.TRANSCRIPT),
            InputType(Detail.CONFIDENCES, Detail.NONE),
            InputType(Detail.TRANSCRIPT, Detail.NONE),
        ]
        return [input_type for input_type in dict.fromkeys(usual) if self.covers(input_type)]


@dataclass(frozen=True, eq=False)
class GateInput:
    words: Lattice
    """Pruned, with `word_keys` as symbols."""
    phones: PhoneLattice | None
    duration_s: float
    log_odds: FloatArray | None = None
    """An acoustic model's log odds of the target language, shape (n_frames,)."""

    @classmethod
    def of(
        cls, words: Lattice, phones: PhoneLattice | None, windows: Embeddings | None, language: str
    ) -> "GateInput":
        duration_s = max(words.duration_s, phones.lattice.duration_s if phones else 0.0)
        log_odds = None
        if windows and language in windows.languages:
            target = windows.languages.index(language)
            by_window = windows.logits[:, target] - log_sum_exp(
                np.delete(windows.logits, target, axis=1)
            )
            middle_s = (np.arange(n_frames(duration_s)) + 0.5) * FRAME_S
            between_s = (windows.end_s[:-1] + windows.start_s[1:]) / 2
            log_odds = np.append(by_window, 0.0)[np.searchsorted(between_s, middle_s)]
        floor = FLOOR if words.has_choices and words.n_arcs > SMALL_ARCS else 0.0
        return cls(as_words(prune(words, floor)), phones, duration_s, log_odds)

    @property
    def n_frames(self) -> int:
        return n_frames(self.duration_s)

    @lazy
    def type(self) -> InputType:
        phones = Detail.NONE
        if self.phones:
            phones = Detail.LATTICE if self.phones.lattice.has_choices else Detail.TRANSCRIPT
        return InputType(Detail.of(self.words), phones, self.log_odds is not None)

    @lazy
    def merged(self) -> Grouped:
        """Each word's posterior for each span of time. The members are the arcs."""
        return merge(spans_of(self.words))

    @lazy
    def clusters(self) -> Grouped:
        """The members are the `merged` spans."""
        return cluster(self.merged.spans)

    @lazy
    def silences(self) -> Silences:
        return Silences.of([self.words, *([self.phones.lattice] if self.phones else [])])

    def without_silences(self) -> "GateInput":
        if not (silences := self.silences):
            return self
        phones = self.phones
        phones = phones and replace(phones, lattice=silences.cut_from(phones.lattice))
        duration_s = self.duration_s - float(silences.length_s.sum())
        log_odds = self.log_odds
        if log_odds is not None:
            kept = silences.frames(self.n_frames).searchsorted(np.arange(n_frames(duration_s)))
            log_odds = log_odds.take(kept, mode="clip")
        return GateInput(silences.cut_from(self.words), phones, duration_s, log_odds)

    def with_silences(self, rows: np.ndarray) -> np.ndarray:
        """From a row for each frame of `without_silences()`, one for each frame of this."""
        if not self.silences:
            return rows
        return rows.take(self.silences.frames(self.n_frames), axis=0, mode="clip")

    def reduced(self, input_type: InputType) -> "GateInput":
        """What would be known if the recognizers had written only this type of output."""
        if input_type == self.type:
            return self
        words, phones = self.words, self.phones if input_type.phones else None
        if phones and input_type.phones < Detail.LATTICE:
            phones = phones.best
        if input_type.words < Detail.ACOUSTIC:
            words = replace(words, acoustic=None)
        if input_type.words < Detail.LATTICE:
            arcs = best_arcs(words)
            arcs = arcs[words.label[arcs] != EMPTY]
            cluster_of_arc = self.clusters.member_of[self.merged.member_of]
            confidence = self.clusters.spans.posterior[cluster_of_arc[arcs]]
            posterior = confidence if input_type.words == Detail.CONFIDENCES else np.ones(len(arcs))
            node = np.arange(len(arcs) + 1, dtype=np.int32)
            words = replace(
                words.select(arcs),
                source=node[:-1],
                target=node[1:],
                posterior=posterior,
                node_posterior=np.ones(len(node)),
            )
        return GateInput(
            words, phones, self.duration_s, self.log_odds if input_type.logits else None
        )
