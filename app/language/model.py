"""A trained language model: two pipelines over one set of counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.arrays import FloatArray
from app.errors import InputError
from app.language.calibration import Calibration
from app.language.counts import Rows, count, recognizer_of
from app.language.discriminant import Discriminant, Scorer
from app.language.feedback import Expansion, FeedbackSettings
from app.language.published import Published
from app.language.recognizers import Recognizers
from app.language.speech import PIECE_S, Form, Pieces, Speech
from app.language.windows import Windows
from app.lattice import Lattice
from app.lazy import lazy

Pipeline = Literal["discriminant", "published"]
PIPELINES: tuple[Pipeline, ...] = ("discriminant", "published")

LOGITS = "logits"


def profile_key(recognizers: Iterable[str], form: Form) -> str:
    return f"{','.join(recognizers)}:{form}"


class Scorers(NamedTuple):
    """Each stream's scorer, and the languages of their columns."""

    languages: tuple[str, ...]
    streams: dict[str, Scorer]


@dataclass(frozen=True)
class Profile:
    """What was fitted for one kind of input: some of the recognizers, in one form."""

    fusion: dict[str, float]
    """The weight of each stream in the discriminant's output vector."""
    calibrations: dict[str, dict[str, Calibration]]
    """By pipeline and expansion. The published pipeline needs all the phone recognizers."""


@dataclass(frozen=True, eq=False)
class LanguageModel:
    languages: tuple[str, ...]
    recognizers: Recognizers
    lattice_recognizers: tuple[str, ...]
    """Those whose lattices it was calibrated on. Of the others it takes the best path."""
    streams: dict[str, Discriminant]
    published: Published | None
    """None if there is no phone recognizer."""
    profiles: dict[str, Profile]
    feedback: dict[str, FeedbackSettings]
    """By pipeline."""
    pipeline: Pipeline
    expansion: Expansion

    @lazy
    def scorers(self) -> Scorers:
        return Scorers(self.languages, {name: own.scorer for name, own in self.streams.items()})

    def hear(self, phones: Mapping[str, Lattice], vectors: Mapping[str, Windows]) -> Speech:
        return self.recognizers.hear(phones, vectors).best_paths(but=self.lattice_recognizers)

    def profile(self, speech: Speech) -> Profile:
        """The profile for this input. A model trained on poorer input treats it as that."""
        forms: list[Form] = ["lattice", "path", "string"]
        keys = (profile_key(speech.recognizers, form) for form in forms[forms.index(speech.form) :])
        profile = next(self.profiles[key] for key in keys if key in self.profiles)
        for name, windows in speech.windows.items():
            if (f"{name}/{LOGITS}" in profile.fusion) != bool(windows.languages):
                cause = (
                    "for this name, the model takes either `audio` or `vectors`, as it was trained"
                )
                raise InputError(cause, f"vectors.{name}")
        return profile


class Analysis:
    """One utterance under one model: its pieces, their counts and their output vectors."""

    def __init__(self, model: LanguageModel, speech: Speech, piece_s: float = PIECE_S) -> None:
        self.model = model
        self.speech = speech
        self.pieces = speech.cut(piece_s)
        self.profile = model.profile(speech)
        streams = [name for name in self.profile.fusion if name in model.streams]
        self.counts = {name: count(speech, self.pieces, name) for name in streams}

    @lazy
    def features(self) -> dict[str, Rows]:
        streams, size = self.model.streams, self.pieces.size
        return {s: streams[s].vocabulary.rows(rows, size) for s, rows in self.counts.items()}

    def is_path(self, stream: str) -> bool:
        track = self.speech.tracks.get(recognizer_of(stream))
        return track is None or not track.lattice.has_choices

    def outputs(self, pipeline: Pipeline, scorers: Scorers | None = None) -> FloatArray:
        """The output vector of each piece. `scorers` stand in for the discriminant's own."""
        if pipeline == "published" and self.model.published:
            return self.model.published.outputs(self.counts)
        languages, streams = scorers or self.model.scorers
        scores = {
            name: (streams[name].path if self.is_path(name) else streams[name].lattice)(rows)
            for name, rows in self.features.items()
        }
        return fuse(scores | own_opinions(self.speech, self.pieces, languages), self.profile.fusion)


def own_opinions(
    speech: Speech, pieces: Pieces, languages: tuple[str, ...]
) -> dict[str, FloatArray]:
    """The logits of acoustic models that have them. They are fused like a stream's scores."""
    return {
        f"{name}/{LOGITS}": windows.means(windows.logits_of(languages), pieces.edges_s)
        for name, windows in speech.windows.items()
        if windows.languages
    }


def fuse(scores: Mapping[str, FloatArray], weights: Mapping[str, float]) -> FloatArray:
    return np.asarray(sum(weight * scores[name] for name, weight in weights.items()))
