"""Degraded copies of speech, so that training meets telephones, noise and other voices."""

import io

import av
import numpy as np
from scipy.signal import butter, fftconvolve, lfilter, resample_poly, sosfilt

from phonotact.audio.decode import decode
from phonotact.audio.samples import RATE, Samples

# FFmpeg's own encoders, which every build has, and their bit rates.
_CODECS = {"pcm_mulaw": 64_000, "g726": 24_000, "g723_1": 6300}

SPEEDS = 0.9, 0.95, 1.05, 1.1


def telephone(samples: Samples, codec: str = "pcm_mulaw") -> Samples:
    """300 to 3,400 Hz at 8 kHz, through a telephone codec: G.711 unless another is named."""
    band = _pcm(sosfilt(butter(4, [300, 3400], "bandpass", fs=RATE, output="sos"), samples))
    frame = av.AudioFrame.from_ndarray(band[None], format="s16", layout="mono")
    frame.rate = RATE
    with av.open(coded := io.BytesIO(), "w", "wav") as file:
        stream = file.add_stream(codec, rate=8000, layout="mono", bit_rate=_CODECS[codec])
        assert isinstance(stream, av.AudioStream)
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            file.mux(packet)
    return decode(coded.getvalue()).channels[0]


def noisy(samples: Samples, rng: np.random.Generator) -> Samples:
    """With noise of a random colour, 10 to 30 dB under the speech."""
    noise = lfilter([1.0], [1.0, -rng.uniform(0, 0.98)], rng.standard_normal(len(samples)))
    return _pcm(samples + noise * samples.std() / noise.std() * 10 ** (-rng.uniform(10, 30) / 20))


def reverberant(samples: Samples, rng: np.random.Generator) -> Samples:
    """As from across a room: an RT60 of 0.2 to 0.7 s, 0 to 12 dB under the direct sound."""
    n_taps = round(rng.uniform(0.2, 0.7) * RATE)
    response = rng.standard_normal(n_taps) * np.logspace(0, -3, n_taps)
    response *= 10 ** (-rng.uniform(0, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    return _pcm(fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)])


def at_speed(samples: Samples, speed: float) -> Samples:
    """Played this many times as fast, to the nearest twentieth, which also moves the pitch."""
    return _pcm(resample_poly(samples.astype(np.float32), 20, round(20 * speed)))


def training_copies(samples: Samples, rng: np.random.Generator) -> tuple[Samples, ...]:
    """A telephone copy, one that may be noisy, and one that may be from a noisy room.

    The first two are up to a tenth faster or slower.
    """
    first, second = (at_speed(samples, speed) for speed in rng.permutation(SPEEDS)[:2])
    by_telephone = telephone(first, str(rng.choice(list(_CODECS))))
    second = noisy(second, rng) if rng.random() < 0.5 else second
    second = telephone(second) if rng.random() < 0.25 else second
    third = noisy(reverberant(samples, rng), rng) if rng.random() < 0.5 else samples
    return by_telephone, second, third


def _pcm(values: np.ndarray) -> Samples:
    return np.asarray(values.clip(-32768, 32767), np.int16)
