"""From what callers send to lattices, lined up by recording and channel."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from app import limits
from app.errors import InputError, LimitError, blame, quoted
from app.formats.nist import channel_of
from app.formats.read import Output, read
from app.lattice import Lattice, Origin

Phones = Mapping[str, Output] | Output
"""Output by the name of its recognizer, or bare where only one can be meant."""

BARE = ""


class Part(NamedTuple):
    """One channel of one recording, as each recognizer heard it."""

    origin: Origin
    lattices: dict[str, Lattice]

    @property
    def duration_s(self) -> float:
        return max(lattice.duration_s for lattice in self.lattices.values())


def read_words(words: Output) -> list[Lattice]:
    with blame("words"):
        return _within_limit(read(words))


def read_phones(phones: Phones) -> dict[str, list[Lattice]]:
    """Bare output is under its `recognizer` option, or else under `BARE`."""
    named = {phones.options.recognizer or BARE: phones} if isinstance(phones, Output) else phones
    found = {}
    for name, output in named.items():
        with blame("phones" if isinstance(phones, Output) else f"phones.{name}"):
            options = replace(output.options, units="phones")
            found[name] = _within_limit(read(output._replace(options=options)))
    return found


def name_recognizers(
    given: Iterable[str], known: Collection[str], notes: list[str]
) -> dict[str, str]:
    """The model's name for each of the given ones."""
    names, folded = {}, {name.casefold(): name for name in known}
    for name in given:
        if name == BARE and len(known) == 1:
            names[name] = next(iter(known))
            notes.append(f"The phones were taken to be from the recognizer `{names[name]}`.")
        elif name == BARE:
            cause = f"say which recognizer this is from, as phones.NAME: one of {', '.join(known)}"
            raise InputError(cause, field="phones")
        elif name in known or name.casefold() in folded:
            names[name] = name if name in known else folded[name.casefold()]
        else:
            cause = f"the model has no recognizer {quoted(name)}. It has: {', '.join(known)}"
            raise InputError(cause, field=f"phones.{name}")
    return names


def line_up(outputs: Mapping[str, list[Lattice]]) -> list[Part]:
    """Files that hold one lattice each belong together, whatever they call their recordings."""
    if all(len(lattices) == 1 for lattices in outputs.values()):
        lattices = {name: own[0] for name, own in outputs.items()}
        return [Part(next(iter(lattices.values())).origin, lattices)]
    parts: dict[tuple[str, str], Part] = {}
    for name, own in outputs.items():
        keys = [
            channel_of(lattice.origin.recording or "", lattice.origin.channel) for lattice in own
        ]
        if len(set(keys)) < len(keys):  # the file has both a channel A and a channel 1
            keys = [
                (lattice.origin.recording or "", lattice.origin.channel or "") for lattice in own
            ]
        for key, lattice in zip(keys, own, strict=True):
            parts.setdefault(key, Part(lattice.origin, {})).lattices[name] = lattice
    return list(parts.values())


def notes_of(lattices: Iterable[Lattice]) -> list[str]:
    return list(dict.fromkeys(note for lattice in lattices for note in lattice.origin.notes))


def _within_limit(lattices: list[Lattice]) -> list[Lattice]:
    if len(lattices) > limits.BATCH_ITEMS:
        raise LimitError(f"the file holds over {limits.BATCH_ITEMS:,} recordings")
    if sum(lattice.duration_s for lattice in lattices) > limits.RECORDING_S:
        raise LimitError(f"the recordings last over {limits.RECORDING_S / 3600:g} hours in all")
    return lattices
