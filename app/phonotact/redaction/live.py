"""Redacting a call while it goes on. Speech is held back until nothing later can reach it."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import TimeSpan
from phonotact.lattice import Origin
from phonotact.models.folder import Models
from phonotact.recognizers.protocol import AudioChannel
from phonotact.redaction.audio import MARGIN_S, find_tones, silenced
from phonotact.redaction.erase import erase
from phonotact.redaction.findings import MUTED_S, Finding, Redaction, find, spans_on, to_come

_CONTEXT_S = MUTED_S + 5
"""Passages that have gone are still read for this long, since a finding reaches past its words."""
_LONGEST_HOLD_S = 60.0
"""After this a passage goes, without what has been found in it. Music might hold it for ever."""
_TONES_S = 6.0
"""Whether a sound is a key tone depends on this much audio on each side."""
_BLOCK_S = 10.0


class LiveRedactor:
    """Passages in, and the same passages out, later, and without what is to be redacted."""

    def __init__(self, models: Models, redaction: Redaction) -> None:
        self._models, self._redaction = models, redaction
        self._recent: dict[str | None, deque[DecodedChannel]] = {}
        self._held: dict[str | None, deque[DecodedChannel]] = {}
        self._gone_s: dict[str | None, float] = {}
        self.findings: list[Finding] = []
        self.released_s = 0.0
        """Every channel's passages have been let go up to this time."""

    def accept(
        self, passages: Sequence[DecodedChannel], settled_s: float, *, is_last: bool
    ) -> list[DecodedChannel]:
        """At most one passage of each channel. All channels have reached `settled_s`."""
        if not self._redaction:
            self.released_s = settled_s
            return list(passages)
        for passage in passages:
            for queues in (self._recent, self._held):
                queues.setdefault(passage.origin.channel, deque()).append(passage)
        if not (is_last or (passages and settled_s)):
            return []
        windows = [
            DecodedChannel.in_sequence(recent[0].origin, [*recent])
            for recent in self._recent.values()
        ]
        models, redaction = self._models, self._redaction
        coming = [] if is_last else [f for w in windows for f in to_come(models, w, redaction)]
        overdue_s = settled_s - _LONGEST_HOLD_S
        self._note(
            found
            for found in find(models, windows, redaction)
            if found.said.start_s < overdue_s or _is_closed(found, coming)
        )
        released = []
        for channel in self._held:
            open_s = min((span.start_s for span in spans_on(channel, coming)), default=np.inf)
            released += self._release(channel, max(open_s, overdue_s))
        self.released_s = min(self._gone_s.get(channel, 0.0) for channel in self._held)
        for recent in self._recent.values():
            while recent[0].audio_end_s < self.released_s - _CONTEXT_S:
                recent.popleft()
        return released

    def _note(self, found: Iterable[Finding]) -> None:
        """A finding is seen again for as long as it is recent, and its ends may have grown."""
        for new in found:
            k = next((k for k, old in enumerate(self.findings) if _is_same(old, new)), None)
            if k is not None:
                self.findings[k] = _extended(self.findings[k], new, self.released_s)
            elif new.said.end_s > self.released_s - MUTED_S:
                self.findings.append(new)

    def _release(self, channel: str | None, safe_s: float) -> list[DecodedChannel]:
        held, going = self._held[channel], []
        while held and held[0].audio_end_s < safe_s:
            going.append(held.popleft())
        if not going:
            return []
        passage = DecodedChannel.in_sequence(going[0].origin, going)
        from_s, self._gone_s[channel] = self._gone_s.get(channel, 0.0), passage.audio_end_s
        spans = [
            TimeSpan(max(start_s, from_s), end_s)
            for start_s, end_s in spans_on(channel, self.findings)
            if end_s > from_s and start_s < passage.audio_end_s
        ]
        return [erase(passage, spans)]


def _is_closed(found: Finding, coming: Iterable[Finding]) -> bool:
    """Whether it begins before all that is still open on its channel."""
    return all(found.said.start_s < f.said.start_s for f in coming if f.channel == found.channel)


def _is_same(one: Finding, other: Finding) -> bool:
    overlap_s = min(one.said.end_s, other.said.end_s) - max(one.said.start_s, other.said.start_s)
    return one.channel == other.channel and overlap_s > 0


def _extended(old: Finding, new: Finding, released_s: float) -> Finding:
    """A start that has gone stays as it was: the words before it may no longer be recent."""
    is_open = new.said.start_s >= released_s
    said, around, muted = (
        TimeSpan(min(a.start_s, b.start_s) if is_open else a.start_s, max(a.end_s, b.end_s))
        for a, b in [(old.said, new.said), (old.around, new.around), (old.muted, new.muted)]
    )
    return Finding(old.channel, said, around, muted)


class AudioRedactor:
    """A call's samples in, and the same samples out, later, and silent where they must be."""

    def __init__(self, words: LiveRedactor, origins: Sequence[Origin], *, has_tones: bool) -> None:
        self._words, self._origins, self._has_tones = words, origins, has_tones
        self._blocks: list[Samples] = []
        self._first = self._n_gone = 0
        """The number of the first sample that is held, and of the first that has not been given."""
        self.tones: list[Finding] = []

    def accept(self, samples: Samples, *, is_last: bool) -> Samples:
        """Both have shape (n_channels, n_samples). Call it after the words' `accept`."""
        self._blocks.append(samples)
        safe = round((self._words.released_s - MUTED_S - MARGIN_S) * RATE)
        if not is_last and safe < self._n_gone + _BLOCK_S * RATE:
            return samples[:, :0]
        held = np.hstack(self._blocks)
        channels = [
            AudioChannel(origin, own, self._first / RATE)
            for origin, own in zip(self._origins, held, strict=True)
        ]
        if self._has_tones:
            self.tones += [tone for tone in find_tones(channels) if tone not in self.tones]
        findings = [*self._words.findings, *self.tones]
        cleared = np.array([silenced(channel, findings).samples for channel in channels])
        going = cleared[:, self._n_gone - self._first : None if is_last else safe - self._first]
        self._n_gone += going.shape[1]
        first = max(self._n_gone - round(_TONES_S * RATE), 0)
        self._blocks, self._first = [held[:, first - self._first :].copy()], first
        return going
