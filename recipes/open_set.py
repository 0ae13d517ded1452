"""Fit the weights in `phonotact/language/open_set.py`, and print them.

    uv run --extra audio python recipes/open_set.py DATA

A model is trained on ten of the benchmark's languages. The other five, and the five more in `dev`,
take turns as enrolled, untrained and unknown. An enrolled or unknown language has its logit
hidden, as if Whisper lacked it. No test set is read.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from phonotact.ingest.needs import LONG_WINDOW_S
from phonotact.language.adaptation import Adaptation
from phonotact.language.calibration import evidence
from phonotact.language.model import Analysis
from phonotact.language.open_set import SATURATION, WEIGHTS, Evidence, OpenSet, Weights
from phonotact.language.training.fit import Options
from phonotact.progress import silent
from phonotact.training.train_language import fit_utterances
from recipes.starter import WHISPER, allowed

HELD_OUT = ["de es fi ru ar", "nl it et tr zh", "sv fr fa ja en"]
N_TURNS, N_REFERENCES = 3, 20

PRIORS = {"trained": 0.47, "enrolled": 0.1, "untrained": 0.14, "unknown": 0.29}
"""Unknown languages weigh so much that under a tenth of them get a probability over 0.8."""


def analyse(model, utterance, hidden):
    """None if it holds no speech."""
    windows = utterance.decoded.embeddings[WHISPER]
    kept = [k for k, language in enumerate(windows.languages) if language not in hidden]
    languages = tuple(windows.languages[k] for k in kept)
    windows = replace(windows, logits=windows.logits[:, kept], languages=languages)
    speech = model.prepare({}, {WHISPER: windows})
    return Analysis(model, speech) if speech.speech_s >= 0.5 else None


def references_of(language, train, dev, rng):
    """From `train`, or else from two thirds of the language's speakers in `dev`."""
    if own := [u for u in train if u.language == language and not u.is_copy]:
        return [own[k] for k in rng.permutation(len(own))[:N_REFERENCES]]
    speakers = rng.permutation(sorted({u.speaker for u in dev if u.language == language}))
    return [u for u in dev if u.speaker in speakers[: 2 * len(speakers) // 3]]


def trials(model, held, train, short, long, rng):
    """Each trial's kind, its true column, and the scores' gradient by the weights."""
    others = sorted({u.language for u in long} - {*model.languages, *held})
    held, others = rng.permutation(held).tolist(), rng.permutation(others).tolist()
    enrolled, unknown = [*held[:2], others[0]], [*held[2:4], others[1]]
    kinds = dict.fromkeys(model.languages, "trained") | dict.fromkeys(enrolled, "enrolled")
    kinds |= dict.fromkeys(unknown, "unknown")
    adaptation, speakers = Adaptation(model), set()
    for language in enrolled:
        for u in references_of(language, train, long, rng):
            if analysis := analyse(model, u, enrolled + unknown):
                adaptation.update(analysis, language, u.speaker, 1, counts=True)
                speakers.add(u.speaker)
    scorers, rows, labels, sizes = adaptation.scorers(), [], [], []
    for utterances in (short, long):
        for u in utterances:
            if u.speaker not in speakers and (analysis := analyse(model, u, enrolled + unknown)):
                open_set, chunks = OpenSet.of(analysis, scorers), analysis.chunks
                found, size = open_set.evidence(analysis), chunks.size
                if utterances is long:
                    found, size = Evidence._make(map(chunks.means, found)), [size.sum()]
                rows.append(found)
                sizes += list(size)
                labels += [u.language] * len(size)
    found = Evidence._make(map(np.concatenate, zip(*rows, strict=True)))
    design = np.stack([open_set.per_chunk(found, Weights(*w)) for w in np.eye(len(WEIGHTS))], -1)
    design *= evidence(np.array(sizes), SATURATION)[:, None, None]
    truth = [-1 if name in unknown else open_set.languages.index(name) for name in labels]
    return [kinds.get(name, "untrained") for name in labels], truth, design.astype(np.float32)


def fit(kind, truth, design):
    weight = np.array([PRIORS[name] for name in kind]) / [np.sum(kind == name) for name in kind]
    at = np.arange(len(truth)), truth

    def loss(weights):
        log_p = log_softmax(design @ weights.astype(np.float32), axis=1)
        error = np.exp(log_p)
        error[at] -= 1
        error *= weight[:, None]
        return -weight @ log_p[at], np.tensordot(error, design, 2).astype(np.float64)

    return minimize(loss, np.array(WEIGHTS), jac=True, options={"gtol": 5e-4}).x


def main(data):
    train = allowed(data / "lid/train", [WHISPER], augment=True)
    short = allowed(data / "lid/dev", [WHISPER])
    long = allowed(data / "lid/dev", [WHISPER], window_s=LONG_WINDOW_S)
    rng, found = np.random.default_rng(0), []
    for held in map(str.split, HELD_OUT):
        # Its means must not hold the trials, so it sets aside training speakers to calibrate on.
        kept = [u for u in train if u.language not in held]
        model, _, _ = fit_utterances(kept, None, Options(), silent)
        found += [trials(model, held, train, short, long, rng) for _ in range(N_TURNS)]
    kind, truth, design = map(np.concatenate, zip(*found, strict=True))
    weights = fit(kind, truth, design)
    print(Weights(*weights.round(2).tolist()))
    probability = np.exp(log_softmax(design @ weights, axis=1))[:, :-1]
    for name in PRIORS:
        own = probability[kind == name]
        print(
            f"{name}: best is right {np.mean(own.argmax(1) == truth[kind == name]):.1%}, "
            f"over 0.8 {np.mean(own.max(1) > 0.8):.1%}, under 0.25 {np.mean(own.sum(1) < 0.25):.1%}"
        )
    return kind, truth, design


if __name__ == "__main__":
    main(Path(sys.argv[1]))
