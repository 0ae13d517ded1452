"""A live call's channels in, as they are spoken, and final passages and languages out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import LanguageSpan
from phonotact.ingest.speech import Ingest
from phonotact.lattice import Origin

_SURE, _LIKELY = 0.97, 0.5
_PATIENCE_S = 1.2
"""A channel's first language is told once it is `_SURE`, or `_LIKELY` after this much speech."""
_CHANGED = 0.8
"""Another language is told from this probability."""

_ECHO_S = 1.5
"""An echo comes at most this long after its source."""


class LanguageChange(NamedTuple):
    channel: str | None
    language: str
    probability: float
    start_s: float


class Heard(NamedTuple):
    passages: list[DecodedChannel]
    """They are final, and on the call's clock. A channel's follow each other with no gap."""
    languages: list[LanguageChange]
    settled_s: float
    """Every channel's passages have reached this time."""


class LiveChannels:
    """It keeps only the last few seconds, and the results do not depend on how samples arrive."""

    def __init__(self, ingest: Ingest, origins: Sequence[Origin]) -> None:
        self._origins, self._streams = origins, list(map(ingest.open_live, origins))
        self._waiting = np.empty((len(origins), 0), np.int16)
        self._told: list[str | None] = [None] * len(origins)

    def accept(self, samples: Sequence[Samples]) -> Heard:
        """The next samples of each channel, equally many."""
        from phonotact.audio.voice import TICK  # noqa: PLC0415 - it needs the extra

        waiting, heard = np.hstack([self._waiting, np.array(samples)]), Heard([], [], 0.0)
        n_taken = waiting.shape[1] // TICK * TICK
        for first in range(0, n_taken, TICK):
            self._tick(waiting[:, first : first + TICK], heard, is_last=False)
        self._waiting = waiting[:, n_taken:].copy()
        return heard._replace(settled_s=min(stream.final_s for stream in self._streams))

    def finish(self) -> Heard:
        self._tick(self._waiting, heard := Heard([], [], 0.0), is_last=True)
        return heard._replace(settled_s=max(each.audio_end_s for each in heard.passages))

    def _tick(self, samples: Samples, heard: Heard, *, is_last: bool) -> None:
        for stream, tick in zip(self._streams, samples, strict=True):
            stream.listen(tick)
        cleaned: list[Samples] = []
        for k, stream in enumerate(self._streams):
            is_due, speaks = is_last or stream.is_due, stream.spoke_since(stream.final_s)
            if not (is_due or (speaks and self._told[k] is None)):
                continue
            others = (other for other in self._streams if other is not stream)
            if speaks and any(other.spoke_since(stream.final_s - _ECHO_S) for other in others):
                cleaned = cleaned or self._without_crosstalk()
            own = cleaned[k] if cleaned and speaks else stream.samples
            if is_due:
                heard.passages.extend(stream.finish(own) if is_last else [stream.advance(own)])
            if run := stream.run if is_due else stream.guess(own):
                heard.languages.extend(self._news(k, run, is_final=is_due))

    def _without_crosstalk(self) -> list[Samples]:
        from phonotact.audio.crosstalk import without_crosstalk  # noqa: PLC0415 - as above

        return without_crosstalk([stream.samples for stream in self._streams])

    def _news(self, k: int, run: LanguageSpan, *, is_final: bool) -> list[LanguageChange]:
        if self._told[k]:
            least = _CHANGED
        else:
            least = _LIKELY if is_final or run.speech_s >= _PATIENCE_S else _SURE
        if run.language == self._told[k] or run.probability < least:
            return []
        self._told[k] = run.language
        probability, start_s = round(run.probability, 3), round(run.start_s, 3)
        return [LanguageChange(self._origins[k].channel, run.language, probability, start_s)]
