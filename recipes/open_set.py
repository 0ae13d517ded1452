"""Fit the `OpenSetWeights`, and make the `Profiles` of languages that have audio but no phones.

The weights say how far to trust each kind of language's evidence, so they are fitted on models
that lack some of the benchmark's languages. Those take turns as enrolled, untrained and unknown.
An enrolled or unknown language has its logit hidden, as if Whisper lacked it.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from phonotact.language.adaptation import Adaptation
from phonotact.language.audio_weights import OpenSetWeights, Profiles
from phonotact.language.calibration import evidence
from phonotact.language.counts import MIDDLE, VECTORS
from phonotact.language.features import Linear
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LOGITS, Analysis
from phonotact.language.open_set import SATURATION, Evidence, OpenSet
from recipes.language_data import WHISPER

N_TURNS, N_REFERENCES = 3, 20

PRIORS = {"trained": 0.25, "profiled": 0.15, "enrolled": 0.1, "untrained": 0.35, "unknown": 0.15}
"""Each kind's share of the speech. Unknown languages weigh enough to keep probabilities modest."""

_PENALTY = 1e-4
"""On the squared weights, which a small slice of the data would otherwise drive to infinity."""


def analyse(model, utterance, hidden=()):
    """None if it holds no speech."""
    embedded = utterance.decoded.embeddings[WHISPER]
    is_hidden = np.isin(embedded.languages, hidden)
    logits = np.where(is_hidden, embedded.logits.min(axis=1, keepdims=True), embedded.logits)
    speech = model.prepare({}, {WHISPER: replace(embedded, logits=logits)})
    return Analysis(model, speech) if speech.speech_s >= MIN_SPEECH_S else None


def enrolled(model, utterances, hidden=()):
    """The model's scorers with these as references."""
    adaptation = Adaptation(model)
    for u in utterances:
        if analysis := analyse(model, u, hidden):
            adaptation.update(analysis, u.language, u.speaker, 1, counts=True)
    return adaptation.scorers()


def profiles(model, utterances):
    scorers, new = enrolled(model, utterances), slice(len(model.languages), None)

    def linear(stream):
        _, path, unit = scorers.streams[f"{WHISPER}/{stream}"]
        return Linear((path.weights / unit)[:, new].astype(np.float32), (path.bias / unit)[new])

    posteriors = np.array([*scorers.posteriors[f"{WHISPER}/{LOGITS}"].values()])
    return Profiles(scorers.languages[new], linear(VECTORS), linear(MIDDLE), posteriors)


def logit_bias(utterances):
    """Whisper's mean logit for each language on the other languages, which count equally."""
    rows = {}
    for u in utterances:
        embedded = u.decoded.embeddings[WHISPER]
        rows.setdefault(u.language, []).extend(embedded.logits)
    means = np.array([np.mean(own, axis=0) for own in rows.values()], np.float64)
    means -= means.mean(axis=1, keepdims=True)
    is_other = np.array([*rows])[:, None] != np.array(embedded.languages)
    return dict(
        zip(embedded.languages, means.mean(0, where=is_other).round(2).tolist(), strict=True)
    )


def references_of(language, train, dev, rng):
    """From `train`, or else from two thirds of the language's speakers in `dev`."""
    if own := [u for u in train if u.language == language and not u.is_copy]:
        return [own[k] for k in rng.permutation(len(own))[:N_REFERENCES]]
    speakers = rng.permutation(sorted({u.speaker for u in dev if u.language == language}))
    return [u for u in dev if u.speaker in speakers[: 2 * len(speakers) // 3]]


def trials(model, train, short, long, rng):
    """Each trial's kind, which columns are right for it, and its scores' gradient by the weights.

    Each window of the `short` utterances is a trial, and each of the `long` ones as a whole.
    """
    kinds = dict.fromkeys(model.languages, "trained")
    kinds |= dict.fromkeys(model.profiles.languages, "profiled")
    others = rng.permutation(sorted({u.language for u in long} - {*kinds})).tolist()
    new, unknown = others[:3], others[3:6]
    kinds |= dict.fromkeys(new, "enrolled") | dict.fromkeys(unknown, "unknown")
    references = [u for language in new for u in references_of(language, train, long, rng)]
    scorers, speakers = enrolled(model, references, new + unknown), {u.speaker for u in references}
    rows, labels, sizes = [], [], []
    for utterances in (short, long):
        for u in utterances:
            if u.speaker not in speakers and (analysis := analyse(model, u, new + unknown)):
                open_set, windows = OpenSet.of(analysis, scorers), analysis.windows
                found, size = open_set.evidence(analysis), windows.size
                if utterances is long:
                    found, size = Evidence._make(map(windows.means, found)), [size.sum()]
                rows.append(found)
                sizes += list(size)
                labels += [u.language] * len(size)
    found = Evidence._make(map(np.concatenate, zip(*rows, strict=True)))
    units = map(OpenSetWeights._make, np.eye(len(OpenSetWeights._fields)))
    scores, (language, *_) = zip(*(open_set.per_window(found, w) for w in units), strict=True)
    design = np.stack(scores, -1) * evidence(np.array(sizes), SATURATION)[:, None, None]
    truth = [-1 if name in unknown else open_set.languages.index(name) for name in labels]
    kind = np.array([kinds.get(name, "untrained") for name in labels])
    return kind, np.array(truth)[:, None] == language, design.astype(np.float32)


def fit(turns):
    """The weights of least cross-entropy on some results of `trials`."""
    every = np.concatenate([kind for kind, _, _ in turns])
    each = {name: prior / max(np.sum(every == name), 1) for name, prior in PRIORS.items()}

    def loss(weights):
        total, gradient = _PENALTY * weights @ weights, 2 * _PENALTY * weights
        for kind, is_right, design in turns:
            weight = np.array([each[name] for name in kind])
            log_p = log_softmax(design @ weights.astype(np.float32), axis=1)
            right = np.where(is_right, log_p, -np.inf)
            log_right = logsumexp(right, axis=1, keepdims=True)
            error = (np.exp(log_p) - np.exp(right - log_right)) * weight[:, None]
            total -= weight @ log_right[:, 0]
            gradient = gradient + np.tensordot(error.astype(np.float32), design, 2)
        return total, gradient

    start = np.zeros(len(OpenSetWeights._fields))
    found = minimize(loss, start, jac=True, options={"gtol": 5e-4})
    return OpenSetWeights(*found.x.round(2).tolist())


def report(turns, weights):
    """A line for each kind of language."""
    outcomes = []
    for kind, is_right, design in turns:
        known = np.exp(log_softmax(design @ np.array(weights, np.float32), axis=1))[:, :-1]
        is_best_right = is_right[np.arange(len(kind)), known.argmax(1)]
        outcomes.append((kind, is_best_right, known.max(1) > 0.8, known.sum(1) < 0.25))
    kind, *columns = map(np.concatenate, zip(*outcomes, strict=True))
    line = "{}: best is right {:.1%}, over 0.8 {:.1%}, called unknown {:.1%}"
    return [line.format(k, *(c[kind == k].mean() for c in columns)) for k in np.unique(kind)]
