"""From a recording's decoded channels to what its collection's settings let be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonotact.archive.settings import CollectionSettings
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import blame
from phonotact.formats.read import Output
from phonotact.ingest.audio import as_opus, audio_channels
from phonotact.ingest.speech import Ingest
from phonotact.lazy import lazy
from phonotact.models.folder import Models
from phonotact.query.tree import channel_key
from phonotact.redaction.audio import find_tones, silenced
from phonotact.redaction.findings import Finding, Redaction, RedactItem, find
from phonotact.redaction.redact import erased

NOT_KEPT = "The audio was not kept, since the collection's `keep_audio` is false."
_NOT_NAMED = "Its one channel may hold both sides of the call, so `channels` did not name it."


class Prepared(NamedTuple):
    channels: list[DecodedChannel]
    audio: bytes | None
    """The compact copy to keep."""


@dataclass(frozen=True)
class Intake:
    """Every door prepares what it stores with one of these. Workers may be sent it."""

    ingest: Ingest
    settings: CollectionSettings
    opus_kbps: int
    redact: Sequence[RedactItem] = ()
    """What the request asks to have redacted, besides what the collection does."""

    @lazy
    def redaction(self) -> Redaction:
        return Redaction.of([*self.settings.redact, *self.redact])

    def prepare(
        self,
        models: Models,
        channels: Sequence[DecodedChannel],
        audio: Output | None,
        *,
        keep_audio: bool,
        came_with_words: bool,
    ) -> Prepared:
        """`keep_audio` is what the request asks, which the collection may overrule.

        If the audio `came_with_words`, the channels are another recognizer's.
        """
        is_kept = self.settings.keeps_audio(is_asked=keep_audio)
        named = _named(channels, self.settings.channels)
        if keep_audio and not is_kept:
            named = [_noting(channel, NOT_KEPT) for channel in named]
        kept = audio_channels(audio)[0] if audio and is_kept else []
        if redaction := self.redaction:
            findings = find(models, named, redaction)
            if audio and kept and came_with_words:
                # Their times may be a subtitle's, and their recognizer may have masked the digits.
                with blame("audio"):
                    findings += find(models, self.ingest.recognize(audio), redaction)
            findings += find_tones(kept) if redaction.numbers else []
            named, kept = erased(named, findings), [silenced(each, findings) for each in kept]
        return Prepared(named, as_opus(kept, self.opus_kbps) if kept else None)

    def prepare_live(
        self,
        models: Models,
        channels: Sequence[DecodedChannel],
        copy: bytes | None,
        found: Sequence[Finding],
        sought: Redaction,
    ) -> Prepared:
        """A call whose words and compact `copy` have lost what was `found` of the `sought`.

        The whole is read once more, since the collection may have come to redact more.
        """
        named = _named(channels, self.settings.channels)
        copy = copy if self.settings.keeps_audio(is_asked=True) else None
        if not (redaction := self.redaction):
            return Prepared(erased(named, found), copy)
        more = find(models, named, redaction)
        if copy and (more or redaction != sought):
            kept = audio_channels(Output(copy))[0]
            more += find_tones(kept) if redaction.numbers else []
            copy = as_opus([silenced(each, more) for each in kept], self.opus_kbps)
        return Prepared(erased(named, [*found, *more]), copy)

    def with_speaker(self, passage: DecodedChannel) -> DecodedChannel:
        """Part of a live call, as said by the speaker whom the collection has for its channel."""
        is_mono = passage.origin.channel is None
        return passage if is_mono else _with_speaker(passage, self.settings.channels)

    @property
    def recipe(self) -> list[object]:
        """What it does to speech, with a stable `repr`. It is empty under the default settings."""
        return [*sorted(self.settings.channels.items()), *[self.redaction] * bool(self.redaction)]


def _named(channels: Sequence[DecodedChannel], speakers: Mapping[str, str]) -> list[DecodedChannel]:
    """Each channel's words, as said by the speaker whom the collection has for that channel."""
    keys = [channel_key(channel.origin.channel) for channel in channels]
    if speakers and keys == [channel_key(None)]:
        return [_noting(channels[0], _NOT_NAMED)]
    return [_with_speaker(channel, speakers) for channel in channels]


def _with_speaker(channel: DecodedChannel, speakers: Mapping[str, str]) -> DecodedChannel:
    by_key = {channel_key(name): speaker for name, speaker in speakers.items()}
    speaker = by_key.get(channel_key(channel.origin.channel))
    return channel if speaker is None else _said_by(channel, speaker)


def _said_by(channel: DecodedChannel, name: str) -> DecodedChannel:
    """Any speakers that it has keep their numbers, since they may talk at once."""
    words = channel.words
    assert words is not None
    origin = replace(words.origin, speakers=(name,) * max(len(words.origin.speakers), 1))
    speaker = np.maximum(words.arc_speakers, np.int32(1))
    return replace(channel, words=replace(words, origin=origin, speaker=speaker))


def _noting(channel: DecodedChannel, note: str) -> DecodedChannel:
    return replace(channel, remarks=(*channel.remarks, note))
