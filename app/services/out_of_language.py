"""Where was the speech in another language?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app import limits, work
from app.errors import LimitError
from app.gate.measures import measure
from app.gate.model import Detector, steps_at_frames
from app.lattice import FRAMES_PER_S, Origin
from app.services.inputs import Part
from app.services.terms import SearchOptions, Segment, describe, listen, segments_of
from app.terms.model import TermsModel
from app.terms.recording import Recording


@dataclass(frozen=True)
class Frames:
    """100 values a second, from time 0."""

    in_language: list[float] | None
    c_max: list[float]
    c_mean: list[float]
    e_word: list[float]
    e_phone: list[float] | None
    w_lat: list[float]
    n_act: list[float]
    recording: str | None
    channel: str | None


@dataclass(frozen=True)
class OutOfLanguageResult:
    language: str
    segments: list[Segment]
    frames: Frames | None
    parts: list[Frames] | None
    """In place of `frames`, when there are several recordings or channels."""
    notes: list[str]


def out_of_language(
    model: TermsModel,
    parts: Sequence[Part],
    options: SearchOptions,
    detector: Detector,
    window_s: float | None,
    *,
    frames: bool,
) -> OutOfLanguageResult:
    if frames and sum(part.duration_s for part in parts) > limits.FRAMES_S:
        raise LimitError(f"frames are listed for up to {limits.FRAMES_S / 3600:g} hours", "frames")
    segments, tracks, notes = list[Segment](), list[Frames](), list[str]()
    for part in work.paced(parts):
        recording = replace(listen(model, part), detector=detector, window_s=window_s)
        gating = options.gating(recording.variant, is_trained_for=recording.is_trained_for)
        notes += describe(recording, part, gated=gating is not None)
        if gating:
            segments += segments_of(recording.foreign_stretches(gating.threshold), part.origin)
        if frames:
            tracks.append(_frames(recording, part.origin, gated=gating is not None))
    single, several = (tracks[0], None) if len(tracks) == 1 else (None, tracks or None)
    return OutOfLanguageResult(
        model.language, segments, single, several, list(dict.fromkeys(notes))
    )


def _frames(recording: Recording, origin: Origin, *, gated: bool) -> Frames:
    n_frames = round(recording.evidence.duration_s * FRAMES_PER_S)
    in_language = steps_at_frames(recording.in_language, n_frames) if gated else None
    columns = [
        None if c is None else (c.round(6) + 0.0).tolist()
        for c in (in_language, *measure(recording.evidence))
    ]
    return Frames(*columns, origin.recording, origin.channel)  # type: ignore[arg-type, call-arg]
