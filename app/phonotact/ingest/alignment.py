"""Bring together what several recognizers made of the same channel."""

from collections.abc import Sequence

from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError
from phonotact.formats.nist import channel_of

OTHER_RECORDINGS = "the phones or the audio are for other recordings than the words"


def line_up(groups: Sequence[Sequence[DecodedChannel]]) -> list[DecodedChannel]:
    """Join the channels that are the same channel of the same recording. A group is one file's.

    Files that hold one recording each belong together, whatever they call it.
    """
    if len(groups) == 1:
        return list(groups[0])
    if all(len(group) == 1 for group in groups):
        return [DecodedChannel.joined(*(group[0] for group in groups))]
    is_one_recording = all(len({c.origin.recording for c in group}) == 1 for group in groups)
    joined: dict[tuple[str, str], DecodedChannel] = {}
    for group in groups:
        names = [
            ("" if is_one_recording else c.origin.recording or "", c.origin.channel or "")
            for c in group
        ]
        keys = [channel_of(*name) for name in names]
        if len(set(keys)) < len(keys):  # the file has both a channel A and a channel 1
            keys = names
        if len(set(keys)) < len(keys):
            raise InputError("two files have the same recording id, so neither can be lined up")
        for key, channel in zip(keys, group, strict=True):
            joined[key] = joined[key].joined(channel) if key in joined else channel
    return list(joined.values())


def with_words(channels: Sequence[DecodedChannel]) -> list[DecodedChannel]:
    """The channels that have words. Raises if no phones or audio lined up with any of them."""
    worded = [channel for channel in channels if channel.words]
    if len(worded) < len(channels) and not any(c.phones or c.embeddings for c in worded):
        raise InputError(OTHER_RECORDINGS, "phones")
    return worded
