"""What a call leaves in its collection: events while it goes on, and a recording at its end.

Until then its passages and audio wait in nameless files, which get nothing that is to be redacted.
"""

import secrets
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from phonotact import limits
from phonotact.archive import recordings, rules
from phonotact.archive.entries import Metadata
from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.spans import explain_wordless
from phonotact.errors import LimitError, PreconditionError, StoreError, quoted
from phonotact.ingest.spool import SpillFile
from phonotact.lattice import Origin
from phonotact.redaction.findings import Finding
from phonotact.services.collection_info import RecordingInfo
from phonotact.services.collections import LiveCall, SettingsChangedError
from phonotact.services.container import Services
from phonotact.services.events import as_event
from phonotact.services.intake import NOT_KEPT, Intake
from phonotact.services.live.events import HitEvent, LanguageEvent, LiveEvent, RuleEvent
from phonotact.services.lookups import check_name
from phonotact.services.preconditions import ANY, Precondition
from phonotact.store import events, jobs
from phonotact.store.events import NewEvent

_PATIENCE_S, _RETRY_S = 90.0, 2.0
"""A call cannot be sent again, so storing it outlasts a short outage of the database."""
_IF_NEW = Precondition(if_none_match=(ANY,))
_TOO_LONG = "The audio was not kept, since it is too long to be redacted a second time."


class Destination(NamedTuple):
    collection: str
    recording: str | None
    """By default, the time and a few random digits."""
    metadata: Metadata
    keep_audio: bool


class Keeper:
    """It never replaces a recording: if the id is taken, the call gets `ID-2`, and so on."""

    def __init__(
        self, services: Services, to: Destination, intake: Intake, n_channels: int
    ) -> None:
        self._services, self._to, self._intake = services, to, intake
        if services.database.is_read_only():
            raise StoreError("the database is read-only, so the call could not be stored")
        with services.database.read() as connection:
            check_name(connection, to.collection)
            collection = recordings.find_collection(connection, to.collection)
            self.rules = {} if collection is None else rules.read(connection, collection)
        self._wanted = to.recording or f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self.recording = self._announced_as = self._free_id()
        self._passages = SpillFile()
        self._writer, self._unwritten = ThreadPoolExecutor(1), deque[NewEvent]()
        self._told_rules: set[str] = set()
        self.keeps_audio = intake.settings.keeps_audio(is_asked=to.keep_audio)
        if self.keeps_audio:
            from phonotact.audio.opus import Encoder  # noqa: PLC0415 - it needs the extra

            self._copy = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
            self._encoder = Encoder(self._copy, n_channels, intake.opus_kbps)

    def add_passage(self, passage: DecodedChannel) -> None:
        self._passages.add(passage)

    def add_audio(self, samples: Samples) -> None:
        """Shape (n_channels, n_samples)."""
        if samples.size:
            self._encoder.accept(list(samples))

    def announce(self, told: Iterable[LiveEvent]) -> None:
        """They are written on another thread, so that a busy database does not hold up the call."""
        for event in told:
            if new := _logged(event, self.recording):
                self._told_rules |= {event.rule} if isinstance(event, RuleEvent) else set()
                self._unwritten.append(new)
                self._writer.submit(self._write_events)  # after a fault, the next one tries again

    def store(
        self, origins: Sequence[Origin], found: Sequence[Finding], interruption: str | None
    ) -> tuple[RecordingInfo, list[RuleEvent]]:
        """Also gives the rules that hold and had not been settled."""
        self._writer.shutdown(cancel_futures=True)
        channels, copy, notes = self._channels(origins), self._audio(), list[str]()
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            try:
                self._write_events()
                info = self._put(channels, copy, found, interruption)
                break
            except SettingsChangedError:
                continue
            except PreconditionError:
                self.recording, self._told_rules = self._free_id(), set()
            except StoreError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_S)
        if self.recording != self._wanted:
            notes.append(f"The id {quoted(self._wanted)} was taken, so the call has another.")
        notes += [NOT_KEPT] * (self._to.keep_audio and not self.keeps_audio)
        return replace(info, notes=info.notes + notes), self._late_rules(info.duration)

    def close(self) -> None:
        self._writer.shutdown(wait=False, cancel_futures=True)
        if self.keeps_audio:
            self._encoder.close()
            self._copy.close()

    def _free_id(self) -> str:
        """One that no recording, job or other live call has."""
        name, stem = self._to.collection, self._wanted[: limits.NAME_CHARACTERS - 8]
        with self._services.database.read() as connection:
            collection = recordings.find_collection(connection, name)
            return next(
                id_
                for id_ in (self._wanted if n == 1 else f"{stem}-{n}" for n in count(1))
                if not (collection is not None and recordings.find(connection, collection, [id_]))
                and not jobs.open_jobs(connection, name, [id_])
                and not any(e.type != "failed" for e in events.of_recording(connection, name, id_))
            )

    def _write_events(self) -> None:
        if new := list(self._unwritten.copy()):
            with self._services.database.write() as connection:
                events.add(connection, self._to.collection, new)
            for _ in new:
                self._unwritten.popleft()

    def _channels(self, origins: Sequence[Origin]) -> list[DecodedChannel]:
        passages, channels = list(self._passages), []
        for origin in origins:
            own = [each for each in passages if each.origin.channel == origin.channel]
            whole = DecodedChannel.in_sequence(origin, own)
            channels.append(
                replace(whole, remarks=(*explain_wordless(whole.wordless, origin.channel),))
            )
        return channels

    def _audio(self) -> bytes | None:
        if not self.keeps_audio:
            return None
        self._encoder.finish()
        self._copy.seek(0)
        return self._copy.read()

    def _put(
        self,
        channels: list[DecodedChannel],
        copy: bytes | None,
        found: Sequence[Finding],
        interruption: str | None,
    ) -> RecordingInfo:
        collections, models, to = self._services.collections, self._services.models, self._to
        intake = replace(self._intake, settings=collections.settings(to.collection))
        sought, notes = self._intake.redaction, []
        if intake.redaction != sought:
            with self._services.database.write(erases=True) as connection:
                events.erase_speech(connection, to.collection, self._announced_as)
        try:
            channels, audio = intake.prepare_live(models, channels, copy, found, sought)
        except LimitError:
            channels, audio = intake.prepare_live(models, channels, None, found, sought)
            notes.append(_TOO_LONG)
        info = collections.put(
            to.collection,
            self.recording,
            channels,
            to.metadata,
            audio,
            precondition=_IF_NEW,
            prepared_under=intake.settings,
            call=LiveCall(self._told_rules, interruption),
        )
        return replace(info, notes=info.notes + notes)

    def _late_rules(self, duration_s: float) -> list[RuleEvent]:
        """They are read from the log, so they are the stored recording's."""
        with self._services.database.read() as connection:
            rows = events.of_recording(connection, self._to.collection, self.recording)
        return [
            RuleEvent(
                rule=event.rule,
                probability=event.probability or 0.0,
                at=duration_s,
                hits=event.hits or [],
                quotes=event.quotes,
            )
            for event in map(as_event, rows)
            if event.rule is not None and event.rule not in self._told_rules
        ]


def _logged(event: LiveEvent, recording: str) -> NewEvent | None:
    """As the log has it, if at all. That holds no speech but the quotes of a rule that asks."""
    match event:
        case LanguageEvent():
            return NewEvent(
                "language", recording, {k: v for k, v in vars(event).items() if k != "type"}
            )
        case HitEvent():
            place = {"channel": event.channel, "start": event.start, "end": event.end}
            about = {"term": event.term, "probability": event.score, "language": event.language}
            return NewEvent("hit", recording, about | place)
        case RuleEvent():
            about = {"rule": event.rule, "probability": event.probability, "backfill": False}
            return NewEvent(
                "rule", recording, about | {"hits": [*map(asdict, event.hits)]}, event.quotes
            )
    return None
