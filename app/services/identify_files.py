"""Naming the language of many files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from app.errors import InputError, PhonotactError, blame
from app.formats.options import ReadOptions
from app.language.identify import Question
from app.progress import Progress
from app.services.container import Services
from app.services.hearing import language_listeners, language_window_s
from app.services.inputs import BARE, Part, line_up, recognizer_name
from app.services.language import LanguageResult, identify_part
from app.services.sources import Source


def identify_files(
    services: Services,
    paths: Sequence[tuple[str | None, Path]],
    reading: ReadOptions,
    question: Question,
    progress: Progress,
) -> tuple[list[LanguageResult], list[PhonotactError]]:
    """A result for each channel of each recording, and the errors of those that have none.

    Each path comes with its recognizer's name, or None to take that from the options, from a file
    name such as `NAME.ctm`, or from a model that has only one.
    """
    part, failures = services.models.language, list[PhonotactError]()
    known, by_recognizer = part.model.recognizers, defaultdict(list)
    for given, path in paths:
        stem = path.name.partition(".")[0]
        named = given or reading.recognizer or (stem if stem in known.phones else BARE)
        by_recognizer[named].append(path)

    def read(given: str, own: list[Path]) -> Iterable[Part]:
        def name() -> str:
            if given == BARE and len(known.phones) > 1:
                raise InputError(
                    f"say which recognizer wrote it, as NAME=PATH: one of {', '.join(known.phones)}"
                )
            return recognizer_name(given, known.phones, "phones", [])

        window_s = language_window_s(timeline=question.timeline)
        listeners = partial(language_listeners, known)
        source = Source(name, reading.of_phones, services.ears, listeners, window_s, progress)
        return (heard for path in own for heard in source.parts(path, failures.append))

    groups = [read(name, own) for name, own in by_recognizer.items()]
    corpus, results = services.corpus.current(), []
    for heard in groups[0] if len(groups) == 1 else line_up([list(group) for group in groups]):
        try:
            with blame(heard.origin.recording or ""):
                results.append(identify_part(part, corpus, heard, question))
        except PhonotactError as error:
            if (error.field or "").endswith(("candidates", "priors", "expansion")):
                raise
            failures.append(error)
    return results, failures
