"""The `labelled` expansion: running sums of the references' features, by language."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.language.discriminant import Discriminant, Means, Scorer
from phonotact.language.inputs import CHUNK_S
from phonotact.language.model import Analysis, LanguageIdModel, StreamScorers

ENROL_S = 60.0
"""The speech that a new language needs before it is scored."""


@dataclass
class _Sum:
    """One stream's references in one language. Sizes are in chunks."""

    features: FloatArray
    size: float = 0.0
    path_size: float = 0.0
    squared_speakers: float = 0.0
    speakers: Counter[str] = field(default_factory=Counter)
    n_references: int = 0


class Adaptation:
    """Adding or removing a reference costs what scoring it does, however many there are."""

    def __init__(self, model: LanguageIdModel) -> None:
        self._model = model
        self._sums: dict[str, dict[str, _Sum]] = {name: {} for name in model.streams}

    def update(self, analysis: Analysis, language: str, speaker: str | None, sign: int) -> None:
        """Add (`sign` 1) or remove (-1) a reference. With no `speaker`, it counts as a new one."""
        size = analysis.speech.speech_s / CHUNK_S
        for name, rows in analysis.features.items():
            sums = self._sums[name]
            if language not in sums:
                sums[language] = _Sum(np.zeros(len(self._model.streams[name].centre)))
            total = sums[language]
            np.add.at(total.features, rows.column, rows.value * (sign * analysis.chunks.size[0]))
            total.size += sign * size
            total.path_size += sign * size * analysis.is_path(name)
            if speaker is None:
                total.squared_speakers += sign * size**2
            else:
                before = total.speakers[speaker]
                total.speakers[speaker] += sign * size  # type: ignore[assignment]
                total.squared_speakers += total.speakers[speaker] ** 2 - before**2
            total.n_references += sign
            if not total.n_references:
                del sums[language]

    def speech_s(self) -> dict[str, float]:
        """The speech in each language's references."""
        speech: dict[str, float] = {}
        for sums in self._sums.values():
            for language, total in sums.items():
                speech[language] = max(speech.get(language, 0.0), total.size * CHUNK_S)
        return speech

    def scorers(self) -> StreamScorers:
        """The scorers adapted to the references: the model's languages, then the enrolled ones."""
        if not any(self._sums.values()):
            return self._model.scorers
        enough = {language for language, speech_s in self.speech_s().items() if speech_s >= ENROL_S}
        languages = (*self._model.languages, *sorted(enough - set(self._model.languages)))
        streams = {
            name: _adapt(stream, [self._sums[name].get(language) for language in languages])
            for name, stream in self._model.streams.items()
        }
        return StreamScorers(languages, streams)


def _adapt(stream: Discriminant, sums: list[_Sum | None]) -> Scorer:
    vectors = np.zeros((len(sums), len(stream.centre)), np.float32)
    per_chunk, per_speaker = np.full(len(sums), np.inf), np.zeros(len(sums))
    for k, total in enumerate(sums):
        if total is not None:
            mean = (total.features - total.path_size * stream.path_drift) / total.size
            vectors[k] = mean - stream.centre
            per_chunk[k], per_speaker[k] = 1 / total.size, total.squared_speakers / total.size**2
    path_share = np.array([total.path_size / total.size if total else 0.0 for total in sums])
    return stream.adapted(Means(vectors.T, per_chunk, per_speaker), path_share)
