"""The means of the `labelled` expansion: running sums of the references' features, by language."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.language.discriminant import Discriminant, Means, Scorer
from phonotact.language.inputs import WINDOW_S
from phonotact.language.model import LOGITS, Analysis, LanguageIdModel, StreamScorers

MAX_WEIGHT = 6.0
"""However long it is, a reference weighs at most this many windows: 15 s of speech."""


@dataclass
class _Sum:
    """One stream's references in one language, each weighted by its windows up to `MAX_WEIGHT`."""

    features: FloatArray
    n_references: float = 0
    size: float = 0.0
    """Their speech in windows, before any weighting."""
    weight: float = 0.0
    path_weight: float = 0.0
    squared_windows: float = 0.0
    squared_speakers: float = 0.0
    """The sums of each window's and each speaker's squared weight."""
    speakers: dict[int, float] = field(default_factory=dict)
    """Each named speaker's weight, by a hash of the name."""

    def count(self, size: float, weight: float, speaker: str | None, is_path: bool) -> None:
        """A negative `size` and `weight` take a reference out."""
        self.n_references += (sign := 1 if size > 0 else -1)
        self.size += size
        self.weight += weight
        self.path_weight += weight * is_path
        self.squared_windows += weight**2 / size if weight else 0.0
        if speaker is None:
            self.squared_speakers += sign * weight**2
            return
        before = self.speakers.pop(key := zlib.crc32(speaker.encode()), 0.0)
        self.squared_speakers += (before + weight) ** 2 - before**2
        if before + weight > 1e-6:
            self.speakers[key] = before + weight

    def __add__(self, other: "_Sum") -> "_Sum":
        """Of other speakers' references. It is only to be read."""
        totals = {name: getattr(self, name) + getattr(other, name) for name in _STORED}
        return _Sum(self.features + other.features, **totals)


_STORED = ("n_references", "size", "weight", "path_weight", "squared_windows", "squared_speakers")
_NO_SPEECH = 1e-9


class Adaptation:
    """The sums of a model's references. An update's cost does not grow with their number."""

    def __init__(self, model: LanguageIdModel) -> None:
        self._model = model
        self._sums: dict[str, dict[str, _Sum]] = {}
        """By language and stream. For a stream of logits, the sum is of posteriors."""

    def update(
        self, analysis: Analysis, language: str, speaker: str | None, sign: int, *, counts: bool
    ) -> None:
        """Add a reference (`sign` 1) or remove it (-1).

        With no `speaker`, it is taken to have a speaker of its own. If `counts` is false, as for a
        flagged reference, its language becomes known but no mean moves.
        """
        size = analysis.speech.speech_s / WINDOW_S if counts else _NO_SPEECH
        weight = sign * min(size, MAX_WEIGHT) * counts
        sums = self._sums.setdefault(language, {})

        def total(stream: str, width: int, is_path: bool) -> FloatArray:
            found = sums[stream] = sums.get(stream) or _Sum(np.zeros(width))
            found.count(sign * size, weight, speaker, is_path)
            if not found.n_references:
                del sums[stream]
            return found.features

        for name in analysis.streams:
            rows = analysis.features(name)
            features = total(name, len(self._model.streams[name].centre), analysis.is_path(name))
            each = np.float64(weight / analysis.windows.n_windows)
            np.add.at(features, rows.column, rows.value * each)
        for name, embedded in analysis.speech.embeddings.items():
            if embedded.languages:
                logits = np.average(embedded.logits, axis=0, weights=embedded.speech_s)
                total(f"{name}/{LOGITS}", len(logits), False)[:] += weight * softmax(logits)
        if not sums:
            del self._sums[language]

    def sums_of(self, language: str) -> dict[str, FloatArray]:
        """One language's sums as named arrays, which `restore` reads back."""
        arrays = {}
        for stream, total in self._sums.get(language, {}).items():
            arrays[f"features:{stream}"] = total.features
            arrays[f"totals:{stream}"] = np.array([getattr(total, name) for name in _STORED])
            arrays[f"speakers:{stream}"] = np.array(list(total.speakers.items()), np.float64)
        return arrays

    def restore(self, language: str, arrays: Mapping[str, FloatArray]) -> None:
        streams = [key.partition(":")[2] for key in arrays if key.startswith("features:")]
        self._sums[language] = {
            stream: _Sum(
                arrays[f"features:{stream}"],
                **dict(zip(_STORED, arrays[f"totals:{stream}"].tolist(), strict=True)),
                speakers={int(key): value for key, value in arrays[f"speakers:{stream}"].tolist()},
            )
            for stream in streams
        }

    def scorers(self) -> StreamScorers:
        """The scorers adapted to the references: the model's languages, then the references'."""
        taught = _taught_sums(self._model)
        if not self._sums and not taught:
            return self._model.scorers
        trained = self._model.languages
        languages = (*trained, *sorted({*self._sums, *taught} - set(trained)))
        by_language = [_both(self._sums.get(name, {}), taught.get(name, {})) for name in languages]
        streams, speech_s = {}, {}
        for name, stream in self._model.streams.items():
            sums = [found.get(name) for found in by_language]
            streams[name] = _adapt(stream, [s if s and s.weight > 1e-6 else None for s in sums])
            speech_s[name] = np.array([s.size * WINDOW_S if s else np.nan for s in sums])
            speech_s[name][: len(trained)] = np.inf
        posteriors: dict[str, dict[int, FloatArray]] = {}
        for k, found in enumerate(by_language):
            for name, total in found.items():
                if name.endswith(LOGITS) and total.weight > 1e-6:
                    posteriors.setdefault(name, {})[k] = total.features.clip(0) / total.weight
        return StreamScorers(languages, streams, speech_s, posteriors)


@lru_cache(maxsize=4)
def scorers_as_taught(model: LanguageIdModel) -> StreamScorers:
    """With its taught languages, and no reference of a user's."""
    return Adaptation(model).scorers()


@lru_cache(maxsize=4)
def _taught_sums(model: LanguageIdModel) -> dict[str, dict[str, _Sum]]:
    adaptation = Adaptation(model)
    for language, speaker, embeddings in model.taught:
        analysis = Analysis(model, model.prepare({}, embeddings))
        adaptation.update(analysis, language, speaker, 1, counts=True)
    return adaptation._sums


def _both(ours: dict[str, _Sum], theirs: dict[str, _Sum]) -> dict[str, _Sum]:
    return ours | theirs | {name: ours[name] + theirs[name] for name in ours.keys() & theirs.keys()}


def _adapt(stream: Discriminant, sums: list[_Sum | None]) -> Scorer:
    if len(sums) == len(stream.means.per_window) and not any(sums):
        return stream.scorer
    vectors = np.zeros((len(sums), len(stream.centre)), np.float32)
    per_window, per_speaker, weight, path_share = np.zeros((4, len(sums)))
    for k, total in enumerate(sums):
        if total is not None:
            weight[k], path_share[k] = total.weight, total.path_weight / total.weight
            mean = total.features / total.weight - path_share[k] * stream.path_drift
            vectors[k] = mean - stream.centre
            per_window[k] = total.squared_windows / total.weight**2
            per_speaker[k] = total.squared_speakers / total.weight**2
    return stream.adapted(Means(vectors.T, per_window, per_speaker), weight, path_share)
