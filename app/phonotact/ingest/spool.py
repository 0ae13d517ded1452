"""Channels that wait on disk: for the rest of their recording, or for a later pass of training."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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


class SpillFile:
    """A nameless temporary file of channels. It goes with the last `Spilled` that is in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as its channels
        weakref.finalize(self, self._file.close)

    def add(self, channel: DecodedChannel) -> "Spilled":
        offset = self._file.seek(0, os.SEEK_END)
        pickle.dump(channel, self._file, pickle.HIGHEST_PROTOCOL)
        return Spilled(self, offset, (*channel.phones, *channel.embeddings))

    def __iter__(self) -> Iterator[DecodedChannel]:
        """All of them, in order."""
        offset, end = 0, self._file.seek(0, os.SEEK_END)
        while offset < end:
            channel, offset = self.read(offset), self._file.tell()
            yield channel

    def read(self, offset: int) -> DecodedChannel:
        self._file.seek(offset)
        channel: DecodedChannel = pickle.load(self._file)  # noqa: S301 - written by this run
        return channel


class Spilled(NamedTuple):
    file: SpillFile
    offset: int
    recognizers: tuple[str, ...]
    """Those that wrote the channel's phones and embeddings."""

    def load(self) -> DecodedChannel:
        return self.file.read(self.offset)
