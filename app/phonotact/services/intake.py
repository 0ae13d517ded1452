"""From a recording's decoded channels to what its collection's settings let be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonotact.archive.settings import CollectionSettings
from phonotact.decoded.channel import DecodedChannel
from phonotact.formats.read import Output
from phonotact.ingest.audio import compact_copy
from phonotact.query.tree import channel_key

NOT_KEPT = "The audio was not kept, since the collection's `keep_audio` is false."
_NOT_NAMED = "Its one channel may hold both sides of the call, so `channels` did not name it."


class Prepared(NamedTuple):
    channels: list[DecodedChannel]
    audio: bytes | None
    """The compact copy to keep."""


@dataclass(frozen=True)
class Intake:
    """Every door prepares what it stores with one of these. Workers may be sent it."""

    settings: CollectionSettings
    opus_kbps: int

    def prepare(
        self, channels: Sequence[DecodedChannel], audio: Output | None, *, keep_audio: bool
    ) -> Prepared:
        """`keep_audio` is what the request asks, which the collection may overrule."""
        is_kept = self.settings.keeps_audio(is_asked=keep_audio)
        named = _named(channels, self.settings.channels)
        if keep_audio and not is_kept:
            named = [_noting(channel, NOT_KEPT) for channel in named]
        return Prepared(named, compact_copy(audio, self.opus_kbps) if audio and is_kept else None)

    @property
    def recipe(self) -> list[object]:
        """What it does to speech, with a stable `repr`. It is empty under the default settings."""
        return [*sorted(self.settings.channels.items())]


def _named(channels: Sequence[DecodedChannel], speakers: Mapping[str, str]) -> list[DecodedChannel]:
    """Each channel's words, as said by the speaker whom the collection has for that channel."""
    by_key = {channel_key(channel): speaker for channel, speaker in speakers.items()}
    keys = [channel_key(channel.origin.channel) for channel in channels]
    if by_key and keys == [channel_key(None)]:
        return [_noting(channels[0], _NOT_NAMED)]
    return [
        _said_by(channel, by_key[key]) if key in by_key else channel
        for channel, key in zip(channels, keys, strict=True)
    ]


def _said_by(channel: DecodedChannel, name: str) -> DecodedChannel:
    """Any speakers that it has keep their numbers, since they may talk at once."""
    words = channel.words
    assert words is not None
    origin = replace(words.origin, speakers=(name,) * max(len(words.origin.speakers), 1))
    speaker = np.maximum(words.arc_speakers, np.int32(1))
    return replace(channel, words=replace(words, origin=origin, speaker=speaker))


def _noting(channel: DecodedChannel, note: str) -> DecodedChannel:
    return replace(channel, remarks=(*channel.remarks, note))
