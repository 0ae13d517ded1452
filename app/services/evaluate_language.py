"""How well does a model name the languages of a labelled folder?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.arrays import BoolArray, FloatArray, IntArray
from app.errors import InputError, blame
from app.evaluation.language import Metrics, intervals, metrics
from app.formats.folders import recognizer_paths
from app.formats.packed import pack
from app.language.calibration import detection_llr
from app.language.corpus import Corpus, Reference
from app.language.feedback import PUBLISHED_EXPANSIONS, Expansion
from app.language.identify import Question, identify
from app.language.model import LanguageModel, Pipeline
from app.models.folder import Part
from app.progress import Progress
from app.services.audio_folders import has_audio
from app.services.corpus_cache import CorpusCache
from app.services.datasets import Reader, Utterance
from app.services.ears import LONG_WINDOW_S
from app.services.hearing import language_listeners
from app.store import references as store
from app.store.database import Database


@dataclass(frozen=True)
class System:
    pipeline: Pipeline
    expansion: Expansion
    llr: FloatArray
    """A row for every utterance, those of other languages too."""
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
    part: Part[LanguageModel],
    folder: Path,
    recognizers: Sequence[str] | None,
    reference_dirs: Sequence[Path],
    reader: Reader,
    *,
    best_paths: bool,
) -> LanguageEvaluation:
    """The references are the model's own and those of `reference_dirs`, never the database's.

    By default, audio is listened to only if the folder has no output of the model's recognizers.
    """
    known = part.model.recognizers
    if strangers := [name for name in recognizers or () if name not in known.names]:
        raise InputError(f"the model has no recognizer {strangers[0]}", field="--recognizers")
    written = [name for name in recognizer_paths(folder) if name in known.names]
    names = (
        recognizers or written or (language_listeners(known) if has_audio(folder) else known.names)
    )
    utterances, *added = (
        reader.language_folder(path, names, window_s=LONG_WINDOW_S, best_paths=best_paths)
        for path in (folder, *reference_dirs)
    )
    return evaluate_utterances(part, utterances, [u for own in added for u in own], reader.progress)


def evaluate_utterances(
    part: Part[LanguageModel],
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
                f"added-{k}",
                model.languages[number[u.language.casefold()]],
                u.speaker,
                pack(u.heard.lattices, u.heard.vectors),
            )
            for k, u in enumerate(references)
            if u.language.casefold() in number
        ],
    )
    speeches = []
    for utterance in utterances:
        with blame(utterance.id):
            speeches.append(model.hear(utterance.heard.lattices, utterance.heard.vectors))
    methods: list[tuple[Pipeline, Expansion]] = [("published", e) for e in PUBLISHED_EXPANSIONS]
    if any("published" not in model.profile(speech).calibrations for speech in speeches):
        methods = []
    methods += [("discriminant", expansion) for expansion in (*PUBLISHED_EXPANSIONS, "labelled")]
    speaker = np.unique(
        [u.speaker for u, own in zip(utterances, known, strict=True) if own], return_inverse=True
    )[1]

    systems = []
    for pipeline, expansion in progress(methods, "Scoring"):
        answers = [
            identify(
                model, corpus, speech, Question(pipeline, expansion, speaker=utterance.speaker)
            )
            for speech, utterance in zip(speeches, utterances, strict=True)
        ]
        llr = detection_llr(np.vstack([own.log_likelihood[:, : len(number)] for own in answers]))
        is_null = np.array([own.named == [None] for own in answers])
        spread = intervals(llr[known], truth[known], speaker)
        systems.append(
            System(pipeline, expansion, llr, is_null, metrics(llr[known], truth[known]), *spread)
        )
    default = next(
        (s for s in systems if (s.pipeline, s.expansion) == (model.pipeline, model.expansion)),
        systems[-1],
    )
    return LanguageEvaluation(model.languages, utterances, truth, systems, default)


def _corpus(part: Part[LanguageModel], added: Sequence[Reference]) -> Corpus:
    with TemporaryDirectory() as scratch:
        database = Database(Path(scratch, "references.db"))
        try:
            database.migrate()
            with database.write() as connection:
                store.put(connection, added)
            return CorpusCache(part, database).current()
        finally:
            database.close()
