"""Audio with no header, as a telephone switch sends it, decoded while it arrives."""

from collections.abc import Iterator

import av
import numpy as np

from phonotact.audio.samples import RATE, RawFormat, Samples

_CODECS = {"pcm16": "pcm_s16le", "mulaw": "pcm_mulaw", "alaw": "pcm_alaw"}


class RawDecoder:
    """Bytes in, cut anywhere, and the same samples out: at `RATE`, shape (n_channels, n)."""

    def __init__(self, raw: RawFormat) -> None:
        self._raw, self._partial = raw, b""
        codec = av.CodecContext.create(_CODECS[raw.encoding], "r")
        assert isinstance(codec, av.AudioCodecContext)
        codec.sample_rate, codec.layout = raw.sample_rate, f"{raw.channels}c"
        self._codec, self._resampler = codec, av.AudioResampler("s16", rate=RATE)

    def accept(self, data: bytes) -> Samples:
        data = self._partial + data
        n_whole = len(data) - len(data) % self._raw.block_bytes
        self._partial = data[n_whole:]
        frames = self._codec.decode(av.Packet(data[:n_whole])) if n_whole else []
        return self._joined(block for frame in frames for block in self._resampler.resample(frame))

    def finish(self) -> Samples:
        """The few samples that the resampler has held back."""
        return self._joined(iter(self._resampler.resample(None)))

    def _joined(self, blocks: Iterator[av.AudioFrame]) -> Samples:
        interleaved = [np.empty(0, np.int16), *(block.to_ndarray().ravel() for block in blocks)]
        return np.concatenate(interleaved, dtype=np.int16).reshape(-1, self._raw.channels).T
