"""The time that damage took from a stream with no timestamps, such as MP3 or raw AAC."""

import re

TAGS = (b"ID3", b"TAG", b"APETAGEX")
"""How tags begin. They are left between the frames of joined MP3s, and hold no audio."""

_PADDING = re.compile(rb"\0+(\xff[\xe0-\xff]|\Z)")
"""Zeros that end where a frame begins. A hole that was filled with zeros ends inside one."""


class ByteClock:
    """Tells time by the place in the file, as a player does when it seeks.

    It is exact at a constant bit rate, and otherwise takes the mean rate so far.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = self._decoded_bytes = 0
        self._decoded_s = 0.0

    def lost_before(self, packet: bytes, duration_s: float) -> float:
        """The seconds between the last packet that could be decoded and this, the next one."""
        start = self._data.find(packet, self._position)
        if start < 0:  # do not search the whole file again for each packet
            self._position = len(self._data)
            return 0.0
        skipped = self._data[self._position : start]
        is_damage = not (skipped.lstrip(b"\0").startswith(TAGS) or _PADDING.match(skipped))
        lost_s = len(skipped) * self._decoded_s / max(self._decoded_bytes, 1) if is_damage else 0.0
        self._position = start + len(packet)
        self._decoded_bytes += len(packet)
        self._decoded_s += duration_s
        return lost_s
