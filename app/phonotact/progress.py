"""How long jobs report their progress without knowing who watches."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, steps: Collection[T], title: str, /) -> Iterable[T]:
        """Yield the steps, and show how many are done."""


class Watch(Protocol):
    def __call__(self, steps: Iterable[T], title: str, /) -> Iterable[T]:
        """The same for steps whose number is not known."""


def silent(steps: Iterable[T], _title: str, /) -> Iterable[T]:
    return steps


@contextmanager
def one_step(progress: Progress, title: str) -> Iterator[None]:
    """Show work that has no steps to count."""
    for _ in progress([None], title):
        yield
