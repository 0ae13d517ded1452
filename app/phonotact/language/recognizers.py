"""The recognizers of a model, the streams that they give, and their output as `LidInput`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.phones import PhoneLattice
from phonotact.errors import InputError, blame
from phonotact.language.counts import ALIGNED, DURATIONS, MIDDLE, NGRAMS, VECTORS
from phonotact.language.inputs import Form, LidInput
from phonotact.lattice import Lattice
from phonotact.lattice.phones import PhoneSet


@dataclass(frozen=True, eq=False)
class RecognizerSet:
    phones: dict[str, PhoneSet]
    vectors: dict[str, int] = field(default_factory=dict)
    """The length of each acoustic model's vectors."""
    middle: dict[str, int] = field(default_factory=dict)
    """The same for the vectors of their middle layers, where the model uses those."""

    @property
    def names(self) -> list[str]:
        return [*self.phones, *self.vectors]

    def streams(self, given: Collection[str], form: Form) -> list[str]:
        """The streams that input of this form, from these recognizers, has."""
        phones = [name for name in self.phones if name in given]
        names = [f"{name}/{NGRAMS}" for name in phones]
        if form != "string":
            names += [f"{name}/{DURATIONS}" for name in phones]
            names += [ALIGNED] * (len(phones) == len(self.phones) > 1)
        names += [f"{name}/{VECTORS}" for name in self.vectors if name in given]
        return names + [f"{name}/{MIDDLE}" for name in self.middle if name in given]

    def prepare(self, phones: Mapping[str, Lattice], vectors: Mapping[str, Embeddings]) -> LidInput:
        """In the model's order. Other recognizers' output is left out."""
        tracks = {}
        for name in filter(phones.__contains__, self.phones):
            with blame(f"phones.{name}"):
                tracks[name] = PhoneLattice.of(phones[name], self.phones[name])
        embedded = {name: vectors[name] for name in self.vectors if name in vectors}
        for name, embeddings in embedded.items():
            if (width := embeddings.vectors.shape[1]) != self.vectors[name]:
                cause = f"the model's vectors have {self.vectors[name]} numbers, not {width}"
                raise InputError(cause, field=f"vectors.{name}")
        return LidInput(tracks, embedded)
