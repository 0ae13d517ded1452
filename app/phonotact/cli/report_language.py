"""Presenting a language evaluation."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phonotact.arrays import sigmoid
from phonotact.cli.report import Tables, det_plot, plot, write_page
from phonotact.evaluation.detection import det_curve
from phonotact.formats.spreadsheet import Table
from phonotact.training.evaluate_language import LanguageEvaluation, Outcome, System

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = ((100, 1), (1, 3), (1, 3), (100, 1))
"""The factor and the decimals of each metric."""


def tables(result: LanguageEvaluation) -> Tables:
    rows = [
        [
            system.pipeline,
            system.expansion + " (default)" * (system is result.default),
            *(
                f"{factor * value:.{digits}f} [{factor * low:.{digits}f}, "
                f"{factor * high:.{digits}f}]"
                for value, low, high, (factor, digits) in zip(
                    system.value, system.low, system.high, _FORMATS, strict=True
                )
            ),
        ]
        for system in result.systems
    ]
    known, out = result.truth >= 0, Tables()
    if rows:
        title = (
            f"{known.sum()} utterances in the model's languages, as a choice among those, "
            "with 95% intervals over speakers"
        )
        out.add(title, ["pipeline", "expansion", "EER %", "Cavg", "Cllr", "accuracy %"], rows)
    kinds = ("trained", "enrolled", "untrained", "unknown")
    groups = {kind: [found for found in result.outcomes if found.kind == kind] for kind in kinds}
    out.add(
        "What `identify` answers by default, with all languages allowed",
        ["languages", "utterances", "right %", "wrong %", "wrong over 0.8 %", "null %"],
        [_outcome_row(kind, group) for kind, group in groups.items() if group],
    )
    return out


def _outcome_row(kind: str, outcomes: list[Outcome]) -> list[str]:
    wrong = [found for found in outcomes if found.answer and not found.is_right]
    counts = (
        sum(found.is_right for found in outcomes),
        len(wrong),
        sum(found.probability > 0.8 for found in wrong),
        sum(found.answer is None for found in outcomes),
    )
    return [kind, str(len(outcomes)), *(f"{100 * count / len(outcomes):.1f}" for count in counts)]


def write(result: LanguageEvaluation, folder: Path) -> Path:
    if result.default is None:
        return write_page(folder, "Language recognition", tables(result), [])
    known = result.truth >= 0
    is_target = (result.truth[known, None] == np.arange(len(result.languages))).ravel()
    curves = {
        system.name: det_curve(system.llr[known].ravel(), is_target) for system in result.systems
    }
    plots = [
        det_plot("DET curves", curves),
        _confusion(result, result.default),
        _reliability(result.default.llr[known].ravel(), is_target),
    ]
    page = write_page(folder, "Language recognition", tables(result), plots)
    header = ["utterance", "speaker", "language", "pipeline", "expansion", *result.languages]
    rows = (
        [u.id, u.speaker, u.language, system.pipeline, system.expansion, *llr]
        for system in result.systems
        for u, llr in zip(result.utterances, system.llr.round(4).tolist(), strict=True)
    )
    (folder / "scores.tsv").write_text(Table(header, rows).csv("\t"), "utf-8", newline="")
    return page


def _confusion(result: LanguageEvaluation, system: System) -> "Axes":
    known, n = result.truth >= 0, len(result.languages)
    count = np.bincount(
        n * result.truth[known] + system.llr[known].argmax(axis=1), minlength=n * n
    ).reshape(n, n)
    share = count / np.maximum(count.sum(axis=1, keepdims=True), 1)
    axes = plot("Confusion matrix", "Best score", "True language")
    axes.imshow(share, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(n), result.languages, rotation=90)
    axes.set_yticks(range(n), result.languages)
    for row, column in np.argwhere(count) if n <= 30 else ():
        color = "white" if share[row, column] > 0.5 else "black"
        axes.text(
            column, row, str(count[row, column]), ha="center", va="center", size=7, color=color
        )
    return axes


def _reliability(llr: np.ndarray, is_target: np.ndarray) -> "Axes":
    """Targets and the others weigh the same in all, which is the prior of a likelihood ratio."""
    stated, weight = sigmoid(llr), np.where(is_target, 1 - is_target.mean(), is_target.mean())
    bins = np.minimum(stated * 10, 9).astype(np.int64)
    total = np.bincount(bins, weight)
    x, y = (
        np.bincount(bins, weight * values)[total > 0] / total[total > 0]
        for values in (stated, is_target)
    )
    axes = plot("Calibration", "Probability from the llr", "Share of targets")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.plot(x, y, marker="o")
    return axes
