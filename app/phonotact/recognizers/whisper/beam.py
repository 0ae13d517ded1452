"""Beam search over several chunks at once, which keeps the hypotheses that it gives up.

A step of the decoder costs little more for twenty hypotheses than for one, since most of its time
goes to reading the weights. So chunks are searched side by side.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray

MAX_HYPOTHESES = 4
BEAM = 3.5
"""A hypothesis goes on while it is within this many nats of the best."""
LATTICE_BEAM = 6.0
"""One that does not is kept as an alternative if it is within this many."""

_MERGE_TOKENS = 2

Step = Callable[[IntArray, IntArray, IntArray, BoolArray, IntArray], tuple[FloatArray, IntArray]]
"""Feeds n new tokens to the decoder. It takes each one's chunk, id and position, shape (n,); which
of all the m tokens fed so far each may attend to, shape (n, m); and the rows to predict from. For
those it gives the best next tokens' log probabilities and ids."""


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    totals: tuple[float, ...]
    """The log probability of the tokens so far: 0 before the first, then one after each."""
    fed: tuple[int, ...]
    """Where its prompt and its tokens but the last are among all those fed to the decoder."""

    @property
    def log_probability(self) -> float:
        return self.totals[-1]


@dataclass
class Outcome:
    """What became of one chunk's hypotheses."""

    finished: list[Hypothesis] = field(default_factory=list)
    """Those that end the text, or that reached the chunk's most tokens. There is at least one."""
    abandoned: list[Hypothesis] = field(default_factory=list)


def search(
    step: Step,
    prompts: Sequence[Sequence[int]],
    max_tokens: Sequence[int],
    end_token: int,
    max_hypotheses: int = MAX_HYPOTHESES,
) -> list[Outcome]:
    """Decode each chunk after its prompt. The prompts are equally long."""
    n_chunks, n_prompt = len(prompts), len(prompts[0])
    chunk, position = np.divmod(np.arange(n_fed := n_chunks * n_prompt), n_prompt)
    ancestry = (chunk[:, None] == chunk) & (position[:, None] >= position)
    last_rows = np.flatnonzero(position == n_prompt - 1)
    predictions = step(chunk, np.ravel(prompts), position, ancestry, last_rows)
    live = [
        (k, Hypothesis((), (0.0,), tuple(np.flatnonzero(chunk == k).tolist())))
        for k in range(n_chunks)
    ]
    outcomes = [Outcome() for _ in prompts]
    while True:
        extended: dict[int, list[Hypothesis]] = defaultdict(list)
        for (k, parent), *best in zip(live, *(p.tolist() for p in predictions), strict=True):
            extended[k] += [
                Hypothesis(
                    (*parent.tokens, token),
                    (*parent.totals, parent.log_probability + log_probability),
                    parent.fed,
                )
                for log_probability, token in zip(*best, strict=True)
            ]
        survivors = [
            (k, hypothesis)
            for k, candidates in extended.items()
            for hypothesis in _prune(
                candidates, outcomes[k], max_tokens[k], end_token, max_hypotheses
            )
        ]
        if not survivors:
            return outcomes
        live = [(k, h._replace(fed=(*h.fed, row))) for row, (k, h) in enumerate(survivors, n_fed)]
        n_fed += len(live)
        fed = np.array([hypothesis.fed for _, hypothesis in live])
        ancestry = np.zeros((len(live), n_fed), np.bool_)
        np.put_along_axis(ancestry, fed, True, axis=1)
        chunk, token = np.array([(k, hypothesis.tokens[-1]) for k, hypothesis in live]).T
        position = np.full(len(live), fed.shape[1] - 1)
        predictions = step(chunk, token, position, ancestry, np.arange(len(live)))


def _prune(
    candidates: list[Hypothesis],
    outcome: Outcome,
    max_tokens: int,
    end_token: int,
    max_hypotheses: int,
) -> list[Hypothesis]:
    """The candidates that go on. The others that are worth keeping go to `outcome`."""
    candidates.sort(key=lambda hypothesis: -hypothesis.log_probability)
    best = max(hypothesis.log_probability for hypothesis in [candidates[0], *outcome.finished])
    survivors: list[Hypothesis] = []
    for hypothesis in candidates:
        behind = best - hypothesis.log_probability
        if hypothesis.tokens[-1] == end_token:
            # However unlikely: if the best hypothesis is in a loop, the text may truly end here.
            outcome.finished.append(hypothesis)
        elif behind > LATTICE_BEAM:
            continue
        elif len(hypothesis.tokens) >= max_tokens:
            outcome.finished.append(hypothesis)
        elif behind > BEAM or len(survivors) == max_hypotheses or _rejoins(hypothesis, survivors):
            outcome.abandoned.append(hypothesis)
        else:
            survivors.append(hypothesis)
    return survivors


def _rejoins(hypothesis: Hypothesis, better: Sequence[Hypothesis]) -> bool:
    """Whether it ends as a better one does, or did just now, and so has the same future.

    Dropping it frees the beam for alternatives to later words.
    """
    ending = hypothesis.tokens[-_MERGE_TOKENS:]
    return any(
        ending == other.tokens[-_MERGE_TOKENS - lag : len(other.tokens) - lag]
        for other in better
        for lag in range(3)
    )
