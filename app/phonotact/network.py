"""Small classifiers: scikit-learn fits them, and NumPy runs them."""

import warnings
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, sigmoid


@dataclass(frozen=True, eq=False)
class Network:
    """Affine layers with ReLU between. With one layer, it is a maximum-entropy classifier."""

    weights: list[FloatArray]
    biases: list[FloatArray]

    def logits(self, features: FloatArray) -> FloatArray:
        """From shape (n, n_features) to (n, n_classes); or to (n, 1) for two classes."""
        values: FloatArray = features.astype(np.float32, copy=False)
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0, out=values) if layer else values) @ weights
            values += bias
        return values

    def log_odds(self, features: FloatArray) -> FloatArray:
        """For a classifier of two classes: those of the second, shape (n,)."""
        return self.logits(features)[:, 0].astype(np.float64)

    def probability(self, features: FloatArray) -> FloatArray:
        return sigmoid(self.log_odds(features))


def fit_binary(
    features: FloatArray,
    truth: BoolArray,
    weight: FloatArray | None = None,
    *,
    penalty: float = 1.0,
    hidden: int = 0,
    seed: int = 0,
) -> Network:
    """Logistic regression with an L2 `penalty` on standardised features, or a hidden layer."""
    from sklearn.linear_model import LogisticRegression  # noqa: PLC0415 - slow to import

    if truth.all() or not truth.any():
        log_odds = np.log((truth.sum() + 0.5) / ((~truth).sum() + 0.5)) if len(truth) else -7.0
        return Network(
            [np.zeros((features.shape[1], 1), np.float32)], [np.array([log_odds], np.float32)]
        )
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    deviation[deviation < 1e-6] = np.inf
    standard = ((features - mean) / deviation).astype(np.float32)
    weight = None if weight is None else weight / weight.mean()
    if hidden:
        network = fit_network(standard, truth.astype(np.int64), 2, hidden, 25, 0.02, seed, weight)
    else:
        fit = LogisticRegression(C=1 / penalty, solver="newton-cholesky")
        with warnings.catch_warnings(action="ignore"):
            fit.fit(standard, truth, sample_weight=weight)
        network = Network([fit.coef_.T], [fit.intercept_])
    first = network.weights[0] / deviation[:, None]
    weights = [first, *network.weights[1:]]
    biases = [network.biases[0] - mean @ first, *network.biases[1:]]
    return Network([w.astype(np.float32) for w in weights], [b.astype(np.float32) for b in biases])


def fit_network(
    features: Any,
    label: IntArray,
    n_classes: int,
    hidden: int,
    epochs: int,
    penalty: float,
    seed: int,
    weight: FloatArray | None = None,
) -> Network:
    """One hidden layer, by Adam with a falling rate.

    `features` has shape (n_examples, n_features) and may be sparse. `label` and `weight` have
    shape (n_examples,).
    """
    from sklearn.exceptions import ConvergenceWarning  # noqa: PLC0415 - slow to import
    from sklearn.neural_network import MLPClassifier  # noqa: PLC0415

    if len(absent := np.setdiff1d(np.arange(n_classes), label)):
        # `fit` gives outputs only to the classes that it sees, so each gets a token example.
        features = features[np.pad(np.arange(len(label)), (0, len(absent)))]
        weight = np.ones(len(label), np.float32) if weight is None else weight
        weight = np.pad(weight, (0, len(absent)), constant_values=1e-6)
        label = np.append(label, absent)
    classifier = MLPClassifier(
        (hidden,), alpha=penalty, batch_size=min(512, len(label)), max_iter=1, warm_start=True
    )
    seeds = count(seed)
    for share, rate in [(0.7, 4e-3), (0.3, 5e-4)]:
        for epoch in range(max(round(share * epochs), 1)):
            classifier.set_params(learning_rate_init=rate, random_state=next(seeds))
            # `fit` starts Adam afresh, at the new rate. `partial_fit` carries on with it.
            one_epoch = classifier.partial_fit if epoch else classifier.fit
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                one_epoch(features, label, sample_weight=weight)
    return Network(list(classifier.coefs_), list(classifier.intercepts_))
