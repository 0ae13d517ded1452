"""From labelled utterances to a `LanguageIdModel`.

Development speakers are split into folds. Each fold is scored by discriminants whose means leave
it out, and expanded from references that leave it out. Those scores choose the settings and fit
the calibrations. The discriminants are then fitted once more, on everything.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.language.counts import DURATIONS, EMBEDDED, MIDDLE, NGRAMS, recognizer_of
from phonotact.language.discriminant import Discriminant
from phonotact.language.inputs import WINDOW_S, Form, LidInput
from phonotact.language.model import LanguageIdModel, Pipeline, backend_key
from phonotact.language.published import Published
from phonotact.language.recognizers import RecognizerSet
from phonotact.language.training.backends import Calibrator, fusion, kinds_of_input
from phonotact.language.training.discriminant import (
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
    segment_s: float = WINDOW_S
    """The speech in each of the published pipeline's training segments."""
    seed: int = 0


@dataclass(frozen=True)
class _Scored:
    """A stream under each isotropic variance that is tried."""

    finals: list[Discriminant]
    """Fitted on everything."""
    scores: dict[Form, FloatArray]
    """Held out, shape (n_isotropic, n_folds, n_trials, n_languages)."""


def fit_language_id_model(
    train: Callable[[], Iterable[Example]],
    dev: Sequence[Example],
    languages: tuple[str, ...],
    recognizers: RecognizerSet,
    options: Options,
    progress: Progress = silent,
) -> LanguageIdModel:
    """Fit on `train` and calibrate on `dev`, whose every example must have every recognizer.

    `train` makes its examples afresh for each pass, so that they need not all be in memory.
    """
    labels = np.array([(example.language, example.speaker) for example in dev]).T
    fold = speaker_folds(labels[0], labels[1], np.arange(len(dev)), N_FOLDS)
    forms = _trial_sets(dev, fold, recognizers)
    richest = next(iter(forms))
    streams = recognizers.streams(recognizers.names, richest)

    def streams_of(speech: LidInput) -> Iterable[str]:
        return filter(streams.__contains__, recognizers.streams(speech.recognizers, speech.form))

    with one_step(progress, "Counting"):
        table = Table(chain(train(), dev), streams_of)
    window_fold = np.r_[np.full(len(table.cuts) - len(dev), -1), fold][table.example]
    scored = {
        name: _score_stream(
            name, table, window_fold, forms, len(languages), recognizers, options.seed
        )
        for name in progress(streams, "Fitting discriminants")
    }
    del table
    choices = _regularisation(scored, richest, forms[richest])
    with one_step(progress, "Fitting SVMs and GMMs"):
        published = _fit_published(train(), len(languages), recognizers, options)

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
        streams={name: stream.finals[choices[name]] for name, stream in scored.items()},
        published=published,
        backends=backends,
        feedback=calibrator.feedback,
        pipeline=pipeline,
        expansion="labelled" if pipeline == "discriminant" else best_expansion,
    )


def _trial_sets(
    dev: Sequence[Example], fold: IntArray, recognizers: RecognizerSet
) -> dict[Form, TrialSet]:
    """Trials in each form that the data can give, richest first."""
    given = [example.speech.form for example in dev]
    streams = recognizers.streams(recognizers.names, "string" if "string" in given else "path")
    paths = TrialSet([replace(e, speech=e.speech.best_paths()) for e in dev], fold, streams)
    if "string" in given:
        return {"string": paths}
    if "lattice" in given:
        return {"lattice": TrialSet(dev, fold, streams), "path": paths, "string": paths}
    return {"path": paths, "string": paths}


def _score_stream(
    name: str,
    table: Table,
    window_fold: IntArray,
    forms: dict[Form, TrialSet],
    n_languages: int,
    recognizers: RecognizerSet,
    seed: int,
) -> _Scored:
    counts = table.counts(name)
    if name.endswith(EMBEDDED):
        widths = recognizers.middle if name.endswith(MIDDLE) else recognizers.vectors
        width = widths[recognizer_of(name)]
        vocabulary = fit_standardiser(counts, width)
        isotropic = [v / width for v in ISOTROPIC_OF_VECTORS]
    else:
        vocabulary, isotropic = fit_vocabulary(counts), list(ISOTROPIC)
    features = {trials: trials.features(name, vocabulary) for trials in set(forms.values())}
    richest, poorest = next(iter(forms.values())), forms["string"]
    rich = features[richest][: richest.n_windows].mean(0)
    path = features[poorest][: poorest.n_windows].mean(0)
    drift = np.asarray(path - rich, np.float32) * name.endswith((NGRAMS, DURATIONS))
    stream = Stream(table, vocabulary, table.matrix(name, vocabulary), n_languages, drift)
    spread = stream.spread(window_fold < 0, seed)

    # A development speaker who is in the training data too leaves with their fold, unless they are
    # their language's only one.
    means = []
    for k in range(N_FOLDS):
        left_out = np.isin(table.speaker, table.speaker[window_fold == k])
        is_alone = np.bincount(table.language, ~left_out)[table.language] == 0
        means.append(stream.means(~left_out | (is_alone & (window_fold != k))))
    scores: dict[TrialSet, list[FloatArray]] = {trials: [] for trials in features}
    for value, fold_means in product(isotropic, means):
        scorer = stream.discriminant(spread, fold_means, value).scorer
        for trials, x in features.items():
            linear = scorer.path if trials is poorest else scorer.lattice
            scores[trials].append(np.asarray(x @ linear.weights + linear.bias, np.float32))
    shape = len(isotropic), N_FOLDS, -1, n_languages
    stacked = {trials: np.reshape(each, shape) for trials, each in scores.items()}
    all_means = stream.means(np.ones(len(window_fold), np.bool_))
    return _Scored(
        finals=[stream.discriminant(spread, all_means, value) for value in isotropic],
        scores={form: stacked[trials] for form, trials in forms.items()},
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
    train: Iterable[Example], n_languages: int, recognizers: RecognizerSet, options: Options
) -> Published | None:
    with_phones = (example for example in train if example.speech.tracks)
    if (first := next(with_phones, None)) is None:
        return None
    table = Table(
        chain([first], with_phones),
        lambda speech: recognizers.streams(speech.tracks, "string"),
        options.segment_s,
    )
    if len(np.unique(table.language)) < n_languages:
        return None
    streams = recognizers.streams(recognizers.phones, "string")
    return fit_published(table, streams, n_languages, options.seed)
