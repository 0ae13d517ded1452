"""A trained language-ID model: two pipelines that score the same counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray
from phonotact.decoded.embeddings import Embeddings
from phonotact.errors import InputError
from phonotact.language.audio_weights import AudioWeights, Profiles
from phonotact.language.calibration import Calibration
from phonotact.language.counts import EMBEDDED, MIDDLE, Rows, count, recognizer_of, vectors_of
from phonotact.language.discriminant import Discriminant, Scorer
from phonotact.language.features import Linear
from phonotact.language.feedback import Expansion, FeedbackSettings
from phonotact.language.inputs import Form, LidInput, Windows
from phonotact.language.published import Published
from phonotact.language.recognizers import RecognizerSet
from phonotact.lattice import Lattice
from phonotact.lazy import lazy

Pipeline = Literal["discriminant", "published"]
PIPELINES: tuple[Pipeline, ...] = ("discriminant", "published")

LOGITS = "logits"

ENROL_S, ENROL_EMBEDDED_S = 60.0, 20.0
"""The speech that a new language needs before its mean is used: as phones, and as embeddings."""


def enrolment_s(stream: str) -> float:
    return ENROL_EMBEDDED_S if stream.endswith(EMBEDDED) else ENROL_S


def backend_key(recognizers: Iterable[str], form: Form) -> str:
    return f"{','.join(recognizers)}:{form}"


@dataclass(frozen=True)
class Coverage:
    is_ready: BoolArray
    """Which languages have enough speech to be scored, shape (n_languages,)."""
    absent: set[str]
    """The enrolled languages that have no reference with any of these streams."""


@dataclass(frozen=True, eq=False)
class StreamScorers:
    """Each stream's scorer, and the languages of their columns."""

    languages: tuple[str, ...]
    streams: dict[str, Scorer]
    speech_s: dict[str, FloatArray]
    """By stream, the speech behind each mean: inf if it was trained, NaN if it has no reference."""
    posteriors: dict[str, dict[int, FloatArray]]
    """By stream of logits and by language's index: the references' mean posteriors."""
    _coverage: dict[tuple[str, ...], Coverage] = field(default_factory=dict, init=False)

    def is_ready(self, stream: str) -> BoolArray:
        """Which languages the stream can score, shape (n_languages,)."""
        return self.speech_s[stream] >= enrolment_s(stream)

    def coverage(self, streams: Iterable[str]) -> Coverage:
        """Which languages can be scored from input with these streams. The result is cached."""
        if (key := tuple(streams)) not in self._coverage:
            is_absent = np.isnan([self.speech_s[stream] for stream in key]).all(axis=0)
            self._coverage[key] = Coverage(
                is_ready=np.logical_or.reduce(list(map(self.is_ready, key))),
                absent={self.languages[k] for k in np.flatnonzero(is_absent)},
            )
        return self._coverage[key]

    @lazy
    def ready_languages(self) -> list[str]:
        """Those that any stream can score."""
        return [self.languages[k] for k in np.flatnonzero(self.coverage(self.streams).is_ready)]


@dataclass(frozen=True)
class FusionBackend:
    """What was fitted for one kind of input: some of the recognizers, in one form."""

    fusion: dict[str, float]
    """The weight of each stream in the discriminant's output vector."""
    calibrations: dict[str, dict[str, Calibration]]
    """By pipeline and expansion. The published pipeline needs all the phone recognizers."""


class Example(NamedTuple):
    """Some speech of a taught language."""

    language: str
    speaker: str | None
    embeddings: Mapping[str, Embeddings]


@dataclass(frozen=True, eq=False)
class LanguageIdModel:
    languages: tuple[str, ...]
    recognizers: RecognizerSet
    lattice_recognizers: tuple[str, ...]
    """The recognizers whose lattices it was calibrated on. Of the others it takes the best path."""
    streams: dict[str, Discriminant]
    published: Published | None
    """None if there is no phone recognizer."""
    backends: dict[str, FusionBackend]
    feedback: dict[str, FeedbackSettings]
    """By pipeline."""
    pipeline: Pipeline
    expansion: Expansion
    audio_weights: AudioWeights | None = None
    profiles: Profiles | None = None
    taught: tuple[Example, ...] = ()
    """They count as references that are always there. Its own file does not hold them."""

    @lazy
    def scorers(self) -> StreamScorers:
        streams = {name: stream.scorer for name, stream in self.streams.items()}
        speech_s = dict.fromkeys(streams, np.full(len(self.languages), np.inf))
        return StreamScorers(self.languages, streams, speech_s, {})

    def prepare(self, phones: Mapping[str, Lattice], vectors: Mapping[str, Embeddings]) -> LidInput:
        return self.recognizers.prepare(phones, vectors).best_paths(but=self.lattice_recognizers)

    def backend(self, speech: LidInput) -> FusionBackend:
        """The backend for this input's form, or else for the next simpler form that has one."""
        forms: list[Form] = ["lattice", "path", "string"]
        keys = (backend_key(speech.recognizers, form) for form in forms[forms.index(speech.form) :])
        backend = next(self.backends[key] for key in keys if key in self.backends)
        for name, embedded in speech.embeddings.items():
            if (f"{name}/{LOGITS}" in backend.fusion) != bool(embedded.languages):
                cause = (
                    "for this name, the model takes either `audio` or `vectors`, as it was trained"
                )
                raise InputError(cause, f"vectors.{name}")
        return backend


class Analysis:
    """Speech under one model: its windows, their counts and their output vectors."""

    def __init__(
        self, model: LanguageIdModel, speech: LidInput, windows: Windows | None = None
    ) -> None:
        self.model = model
        self.speech = speech
        self.windows = windows or speech.cut()
        self.backend = model.backend(speech)
        # References of the first release lack the middle layers, and their audio is gone.
        lacking = {f"{name}/{MIDDLE}" for name, w in speech.embeddings.items() if w.middle is None}
        self._fusion = {s: weight for s, weight in self.backend.fusion.items() if s not in lacking}
        self.streams = [name for name in self._fusion if name in model.streams]
        self.counts = {
            name: count(speech, self.windows, name)
            for name in self.streams
            if not name.endswith(EMBEDDED)
        }
        self._features: dict[str, Rows] = {}

    def features(self, stream: str) -> Rows:
        """A row for each window."""
        if stream not in self._features:
            counts = self.counts.get(stream) or count(self.speech, self.windows, stream)
            vocabulary = self.model.streams[stream].vocabulary
            self._features[stream] = vocabulary.rows(counts, self.windows.size)
        return self._features[stream]

    def scores(self, stream: str, scorer: Scorer) -> FloatArray:
        """Shape (n_windows, n_languages)."""
        linear = scorer.path if self.is_path(stream) else scorer.lattice
        if stream in self.counts:
            return linear(self.features(stream))
        return self.embedding_scores(stream, linear)

    def embedding_scores(self, stream: str, linear: Linear) -> FloatArray:
        """`linear` of each window's standardised embedding, shape (n_windows, n_outputs)."""
        # Scoring before averaging spares a wide vector for each of a long timeline's steps.
        embedded = self.speech.embeddings[recognizer_of(stream)]
        vectors = self.model.streams[stream].vocabulary.standardised(
            vectors_of(self.speech, stream)
        )
        edges_s = self.windows.edges_s / self.speech.stretch(embedded)
        return embedded.means(vectors @ linear.weights + linear.bias, edges_s)

    def is_path(self, stream: str) -> bool:
        track = self.speech.tracks.get(recognizer_of(stream))
        return track is None or not track.lattice.has_choices

    def outputs(self, pipeline: Pipeline, scorers: StreamScorers | None = None) -> FloatArray:
        """The output vector of each window, shape (n_windows, n_outputs).

        The discriminant has an output for each language, and the published pipeline one for each
        pair of languages. `scorers`, if given, replace the model's discriminants.
        """
        if pipeline == "published" and self.model.published:
            return self.model.published.outputs(self.counts)
        scorers = scorers or self.model.scorers
        scores = {name: self.scores(name, scorers.streams[name]) for name in self.streams}
        scores |= acoustic_logits(self.speech, self.windows, scorers.languages)
        return fuse(scores, self._fusion)


def acoustic_logits(
    speech: LidInput, windows: Windows, languages: tuple[str, ...]
) -> dict[str, FloatArray]:
    """Each acoustic model's language logits, shape (n_windows, n_languages), by stream name."""
    return {
        f"{name}/{LOGITS}": embedded.means(embedded.logits_of(languages), windows.edges_s)
        for name, embedded in speech.embeddings.items()
        if embedded.languages
    }


def fuse(scores: Mapping[str, FloatArray], weights: Mapping[str, float]) -> FloatArray:
    """The weighted sum of the streams' scores, which all have one shape."""
    return np.asarray(sum(weight * scores[name] for name, weight in weights.items()))
