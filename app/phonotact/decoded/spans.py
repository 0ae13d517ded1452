"""Which language is spoken when."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class LanguageSpan(NamedTuple):
    start_s: float
    end_s: float
    speech_s: float
    """The speech in it, without its pauses."""
    language: str
    probability: float


def shares_of(spans: Iterable[LanguageSpan]) -> dict[str, float]:
    """Each language's share of the speech, greatest first."""
    speech_s: dict[str, float] = defaultdict(float)
    for span in spans:
        speech_s[span.language] += span.speech_s
    ranked = sorted(speech_s, key=speech_s.__getitem__, reverse=True)
    return {language: speech_s[language] / sum(speech_s.values()) for language in ranked}
