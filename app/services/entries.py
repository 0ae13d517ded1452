"""Score a recording and lay it out for the store. This needs no database, so workers can do it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from app.errors import InputError, quoted
from app.formats.packed import pack, unpack
from app.language.corpus import Corpus
from app.language.identify import Question, identify
from app.models.folder import Models
from app.services.inputs import BARE, WORDS, Part
from app.services.language import shares_of
from app.services.terms import listen
from app.store import layout
from app.store.archive import ChannelEntry, RecordingEntry, StoredChannel, Value
from app.terms.recording import Recording

TAGGED_SHARE = 0.25
"""A recording counts as being in every language that has this share of its speech."""

OTHER = "other"

Metadata = dict[str, Value | list[Value]]


def model_id(models: Models) -> str:
    return f"{models.terms.id}-{models.language.id}"


def make_entry(
    models: Models, name: str, parts: Sequence[Part], metadata: Metadata, source: str | None = None
) -> RecordingEntry:
    """`parts` are the recording's channels."""
    if len(names := {part.origin.recording for part in parts}) > 1:
        first, second = sorted(map(str, names))[:2]
        raise InputError(
            f"this holds {len(names)} recordings, such as {quoted(first)} and {quoted(second)}. If "
            "they are utterances of one, give `segments`. If not, store each by itself",
            field="words",
        )
    channels = [_channel(models, part) for part in parts]
    return RecordingEntry(name, metadata, model_id(models), models.terms.id, source, channels)


def parts_of(stored: Sequence[StoredChannel]) -> list[Part]:
    parts = []
    for channel in stored:
        words = layout.read_lattice(channel.head, channel.lattice)
        phones, vectors = unpack(channel.phones) if channel.phones else ({}, {})
        parts.append(
            Part(replace(words.origin, channel=channel.name), {WORDS: words, **phones}, vectors)
        )
    return parts


def _channel(models: Models, part: Part) -> ChannelEntry:
    recording = listen(models.terms.model, part)
    phones = {name: replace(own, acoustic=None) for name, own in part.phones.items()}
    shares, scores = _languages(models, recording, part)
    postings, posting_keys = layout.postings_of(recording)
    return ChannelEntry(
        part.origin.channel,
        recording.evidence.duration_s,
        {language: round(share, 3) for language, share in shares.items() if share >= 0.0005},
        scores,
        [language for language, share in shares.items() if share >= TAGGED_SHARE],
        layout.kind_code(recording),
        layout.pack_head(recording.evidence.words),
        posting_keys,
        pack(phones, part.vectors) if phones or part.vectors else None,
        layout.blocks_of(recording),
        postings,
    )


def _languages(
    models: Models, recording: Recording, part: Part
) -> tuple[dict[str, float], dict[str, float]]:
    """Each language's share of the speech, and its log-likelihood ratio over the whole.

    The gate is the better judge of its own language, so the timeline only divides the rest.
    """
    shares: dict[str, float] = {}
    scores: dict[str, float] = {}
    if part.phones or part.vectors:
        model, phones = models.language.model, part.phones
        if BARE in phones and len(model.recognizers.phones) == 1:
            phones[next(iter(model.recognizers.phones))] = phones[BARE]
        with suppress(InputError):  # the phones are for the terms part, and need not suit this one
            speech = model.hear(phones, part.vectors)
            if speech.recognizers:
                answer = identify(
                    model, Corpus.empty(model), speech, Question(expansion="none", timeline=True)
                )
                shares = shares_of(answer.spans or [])
                scores = dict(zip(answer.languages, answer.llr[0].round(3).tolist(), strict=True))
    middle_s = recording.transcript.middle_s
    if not recording.is_trained_for or not len(middle_s):
        return shares, scores
    target = recording.model.language
    own = float(
        (recording.in_language_over(middle_s, middle_s) >= recording.variant.gate_threshold).mean()
    )
    others = {name: share for name, share in shares.items() if name != target} or {OTHER: 1.0}
    scale = (1 - own) / sum(others.values())
    return {target: own} | {name: share * scale for name, share in others.items()}, scores
