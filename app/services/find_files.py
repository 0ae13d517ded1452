"""Files to search without a collection."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from app.formats.folders import read_path
from app.formats.options import ReadOptions
from app.progress import Progress
from app.services.container import Services
from app.services.ears import PHONES, SHORT_WINDOW_S
from app.services.hearing import terms_listeners, with_words
from app.services.inputs import BARE, WORDS, Part, parts_named
from app.services.sources import Source


def read_recordings(
    services: Services,
    words: Path,
    reading: ReadOptions,
    phones: Path | None,
    phone_reading: ReadOptions,
    progress: Progress,
) -> Iterable[Part]:
    """Without `phones` to line up, one file is in memory at a time."""
    listeners = partial(terms_listeners, services.models.terms.model, [PHONES] * bool(phones))
    parts = Source(
        lambda: WORDS, reading, services.ears, listeners, SHORT_WINDOW_S, progress
    ).parts(words)
    return (
        with_words([list(parts), parts_named(BARE, read_path(phones, phone_reading))])
        if phones
        else parts
    )
