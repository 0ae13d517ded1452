"""The probability of each language over time, as the audio shows it or a file states it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.spans import LanguageSpan
from phonotact.lattice import Origin, Turn
from phonotact.lazy import lazy
from phonotact.text.languages import language_code

_DIGITS = 3
"""Probabilities are rounded so that an archive can keep them exactly, in little room."""


@dataclass(frozen=True, eq=False)
class LanguageTimeline:
    """Windows of speech, in order of time. A moment in a pause belongs to the nearest window."""

    start_s: FloatArray
    end_s: FloatArray
    languages: tuple[str, ...]
    probability: FloatArray
    """Shape (n_windows, n_languages). Languages that are unlikely everywhere may be left out."""
    duration_s: float
    """That of the audio, with its silence."""
    is_stated: bool = False
    """Whether it is only what a file or a user says, and not from the audio."""

    @classmethod
    def stated(cls, origin: Origin, duration_s: float) -> "LanguageTimeline | None":
        """None if no language is stated."""
        turns = origin.languages
        if not turns and origin.language:
            turns = (Turn(0.0, duration_s, language_code(origin.language) or origin.language),)
        if not turns:
            return None
        start_s, end_s, names = map(np.array, zip(*turns, strict=True))
        languages = tuple(dict.fromkeys(names.tolist()))
        probability = (names[:, None] == np.array(languages)).astype(np.float64)
        return cls(start_s, end_s, languages, probability, duration_s, is_stated=True)

    @classmethod
    def join(cls, parts: Sequence["LanguageTimeline"], duration_s: float) -> "LanguageTimeline":
        """Of parts that follow each other in time."""
        languages = tuple(dict.fromkeys(name for part in parts for name in part.languages))
        columns = [np.concatenate([part.of_language(name) for part in parts]) for name in languages]
        return cls(
            start_s=np.concatenate([np.empty(0), *(part.start_s for part in parts)]),
            end_s=np.concatenate([np.empty(0), *(part.end_s for part in parts)]),
            languages=languages,
            probability=np.column_stack(columns).round(_DIGITS) if columns else np.empty((0, 0)),
            duration_s=duration_s,
        )

    def shifted(self, offset_s: float) -> "LanguageTimeline":
        start_s, end_s = self.start_s + offset_s, self.end_s + offset_s
        return replace(self, start_s=start_s, end_s=end_s, duration_s=self.duration_s + offset_s)

    @lazy
    def likeliest(self) -> list[str]:
        """Each window's language."""
        best = self.probability.argmax(axis=1).tolist() if self.languages else []
        return [self.languages[k] for k in best]

    def of_language(self, language: str) -> FloatArray:
        """Its probability in each window."""
        if language not in self.languages:
            return np.zeros(len(self.start_s))
        return self.probability[:, self.languages.index(language)]

    def probability_at(self, language: str, time_s: FloatArray) -> FloatArray:
        """0 throughout if there is no speech."""
        return np.append(self.of_language(language), 0.0)[self._between_s.searchsorted(time_s)]

    def language_at(self, time_s: float) -> str | None:
        if not self.probability.size:
            return None
        window = self._between_s.searchsorted(time_s)
        return self.languages[int(self.probability[window].argmax())]

    def spans(self) -> list[LanguageSpan]:
        """One for each window."""
        windows = zip(self.start_s.tolist(), self.end_s.tolist(), self.probability, strict=True)
        return [
            LanguageSpan(start_s, end_s, end_s - start_s, language, float(row.max()))
            for (start_s, end_s, row), language in zip(windows, self.likeliest, strict=True)
        ]

    @lazy
    def _between_s(self) -> FloatArray:
        return np.maximum.accumulate(self.end_s[:-1] + self.start_s[1:]) / 2
