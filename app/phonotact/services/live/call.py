"""A live call: its bytes in, and events out."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass

import numpy as np

from phonotact import limits
from phonotact.archive.settings import DEFAULTS
from phonotact.audio.samples import RATE, RawFormat, Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import LimitError
from phonotact.ingest.live import Heard, LiveChannels
from phonotact.lattice import Origin
from phonotact.lattice.labels import join_words
from phonotact.redaction.findings import Finding, RedactItem
from phonotact.redaction.live import AudioRedactor, LiveRedactor
from phonotact.redaction.redact import explain_erased
from phonotact.services.candidates import check_candidates
from phonotact.services.container import Services
from phonotact.services.intake import Intake
from phonotact.services.live.events import (
    EndEvent,
    HitEvent,
    LanguageEvent,
    LiveEvent,
    ReadyEvent,
    WordsEvent,
)
from phonotact.services.live.keeping import Destination, Keeper
from phonotact.services.live.rules import RuleWatch
from phonotact.services.live.spotting import Spotter
from phonotact.services.terms import SkippedTerm
from phonotact.services.transcripts import Word, timed_words
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.terms.results import Place
from phonotact.workers import ONE_THREAD

_SPARE_S = 60.0
"""A call ends this far short of the limit on a recording, so that its last audio still fits."""


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    raw: RawFormat
    queries: Sequence[TermQuery] = ()
    skipped: list[SkippedTerm] | None = None
    search: SearchOptions
    language: str | None = None
    candidates: Sequence[str] | None = None
    redact: Sequence[RedactItem] = ()
    transcript: bool = True
    destination: Destination | None = None


class Call:
    """Its methods block, and are for one thread at a time. Bad options are refused at once.

    The events do not depend on how the bytes are divided, and memory does not grow with them.
    """

    def __init__(self, services: Services, options: CallOptions) -> None:
        self._models, self._options, to = services.models, options, options.destination
        settings = services.collections.settings(to.collection) if to else DEFAULTS
        check_candidates(services, candidates := options.candidates or settings.candidates)
        ingest = services.terms_ingest(candidates=candidates)
        self._intake = Intake(ingest, settings, services.settings.opus_kbps, options.redact)
        (redaction := self._intake.redaction).check(self._models)
        self._spotter = Spotter(self._models, options.queries, options.search)
        n_channels = options.raw.channels
        self._keeper = Keeper(services, to, self._intake, n_channels) if to else None
        recording = self._keeper.recording if self._keeper else None
        self._origins = [
            Origin(recording, str(k + 1) if n_channels > 1 else None, language=options.language)
            for k in range(n_channels)
        ]
        self._channels = LiveChannels(ingest, self._origins)
        from phonotact.audio.raw import RawDecoder  # noqa: PLC0415 - these need the extra
        from phonotact.audio.voice import TICK  # noqa: PLC0415

        self._decoder = RawDecoder(options.raw)
        self._rules = RuleWatch(
            self._models, self._keeper.rules if self._keeper else {}, self._origins
        )
        self._redactor = LiveRedactor(self._models, redaction)
        self._muter = AudioRedactor(self._redactor, self._origins, has_tones=redaction.numbers)
        self._tick, self._waiting = TICK, np.empty((n_channels, 0), np.int16)
        self._n_samples, self._has_speech = 0, False
        self.ready = ReadyEvent(recording=recording, skipped=options.skipped)

    @property
    def step_s(self) -> float:
        """It does its work each time that this much more audio has come."""
        return self._tick / RATE

    @property
    def told_s(self) -> float:
        """All words up to this time have been told."""
        return self._redactor.released_s

    def accept(self, data: bytes) -> list[LiveEvent]:
        """Raises `LimitError` once the call is too long. What came before can still be finished."""
        if self._n_samples / RATE * len(self._origins) > limits.RECORDING_S - _SPARE_S:
            hours = limits.RECORDING_S / 3600
            raise LimitError(f"a call's channels may last {hours:g} hours in all")
        with ONE_THREAD:  # or BLAS's idle threads would spin, and double the CPU
            return self._take(self._decoder.accept(data))

    def flush(self) -> list[LiveEvent]:
        """There is no more audio. Gives the events that waited for more."""
        events, last = self._take(self._decoder.finish()), self._waiting
        if not self._n_samples + last.size:
            return []
        self._n_samples += last.shape[1]
        self._channels.accept(list(last))  # less than a tick, so nothing comes of it yet
        return events + self._tell(self._channels.finish(), last, is_last=True)

    def end(self, interruption: str | None = None) -> list[LiveEvent]:
        """After `flush`: store the call, if that was asked. An `interruption` cut it short."""
        duration = round(self._n_samples / RATE, 3)
        notes = [f"The call was cut short at {duration:.1f} s: {interruption}."] * bool(
            interruption
        )
        if not self._n_samples:
            return [EndEvent(duration=0.0, notes=[*notes, "No audio came, so nothing was stored."])]
        more = ["There is no speech in the audio."] * (not self._has_speech)
        findings: list[Finding] = self._redactor.findings + self._muter.tones
        if not self._keeper:
            return [EndEvent(duration=duration, notes=notes + more + explain_erased(findings))]
        info, rules = self._keeper.store(self._origins, findings, notes[0] if notes else None)
        end = EndEvent(
            duration=duration, notes=info.notes + more, recording=info.id, rules=info.rules
        )
        return [*rules, end]

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()

    def _take(self, samples: Samples) -> list[LiveEvent]:
        waiting, events = np.hstack([self._waiting, samples]), []
        while waiting.shape[1] >= self._tick:
            tick, waiting = np.hsplit(waiting, [self._tick])
            self._n_samples += self._tick
            events += self._tell(self._channels.accept(list(tick)), tick, is_last=False)
        self._waiting = waiting
        return events

    def _tell(self, heard: Heard, samples: Samples, *, is_last: bool) -> list[LiveEvent]:
        events: list[LiveEvent] = [
            LanguageEvent(
                language=language, probability=probability, start=start_s, channel=channel
            )
            for channel, language, probability, start_s in heard.languages
        ]
        named = list(map(self._intake.with_speaker, heard.passages))
        passages = self._redactor.accept(named, heard.settled_s, is_last=is_last)
        for passage in passages:
            events += self._read(passage)
        if passages and not is_last:  # at the end, the stored recording decides
            events += self._rules.settled(self.told_s)
        if keeper := self._keeper:
            keeper.announce(events)
            if keeper.keeps_audio:
                is_redacted = bool(self._intake.redaction)
                keeper.add_audio(
                    self._muter.accept(samples, is_last=is_last) if is_redacted else samples
                )
        return events

    def _read(self, passage: DecodedChannel) -> list[LiveEvent]:
        """The passage has been redacted, and nothing else is read or kept."""
        if self._keeper:
            self._keeper.add_passage(passage)
        self._has_speech |= bool(passage.timeline and passage.timeline.likeliest)
        words = self._words_in(passage)
        self._rules.accept(passage, words)
        hits = [HitEvent(**asdict(hit)) for hit in self._spotter.accept(passage)]
        if not (words and self._options.transcript):
            return [*hits]
        text = join_words([word.text for word in words])
        return [WordsEvent(text=text, words=words, channel=passage.origin.channel), *hits]

    def _words_in(self, passage: DecodedChannel) -> list[Word]:
        if not (passage.words and passage.words.label.any()):
            return []
        scored, origin = self._models.backend_for(passage).score(passage), passage.origin
        place = Place(origin.recording, origin.channel, scored.transcript, scored.timeline)
        return timed_words(place, scored.lattice)


def listen(
    services: Services, options: CallOptions, audio: Iterable[bytes]
) -> Generator[LiveEvent, None, None]:
    """A whole call's events. If the audio fails or the caller leaves, what was heard is stored."""
    with closing(Call(services, options)) as call:
        size, has_ended = round(call.step_s * options.raw.bytes_a_second), False
        try:
            yield call.ready
            for data in audio:
                for first in range(0, len(data), size):
                    yield from call.accept(data[first : first + size])
            has_ended = True
        finally:
            last = call.flush() + call.end(None if has_ended else "its listener stopped")
        yield from last
