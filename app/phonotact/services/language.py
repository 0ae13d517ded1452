"""Which language was spoken?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

from phonotact import work
from phonotact.arrays import batched
from phonotact.decoded.channel import UNNAMED
from phonotact.errors import InputError, LimitError, PhonotactError, blame
from phonotact.formats.options import ReadOptions
from phonotact.ingest.files import FileSet, Source
from phonotact.ingest.needs import Needs
from phonotact.ingest.speech import Ingest, Pending, SpeechInput
from phonotact.ingest.speech_models import FolderModels
from phonotact.language.identify import LidOptions
from phonotact.language.model import LanguageIdModel
from phonotact.lazy import lazy
from phonotact.models.folder import ModelPart, Models
from phonotact.progress import Progress, silent
from phonotact.recognizers.registry import Registry
from phonotact.references.cache import ReferenceCache
from phonotact.services.language_results import LanguageResult, combined
from phonotact.services.language_scoring import ItemError, Trial, score_each, score_together

P = ParamSpec("P")
T = TypeVar("T")

_RESULT_BYTES = 30_000
_QUERIES_AT_ONCE = 128
"""Bounds what is held between recognition and scoring."""


class LanguageQuery(NamedTuple):
    speech: SpeechInput
    options: LidOptions


@dataclass(frozen=True)
class LanguageIdentifier:
    models: Models
    references: ReferenceCache
    registry: Registry

    @property
    def part(self) -> ModelPart[LanguageIdModel]:
        return self.models.language

    def identify(self, query: LanguageQuery) -> LanguageResult:
        (result,) = self.identify_each([query])
        if isinstance(result, PhonotactError):
            raise result
        return result

    def identify_each(
        self, queries: Sequence[LanguageQuery | ItemError]
    ) -> Iterator[LanguageResult | ItemError]:
        """In order: each query's result, or what is wrong with it.

        All are read, and counted against the request's limits, before any is scored.
        """
        pending = [
            _or_error(self._read, query) if isinstance(query, LanguageQuery) else query
            for query in work.paced(queries)
        ]
        corpus = self.references.current()

        def trials_of(read: Pending, options: LidOptions) -> list[Trial]:
            channels = work.paced(self._ingests[options.timeline].finish(read))
            return [Trial.of(self.part.model, channel, options) for channel in channels]

        for some in batched(pending, _QUERIES_AT_ONCE):
            prepared = [
                read if isinstance(read, PhonotactError) else _or_error(trials_of, *read)
                for read in some
            ]
            every = (trial for trials in prepared if isinstance(trials, list) for trial in trials)
            scored = score_each(self.part, corpus, every)
            for trials in prepared:
                yield (
                    _answer([next(scored) for _ in trials]) if isinstance(trials, list) else trials
                )

    def identify_files(
        self,
        paths: Sequence[tuple[str | None, Path]],
        reading: ReadOptions,
        options: LidOptions,
        progress: Progress,
    ) -> tuple[list[LanguageResult], list[PhonotactError]]:
        """A result for each channel of each recording, and the errors of those that have none.

        Each path comes with its recognizer's name, or None to take that from the options, from a
        file name such as `NAME.ctm`, or from a model that has only one.
        """
        by_recognizer: dict[str, list[Path]] = {}
        for given, path in paths:
            stem = path.name.partition(".")[0]
            stem = stem if stem in self.part.model.recognizers.phones else UNNAMED
            by_recognizer.setdefault(given or reading.recognizer or stem, []).append(path)
        sources = [
            Source("phones", its_paths, reading.of_phones, name)
            for name, its_paths in by_recognizer.items()
        ]
        files = FileSet(self.ingest(timeline=options.timeline, progress=progress), sources)
        corpus, results, failures = self.references.current(), [], list[PhonotactError]()
        for channel in files.channels(failures.append):
            try:
                with blame(channel.origin.recording or ""):
                    trial = Trial.of(self.part.model, channel, options)
                    results += score_together(self.part, corpus, [trial])
            except PhonotactError as error:
                if (error.field or "").endswith(("candidates", "priors", "expansion")):
                    raise
                failures.append(error)
        return results, failures

    def ingest(self, *, timeline: bool = False, progress: Progress = silent) -> Ingest:
        needs = Needs.for_language(self.part.model.recognizers, self.registry.outputs)
        if timeline:
            needs = needs.with_timeline(FolderModels(self.models, None, self.references.current))
        return Ingest(self.registry, needs, progress)

    @lazy
    def _ingests(self) -> dict[bool, Ingest]:
        """By whether a timeline is asked for."""
        return {timeline: self.ingest(timeline=timeline) for timeline in (False, True)}

    def _read(self, query: LanguageQuery) -> tuple[Pending, LidOptions]:
        pending = self._ingests[query.options.timeline].read(query.speech)
        work.spend(work.FEEDBACK, pending.n_channels * self._n_feedback(query.options))
        work.reserve(pending.n_channels * _RESULT_BYTES)
        return pending, query.options

    def _n_feedback(self, options: LidOptions) -> int:
        """The entries of `feedback` that a published expansion lists for one channel."""
        model = self.part.model
        expansion = options.expansion or model.expansion
        if expansion in ("none", "labelled"):
            return 0
        settings = replace(model.feedback[model.pipeline], **options.settings)
        counts = {"utterances": settings.n_utterances, "clusters": settings.n_clusters}
        return counts.get(expansion, settings.n_relevant)


def _answer(channels: list[LanguageResult | ItemError]) -> LanguageResult | ItemError:
    """A query's answer from those of its channels: the first error, if there is one."""
    results = []
    for result in channels:
        if isinstance(result, PhonotactError):
            return result
        results.append(result)
    return combined(results)


def _or_error(function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T | ItemError:
    try:
        return function(*arguments, **named)
    except work.QuotaError:
        raise
    except (InputError, LimitError) as error:
        return error
