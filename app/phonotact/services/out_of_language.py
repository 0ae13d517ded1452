"""Where was the speech in another language?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from phonotact import limits, work
from phonotact.arrays import FloatArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, LimitError, quoted
from phonotact.gate.analysis import GateOptions
from phonotact.gate.measures import measure
from phonotact.gate.model import refined
from phonotact.gate.track import audio_track
from phonotact.models.folder import Models
from phonotact.services.terms import Segment, segments_of
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.gating import HitGate
from phonotact.terms.model import is_gated_by_audio
from phonotact.terms.options import SearchOptions
from phonotact.text.languages import language_code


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
    models: Models,
    channels: Sequence[DecodedChannel],
    options: SearchOptions,
    gate_options: GateOptions,
    *,
    frames: bool,
) -> OutOfLanguageResult:
    if frames and sum(channel.duration_s for channel in channels) > limits.FRAMES_S:
        raise LimitError(f"frames are listed for up to {limits.FRAMES_S / 3600:g} hours", "frames")
    segments, tracks, notes = list[Segment](), list[Frames](), list[str]()
    language = models.terms.model.language
    for decoded in work.paced(channels):
        stated = decoded.origin.language
        if decoded.words is None:
            language = (language_code(stated) or stated) if stated else language
            segments += _foreign_by_audio(decoded, language, options)
            notes += decoded.notes
            continue
        scored = models.backend_for(decoded).score(decoded, gate_options)
        is_by_audio = is_gated_by_audio(scored.input_code)
        language = (is_by_audio and language_code(stated)) or scored.backend.model.language
        # Whisper's words are not gated by default, but this route asks where they are foreign.
        gated = replace(options, gate="soft") if scored.hears_languages else options
        gating = HitGate(scored.backend, gated).gating(scored.input_code)
        notes += scored.notes(is_gated=gating is not None)
        if gating:
            segments += segments_of(scored.foreign_segments(gating.threshold), decoded.origin)
        if frames:
            tracks.append(_frames(scored, is_gated=gating is not None))
    single, several = (tracks[0], None) if len(tracks) == 1 else (None, tracks or None)
    return OutOfLanguageResult(
        language, segments, frames=single, parts=several, notes=list(dict.fromkeys(notes))
    )


def _foreign_by_audio(
    decoded: DecodedChannel, language: str, options: SearchOptions
) -> list[Segment]:
    timeline = decoded.timeline
    assert timeline is not None
    if timeline.likeliest and language not in timeline.languages:
        cause = f"{quoted(language)} is not one of the languages: {', '.join(timeline.languages)}"
        raise InputError(cause, "language")
    threshold = 0.5 if options.gate_threshold is None else options.gate_threshold
    track = audio_track(timeline, language, timeline.duration_s)
    return segments_of(track.foreign(threshold), decoded.origin)


def _frames(scored: ScoredChannel, *, is_gated: bool) -> Frames:
    measures, origin = measure(scored.inputs), scored.decoded.origin
    n_values = len(measures.c_max)
    return Frames(
        in_language=_rounded(refined(scored.track.probability, n_values)) if is_gated else None,
        c_max=_rounded(measures.c_max),
        c_mean=_rounded(measures.c_mean),
        e_word=_rounded(measures.e_word),
        e_phone=None if measures.e_phone is None else _rounded(measures.e_phone),
        w_lat=_rounded(measures.w_lat),
        n_act=_rounded(measures.n_act),
        recording=origin.recording,
        channel=origin.channel,
    )


def _rounded(values: FloatArray) -> list[float]:
    return list((values.round(6) + 0.0).tolist())  # adding 0 turns -0.0 into 0.0
