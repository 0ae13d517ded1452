"""All the work on a recording that does not depend on the terms. An archive stores the result."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.arrays import FloatArray, IntArray, group_offsets
from app.errors import InputError, blame
from app.gate.cues import Cues
from app.gate.evidence import Evidence
from app.gate.model import SHORT_WINDOW_STEPS, Detector, Stretch, stretches
from app.language.speech import Track
from app.language.windows import Windows
from app.lattice import EMPTY, Lattice
from app.lattice.silences import Silences
from app.lattice.tracks import mean_over, moving_mean, to_steps
from app.lazy import lazy
from app.network import Network
from app.terms.features import Hypotheses, Surroundings
from app.terms.model import TermsModel, Variant
from app.terms.phrases import MOST_SLACK_S, Links
from app.terms.sounds import phone_costs
from app.terms.transcript import Transcript


class WordHits(NamedTuple):
    """One hit for each cluster of each word, sorted by label and then by time."""

    label: IntArray
    start_s: FloatArray
    end_s: FloatArray
    posterior: FloatArray
    score: FloatArray
    """Before the gate."""
    slack_s: FloatArray
    """As in `Links`. Where scores are posteriors it is the most, so that no phrase is lost."""

    @property
    def links(self) -> Links:
        return Links(self.start_s, self.end_s, self.score, self.slack_s)


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel under one model. Each part is worked out when it is first asked for."""

    model: TermsModel
    written: Lattice
    """The words as the recognizer spelt them."""
    evidence: Evidence
    is_trained_for: bool
    """Whether this is output of the recognizer that the model was trained on."""
    detector: Detector = "fused"
    window_s: float | None = None

    @classmethod
    def of(
        cls, model: TermsModel, words: Lattice, phones: Lattice | None, windows: Windows | None
    ) -> "Recording":
        for name, lattice in [("words", words), ("phones", phones)]:
            if lattice is not None and lattice.n_arcs and not lattice.origin.timed:
                raise InputError(
                    "this output has no times, so nothing can be located in it. Export a lattice "
                    "with times, a CTM, or JSON with word timestamps",
                    field=name,
                )
        with blame("phones"):
            track = Track.of(phones, model.phone_set) if phones and model.phone_set else None
        return cls(
            model,
            words,
            Evidence.of(words, track, windows, model.language),
            model.is_for(words.origin.recognizer),
        )

    @lazy
    def kind(self) -> str:
        return self.model.kind_for(self.evidence.kind).name

    @property
    def variant(self) -> Variant:
        return self.model.variants[self.kind]

    @lazy
    def _silences(self) -> Silences:
        phones = self.evidence.phones
        return Silences.of([self.evidence.words, *([phones.lattice] if phones else [])])

    @lazy
    def _dense(self) -> Evidence:
        return self.evidence.without(self._silences)

    def _restored(self, track: np.ndarray) -> np.ndarray:
        """From a row for each step of `_dense`, one for each step of the recording."""
        if not self._silences:
            return track
        return track.take(self._silences.steps(self.evidence.n_steps), axis=0, mode="clip")

    @lazy
    def reduced(self) -> Evidence:
        """The evidence as the variant's training saw it, without its long silences."""
        return self._dense.reduced(self.model.kind_for(self.evidence.kind))

    @lazy
    def _cues(self) -> Cues:
        return self.variant.gate.cues(self.reduced, self.model.dictionary.lexicon)

    @lazy
    def in_language(self) -> FloatArray:
        """The probability of the model's language at each step."""
        if self.detector == "published":
            return self._restored(self.variant.gate.six_measures(self.reduced, self.window_s))
        return self._restored(self.variant.gate.fused(self._cues))

    def in_language_over(self, start_s: FloatArray, end_s: FloatArray) -> FloatArray:
        return mean_over(self.in_language, *to_steps(start_s, end_s, self.evidence.n_steps)).clip(
            0, 1
        )

    def foreign_stretches(self, threshold: float) -> list[Stretch]:
        found = stretches(1 - self.in_language, 1 - threshold, self.evidence.duration_s)
        middle_s = self.transcript.middle_s
        return [
            s for s in found if middle_s.searchsorted(s.start_s) < middle_s.searchsorted(s.end_s)
        ]

    def unknown_word_stretches(self) -> list[Stretch]:
        """Where a word outside the recognizer's vocabulary was probably said."""
        scorers = self.variant.scorers
        if scorers is None or scorers.unknown_words is None:
            return []
        track = self._restored(unknown_word_track(scorers.unknown_words, self._cues))
        probability = track * self.in_language
        found = stretches(probability, scorers.unknown_above, self.evidence.duration_s)
        return [stretch for stretch in found if stretch.end_s - stretch.start_s >= SHORTEST_WORD_S]

    @lazy
    def _hypotheses(self) -> Hypotheses:
        scorers = self.variant.scorers
        weight = scorers.acoustic_weight if scorers and self.is_trained_for else 0.0
        evidence = self.reduced
        if evidence.kind.words != self.evidence.kind.words:
            evidence = replace(self._dense, phones=evidence.phones)
        return Hypotheses(evidence, self.model.dictionary, weight)

    @lazy
    def lattice(self) -> Lattice:
        """For phrases."""
        if not self.is_trained_for:
            return self.evidence.words
        return self._silences.restore_to(self._hypotheses.lattice())

    @lazy
    def surroundings(self) -> Surroundings:
        return Surroundings(*map(self._restored, self._dense_surroundings))

    @lazy
    def _dense_surroundings(self) -> Surroundings:
        scorers, hypotheses = self.variant.scorers, self._hypotheses
        if scorers is None or scorers.sound_model is None:
            return hypotheses.surroundings(None)
        return hypotheses.surroundings(phone_costs(scorers.sound_model.network, hypotheses.grams()))

    @lazy
    def word_hits(self) -> WordHits:
        scorers = self.variant.scorers
        if scorers is None or not self.is_trained_for:
            hits = self.evidence.clusters.spans
            hits = hits.take(hits.label != EMPTY)
            return WordHits(*hits, hits.posterior, np.full(len(hits.label), MOST_SLACK_S))
        score = scorers.words.probability(self._hypotheses.features(self._dense_surroundings))
        hits = self._hypotheses.hits
        start_s, end_s = self._silences.restore(hits.start_s), self._silences.restore(hits.end_s)
        return WordHits(
            hits.label, start_s, end_s, hits.posterior, score, self._hypotheses.slack_s()
        )

    @lazy
    def labels(self) -> dict[str, int]:
        return {word: label for label, word in enumerate(self.evidence.words.symbols)}

    @lazy
    def first_hit(self) -> IntArray:
        """The hits of label k are `first_hit[k]:first_hit[k + 1]`."""
        return group_offsets(self.word_hits.label, len(self.labels))

    @lazy
    def transcript(self) -> Transcript:
        return Transcript.of(self.written)


SHORTEST_WORD_S = 0.15


def unknown_word_features(cues: Cues) -> FloatArray:
    """The cues over a short window, and over a long one to tell a hard word from hard speech."""
    return np.hstack(
        [moving_mean(*cues, width) for width in (SHORT_WINDOW_STEPS, 9 * SHORT_WINDOW_STEPS)]
    )


def unknown_word_track(network: Network, cues: Cues) -> FloatArray:
    return network.probability(unknown_word_features(cues)) * cues.speech
