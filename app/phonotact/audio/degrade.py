"""Worse copies of speech, so that training meets the telephone and noise."""

import io

import av
import numpy as np
from scipy.signal import butter, lfilter, sosfilt

from phonotact.audio.decode import decode
from phonotact.audio.samples import RATE, Samples


def telephone(samples: Samples) -> Samples:
    """Through G.711: 300 to 3,400 Hz, 8 kHz, mu-law."""
    band = _pcm(sosfilt(butter(4, [300, 3400], "bandpass", fs=RATE, output="sos"), samples))
    frame = av.AudioFrame.from_ndarray(band[None], format="s16", layout="mono")
    frame.rate = RATE
    with av.open(coded := io.BytesIO(), "w", "wav") as file:
        stream = file.add_stream("pcm_mulaw", rate=8000, layout="mono")
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            file.mux(packet)
    return decode(coded.getvalue()).channels[0]


def noisy(samples: Samples, rng: np.random.Generator) -> Samples:
    """With noise of a random colour, 10 to 30 dB under the speech."""
    noise = lfilter([1.0], [1.0, -rng.uniform(0, 0.98)], rng.standard_normal(len(samples)))
    return _pcm(samples + noise * samples.std() / noise.std() * 10 ** (-rng.uniform(10, 30) / 20))


def _pcm(values: np.ndarray) -> Samples:
    return np.asarray(values.clip(-32768, 32767), np.int16)
