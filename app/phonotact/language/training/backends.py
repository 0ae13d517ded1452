"""Fitting the fusion and the calibrations for each kind of input, from held-out scores."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.language.calibration import Calibration
from phonotact.language.counts import MIDDLE
from phonotact.language.feedback import PUBLISHED_EXPANSIONS, Expansion, FeedbackSettings
from phonotact.language.inputs import Form
from phonotact.language.model import FusionBackend, Pipeline, fuse
from phonotact.language.published import Published
from phonotact.language.training.calibration import Trials, fit_calibration, fit_fusion
from phonotact.language.training.examples import Table
from phonotact.language.training.trials import Neighbours, TrialSet

FEEDBACK_WEIGHTS = (0.1, 0.25, 0.5)


def kinds_of_input(
    recognizers: list[str], with_lattices: Collection[str], forms: Collection[Form]
) -> Iterator[tuple[tuple[str, ...], Form]]:
    """Each subset of the recognizers, in each form that it can have. The fullest comes first."""
    for n_given in range(len(recognizers), 0, -1):
        for given in combinations(recognizers, n_given):
            has_lattice = any(name in with_lattices for name in given)
            yield from ((given, form) for form in forms if form != "lattice" or has_lattice)


def fusion(scores: dict[str, FloatArray], trials: TrialSet) -> tuple[dict[str, float], float]:
    """The weights and the loss. Each stream's scores are (n_folds, n_trials, n_languages)."""
    fit = fit_fusion(
        np.array([trials.held_out(by_fold) for by_fold in scores.values()]),
        trials.for_streams(scores),
        # The last layers say much the same as the logits, and the middle ones do not.
        are_alike=not any(name.endswith(MIDDLE) for name in scores),
    )
    return dict(zip(scores, fit.weights.tolist(), strict=True)), fit.loss


class Calibrator:
    """Fits one backend at a time. The first also sets the references and the feedback weight."""

    def __init__(self, published: Published | None) -> None:
        self._published = published
        self._neighbours: dict[str, Neighbours] = {}
        self.feedback: dict[str, FeedbackSettings] = {}
        self.losses: dict[Pipeline, dict[Expansion, float]] = {}

    def backend(self, scores: dict[str, FloatArray], trials: TrialSet) -> FusionBackend:
        weights, _ = fusion(scores, trials)
        by_fold, used = fuse(scores, weights), trials.for_streams(scores)
        calibrations = {
            "discriminant": self._expansions("discriminant", by_fold, trials, used, np.asarray)
        }
        if (published := self._published) and published.svms.keys() <= scores.keys():
            outputs = trials.average @ np.concatenate(
                [_outputs(published, t) for t in trials.tables]
            )
            by_fold = np.broadcast_to(outputs, (len(by_fold), *outputs.shape))
            calibrations["published"] = self._expansions(
                "published", by_fold, trials, used, published.scores
            )
        return FusionBackend(weights, calibrations)

    def _expansions(
        self,
        pipeline: Pipeline,
        by_fold: FloatArray,
        trials: TrialSet,
        used: Trials,
        scorer: Callable[[FloatArray], FloatArray],
    ) -> dict[str, Calibration]:
        queries = trials.held_out(by_fold)

        def fit(expansion: Expansion, settings: FeedbackSettings) -> tuple[Calibration, float]:
            expanded = self._neighbours[pipeline].expand(queries, trials.fold, expansion, settings)
            return fit_calibration(scorer(expanded), used)

        if pipeline not in self._neighbours:
            self._neighbours[pipeline] = Neighbours(trials, by_fold.__getitem__)
            self.feedback[pipeline] = min(
                (replace(FeedbackSettings(), weight=weight) for weight in FEEDBACK_WEIGHTS),
                key=lambda settings: fit("utterances", settings)[1] + fit("clusters", settings)[1],
            )
        fits = {name: fit(name, self.feedback[pipeline]) for name in PUBLISHED_EXPANSIONS}
        self.losses.setdefault(pipeline, {name: loss for name, (_, loss) in fits.items()})
        return {name: calibration for name, (calibration, _) in fits.items()}


def _outputs(published: Published, table: Table) -> FloatArray:
    blocks = zip(*map(table.counts, published.svms), strict=True)
    each = (dict(zip(published.svms, counts, strict=True)) for counts in blocks)
    return np.concatenate(list(map(published.outputs, each)))
