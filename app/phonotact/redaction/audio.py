"""Key tones in a recording's audio, and that audio without what was found."""

from collections.abc import Sequence

from phonotact.audio.samples import RATE
from phonotact.audio.tones import key_tones
from phonotact.decoded.spans import TimeSpan
from phonotact.query.tree import channel_key
from phonotact.recognizers.protocol import AudioChannel
from phonotact.redaction.findings import Finding, merged, spans_on

MARGIN_S = 0.1
"""Silenced on each side of a span, since a word's sound outlasts the times that it is given."""
_BETWEEN_KEYS_S = 1.0
"""Tones this close are one finding, so that their rhythm goes too."""


def find_tones(audio: Sequence[AudioChannel]) -> list[Finding]:
    found = []
    for channel in audio:
        tones_s = (key_tones(channel.samples) / RATE + channel.offset_s).tolist()
        for start_s, end_s in merged(TimeSpan(a, b + _BETWEEN_KEYS_S) for a, b in tones_s):
            span = TimeSpan(start_s, end_s - _BETWEEN_KEYS_S)
            found.append(Finding(channel_key(channel.origin.channel), span, span, span))
    return found


def silenced(channel: AudioChannel, findings: Sequence[Finding]) -> AudioChannel:
    samples = channel.samples.copy()
    widened = [finding._replace(around=finding.muted) for finding in findings]
    for start_s, end_s in spans_on(channel.origin.channel, widened):
        edges_s = start_s - MARGIN_S, end_s + MARGIN_S
        first, stop = (max(round((edge_s - channel.offset_s) * RATE), 0) for edge_s in edges_s)
        samples[first:stop] = 0
    return channel._replace(samples=samples)
