"""What each kind of question needs of what was sent, with audio turned into the rest."""

from collections.abc import Collection, Sequence

from app import work
from app.errors import InputError, blame
from app.language.recognizers import Recognizers
from app.services.ears import LONG_WINDOW_S, PHONES, SHORT_WINDOW_S, WHISPER, Ears
from app.services.inputs import (
    WORDS,
    Part,
    Sent,
    line_up,
    parts_named,
    read_phones,
    read_words,
    recognizer_name,
    vector_part,
)
from app.terms.model import TermsModel


def for_language(
    recognizers: Recognizers, ears: Ears, sent: Sent, notes: list[str], *, timeline: bool = False
) -> list[Part]:
    groups = [
        parts_named(recognizer_name(name, recognizers.phones, "phones", notes), lattices)
        for name, lattices in (read_phones(sent.phones) if sent.phones is not None else {}).items()
    ]
    for name, vectors in (sent.vectors or {}).items():
        groups.append(
            [vector_part(recognizer_name(name, recognizers.vectors, "vectors", notes), vectors)]
        )
    if sent.audio:
        with blame("audio"):
            window_s = language_window_s(timeline=timeline)
            groups.append(ears.hear(sent.audio, language_listeners(recognizers), window_s))
    return _charged(line_up(groups))


def language_window_s(*, timeline: bool) -> float:
    return SHORT_WINDOW_S if timeline else LONG_WINDOW_S


def language_listeners(recognizers: Recognizers) -> list[str]:
    """Whisper alone if the model has it: phones add little, and cost several times more."""
    if WHISPER not in recognizers.vectors and PHONES not in recognizers.phones:
        raise InputError(
            "this model was not trained for audio. Send the output of "
            f"{', '.join(recognizers.names)}, or train with --recognizers {WHISPER}"
        )
    return [WHISPER if WHISPER in recognizers.vectors else PHONES]


def for_terms(model: TermsModel, ears: Ears, sent: Sent) -> list[Part]:
    groups = [read_words(sent.words)] if sent.words else []
    if sent.phones is not None:
        groups += [
            parts_named(name, lattices) for name, lattices in read_phones(sent.phones).items()
        ]
    if sent.audio:
        given = [WORDS] * (sent.words is not None) + [PHONES] * (sent.phones is not None)
        with blame("audio"):
            groups.append(ears.hear(sent.audio, terms_listeners(model, given), SHORT_WINDOW_S))
    return _charged(with_words(groups))


def _charged(parts: list[Part]) -> list[Part]:
    duration_s = sum(part.duration_s for part in parts)
    work.spend(work.CHANNELS, len(parts))
    work.spend(work.SPEECH_S, duration_s)
    work.reserve(100_000 * duration_s)
    return parts


def terms_listeners(model: TermsModel, given: Collection[str] = ()) -> list[str]:
    takes_phones = model.phone_set is not None and model.is_for("pocketsphinx")
    wanted = [WORDS] + [PHONES] * takes_phones + [WHISPER] * model.takes_logits
    return [name for name in wanted if name not in given]


def with_words(groups: Sequence[Sequence[Part]]) -> list[Part]:
    """Lined up. Phones of a recording that has no words are of no use."""
    parts = line_up(groups)
    heard = [part for part in parts if WORDS in part.lattices]
    if len(heard) < len(parts) and not any(part.phones or part.vectors for part in heard):
        raise InputError(
            "the phones or the audio are for other recordings than the words", "phones"
        )
    return heard
