"""How well does the gate find the foreign speech in labelled recordings?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.errors import InputError
from phonotact.evaluation.detection import Curve, det_curve
from phonotact.gate.analysis import GateOptions
from phonotact.gate.measures import Measures, measure, median_filtered
from phonotact.gate.model import refined
from phonotact.ingest.datasets import MixedRecording
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.progress import Progress
from phonotact.terms.channel import ScoredChannel

WINDOWS_S = (0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)
FOREIGN, TARGET, UNLABELLED = 0, 1, -1


@dataclass(frozen=True)
class GateEvaluation:
    """Over the 10 ms frames inside the true spans."""

    curves: dict[str, Curve]
    target_rejected: float
    foreign_rejected: float
    """The shares of each side's frames that lie in the default foreign segments."""
    by_window: dict[str, list[float]]
    """Each measure's EER at `WINDOWS_S`, if asked for."""


def true_frames(labelled: MixedRecording, recording: ScoredChannel) -> np.ndarray:
    """`TARGET`, `FOREIGN` or `UNLABELLED` for each 10 ms frame."""
    truth = np.full(round(recording.inputs.duration_s * FINE_FRAMES_PER_S), UNLABELLED)
    for span in labelled.spans:
        is_target = span.language.casefold() == recording.backend.model.language.casefold()
        truth[_frames(span.start_s, span.end_s)] = is_target
    return truth


def evaluate_gate(
    recordings: Sequence[ScoredChannel],
    truths: Sequence[np.ndarray],
    progress: Progress,
    *,
    sweep: bool,
) -> GateEvaluation:
    truth = np.concatenate(truths)
    if not (truth == TARGET).any() or not (truth == FOREIGN).any():
        language = recordings[0].backend.model.language
        raise InputError(
            f"it needs spans in {language} and in other languages", field="languages.tsv"
        )

    def curve(tracks: Sequence[FloatArray]) -> Curve:
        return det_curve(
            np.concatenate(tracks)[truth != UNLABELLED], truth[truth != UNLABELLED] == TARGET
        )

    def filtered(name: str, window_s: float) -> Curve:
        sign = 1 if name.startswith("c_") else -1
        return curve(
            [sign * median_filtered(getattr(m, name)[:, None], window_s)[:, 0] for m in measures]
        )

    def detector(tracks: Callable[[ScoredChannel], FloatArray]) -> Curve:
        return curve(
            [refined(tracks(r), len(labels)) for r, labels in zip(recordings, truths, strict=True)]
        )

    if recordings[0].gate is None:  # the other detectors read a lattice of one language
        measures, curves = [], {"From the audio (default)": detector(lambda r: r.track.probability)}
    else:
        measures = [measure(recording.inputs) for recording in progress(recordings, "Measuring")]
        curves = {
            "e_word": filtered("e_word", 0.0),
            "e_word, 3 s median": filtered("e_word", 3.0),
            "Six measures, maximum entropy": detector(
                lambda r: replace(r, options=GateOptions("published")).track.probability
            ),
            "Fused (default)": detector(lambda r: r.track.probability),
        }
    rejected = [np.zeros(len(labels), np.bool_) for labels in truths]
    for recording, is_rejected in zip(recordings, rejected, strict=True):
        threshold = recording.backend.gating(recording.input_code).threshold
        for start_s, end_s, _ in recording.foreign_segments(threshold):
            is_rejected[_frames(start_s, end_s)] = True
    names = [
        name
        for name in Measures._fields
        if sweep and measures and all(getattr(m, name) is not None for m in measures)
    ]
    return GateEvaluation(
        curves,
        float(np.concatenate(rejected)[truth == TARGET].mean()),
        float(np.concatenate(rejected)[truth == FOREIGN].mean()),
        by_window={name: [filtered(name, w).equal_error_rate for w in WINDOWS_S] for name in names},
    )


def _frames(start_s: float, end_s: float) -> slice:
    return slice(round(start_s * FINE_FRAMES_PER_S), round(end_s * FINE_FRAMES_PER_S))
