"""From labelled utterances to a `LanguageModel`.

Development speakers are split into folds. Each fold is scored by discriminants whose means leave
it out, and expanded from references that leave it out. Those scores choose the settings and fit
the calibrations. The discriminants are then fitted once more, on everything.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from app.arrays import FloatArray, IntArray
from app.language.calibration import Calibration
from app.language.counts import ALIGNED, stream_names
from app.language.feedback import PUBLISHED_EXPANSIONS, Expansion, FeedbackSettings
from app.language.model import (
    PIPELINES,
    LanguageModel,
    Pipeline,
    Profile,
    fuse,
    profile_key,
    streams_of,
)
from app.language.published import Published
from app.language.speech import PIECE_S, Form
from app.language.training.calibration import fit_calibration, fit_fusion
from app.language.training.discriminant import Spread, Stream, fit_vocabulary
from app.language.training.examples import Example, Table, speaker_folds
from app.language.training.published import fit_published
from app.language.training.trials import Neighbours, TrialSet
from app.lattice.phones import PhoneSet
from app.progress import Progress, silent

N_FOLDS = 5
ISOTROPIC = (0.001, 0.002, 0.004, 0.008)
FEEDBACK_WEIGHTS = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Options:
    pipeline: Pipeline | None = None
    """The default pipeline. None lets the development data choose."""
    segment_s: float = PIECE_S
    """The speech in each of the published pipeline's training segments."""
    seed: int = 0


@dataclass(frozen=True)
class _Scored:
    """A stream's held-out scores: for each form, (n_isotropic, n_folds, n_trials, n_languages)."""

    stream: Stream
    spread: Spread
    scores: dict[Form, FloatArray]


def fit_language_model(
    train: Sequence[Example],
    dev: Sequence[Example],
    languages: Sequence[str],
    recognizers: dict[str, PhoneSet],
    options: Options,
    progress: Progress = silent,
) -> LanguageModel:
    """Every example in `dev` must have every recognizer."""
    labels = np.array([(example.language, example.speaker) for example in dev]).T
    fold = speaker_folds(labels[0], labels[1], np.arange(len(dev)), N_FOLDS)
    forms = _trial_sets(dev, fold)
    richest = next(iter(forms))
    table = Table([*train, *dev])
    piece_fold = np.r_[np.full(len(train), -1), fold][table.example]

    names = stream_names(list(recognizers), len(recognizers), richest)
    scored = {
        name: _score_stream(name, table, piece_fold, forms, len(languages), recognizers, options)
        for name in progress(names, "Fitting discriminants")
    }
    choice = min(
        range(len(ISOTROPIC)),
        key=lambda k: _fusion(_stream_scores(scored, names, richest, k), forms[richest])[1],
    )
    (published,) = (
        _fit_published(train, len(languages), recognizers, options)
        for _ in progress([None], "Fitting SVMs and GMMs")
    )

    calibrator = _Calibrator(published, list(recognizers))
    rich = {name for e in dev for name, t in e.speech.tracks.items() if t.lattice.has_choices}
    profiles = {}
    for given, form in progress(list(_profiles(list(recognizers), rich, forms)), "Calibrating"):
        scores = _stream_scores(scored, stream_names(given, len(recognizers), form), form, choice)
        profiles[profile_key(given, form)] = calibrator.profile(scores, forms[form], given)

    pipeline = options.pipeline or min(PIPELINES, key=lambda p: min(calibrator.losses[p].values()))
    losses = calibrator.losses[pipeline]
    everything = np.ones(len(table.example), np.bool_)
    return LanguageModel(
        tuple(languages),
        recognizers,
        tuple(sorted(rich)),
        {
            name: s.stream.discriminant(s.spread, s.stream.means(everything), ISOTROPIC[choice])
            for name, s in scored.items()
        },
        published,
        profiles,
        calibrator.feedback,
        pipeline,
        "labelled" if pipeline == "discriminant" else min(losses, key=losses.__getitem__),
    )


def _trial_sets(dev: Sequence[Example], fold: IntArray) -> dict[Form, TrialSet]:
    """Trials in each form that the data can give, richest first."""
    given = [example.speech.form for example in dev]
    paths = TrialSet.of_best_paths(dev, fold)
    if "string" in given:
        return {"string": paths}
    lattices: dict[Form, TrialSet] = {"lattice": TrialSet(dev, fold)} if "lattice" in given else {}
    return lattices | {"path": paths, "string": paths}


def _profiles(
    recognizers: list[str], rich: set[str], forms: dict[Form, TrialSet]
) -> Iterator[tuple[tuple[str, ...], Form]]:
    """Every kind of input, the fullest first."""
    for n_given in range(len(recognizers), 0, -1):
        for given in combinations(recognizers, n_given):
            yield from ((given, form) for form in forms if form != "lattice" or rich & set(given))


def _score_stream(
    name: str,
    table: Table,
    piece_fold: IntArray,
    forms: dict[Form, TrialSet],
    n_languages: int,
    recognizers: dict[str, PhoneSet],
    options: Options,
) -> _Scored:
    has = [name in streams_of(example.speech, len(recognizers)) for example in table.examples]
    counts = table.counts(name, has)
    vocabulary = fit_vocabulary(counts)
    features = {trials: trials.features(name, vocabulary) for trials in set(forms.values())}
    rich, path = (
        features[t][: t.n_pieces].mean(0) for t in (next(iter(forms.values())), forms["string"])
    )
    drift = np.asarray(path - rich, np.float32) * (name != ALIGNED)
    stream = Stream(table, vocabulary, table.matrix(counts, vocabulary), n_languages, drift)
    del counts
    spread = stream.spread(piece_fold < 0, options.seed)
    # A development speaker who is in the training data too leaves with their fold.
    left_out = [np.isin(table.speaker, table.speaker[piece_fold == k]) for k in range(N_FOLDS)]
    alone = [np.bincount(table.language, ~out)[table.language] == 0 for out in left_out]
    means = [
        stream.means(~out | (only & (piece_fold != k)))
        for k, (out, only) in enumerate(zip(left_out, alone, strict=True))
    ]
    scorers = [[stream.discriminant(spread, m, value).scorer for m in means] for value in ISOTROPIC]
    scores = {}
    for trials, x in features.items():
        linears = [[s.path if trials is forms["string"] else s.lattice for s in r] for r in scorers]
        scores[trials] = np.array(
            [[x @ s.weights + s.bias for s in r] for r in linears], np.float32
        )
    return _Scored(stream, spread, {form: scores[trials] for form, trials in forms.items()})


def _stream_scores(
    scored: dict[str, _Scored], names: list[str], form: Form, choice: int
) -> dict[str, FloatArray]:
    return {name: scored[name].scores[form][choice] for name in names}


def _fusion(scores: dict[str, FloatArray], trials: TrialSet) -> tuple[dict[str, float], float]:
    fit = fit_fusion(np.array([trials.held_out(s) for s in scores.values()]), trials.trials)
    return dict(zip(scores, fit.weights.tolist(), strict=True)), fit.loss


def _fit_published(
    train: Sequence[Example], n_languages: int, recognizers: dict[str, PhoneSet], options: Options
) -> Published:
    table = Table(train, options.segment_s)
    counts = {
        stream: table.counts(stream, [name in example.speech.tracks for example in train])
        for name in recognizers
        for stream in stream_names([name], len(recognizers), "string")
    }
    return fit_published(table, counts, n_languages, options.seed)


class _Calibrator:
    """Calibrates profiles. The first, the fullest, also fixes the references and their weight."""

    def __init__(self, published: Published, recognizers: list[str]) -> None:
        self.published = published
        self.recognizers = recognizers
        self.neighbours: dict[str, Neighbours] = {}
        self.feedback: dict[str, FeedbackSettings] = {}
        self.losses: dict[str, dict[Expansion, float]] = {}

    def profile(
        self, scores: dict[str, FloatArray], trials: TrialSet, given: Sequence[str]
    ) -> Profile:
        fusion, _ = _fusion(scores, trials)
        by_fold = fuse(scores, fusion)
        calibrations = {
            "discriminant": self._expansions("discriminant", by_fold, trials, np.asarray)
        }
        if len(given) == len(self.recognizers):
            outputs = trials.average @ np.concatenate([self._outputs(t) for t in trials.tables])
            by_fold = np.broadcast_to(outputs, (N_FOLDS, *outputs.shape))
            scorer = self.published.scores
            calibrations["published"] = self._expansions("published", by_fold, trials, scorer)
        return Profile(fusion, calibrations)

    def _outputs(self, table: Table) -> FloatArray:
        counts = {s: table.counts(s, [True] * len(table.cuts)) for s in self.published.svms}
        return np.concatenate(
            [
                self.published.outputs(dict(zip(counts, rows, strict=True)))
                for rows in zip(*counts.values(), strict=True)
            ]
        )

    def _expansions(
        self,
        pipeline: str,
        by_fold: FloatArray,
        trials: TrialSet,
        scorer: Callable[[FloatArray], FloatArray],
    ) -> dict[str, Calibration]:
        queries = trials.held_out(by_fold)

        def fit(expansion: Expansion, settings: FeedbackSettings) -> tuple[Calibration, float]:
            expanded = self.neighbours[pipeline].expand(queries, trials.fold, expansion, settings)
            return fit_calibration(scorer(expanded), trials.trials)

        if pipeline not in self.neighbours:
            self.neighbours[pipeline] = Neighbours(trials, by_fold.__getitem__)
            self.feedback[pipeline] = min(
                (replace(FeedbackSettings(), weight=weight) for weight in FEEDBACK_WEIGHTS),
                key=lambda settings: fit("utterances", settings)[1] + fit("clusters", settings)[1],
            )
        fits = {name: fit(name, self.feedback[pipeline]) for name in PUBLISHED_EXPANSIONS}
        self.losses.setdefault(pipeline, {name: loss for name, (_, loss) in fits.items()})
        return {name: calibration for name, (calibration, _) in fits.items()}
