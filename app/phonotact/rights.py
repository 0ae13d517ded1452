"""The collections that a caller may see."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Visible:
    """Collections, by their names and by how their names begin."""

    names: frozenset[str] = frozenset()
    prefixes: tuple[str, ...] = ()

    def __contains__(self, name: str) -> bool:
        return name in self.names or name.startswith(self.prefixes)

    def __or__(self, other: Self) -> "Visible":
        return Visible(self.names | other.names, self.prefixes + other.prefixes)

    def only(self, name: str | None) -> "Visible":
        """Narrowed to one collection, if that is named."""
        return self if name is None else Visible(frozenset([name] * (name in self)))


ALL = Visible(prefixes=("",))
NOTHING = Visible()
