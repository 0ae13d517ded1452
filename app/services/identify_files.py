"""Naming the language of many files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from app.errors import InputError, PhonotactError, blame
from app.formats.folders import files
from app.formats.options import ReadOptions
from app.formats.read import Output, recordings, utterances
from app.language.corpus import Corpus
from app.language.identify import Question
from app.language.model import LanguageModel
from app.lattice import Lattice
from app.models.folder import Part
from app.services.inputs import BARE, line_up, name_recognizers
from app.services.language import LanguageResult, identify_part


def identify_files(
    part: Part[LanguageModel],
    corpus: Corpus,
    paths: Sequence[tuple[str | None, Path]],
    reading: ReadOptions,
    question: Question,
) -> tuple[list[LanguageResult], list[PhonotactError]]:
    """A result for each channel of each recording, and the errors of those that have none.

    Each path comes with its recognizer's name, or None to take that from the options, from a file
    name such as `NAME.ctm`, or from a model that has only one.
    """
    failures: list[PhonotactError] = []
    known, by_recognizer = part.model.recognizers, defaultdict(list)
    for given, path in paths:
        stem = path.name.partition(".")[0]
        name = given or reading.recognizer or (stem if stem in known else BARE)
        if name == BARE and len(known) > 1:
            cause = f"say which recognizer wrote it, as NAME=PATH: one of {', '.join(known)}"
            raise InputError(cause, field=str(path))
        by_recognizer[name_recognizers([name], known, [])[name]].append(path)

    def read(own: list[Path]) -> Iterator[Lattice]:
        for name, data in (file for path in own for file in files(path, failures.append)):
            try:
                with blame(name):
                    found = utterances(Output(data, replace(reading, units="phones"), name))
            except PhonotactError as error:
                failures.append(error)
            else:
                yield from found

    if len(by_recognizer) == 1 and reading.segments is None:  # nothing to line up, so stream
        ((name, own),) = by_recognizer.items()
        heard = (one for lattice in read(own) for one in line_up({name: [lattice]}))
    else:
        heard = (
            one
            for one in line_up(
                {name: recordings(read(own), reading) for name, own in by_recognizer.items()}
            )
        )
    results = []
    for one in heard:
        try:
            with blame(one.origin.recording or ""):
                results.append(identify_part(part, corpus, one, question))
        except PhonotactError as error:
            if (error.field or "").endswith(("candidates", "priors", "expansion")):
                raise
            failures.append(error)
    return results, failures
