"""Choose the `TimelineWeights` that name the most speech rightly in recordings with known spans."""

from itertools import product

import numpy as np

from phonotact.language.audio_weights import TimelineWeights
from phonotact.language.corpus import Corpus
from phonotact.language.runs import best_path
from phonotact.language.timeline import Steps
from recipes.language_data import WHISPER

GRID = [
    TimelineWeights(switch, pause_switch, language, share)
    for (switch, pause_switch), language, share in product(
        [(2.0, 0.5), (2.0, 1.0), (3.0, 1.0), (3.0, 2.0)], [2.0, 3.0, 5.0], [0.0, 0.3]
    )
]


def seconds_in(windows, spans, languages):
    """Each window's seconds of each language's spans, shape (n_windows, n_languages)."""
    seconds = np.zeros((len(windows.start_s), len(languages)))
    for start_s, end_s, language, *_ in spans:
        overlap_s = np.minimum(windows.end_s, end_s) - np.maximum(windows.start_s, start_s)
        seconds[:, languages.index(language)] += overlap_s.clip(0)
    return seconds


def fit(models, recordings):
    """The weights with the best mean over the folders of `recordings`, and a report's lines."""
    right = np.array([_shares_right(models, own) for own in recordings.values()])
    best = right.mean(axis=0).argmax()
    shares = zip(recordings, right[:, best], strict=True)
    return GRID[best], [f"{name}: {share:.1%} of speech is named rightly" for name, share in shares]


def _shares_right(models, recordings):
    """The share of the speech that is named rightly, under each of `GRID`."""
    right_s, total_s = np.zeros(len(GRID)), 0.0
    for model, (embeddings, spans) in product(models, recordings):
        steps = Steps(model, Corpus.empty(model), model.prepare({}, {WHISPER: embeddings}))
        log_likelihood = steps.likelihoods(steps.grouped()).known
        seconds = seconds_in(embeddings, spans, steps.languages.names)
        paths = [best_path(log_likelihood, steps.follows_pause, weights) for weights in GRID]
        right_s += seconds[np.arange(len(seconds)), paths].sum(axis=1)
        total_s += seconds.sum()
    return right_s / total_s
