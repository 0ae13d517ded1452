"""The report of a command that runs over a whole collection."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from phonotact.archive.recordings import RecordingEntry
from phonotact.decoded.spans import explain_wordless


@dataclass
class Report:
    stored: int = 0
    seconds: float = 0.0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def count(self, entries: Iterable[RecordingEntry]) -> None:
        for entry in entries:
            self.stored += 1
            self.seconds += sum(channel.duration_s for channel in entry.channels)
            for channel in entry.channels:
                notes = explain_wordless(channel.wordless, channel.name)
                self.notes += [f"{entry.name}: {note}" for note in notes]
