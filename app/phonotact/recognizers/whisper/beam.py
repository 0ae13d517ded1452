"""Beam search over several segments at once, which keeps the hypotheses that it gives up.

A step of the decoder costs little more for twenty hypotheses than for one, since most of its time
goes to reading the weights. So segments are searched side by side.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.recognizers.whisper.prefix import PrefixScorer

LATTICE_BEAM = 5.0
"""A hypothesis that does not go on is kept as an alternative if it is within this many nats."""

_WIDTH, _BEAM_NATS = 5, 4.0
"""At most this many hypotheses of a segment go on, while they are this near the best."""

_MERGE_TOKENS = 2
_PUNCTUATION = b'.,!?;:"'

Step = Callable[[IntArray, IntArray, IntArray, BoolArray, IntArray], tuple[FloatArray, IntArray]]
"""Feeds n new tokens to the decoder. It takes each one's segment, id and position, shape (n,);
which of all the m tokens fed so far each may attend to, shape (n, m); and the rows to predict from.
For those it gives the best next tokens' log probabilities and ids."""


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    scores: tuple[float, ...]
    """The decoder's log probability less the head's cost: 0 at first, then one after each token."""
    log_probability: float
    """The decoder's alone."""
    paths: FloatArray
    """As `PrefixScorer` gives them."""
    fed: tuple[int, ...]
    """Where its prompt and its tokens but the last are among all those fed to the decoder."""
    texts: tuple[bytes, ...] = (b"",)
    """Its text without capitals or punctuation: as it was before its last token, and as it is."""

    @property
    def score(self) -> float:
        return self.scores[-1]


_Proposal = tuple[Hypothesis, float, int]
"""A hypothesis, and a next token's log probability and id."""


class Vocabulary(NamedTuple):
    piece: Callable[[int], bytes]
    """A token's UTF-8."""
    end_token: int


class Job(NamedTuple):
    """One segment to decode."""

    prompt: Sequence[int]
    heard: PrefixScorer
    max_tokens: int


@dataclass
class Outcome:
    """What became of one segment's hypotheses."""

    finished: list[Hypothesis] = field(default_factory=list)
    """Those that end the text, or that reached the segment's most tokens. There is at least one."""
    abandoned: list[Hypothesis] = field(default_factory=list)


def search(step: Step, jobs: Sequence[Job], vocabulary: Vocabulary) -> list[Outcome]:
    """Decode each segment after its prompt. The prompts are equally long."""
    prompts = [job.prompt for job in jobs]
    n_segments, n_prompt = len(prompts), len(prompts[0])
    segment, position = np.divmod(np.arange(n_fed := n_segments * n_prompt), n_prompt)
    ancestry = (segment[:, None] == segment) & (position[:, None] >= position)
    last_rows = np.flatnonzero(position == n_prompt - 1)
    predictions = step(segment, np.ravel(prompts), position, ancestry, last_rows)
    live = [
        (k, Hypothesis((), (0.0,), 0.0, job.heard.empty, tuple(np.flatnonzero(segment == k))))
        for k, job in enumerate(jobs)
    ]
    outcomes = [Outcome() for _ in jobs]
    while True:
        proposed: dict[int, list[_Proposal]] = defaultdict(list)
        for (k, parent), *best in zip(live, *(p.tolist() for p in predictions), strict=True):
            proposed[k] += zip(repeat(parent), *best)
        extended = {k: _extensions(own, jobs[k], vocabulary) for k, own in proposed.items()}
        survivors = [
            (k, hypothesis)
            for k, candidates in extended.items()
            for hypothesis in _prune(candidates, outcomes[k], jobs[k], vocabulary.end_token)
        ]
        if not survivors:
            return outcomes
        live = [(k, h._replace(fed=(*h.fed, row))) for row, (k, h) in enumerate(survivors, n_fed)]
        n_fed += len(live)
        fed = np.array([hypothesis.fed for _, hypothesis in live])
        ancestry = np.zeros((len(live), n_fed), np.bool_)
        np.put_along_axis(ancestry, fed, True, axis=1)
        segment, token = np.array([(k, hypothesis.tokens[-1]) for k, hypothesis in live]).T
        position = np.full(len(live), fed.shape[1] - 1)
        predictions = step(segment, token, position, ancestry, np.arange(len(live)))


def _extensions(proposals: list[_Proposal], job: Job, vocabulary: Vocabulary) -> list[Hypothesis]:
    """A hypothesis for each, unless it would be out of the lattice's beam whatever was heard."""
    found, floor = [], -math.inf
    for parent, log_probability, token in proposals:
        piece = vocabulary.piece(token)
        ends = token == vocabulary.end_token or len(parent.tokens) + 1 >= job.max_tokens
        if not ends and parent.score + log_probability + job.heard.most_gain(piece) < floor:
            continue
        paths, cost = job.heard.extend(parent.paths, piece)
        if ends:
            cost = float(paths[-1])  # so a text that stops early cannot prune one that goes on
        total = parent.log_probability + log_probability
        texts = parent.texts[-1], parent.texts[-1] + piece.lower().translate(None, _PUNCTUATION)
        tokens, scores = (*parent.tokens, token), (*parent.scores, total - cost)
        found.append(Hypothesis(tokens, scores, total, paths, parent.fed, texts))
        floor = max(floor, total - cost - LATTICE_BEAM)
    return found


def _prune(
    candidates: list[Hypothesis], outcome: Outcome, job: Job, end_token: int
) -> list[Hypothesis]:
    """The candidates that go on. The others that are worth keeping go to `outcome`."""
    candidates.sort(key=lambda hypothesis: -hypothesis.score)
    best = max(hypothesis.score for hypothesis in [candidates[0], *outcome.finished])
    survivors: list[Hypothesis] = []
    for hypothesis in candidates:
        behind = best - hypothesis.score
        if hypothesis.tokens[-1] == end_token or len(hypothesis.tokens) >= job.max_tokens:
            # However unlikely: if the best hypothesis is in a loop, the text may truly end here.
            outcome.finished.append(hypothesis)
        elif behind > LATTICE_BEAM:
            continue
        elif behind > _BEAM_NATS or len(survivors) == _WIDTH or _rejoins(hypothesis, survivors):
            outcome.abandoned.append(hypothesis)
        else:
            survivors.append(hypothesis)
    return survivors


def _rejoins(hypothesis: Hypothesis, better: Sequence[Hypothesis]) -> bool:
    """Whether it ends as a better one does, or did just now, and so has the same future.

    So does one that has just written a word, and differs only in capitals or punctuation.
    Dropping it frees the beam for alternatives to later words.
    """
    before, text = hypothesis.texts
    if text != before and any(text in other.texts for other in better):
        return True
    ending = hypothesis.tokens[-_MERGE_TOKENS:]
    return any(
        ending == other.tokens[-_MERGE_TOKENS - lag : len(other.tokens) - lag]
        for other in better
        for lag in range(3)
    )
