"""Most recognizers mix a call's channels down, and write one transcript for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.mel import HOP
from phonotact.audio.samples import Samples
from phonotact.decoded.channel import DecodedChannel
from phonotact.formats.nist import channel_of
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S, Lattice
from phonotact.lattice.posteriors import best_arcs
from phonotact.recognizers.protocol import AudioChannel

_FAINT_DB = 10.0
"""A channel this far under another holds only its crosstalk."""
_TURN_PAUSE_S = 0.5


def as_transcribed(
    audio: list[AudioChannel], written: Sequence[DecodedChannel]
) -> list[AudioChannel]:
    """The audio as it was heard by whatever wrote one channel of words for it.

    A CTM must name a channel, and names the first for a mix too. Then the sound decides: the
    first is mixed with those turns of the others in which some of its words were said.
    """
    words = written[0].words if len(written) == 1 else None
    if len(audio) < 2 or words is None:
        return audio
    numbers = [channel_of("", channel.origin.channel) for channel in audio]
    named = channel_of("", words.origin.channel)
    if named in numbers[1:]:
        return audio
    parts = [channel.samples for channel in audio]
    if words.origin.channel and named == numbers[0]:
        parts[1:] = _turns_with_words(_word_frames(words, audio[0].offset_s), *parts)
        if not any(part.any() for part in parts[1:]):
            return audio
    mix = np.zeros(max(map(len, parts)), np.int16)
    headroom_bits = (len(parts) - 1).bit_length()
    for part in parts:
        mix[: len(part)] += part >> headroom_bits
    origin = replace(audio[0].origin, channel=words.origin.channel)
    return [AudioChannel(origin, mix, audio[0].offset_s)]


def _word_frames(words: Lattice, offset_s: float) -> IntArray:
    """The first 10 ms frame of each best word and the one after its last, shape (n_words, 2)."""
    arcs = best_arcs(words)
    arcs = arcs[words.label[arcs] != EMPTY]
    spans_s = np.column_stack([words.start_s[arcs], words.end_s[arcs]]) - offset_s
    return np.asarray(spans_s * FINE_FRAMES_PER_S, np.int64).clip(0)


def _turns_with_words(spans: IntArray, first: Samples, *others: Samples) -> Iterator[Samples]:
    """Each of the others, silent but for turns with a word in which `first` has little speech."""
    from phonotact.audio import voice  # noqa: PLC0415 - it needs the extra

    def speech_energies(activity: VoiceActivity) -> FloatArray:
        until = np.r_[0, np.cumsum(activity.is_speech * 10 ** (activity.level_db / 10))]
        return np.asarray(np.diff(until[spans.clip(max=len(until) - 1)])[:, 0])

    least = speech_energies(voice.detect(first)) * 10 ** (_FAINT_DB / 10)
    for samples in others:
        activity, turns = voice.detect(samples), np.zeros_like(samples)
        starts, stops = np.sort(spans[speech_energies(activity) > least], axis=0).T
        for start, stop in activity.runs(_TURN_PAUSE_S).tolist():
            if starts.searchsorted(stop) > stops.searchsorted(start, "right"):
                turns[start * HOP : stop * HOP] = samples[start * HOP : stop * HOP]
        yield turns
