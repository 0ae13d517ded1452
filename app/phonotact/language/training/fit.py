"""From labelled utterances to a `LanguageIdModel`.

Development speakers are split into folds. Each fold is scored by discriminants whose means leave
it out, and expanded from references that leave it out. Those scores choose the settings and fit
the calibrations. The discriminants are then fitted once more, on everything.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.language.counts import DURATIONS, EMBEDDED, MIDDLE, NGRAMS, recognizer_of
from phonotact.language.discriminant import Discriminant
from phonotact.language.inputs import CHUNK_S, Form
from phonotact.language.model import LanguageIdModel, Pipeline, backend_key
from phonotact.language.published import Published
from phonotact.language.recognizers import RecognizerSet
from phonotact.language.training.backends import Calibrator, fusion, kinds_of_input
from phonotact.language.training.discriminant import (
    Spread,
    Stream,
    fit_standardiser,
    fit_vocabulary,
)
from phonotact.language.training.examples import Example, Table, speaker_folds
from phonotact.language.training.published import fit_published
from phonotact.language.training.trials import TrialSet
from phonotact.progress import Progress, one_step, silent

N_FOLDS = 5
ISOTROPIC = (0.001, 0.002, 0.004, 0.008)
ISOTROPIC_OF_VECTORS = (0.25, 0.5, 1.0, 2.0)
"""In units of one dimension's variance."""


@dataclass(frozen=True)
class Options:
    pipeline: Pipeline | None = None
    """The default pipeline. None lets the development data choose."""
    segment_s: float = CHUNK_S
    """The speech in each of the published pipeline's training segments."""
    seed: int = 0


@dataclass(frozen=True)
class _Scored:
    """A stream's held-out scores: for each form, (n_isotropic, n_folds, n_trials, n_languages)."""

    stream: Stream
    spread: Spread
    isotropic: Sequence[float]
    scores: dict[Form, FloatArray]

    def final(self, choice: int) -> Discriminant:
        means = self.stream.means(np.ones(len(self.stream.table.example), np.bool_))
        return self.stream.discriminant(self.spread, means, self.isotropic[choice])


def fit_language_id_model(
    train: Sequence[Example],
    dev: Sequence[Example],
    languages: tuple[str, ...],
    recognizers: RecognizerSet,
    options: Options,
    progress: Progress = silent,
) -> LanguageIdModel:
    """Fit on `train` and calibrate on `dev`, whose every example must have every recognizer."""
    labels = np.array([(example.language, example.speaker) for example in dev]).T
    fold = speaker_folds(labels[0], labels[1], np.arange(len(dev)), N_FOLDS)
    forms = _trial_sets(dev, fold)
    richest, table = next(iter(forms)), Table([*train, *dev])
    chunk_fold = np.r_[np.full(len(train), -1), fold][table.example]
    scored = {
        name: _score_stream(
            name, table, chunk_fold, forms, len(languages), recognizers, options.seed
        )
        for name in progress(
            recognizers.streams(recognizers.names, richest), "Fitting discriminants"
        )
    }
    choices = _regularisation(scored, richest, forms[richest])
    with one_step(progress, "Fitting SVMs and GMMs"):
        published = _fit_published(train, len(languages), recognizers, options)

    calibrator, backends = Calibrator(published), {}
    acoustic_logits = {form: trials.acoustic_logits(languages) for form, trials in forms.items()}
    with_lattices = {
        name for e in dev for name, track in e.speech.tracks.items() if track.lattice.has_choices
    }
    for given, form in progress(
        list(kinds_of_input(recognizers.names, with_lattices, forms)), "Calibrating"
    ):
        scores = {
            name: scored[name].scores[form][choices[name]]
            for name in recognizers.streams(given, form)
        }
        for name, logits in acoustic_logits[form].items():
            if recognizer_of(name) in given:
                scores[name] = np.broadcast_to(logits, (N_FOLDS, *logits.shape))
        backends[backend_key(given, form)] = calibrator.backend(scores, forms[form])

    losses = calibrator.losses
    pipeline = options.pipeline if options.pipeline in losses else None
    pipeline = pipeline or min(losses, key=lambda name: min(losses[name].values()))
    best_expansion = min(losses[pipeline], key=losses[pipeline].__getitem__)
    return LanguageIdModel(
        languages=languages,
        recognizers=recognizers,
        lattice_recognizers=tuple(sorted(with_lattices)),
        streams={name: stream.final(choices[name]) for name, stream in scored.items()},
        published=published,
        backends=backends,
        feedback=calibrator.feedback,
        pipeline=pipeline,
        expansion="labelled" if pipeline == "discriminant" else best_expansion,
    )


def _trial_sets(dev: Sequence[Example], fold: IntArray) -> dict[Form, TrialSet]:
    """Trials in each form that the data can give, richest first."""
    given = [example.speech.form for example in dev]
    paths = TrialSet.of_best_paths(dev, fold)
    if "string" in given:
        return {"string": paths}
    lattices: dict[Form, TrialSet] = {"lattice": TrialSet(dev, fold)} if "lattice" in given else {}
    return lattices | {"path": paths, "string": paths}


def _score_stream(
    name: str,
    table: Table,
    chunk_fold: IntArray,
    forms: dict[Form, TrialSet],
    n_languages: int,
    recognizers: RecognizerSet,
    seed: int,
) -> _Scored:
    has = [name in recognizers.streams(e.speech.recognizers, e.speech.form) for e in table.examples]
    counts = table.counts(name, has)
    if name.endswith(EMBEDDED):
        widths = recognizers.middle if name.endswith(MIDDLE) else recognizers.vectors
        width = widths[recognizer_of(name)]
        vocabulary = fit_standardiser(counts, width)
        isotropic = [v / width for v in ISOTROPIC_OF_VECTORS]
    else:
        vocabulary, isotropic = fit_vocabulary(counts), list(ISOTROPIC)
    features = {trials: trials.features(name, vocabulary) for trials in set(forms.values())}
    richest, poorest = next(iter(forms.values())), forms["string"]
    rich = features[richest][: richest.n_chunks].mean(0)
    path = features[poorest][: poorest.n_chunks].mean(0)
    drift = np.asarray(path - rich, np.float32) * name.endswith((NGRAMS, DURATIONS))
    stream = Stream(table, vocabulary, table.matrix(counts, vocabulary), n_languages, drift)
    del counts
    spread = stream.spread(chunk_fold < 0, seed)

    # A development speaker who is in the training data too leaves with their fold, unless they are
    # their language's only one.
    means = []
    for k in range(N_FOLDS):
        left_out = np.isin(table.speaker, table.speaker[chunk_fold == k])
        is_alone = np.bincount(table.language, ~left_out)[table.language] == 0
        means.append(stream.means(~left_out | (is_alone & (chunk_fold != k))))
    scorers = [[stream.discriminant(spread, m, value).scorer for m in means] for value in isotropic]
    scores = {}
    for trials, x in features.items():
        linears = [
            [s.path if trials is forms["string"] else s.lattice for s in row] for row in scorers
        ]
        scores[trials] = np.array(
            [[x @ s.weights + s.bias for s in row] for row in linears], np.float32
        )
    return _Scored(
        stream, spread, isotropic, {form: scores[trials] for form, trials in forms.items()}
    )


def _regularisation(scored: dict[str, _Scored], form: Form, trials: TrialSet) -> dict[str, int]:
    """For each stream, the index of the isotropic variance that gives the lowest fused loss.

    The streams of counts share one choice, and the streams of vectors another.
    """
    choices: dict[str, int] = {}
    for of_vectors in (False, True):
        group = [name for name in scored if name.endswith(EMBEDDED) == of_vectors]
        if group:
            losses = [
                fusion({name: scored[name].scores[form][k] for name in group}, trials)[1]
                for k in range(len(ISOTROPIC))
            ]
            choices |= dict.fromkeys(group, int(np.argmin(losses)))
    return choices


def _fit_published(
    train: Sequence[Example], n_languages: int, recognizers: RecognizerSet, options: Options
) -> Published | None:
    with_phones = [example for example in train if example.speech.tracks]
    if len({example.language for example in with_phones}) < n_languages:
        return None
    table = Table(with_phones, options.segment_s)
    counts = {
        stream: table.counts(
            stream, [recognizer_of(stream) in e.speech.tracks for e in with_phones]
        )
        for stream in recognizers.streams(recognizers.phones, "string")
    }
    return fit_published(table, counts, n_languages, options.seed)
