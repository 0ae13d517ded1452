"""From an audio file to 16 kHz samples, on the file's own clock."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from phonotact import limits, work
from phonotact.audio import container
from phonotact.audio.channels import distinct
from phonotact.audio.damage import TAGS, ByteClock
from phonotact.audio.offset import remove_offset
from phonotact.audio.pieces import pieces
from phonotact.audio.samples import RATE, Samples
from phonotact.errors import FormatError, LimitError

_MIN_RATE = 2000
_MAX_CHANNELS = 64
_CHARGE_STEP_S = 10.0
_JITTER_S = 0.05
"""A frame may be this late without leaving a gap: recorders' timestamps are not exact."""
_RESTART_S = 1.0
"""A frame this early has restarted the clock, as happens where two files were joined."""
_PADDING_S = 0.25
"""A stated duration may count this much of an encoder's padding."""
_NO_TIMESTAMPS = ("mp3", "aac", "ac3", "eac3")
"""FFmpeg times these by counting packets, so its clock stands still through damage."""


class Audio(NamedTuple):
    channels: list[Samples]
    """Those of every track, in order. Sample n is n / RATE seconds into the file."""
    notes: tuple[str, ...]
    """What is missing from the file, for the user to read."""


def decode(
    data: bytes, file_name: str | None = None, charge: Callable[[float], None] | None = None
) -> Audio:
    """Decode as much as can be read. Channels that hold the same sound count as one.

    `file_name` tells the encoding of telephone audio that has no header. `charge` is given the
    running total of channel-seconds before they are stored, and may block or raise.
    """
    meter, tracks, losses = _Meter(charge), list[_Track](), list[str]()
    joined, refusals = list(pieces(data)), []
    for piece in work.paced(joined):
        try:
            file = container.open_audio(piece, file_name)
        except FormatError as error:
            refusals.append(error)
            continue
        with file:
            losses += _read(file, piece, tracks, meter)
    if len(refusals) == len(joined):
        raise refusals[0]
    if refusals:
        losses.append(f"{len(refusals)} of the files that were joined in this one cannot be read.")
    channels = [channel for track in tracks for channel in track.channels()]
    if not channels:
        raise FormatError("the file holds no audio that can be decoded")
    for channel in channels:
        remove_offset(channel)
    notes = [
        note if len(tracks) == 1 else f"Track {number}: {note}"
        for number, track in enumerate(tracks, 1)
        for note in track.notes()
    ]
    return Audio(distinct(channels), tuple(dict.fromkeys(notes + losses)))


def _read(file: InputContainer, data: bytes, tracks: list["_Track"], meter: "_Meter") -> list[str]:
    """Add a file's audio to the end of the tracks. The result has a note if the file is cut."""
    start_s = max((track.end_s for track in tracks), default=0.0)
    origin_s = container.origin_s(file) - start_s
    clock = ByteClock(data) if file.format.name in _NO_TIMESTAMPS else None
    tracks += [_Track(meter) for _ in file.streams.audio[len(tracks) :]]
    of_stream = {}
    for stream, track in zip(file.streams.audio, tracks, strict=False):
        track.begin(stream, origin_s, clock)
        of_stream[stream.index] = track
    stated_s = container.stated_duration_s(file, data)
    meter.expect(container.expected_channel_s(file, stated_s))
    other_end_s = 0.0
    for packet in container.packets(file):
        if packet.stream.index in of_stream:
            of_stream[packet.stream.index].add(packet)
        else:
            other_end_s = max(other_end_s, container.end_s(packet) - origin_s)
    for track in of_stream.values():
        track.finish()
    end_s = max(other_end_s, *(track.end_s for track in tracks))
    if stated_s is not None and (missing_s := start_s + stated_s - end_s) > _PADDING_S:
        lost = f"{missing_s:.1f} s of its {stated_s:.1f} s are missing"
        return [f"The file is cut short or damaged: {lost}."]
    if container.is_unfinished(file, data):
        return [f"The file is cut short at {end_s:.1f} s, and does not state its length."]
    return []


def stated_seconds(data: bytes, file_name: str | None = None) -> float:
    """The channel-seconds that the file says it holds, without decoding it; or 0."""
    with container.open_audio(data, file_name) as file:
        return container.expected_channel_s(file, container.stated_duration_s(file, data))


class _Meter:
    """Counts channels and channel-seconds against the limits, and charges ahead of the work."""

    def __init__(self, charge: Callable[[float], None] | None) -> None:
        self._charge = charge
        self._used_s = self._charged_s = self._next_charge_s = 0.0
        self._n_channels = 0

    def expect(self, total_s: float) -> None:
        self._check(total_s)
        self._charged_s = max(self._charged_s, total_s)
        if self._charge and self._charged_s:
            self._charge(self._charged_s)

    def use(self, seconds: float) -> None:
        self._used_s += seconds
        self._check(self._used_s)
        if self._used_s > self._next_charge_s:
            self._next_charge_s = min(self._used_s + _CHARGE_STEP_S, limits.AUDIO_S)
            self.expect(self._next_charge_s)

    def add_channel(self) -> None:
        self._n_channels += 1
        if self._n_channels > _MAX_CHANNELS:
            raise LimitError(f"the audio has over {_MAX_CHANNELS} channels")

    @staticmethod
    def _check(total_s: float) -> None:
        if total_s > limits.AUDIO_S:
            hours = limits.AUDIO_S / 3600
            raise LimitError(f"the audio's channels last over {hours:g} hours in all")


class _Track:
    """One audio stream, whose frames are laid at their timestamps with silence between."""

    def __init__(self, meter: _Meter) -> None:
        self._meter = meter
        # A bytearray grows in place, so the samples are never held twice.
        self._buffers: list[bytearray] = []
        self._resampler: av.AudioResampler | None = None
        self._frame_kind: tuple[str, str, int] | None = None
        self._follows_bad_packet = False
        self._n_damaged = 0
        self._gaps_s = self.end_s = 0.0

    def begin(self, stream: av.AudioStream, origin_s: float, clock: ByteClock | None) -> None:
        """Before each file's packets. `origin_s` is the timestamp that the track's start has."""
        self._origin_s, self._byte_clock, self._begun_s = origin_s, clock, self.end_s
        self._decoder = stream.codec_context  # None for a codec that FFmpeg lacks
        # AMR codes a pause as packets that FFmpeg does not decode.
        self._skips_pauses = bool(self._decoder) and self._decoder.name.startswith("amr")

    def add(self, packet: container.Packet) -> None:
        if not packet.size or not self._decoder:
            return
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._follows_bad_packet = True
            content = bytes(packet).strip(b"\0")
            self._n_damaged += bool(content) and not content.startswith(TAGS)
            return
        if self._byte_clock and frames and frames[0].time is not None:
            duration_s = sum(frame.samples / frame.rate for frame in frames)
            if lost_s := self._byte_clock.lost_before(bytes(packet), duration_s):
                self._origin_s = frames[0].time - self.end_s - lost_s
                self._follows_bad_packet = True
        for frame in frames:
            self._place(frame)

    def finish(self) -> None:
        frames = []
        with suppress(av.FFmpegError):
            frames = self._decoder.decode(None) if self._decoder else []
        for frame in frames:
            self._place(frame)
        self._resample(None)
        self._resampler = self._frame_kind = None

    def channels(self) -> list[Samples]:
        return [np.frombuffer(buffer, np.int16) for buffer in self._buffers]

    def notes(self) -> list[str]:
        if not self._buffers:
            return ["None of it could be decoded."]
        if self._skips_pauses:
            return []
        notes = []
        if self._n_damaged:
            notes.append(f"The audio is damaged: {self._n_damaged} of its packets were skipped.")
        if self._gaps_s >= _JITTER_S:
            notes.append(f"{self._gaps_s:.1f} s are missing within the audio, and read as silence.")
        return notes

    def _place(self, frame: av.AudioFrame) -> None:
        if frame.rate < _MIN_RATE:
            raise FormatError(f"a sample rate of {frame.rate} Hz is too low to hold speech")
        if (kind := (frame.format.name, frame.layout.name, frame.rate)) != self._frame_kind:
            self._resample(None)
            self._resampler, self._frame_kind = av.AudioResampler("s16", rate=RATE), kind
            self._widen(frame.layout.nb_channels)
        late_s = 0.0
        if frame.pts is not None and frame.time_base is not None:
            late_s = float(frame.pts * frame.time_base) - self._origin_s - self.end_s
        if late_s > (1 / RATE if self._follows_bad_packet else _JITTER_S):
            self._add_silence(late_s)
        elif late_s < -_RESTART_S:
            self._origin_s += late_s
        self._follows_bad_packet = False
        self._advance(frame.samples / frame.rate)
        frame.pts = None
        self._resample(frame)

    def _advance(self, seconds: float) -> None:
        self._meter.use(seconds * len(self._buffers))
        self.end_s += seconds

    def _widen(self, n_channels: int) -> None:
        """Where mono turns into stereo, what came before is in both channels."""
        while len(self._buffers) < n_channels:
            self._meter.add_channel()
            self._meter.use(self.end_s)
            self._buffers.append(self._buffers[0].copy() if self._buffers else bytearray())

    def _add_silence(self, seconds: float) -> None:
        if self.end_s > self._begun_s:  # a late start is no loss
            self._gaps_s += seconds
        n_samples = round(seconds * RATE)
        self._advance(n_samples / RATE)
        for buffer in self._buffers:
            buffer.extend(bytes(2 * n_samples))

    def _resample(self, frame: av.AudioFrame | None) -> None:
        """Append the frame at `RATE`. None flushes the resampler."""
        try:
            blocks = self._resampler.resample(frame) if self._resampler else []
        except (av.FFmpegError, ValueError) as error:
            raise FormatError(f"the audio cannot be resampled ({error})") from None
        for block in blocks:
            samples = block.to_ndarray().reshape(block.samples, -1)
            for k, buffer in enumerate(self._buffers):
                buffer.extend(samples[:, k % samples.shape[1]].tobytes())
