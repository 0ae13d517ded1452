"""How well does a model name the languages of a labelled folder?"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.errors import InputError, blame
from phonotact.evaluation.language import Metrics, intervals, metrics
from phonotact.formats.packed import pack
from phonotact.ingest.datasets import DatasetReader, Utterance
from phonotact.ingest.needs import LONG_WINDOW_S
from phonotact.language.calibration import detection_llr
from phonotact.language.codes import resolve
from phonotact.language.corpus import Corpus, Reference
from phonotact.language.feedback import PUBLISHED_EXPANSIONS, Expansion
from phonotact.language.identify import Answers, LidOptions, identify
from phonotact.language.model import LanguageIdModel, Pipeline
from phonotact.models.folder import ModelPart
from phonotact.progress import Progress
from phonotact.references.cache import ReferenceCache
from phonotact.store import references as store
from phonotact.store.database import Database
from phonotact.training.reference_folders import has_speech, recognizers_for


@dataclass(frozen=True)
class System:
    """One method, as a choice among the model's own languages."""

    pipeline: Pipeline
    expansion: Expansion
    llr: FloatArray
    """Shape (n_utterances, n_languages), with the utterances of other languages too."""
    value: Metrics
    low: Metrics
    high: Metrics

    @property
    def name(self) -> str:
        return f"{self.pipeline}, {self.expansion}"


class Outcome(NamedTuple):
    """What `identify` answers by default, with every language that it knows allowed."""

    kind: Literal["trained", "enrolled", "untrained", "unknown"]
    """How the model knows the utterance's language."""
    answer: str | None
    probability: float
    is_right: bool


@dataclass(frozen=True)
class LanguageEvaluation:
    languages: Sequence[str]
    utterances: Sequence[Utterance]
    truth: IntArray
    """-1 for a language that the model was not trained on."""
    systems: list[System]
    default: System | None
    """None, and `systems` is empty, if no utterance is in a language of the model."""
    outcomes: list[Outcome]


def evaluate_language(
    part: ModelPart[LanguageIdModel],
    folder: Path,
    recognizers: Sequence[str] | None,
    reference_dirs: Sequence[Path],
    reader: DatasetReader,
    *,
    best_paths: bool,
) -> LanguageEvaluation:
    """The references are the model's own and those of `reference_dirs`, never the database's.

    By default, audio is recognized only if the folder has no output of the model's recognizers.
    """
    names = recognizers_for(part.model, folder, recognizers, reader)
    utterances, *added = (
        reader.language_folder(path, names, window_s=LONG_WINDOW_S, best_paths=best_paths)
        for path in (folder, *reference_dirs)
    )
    return evaluate_utterances(
        part, utterances, [u for group in added for u in group], reader.progress
    )


def evaluate_utterances(
    part: ModelPart[LanguageIdModel],
    utterances: Sequence[Utterance],
    references: Sequence[Utterance],
    progress: Progress,
) -> LanguageEvaluation:
    """No utterance is scored with references by its own speaker."""
    model, speeches = part.model, []
    for utterance in utterances:
        with blame(utterance.id):
            speeches.append(model.prepare(utterance.decoded.phones, utterance.decoded.embeddings))
    methods: list[tuple[Pipeline, Expansion]] = [("published", e) for e in PUBLISHED_EXPANSIONS]
    if any("published" not in model.backend(speech).calibrations for speech in speeches):
        methods = []
    methods += [("discriminant", expansion) for expansion in (*PUBLISHED_EXPANSIONS, "labelled")]
    default = model.pipeline, model.expansion
    default = default if default in methods else methods[-1]

    speakers = np.array([utterance.speaker for utterance in utterances])
    log_likelihood = np.empty((len(methods), len(utterances), len(model.languages)))
    outcomes: dict[int, Outcome] = {}
    with _cache(part, references) as cache:
        for speaker in progress(np.unique(speakers).tolist(), "Scoring"):
            corpus = cache.without_speaker(speaker)
            for k in np.flatnonzero(speakers == speaker).tolist():
                for m, method in enumerate(methods):
                    found = identify(
                        model, corpus, speeches[k], LidOptions(*method, speaker=speaker)
                    )
                    log_likelihood[m, k] = found.log_likelihood[0, : len(model.languages)]
                    if method == default:
                        outcomes[k] = _outcome(model, corpus, found, utterances[k].language)

    trained = [resolve(utterance.language, model.languages) for utterance in utterances]
    truth = np.array([model.languages.index(name) if name else -1 for name in trained])
    if all(
        outcome.kind == "unknown" and not speeches[k].embeddings for k, outcome in outcomes.items()
    ):
        cause = f"no utterance is in a language of the model: {', '.join(model.languages)}"
        raise InputError(cause)
    systems, known = {}, truth >= 0
    speaker_numbers = np.unique(speakers[known], return_inverse=True)[1]
    for method, llr in zip(methods, detection_llr(log_likelihood), strict=True):
        if known.any():
            spread = intervals(llr[known], truth[known], speaker_numbers)
            systems[method] = System(*method, llr, metrics(llr[known], truth[known]), *spread)
    return LanguageEvaluation(
        languages=model.languages,
        utterances=utterances,
        truth=truth,
        systems=list(systems.values()),
        default=systems.get(default),
        outcomes=[outcomes[k] for k in range(len(utterances))],
    )


def _outcome(model: LanguageIdModel, corpus: Corpus, found: Answers, label: str) -> Outcome:
    language, (answer,) = resolve(label, found.languages), found.named
    answered = answer, float(found.probability.max()), answer is not None and answer == language
    if language in model.languages:
        return Outcome("trained", *answered)
    if language in corpus.scorers.ready_languages:
        return Outcome("enrolled", *answered)
    return Outcome("untrained" if language else "unknown", *answered)


@contextmanager
def _cache(
    part: ModelPart[LanguageIdModel], added: Sequence[Utterance]
) -> Iterator[ReferenceCache]:
    """The model's references and these, in a database of their own."""
    model = part.model
    references = [
        Reference(
            id=f"added-{k}",
            language=resolve(u.language, model.languages) or u.language,
            speaker=u.speaker,
            packed=pack(u.decoded.phones, u.decoded.embeddings),
        )
        for k, u in enumerate(added)
        if has_speech(model, u)
    ]
    with TemporaryDirectory() as scratch, closing(Database(Path(scratch, "r.db"))) as database:
        database.migrate()
        with database.write() as connection:
            store.put(connection, references)
        yield ReferenceCache(part, database)
