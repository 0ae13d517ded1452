"""The fitted numbers that turn an acoustic model's embeddings into languages.

`recipes/language.py` fits them for the starter. A model that has none borrows the starter's.
"""

from dataclasses import dataclass
from typing import NamedTuple

from phonotact.arrays import FloatArray
from phonotact.language.features import Linear


class OpenSetWeights(NamedTuple):
    """For each kind of language in `open_set`, the nats that a unit of each evidence is worth.

    They are for one window of speech. The offset of the trained languages is 0.
    """

    trained_vectors: float
    trained_middle: float
    trained_logit: float
    profiled_vectors: float
    profiled_middle: float
    profiled_overlap: float
    profiled_logit: float
    profiled_offset: float
    enrolled_vectors: float
    enrolled_middle: float
    enrolled_overlap: float
    enrolled_offset: float
    untrained_logit: float
    untrained_bias: float
    untrained_offset: float
    unknown_offset: float


class TimelineWeights(NamedTuple):
    """What `runs.best_path` weighs against the windows' log likelihoods. Costs are in nats."""

    switch_cost: float
    pause_switch_cost: float
    """Of a change of language within continuous speech, and after a pause."""
    language_cost: float
    """Of each further language in a recording."""
    share_weight: float
    """Each window gives a language this times the log of its share of the recording."""

    def dearer(self, factor: float) -> "TimelineWeights":
        return TimelineWeights(
            factor * self.switch_cost,
            factor * self.pause_switch_cost,
            factor * self.language_cost,
            self.share_weight,
        )


@dataclass(frozen=True)
class AudioWeights:
    open_set: OpenSetWeights
    logit_bias: dict[str, float]
    """The acoustic model's mean logit for each language, on speech that is in other languages."""
    timeline: TimelineWeights


@dataclass(frozen=True, eq=False)
class Profiles:
    """Languages that a model has learned from audio alone, as if they had been enrolled."""

    languages: tuple[str, ...]
    vectors: Linear
    middle: Linear
    """The discriminants of the two streams of embeddings, each divided by its `Scorer.unit`."""
    posteriors: FloatArray
    """The acoustic model's mean posteriors for each, shape (n_languages, its n_languages)."""
