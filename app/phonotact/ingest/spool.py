"""Channels that wait for the rest of their recording, which may be in any later file."""

import pickle
from pathlib import Path

from phonotact.decoded.channel import DecodedChannel
from phonotact.ingest.digest import digest


class Spool:
    """Channels by their source's number and their recording's id.

    With a `folder` they wait on disk, where worker processes can read them. Without, in memory.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._held: dict[tuple[int, str], list[DecodedChannel]] = {}

    def add(self, source: int, channel: DecodedChannel) -> None:
        key = source, channel.origin.recording or ""
        if self._folder is None:
            self._held.setdefault(key, []).append(channel)
            return
        with (self._folder / digest(*key)).open("ab") as file:
            pickle.dump(channel, file)

    def get(self, source: int, recording: str) -> list[DecodedChannel]:
        if self._folder is None:
            return self._held.get((source, recording), [])
        channels = []
        if (path := self._folder / digest(source, recording)).exists():
            with path.open("rb") as file:
                while file.peek(1):
                    channels.append(pickle.load(file))  # noqa: S301 - written by this run
        return channels
