"""A long passage's windows, taken where possible from the encodings of its segments.

Most speech keeps to one language, and encoding each of its windows again by itself would only
confirm that, at a quarter of all the cost. A window inside its segment's encoding is coloured by
its neighbours, but still shows a change of language. So only the segments in which some window
leans to another language have their windows encoded alone.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.decoded.embeddings import Embeddings
from phonotact.recognizers.protocol import Passage
from phonotact.recognizers.whisper.context import Context
from phonotact.recognizers.whisper.embedder import Embedder, Embedding
from phonotact.recognizers.whisper.segments import USUAL_S, speech_frames

_DOUBT_NATS = 0.5
"""A window is in doubt if another language comes this near the passage's. That holds in about 95%
of the development sets' segments that change language, and in a third of accented English."""

_N_TRIED = 4
"""If most of the first so many segments are in doubt, the others are not screened. Nor is a passage
that has no more than this."""


class Screening:
    """For one passage. `likelihoods` gives each window's in each language, in nats."""

    def __init__(
        self,
        embedder: Embedder,
        context: Context,
        passage: Passage,
        window_s: float,
        likelihoods: Callable[[Embeddings], FloatArray],
    ) -> None:
        self._embedder, self._context, self._passage = embedder, context, passage
        self._likelihoods = likelihoods
        self._windows = [frames for frames in passage.activity.windows(window_s) if len(frames) > 1]
        self._rows: dict[int, Embedding] = {}
        self._screened: set[int] = set()
        """The windows whose rows are from their segments."""

    def windows(self, share: float) -> Embeddings:
        """Encoded alone only where there is doubt. This is that `share` of all the work."""
        segments = self._passage.activity.cut(speech_frames(self._passage.activity), USUAL_S)
        if len(segments) > _N_TRIED:
            middles = [frames[len(frames) // 2] for frames in self._windows]
            holder = np.searchsorted([frames[-1] for frames in segments[:-1]], middles)
            groups = [(s, np.flatnonzero(holder == k).tolist()) for k, s in enumerate(segments)]
            groups = [(frames[: len(frames) // 2 * 2], own) for frames, own in groups if own]
            if self._screen(groups[:_N_TRIED], 0.0) > 0.5 * _N_TRIED:
                self._screen(groups[_N_TRIED:], share / 2)
                share /= 2
        return self._completed(share)

    def all_alone(self) -> Embeddings | None:
        """For a passage that has turned out to be mixed; or None if they were all alone already."""
        if not self._screened:
            return None
        self._rows = {k: row for k, row in self._rows.items() if k not in self._screened}
        return self._completed(0.0)

    def _screen(self, groups: Sequence[tuple[IntArray, list[int]]], share: float) -> int:
        """Keep the windows of each segment that is not in doubt, and say how many those are."""

        def embed(group: tuple[IntArray, list[int]]) -> list[Embedding]:
            frames, own = group
            rows = (np.unique(frames[::2].searchsorted(self._windows[k], "right")) for k in own)
            return self._context.parts(frames, [np.maximum(each - 1, 0) for each in rows])

        found = list(self._passage.map(embed, groups, share))
        if not (numbers := [k for _, own in groups for k in own]):
            return 0
        table = self._embedder.table(
            [self._windows[k] for k in numbers], list(chain.from_iterable(found))
        )
        nats = self._likelihoods(table)
        main = nats.sum(axis=0).argmax()
        rival = np.delete(nats, main, axis=1).max(axis=1, initial=-np.inf)
        in_doubt = set(np.compress(rival > nats[:, main] - _DOUBT_NATS, numbers).tolist())
        sure = [k for k, (_, own) in enumerate(groups) if in_doubt.isdisjoint(own)]
        for k in sure:
            self._rows.update(zip(groups[k][1], found[k], strict=True))
            self._screened.update(groups[k][1])
        return len(sure)

    def _completed(self, share: float) -> Embeddings:
        missing = [k for k in range(len(self._windows)) if k not in self._rows]
        rows = self._embedder.alone(self._passage, [self._windows[k] for k in missing], share)
        self._rows.update(zip(missing, rows, strict=True))
        return self._embedder.table(self._windows, [self._rows[k] for k in sorted(self._rows)])
