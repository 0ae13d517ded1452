"""Which positions of silence follow the speech in the encoder's input.

Whisper was trained on 30 s windows, and reads the silence that pads a short clip. Leaving the
padding out is 20 times faster but changes its answers. Here some padding positions stand for all
of them: attention counts each as many times as the positions that it stands for. Whisper makes a
few fixed positions sinks for attention, of a huge norm, and those stand only for their like.

`python -m recipes.whisper_padding` compares each size's words with those from its whole window.
"""

from typing import NamedTuple, Protocol

import numpy as np

from phonotact.arrays import FloatArray, IntArray

POSITIONS = 1500


class Padding(Protocol):
    def after(self, n: int) -> tuple[IntArray, FloatArray]:
        """The positions that pad `n` of speech, and how many each stands for."""


class EvenPadding(NamedTuple):
    """Every sink, and `n_plain` other positions that are spread evenly over the silence."""

    n_plain: int
    sinks: tuple[int, ...] = ()

    def after(self, n: int) -> tuple[IntArray, FloatArray]:
        silence = np.arange(n, POSITIONS)
        is_sink = np.isin(silence, self.sinks)
        plain, sinks = silence[~is_sink], silence[is_sink]
        edges = np.unique(np.linspace(0, len(plain), self.n_plain + 1).astype(np.int64))
        middles = plain[(edges[:-1] + edges[1:]) // 2]
        return np.r_[middles, sinks], np.r_[np.diff(edges), np.ones(len(sinks))]


WHOLE_WINDOW = EvenPadding(POSITIONS)


class FixedPadding(NamedTuple):
    """A short list of positions, of which speech takes the place of the first ones."""

    plain: IntArray
    """Evenly spaced positions that never become a sink."""
    sinks: IntArray
    """Some of the `n_sinks` that do."""
    n_sinks: int

    def after(self, n: int) -> tuple[IntArray, FloatArray]:
        plain = self.plain[n <= self.plain]
        if len(plain) < 2:
            return WHOLE_WINDOW.after(n)
        counts = [
            np.full(len(plain), (POSITIONS - n - self.n_sinks) / len(plain)),
            np.full(len(self.sinks), self.n_sinks / len(self.sinks)),
        ]
        return np.concatenate([plain, self.sinks]), np.concatenate(counts)


PADDINGS: dict[str | None, Padding] = {
    # The language model and the CTC head were trained with these positions.
    "whisper-base": FixedPadding(
        plain=np.array([
            74, 128, 180, 233, 287, 348, 407, 462, 516, 573, 633, 689, 744,
            797, 851, 904, 957, 1012, 1072, 1126, 1180, 1233, 1289, 1342, 1405, 1471,
        ]),
        sinks=np.array([1032, 1372, 1445, 1453]),
        n_sinks=32,
    ),
    "whisper-small": EvenPadding(160),
    "whisper-large-v3-turbo": EvenPadding(240, (565, 566, 971, 972, 1454, 1455, 1456, 1457)),
}  # fmt: skip
"""For the weights that were measured. No short padding kept whisper-tiny's words."""
