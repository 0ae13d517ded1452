"""How well does a model name the languages of a labelled folder?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.errors import InputError, blame
from phonotact.evaluation.language import Metrics, intervals, metrics
from phonotact.formats.folders import recognizer_paths
from phonotact.formats.packed import pack
from phonotact.ingest.audio_folders import has_audio
from phonotact.ingest.datasets import DatasetReader, Utterance
from phonotact.ingest.needs import LONG_WINDOW_S, Needs
from phonotact.language.calibration import detection_llr
from phonotact.language.corpus import Corpus, Reference
from phonotact.language.feedback import PUBLISHED_EXPANSIONS, Expansion
from phonotact.language.identify import LidOptions, identify
from phonotact.language.model import LanguageIdModel, Pipeline
from phonotact.models.folder import ModelPart
from phonotact.progress import Progress
from phonotact.services.reference_cache import ReferenceCache
from phonotact.store import references as store
from phonotact.store.database import Database


@dataclass(frozen=True)
class System:
    pipeline: Pipeline
    expansion: Expansion
    llr: FloatArray
    """Shape (n_utterances, n_languages), with the utterances of other languages too."""
    is_null: BoolArray
    value: Metrics
    low: Metrics
    high: Metrics

    @property
    def name(self) -> str:
        return f"{self.pipeline}, {self.expansion}"


@dataclass(frozen=True)
class LanguageEvaluation:
    languages: Sequence[str]
    utterances: Sequence[Utterance]
    truth: IntArray
    """-1 for a language that the model lacks."""
    systems: list[System]
    default: System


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
    known = part.model.recognizers
    if strangers := [name for name in recognizers or () if name not in known.names]:
        raise InputError(f"the model has no recognizer {strangers[0]}", field="--recognizers")
    written = [name for name in recognizer_paths(folder) if name in known.names]
    from_audio = [
        output.name for output in Needs.for_language(known, reader.registry.outputs).from_audio
    ]
    names = recognizers or written or (from_audio if has_audio(folder) else []) or known.names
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
    model = part.model
    number = {language.casefold(): k for k, language in enumerate(model.languages)}
    truth = np.array([number.get(utterance.language.casefold(), -1) for utterance in utterances])
    known = truth >= 0
    if not known.any():
        raise InputError(
            f"no utterance is in a language of the model: {', '.join(model.languages)}"
        )
    corpus = _corpus(
        part,
        [
            Reference(
                id=f"added-{k}",
                language=model.languages[number[u.language.casefold()]],
                speaker=u.speaker,
                packed=pack(u.decoded.phones, u.decoded.embeddings),
            )
            for k, u in enumerate(references)
            if u.language.casefold() in number
        ],
    )
    speeches = []
    for utterance in utterances:
        with blame(utterance.id):
            speeches.append(model.prepare(utterance.decoded.phones, utterance.decoded.embeddings))
    methods: list[tuple[Pipeline, Expansion]] = [("published", e) for e in PUBLISHED_EXPANSIONS]
    if any("published" not in model.backend(speech).calibrations for speech in speeches):
        methods = []
    methods += [("discriminant", expansion) for expansion in (*PUBLISHED_EXPANSIONS, "labelled")]
    speaker = np.unique(np.array([u.speaker for u in utterances])[known], return_inverse=True)[1]

    systems = []
    for pipeline, expansion in progress(methods, "Scoring"):
        answers = [
            identify(
                model, corpus, speech, LidOptions(pipeline, expansion, speaker=utterance.speaker)
            )
            for speech, utterance in zip(speeches, utterances, strict=True)
        ]
        llr = detection_llr(
            np.vstack([answer.log_likelihood[:, : len(number)] for answer in answers])
        )
        is_null = np.array([answer.named == [None] for answer in answers])
        spread = intervals(llr[known], truth[known], speaker)
        systems.append(
            System(pipeline, expansion, llr, is_null, metrics(llr[known], truth[known]), *spread)
        )
    default = next(
        (s for s in systems if (s.pipeline, s.expansion) == (model.pipeline, model.expansion)),
        systems[-1],
    )
    return LanguageEvaluation(model.languages, utterances, truth, systems, default)


def _corpus(part: ModelPart[LanguageIdModel], added: Sequence[Reference]) -> Corpus:
    with TemporaryDirectory() as scratch:
        database = Database(Path(scratch, "references.db"))
        try:
            database.migrate()
            with database.write() as connection:
                store.put(connection, added)
            return ReferenceCache(part, database).current()
        finally:
            database.close()
