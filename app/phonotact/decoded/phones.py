"""A phone recognizer's lattice, with its labels mapped onto a model's phone set."""

from dataclasses import dataclass

from phonotact.arrays import FloatArray, IntArray
from phonotact.lattice import Lattice
from phonotact.lattice.lexicon import flatten
from phonotact.lattice.ngrams import Ngrams, expected_ngrams
from phonotact.lattice.phones import PhoneSet
from phonotact.lattice.posteriors import best_arcs
from phonotact.lattice.spans import spans_of
from phonotact.lattice.tracks import posteriorgram
from phonotact.lazy import lazy


@dataclass(frozen=True, eq=False)
class PhoneLattice:
    lattice: Lattice
    phone_set: PhoneSet
    phone: IntArray
    """The number in `phone_set` of each arc's phone, shape (n_arcs,)."""

    @classmethod
    def of(cls, lattice: Lattice, phone_set: PhoneSet) -> "PhoneLattice":
        return cls(lattice, phone_set, phone_set.arcs(lattice))

    @lazy
    def trigrams(self) -> Ngrams:
        return expected_ngrams(self.lattice, self.phone, self.phone_set.size, order=3)

    def posteriorgram(self, n_frames: int) -> FloatArray:
        """Each phone's posterior in each frame, shape (n_frames, phone_set.size)."""
        size = self.phone_set.size
        spans = spans_of(self.lattice)._replace(label=self.phone)
        return posteriorgram(spans, *flatten([bytes([k]) for k in range(size)]), size, n_frames)

    @property
    def best(self) -> "PhoneLattice":
        """The best path."""
        # Were `self` kept as its own best path, only the cycle collector could free it.
        return self._best_of_choices if self.lattice.has_choices else self

    @lazy
    def _best_of_choices(self) -> "PhoneLattice":
        arcs = best_arcs(self.lattice)
        return PhoneLattice(self.lattice.select(arcs), self.phone_set, self.phone[arcs])
