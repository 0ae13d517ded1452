"""What a language query is measured against: the published method on plain scikit-learn."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

N_NEIGHBOURS = 40


def bigrams(ctms):
    """Their counts, from a CTM for each recognizer."""
    return Counter(
        (name, *pair)
        for name, text in ctms.items()
        for pair in pairwise(line.split()[4] for line in text.splitlines())
    )


class PlainScorer:
    """Pairwise SVMs on bigrams, expansion by the nearest utterances, and two GMMs a language."""

    def __init__(self, references):
        self._bag, label = DictVectorizer(), np.array([language for language, _ in references])
        x = normalize(self._bag.fit_transform([bigrams(ctms) for _, ctms in references])).toarray()
        languages = sorted(set(label))
        in_pair = (np.isin(label, pair) for pair in combinations(languages, 2))
        svms = [LinearSVC().fit(x[rows], label[rows]) for rows in in_pair]
        self._weights = np.column_stack([svm.coef_[0] for svm in svms])
        self._bias = np.array([svm.intercept_[0] for svm in svms])
        self._outputs = x @ self._weights + self._bias
        self._directions = normalize(self._outputs).T
        self._mixtures = [
            (self._mixture(label == language, 4), self._mixture(label != language, 32))
            for language in languages
        ]

    def _mixture(self, rows, n_components):
        return GaussianMixture(n_components, covariance_type="diag", tol=1).fit(self._outputs[rows])

    def scores(self, queries):
        """Shape (n_languages, n_queries)."""
        y = normalize(self._bag.transform(list(map(bigrams, queries)))) @ self._weights + self._bias
        nearest = np.argpartition(-y @ self._directions, N_NEIGHBOURS)[:, :N_NEIGHBOURS]
        y = (y + self._outputs[nearest].mean(axis=1)) / 2
        return np.array([a.score_samples(y) - b.score_samples(y) for a, b in self._mixtures])
