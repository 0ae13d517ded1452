"""What the jobs that run over a whole collection share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from phonotact.archive.recordings import RecordingEntry
from phonotact.models import folder

models_of = folder.load_once


@dataclass
class Report:
    stored: int = 0
    seconds: float = 0.0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)

    def count(self, entries: Iterable[RecordingEntry]) -> None:
        for entry in entries:
            self.stored += 1
            self.seconds += sum(channel.duration_s for channel in entry.channels)
