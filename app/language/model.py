"""A trained language model: two pipelines over one set of counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from app.arrays import FloatArray
from app.language.calibration import Calibration
from app.language.counts import ALIGNED, Rows, count, recognizer_of, stream_names
from app.language.discriminant import Discriminant, Scorer
from app.language.feedback import Expansion, FeedbackSettings
from app.language.published import Published
from app.language.speech import PIECE_S, Form, Speech
from app.lattice import Lattice
from app.lattice.phones import PhoneSet

Pipeline = Literal["discriminant", "published"]
PIPELINES: tuple[Pipeline, ...] = ("discriminant", "published")


def profile_key(recognizers: Iterable[str], form: Form) -> str:
    return f"{','.join(recognizers)}:{form}"


@dataclass(frozen=True)
class Profile:
    """What was fitted for one kind of input: some of the recognizers, in one form."""

    fusion: dict[str, float]
    """The weight of each stream in the discriminant's output vector."""
    calibrations: dict[str, dict[str, Calibration]]
    """By pipeline and expansion. The published pipeline needs all the recognizers."""


@dataclass(frozen=True, eq=False)
class LanguageModel:
    languages: tuple[str, ...]
    recognizers: dict[str, PhoneSet]
    lattice_recognizers: tuple[str, ...]
    """Those whose lattices it was calibrated on. Of the others it takes the best path."""
    streams: dict[str, Discriminant]
    published: Published
    profiles: dict[str, Profile]
    feedback: dict[str, FeedbackSettings]
    """By pipeline."""
    pipeline: Pipeline
    expansion: Expansion

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        return {name: stream.scorer for name, stream in self.streams.items()}

    def hear(self, phones: Mapping[str, Lattice]) -> Speech:
        """The speech in these recognizers' output. At least one must be the model's."""
        return Speech.of(phones, self.recognizers).best_paths(but=self.lattice_recognizers)

    def profile(self, speech: Speech) -> Profile:
        """The profile for this input. A model trained on poorer input treats it as that."""
        forms: list[Form] = ["lattice", "path", "string"]
        keys = (profile_key(speech.tracks, form) for form in forms[forms.index(speech.form) :])
        return next(self.profiles[key] for key in keys if key in self.profiles)


class Analysis:
    """One utterance under one model: its pieces, their counts and their output vectors."""

    def __init__(self, model: LanguageModel, speech: Speech, piece_s: float = PIECE_S) -> None:
        self.model = model
        self.speech = speech
        self.pieces = speech.cut(piece_s)
        self.profile = model.profile(speech)
        self.counts = {name: count(speech, self.pieces, name) for name in self.profile.fusion}

    @cached_property
    def features(self) -> dict[str, Rows]:
        streams, size = self.model.streams, self.pieces.size
        return {s: streams[s].vocabulary.rows(rows, size) for s, rows in self.counts.items()}

    def is_path(self, stream: str) -> bool:
        return (
            stream == ALIGNED or not self.speech.tracks[recognizer_of(stream)].lattice.has_choices
        )

    def outputs(
        self, pipeline: Pipeline, scorers: Mapping[str, Scorer] | None = None
    ) -> FloatArray:
        """The output vector of each piece. `scorers` stand in for the discriminant's own."""
        if pipeline == "published":
            return self.model.published.outputs(self.counts)
        scorers = scorers or self.model.scorers
        scores = {
            name: (scorers[name].path if self.is_path(name) else scorers[name].lattice)(rows)
            for name, rows in self.features.items()
        }
        return fuse(scores, self.profile.fusion)


def fuse(scores: Mapping[str, FloatArray], weights: Mapping[str, float]) -> FloatArray:
    return np.asarray(sum(weight * scores[name] for name, weight in weights.items()))


def streams_of(speech: Speech, n_recognizers: int) -> list[str]:
    return stream_names(list(speech.tracks), n_recognizers, speech.form)
