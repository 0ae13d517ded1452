"""Which language is spoken when."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_SPANS_NAMED = 5


class TimeSpan(NamedTuple):
    start_s: float
    end_s: float


def explain_wordless(spans: Sequence[TimeSpan], channel: str | None) -> list[str]:
    """A note on where a channel has speech that got no words, if it has any."""
    places = [f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in spans[:_SPANS_NAMED]]
    more = f" and {len(spans) - len(places)} more places" if spans[_SPANS_NAMED:] else ""
    where = f"{', '.join(places)}{more}" + (f" of channel {channel}" if channel else "")
    note = f"Speech at {where} has no words, so a term there can be found only by its sound."
    return [note] if spans else []


class LanguageSpan(NamedTuple):
    start_s: float
    end_s: float
    speech_s: float
    """The speech in it, without its pauses."""
    language: str
    probability: float


def shares_of(spans: Iterable[LanguageSpan]) -> dict[str, float]:
    """Each language's share of the speech, greatest first."""
    return shares_of_speech((span.language, span.speech_s) for span in spans)


def shares_of_speech(amounts: Iterable[tuple[str, float]]) -> dict[str, float]:
    """`shares_of`, from pairs of a language and some seconds of its speech."""
    speech_s: dict[str, float] = defaultdict(float)
    for language, amount_s in amounts:
        speech_s[language] += amount_s
    ranked = sorted(speech_s, key=speech_s.__getitem__, reverse=True)
    return {language: speech_s[language] / sum(speech_s.values()) for language in ranked}
