"""What a reference's label means, and how far it counts toward its language."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, quoted
from phonotact.language.codes import resolve, resolve_name
from phonotact.language.model import StreamScorers, enrolment_s
from phonotact.language.screening import Flag
from phonotact.references.results import ReferenceInfo

_FLAGGED: dict[Flag, str] = {
    "outlier": "Unlike ordinary speech",
    "likely_wrong_label": "Likely in another language than the label says",
}


def acoustic_languages(channel: DecodedChannel) -> Collection[str]:
    return channel.language_logits.languages if channel.language_logits else ()


def language_of_label(
    label: str, known: Collection[str], acoustic: Collection[str], notes: list[str], *, enrol: bool
) -> str:
    """The language that a label means: one of the `known`, of an acoustic model's, or a new one."""
    language = resolve(label, known) or resolve_name(label, known)
    language = language or resolve(label, acoustic) or resolve_name(label, acoustic)
    if language is None and not enrol:
        raise InputError(
            f"the model lacks the language {quoted(label)}. It has {', '.join(sorted(known))}"
            f"{', and for audio more' if acoustic else ''}. Send `enrol: true` to add one",
            field="language",
        )
    if language and language.casefold() != label.casefold():
        notes.append(f"{quoted(label)} was taken to mean {quoted(language)}.")
    return language or label


def why_not_counted(added: Sequence[ReferenceInfo], scorers: StreamScorers) -> Iterator[str]:
    for flag, what in _FLAGGED.items():
        if ids := [quoted(info.id) for info in added if info.flag == flag]:
            listed = ", ".join(ids[:3]) + (f" and {len(ids) - 3} more" if ids[3:] else "")
            yield f"{what}: {listed}. Each corrects its own clip, but does not move its language."
    languages = {info.language for info in added}
    for language, lacking_s in lacking_speech_s(scorers).items():
        if language in languages:
            yield (
                f"{quoted(language)} needs {lacking_s:.0f} s more speech before it is "
                "learned. Until then its references correct only clips that are very like them."
            )


def lacking_speech_s(scorers: StreamScorers) -> dict[str, float]:
    """For each language that is not yet learned, the whole seconds of speech that it needs."""
    ready, streams = set(scorers.ready_languages), scorers.speech_s.items()
    return {
        language: float(np.ceil(np.nanmin([enrolment_s(s) - had_s[k] for s, had_s in streams])))
        for k, language in enumerate(scorers.languages)
        if language not in ready
    }
