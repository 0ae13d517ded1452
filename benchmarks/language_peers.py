"""What a language query is measured against: an empty request, and plain scikit-learn."""

import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
from fastapi import FastAPI

from benchmarks.harness import Client, timed
from tests.commands import free_port, wait_for

bare = FastAPI()


@bare.post("/")
def nothing() -> dict[str, int]:
    return {}


def empty_request_s():
    port = free_port()
    options = ["--port", str(port), "--log-level", "error"]
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:bare", *options]
    with subprocess.Popen(command) as process:

        def answers():
            try:
                return Client(port).raw("POST", "/")
            except OSError:
                return None

        wait_for(answers)
        seconds = np.median(Client(port).seconds("POST", "/", [{}] * 2000))
        process.terminate()
    return seconds


def plain_query_s(train, queries):
    """The published method as one would first write it, with the baseline's sizes."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.mixture import GaussianMixture
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    def bigrams(phones):
        said = {
            name: [line.split()[4] for line in text.splitlines()] for name, text in phones.items()
        }
        return Counter(
            f"{name} {a} {b}" for name, own in said.items() for a, b in itertools.pairwise(own)
        )

    bag, label = DictVectorizer(), np.array([language for language, _ in train])
    x = normalize(bag.fit_transform([bigrams(phones) for _, phones in train])).toarray()
    languages = sorted(set(label))
    svms = [
        LinearSVC().fit(x[own], label[own])
        for pair in itertools.combinations(languages, 2)
        for own in [np.isin(label, pair)]
    ]
    bank = np.column_stack([svm.decision_function(x) for svm in svms])
    mixtures = [
        [
            GaussianMixture(n, covariance_type="diag", max_iter=1000, tol=1).fit(
                bank[(label == own) == side]
            )
            for n, side in [(4, True), (32, False)]
        ]
        for own in languages
    ]
    unit = normalize(bank)

    def score(phones):
        counts = normalize(bag.transform([bigrams(phones)]))
        y = np.column_stack([svm.decision_function(counts) for svm in svms])
        y = (y + bank[np.argsort(-unit @ y[0])[:40]].mean(axis=0)) / 2
        return [own.score_samples(y) - others.score_samples(y) for own, others in mixtures]

    return np.median([timed(score, phones) for _, phones in queries[:30]])
