"""From what callers send to recognizers' output, lined up by recording and channel."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from app import limits
from app.arrays import FloatArray
from app.errors import InputError, LimitError, blame, quoted
from app.formats.nist import channel_of
from app.formats.read import Output, read
from app.language.speech import PIECE_S
from app.language.windows import Windows
from app.lattice import Lattice, Origin

Phones = Mapping[str, Output] | Output
"""Output by the name of its recognizer, or bare where only one can be meant."""

BARE = ""
WORDS = "\0words"
"""Keys among a part's lattices. No recognizer can have these names."""


class Sent(NamedTuple):
    """All that a caller may send about some speech."""

    words: Output | None = None
    phones: Phones | None = None
    audio: Output | None = None
    vectors: Mapping[str, FloatArray] | None = None
    """For each acoustic model, a row for each of some consecutive stretches."""


class Part(NamedTuple):
    """One channel of one recording, as each recognizer heard it."""

    origin: Origin
    lattices: dict[str, Lattice]
    vectors: dict[str, Windows]

    @property
    def duration_s(self) -> float:
        return max(
            own.duration_s for kind in (self.lattices, self.vectors) for own in kind.values()
        )

    @property
    def phones(self) -> dict[str, Lattice]:
        return {name: lattice for name, lattice in self.lattices.items() if name != WORDS}

    @property
    def notes(self) -> list[str]:
        return list(
            dict.fromkeys(note for own in self.lattices.values() for note in own.origin.notes)
        )


def parts_named(name: str, lattices: Iterable[Lattice]) -> list[Part]:
    return [Part(lattice.origin, {name: lattice}, {}) for lattice in lattices]


def vector_part(name: str, vectors: FloatArray, recording: str | None = None) -> Part:
    """A vector does not say how much speech it is from, so each counts as one piece."""
    return Part(Origin(recording), {}, {name: Windows.untimed(vectors, PIECE_S)})


def read_words(words: Output) -> list[Part]:
    with blame("words"):
        return parts_named(WORDS, _within_limit(read(words)))


def read_phones(phones: Phones) -> dict[str, list[Lattice]]:
    """Bare output is under its `recognizer` option, or else under `BARE`."""
    named = {phones.options.recognizer or BARE: phones} if isinstance(phones, Output) else phones
    found = {}
    for name, output in named.items():
        with blame("phones" if isinstance(phones, Output) else f"phones.{name}"):
            found[name] = _within_limit(
                read(Output(output.data, output.options.of_phones, output.file_name))
            )
    return found


def recognizer_name(given: str, known: Collection[str], field: str, notes: list[str]) -> str:
    """The model's name for a recognizer whose output came in this field."""
    if given in known:
        return given
    if given == BARE and len(known) == 1:
        notes.append(f"The phones were taken to be from the recognizer `{next(iter(known))}`.")
        return next(iter(known))
    listed = f"For {field}, the model has: {', '.join(known) or 'none'}"
    if given == BARE:
        raise InputError(f"say which recognizer this is from, as {field}.NAME. {listed}", field)
    for name in known:
        if name.casefold() == given.casefold():
            return name
    raise InputError(f"the recognizer {quoted(given)} is unknown. {listed}", f"{field}.{given}")


def line_up(groups: Sequence[Sequence[Part]]) -> list[Part]:
    """Merge the parts that are the same channel of the same recording. A group is one file's.

    Files that hold one recording each belong together, whatever they call it.
    """
    if len(groups) == 1:
        return list(groups[0])
    one_recording = all(len({part.origin.recording for part in group}) == 1 for group in groups)
    one_channel = all(len(group) == 1 for group in groups)
    merged: dict[tuple[str, str], Part] = {}
    for group in groups:
        names = [
            ("" if one_recording else p.origin.recording or "", p.origin.channel or "")
            for p in group
        ]
        keys = [("", "") if one_channel else channel_of(*name) for name in names]
        if len(set(keys)) < len(keys):  # the file has both a channel A and a channel 1
            keys = names
        if len(set(keys)) < len(keys):
            raise InputError("two files have the same recording id, so neither can be lined up")
        for key, part in zip(keys, group, strict=True):
            whole = merged.setdefault(key, Part(part.origin, {}, {}))
            whole.lattices.update(part.lattices)
            whole.vectors.update(part.vectors)
    return list(merged.values())


def _within_limit(lattices: list[Lattice]) -> list[Lattice]:
    if len(lattices) > limits.BATCH_ITEMS:
        raise LimitError(f"the file holds over {limits.BATCH_ITEMS:,} recordings")
    return lattices
