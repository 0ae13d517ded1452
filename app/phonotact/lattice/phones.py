"""A recognizer's phone set, and the mapping of a lattice's labels onto it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from phonotact.arrays import IntArray
from phonotact.errors import InputError, quoted
from phonotact.lattice.labels import match_phone, phone_keys
from phonotact.lattice.lattice import EMPTY, Lattice
from phonotact.lazy import lazy

UNKNOWN = -1

MAX_UNKNOWN = 0.1
"""A rare phone can be missing from training data. A tenth of the speech cannot."""


@dataclass(frozen=True, eq=False)
class PhoneSet:
    """Phones numbered from 1. Number `EMPTY` is a pause."""

    phones: tuple[str, ...]

    @classmethod
    def of(cls, lattices: Iterable[Lattice]) -> "PhoneSet":
        return cls.of_symbols({symbol for lattice in lattices for symbol in lattice.symbols})

    @classmethod
    def of_symbols(cls, symbols: set[str]) -> "PhoneSet":
        return cls(tuple(sorted(phone_keys(symbols))))

    @property
    def size(self) -> int:
        """The number of phones, with the pause."""
        return len(self.phones) + 1

    @lazy
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(("", *self.phones))}

    @lazy
    def _caseless(self) -> bool:
        spelt = "".join(self.phones)
        return spelt.isupper() or spelt.islower()

    @lazy
    def number(self) -> Callable[[str], int]:
        """Gives the number of the phone that a symbol means, or `UNKNOWN`."""
        return lru_cache(maxsize=4096)(self._number)

    def _number(self, symbol: str) -> int:
        if symbol in self._numbers:
            return self._numbers[symbol]
        phone = match_phone(symbol, self._numbers, caseless=self._caseless)
        return UNKNOWN if phone is None else self._numbers[phone]

    def arcs(self, lattice: Lattice) -> IntArray:
        """Each arc's phone, shape (n_arcs,). A few unknown ones become pauses; many raise."""
        numbers = list(map(self.number, lattice.symbols))
        phone = np.array(numbers, np.int32).take(lattice.label)
        if UNKNOWN not in numbers:
            return phone
        unknown = phone == UNKNOWN
        if lattice.posterior[unknown].sum() > MAX_UNKNOWN * lattice.posterior[phone != EMPTY].sum():
            strangers = [lattice.symbols[label] for label in np.unique(lattice.label[unknown])[:6]]
            raise InputError(
                f"{', '.join(map(quoted, strangers))}: not in this recognizer's phone set, which "
                f"is {' '.join(self.phones)}. Send its output, or train a model on yours"
            )
        return phone.clip(EMPTY)
