"""From a data folder to the language part of a model folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotact.errors import InputError, LimitError, blame
from phonotact.formats.packed import pack
from phonotact.ingest.datasets import DatasetReader, Utterance
from phonotact.language.codes import resolve
from phonotact.language.corpus import Reference
from phonotact.language.counts import MAX_PHONES
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel
from phonotact.language.recognizers import RecognizerSet
from phonotact.language.training.examples import Example, speaker_folds
from phonotact.language.training.fit import Options, fit_language_id_model
from phonotact.lattice.phones import PhoneSet
from phonotact.models import folder as model_folder
from phonotact.progress import Progress

MAX_RECOGNIZERS = 6
"""Every subset of them is calibrated."""

REFERENCE_CHUNKS = 200
"""The paper's number of references a language."""

_MIN_UTTERANCES = 3


def train_language(
    train_dir: Path,
    dev_dir: Path | None,
    out: Path,
    recognizers: Sequence[str] | None,
    reader: DatasetReader,
    options: Options,
) -> list[str]:
    """Train a model and save it in `out`. Gives the lines of a report for the user."""
    model_folder.check_writable(out)
    train = reader.language_folder(train_dir, recognizers, augment=True)
    names = list(
        dict.fromkeys(name for u in train for name in (*u.decoded.phones, *u.decoded.embeddings))
    )
    if absent := [name for name in recognizers or () if name not in names]:
        raise InputError(f"there is no output of the recognizer {absent[0]}", field=str(train_dir))
    dev = reader.language_folder(dev_dir, names) if dev_dir else None
    model, references, report = fit_utterances(train, dev, options, reader.progress)
    model_folder.save_language(out, model, references, report[0])
    return report


def fit_utterances(
    train: Sequence[Utterance],
    dev: Sequence[Utterance] | None,
    options: Options,
    progress: Progress,
) -> tuple[LanguageIdModel, list[Reference], list[str]]:
    """Without `dev`, a fifth of the training speakers are set aside for it."""
    recognizers = _recognizers(train)
    languages = tuple(sorted({utterance.language for utterance in train}))
    speakers: dict[str, int] = {}

    def usable(utterances: Sequence[Utterance]) -> list[tuple[Utterance, Example]]:
        pairs = []
        for utterance in utterances:
            with blame(utterance.id):
                speech = recognizers.prepare(utterance.decoded.phones, utterance.decoded.embeddings)
            language = resolve(utterance.language, languages)
            if language and speech.speech_s >= MIN_SPEECH_S:
                speaker = speakers.setdefault(utterance.speaker, len(speakers))
                example = Example(speech, languages.index(language), speaker, utterance.is_copy)
                pairs.append((utterance, example))
        return pairs

    fitting, held = usable(train), usable(dev or ())
    _check_amounts(
        [languages[example.language] for u, example in fitting if not u.is_copy], languages
    )
    if dev is None:
        labels = np.array([(example.language, example.speaker) for _, example in fitting]).T
        aside = _set_aside(labels[0], labels[1])
        fitting, held = (
            [p for p, is_aside in zip(fitting, aside, strict=True) if is_aside == side]
            for side in (False, True)
        )
    complete = [
        pair
        for pair in held
        if pair[1].speech.recognizers == recognizers.names and not pair[0].is_copy
    ]
    if len({example.language for _, example in complete}) < 2:
        raise InputError(
            "the development data needs speech in at least 2 of the languages "
            f"({', '.join(languages)}), by all the recognizers ({', '.join(recognizers.names)})"
        )
    model = fit_language_id_model(
        [e for _, e in fitting], [e for _, e in complete], languages, recognizers, options, progress
    )
    minutes = (
        sum(example.speech.speech_s for u, example in (*fitting, *complete) if not u.is_copy) / 60
    )
    references = _references(complete, languages)
    report = [
        f"Trained on {minutes:.0f} minutes of speech in {len(languages)} languages, "
        f"from {', '.join(recognizers.names)}.",
        f"Default: the {model.pipeline} pipeline with `{model.expansion}`. "
        f"{len(references)} references.",
    ]
    used = sum(not u.is_copy for u, _ in (*fitting, *complete))
    if n_unused := sum(not u.is_copy for u in (*train, *(dev or ()))) - used:
        report.append(
            f"Not used: {n_unused} utterances with too little speech, another language or a "
            "recognizer missing."
        )
    return model, references, report


def _recognizers(train: Sequence[Utterance]) -> RecognizerSet:
    embedded = {name: found for u in train for name, found in u.decoded.embeddings.items()}
    widths = {name: found.vectors.shape[1] for name, found in sorted(embedded.items())}
    middle = {name: e.middle.shape[1] for name, e in embedded.items() if e.middle is not None}
    names = sorted({name for utterance in train for name in utterance.decoded.phones})
    if len(names) + len(widths) > MAX_RECOGNIZERS:
        raise LimitError(
            f"a model takes up to {MAX_RECOGNIZERS} recognizers. Choose with --recognizers"
        )
    phone_sets = {
        n: PhoneSet.of(u.decoded.phones[n] for u in train if n in u.decoded.phones) for n in names
    }
    for name, phone_set in phone_sets.items():
        if not 2 <= len(phone_set.phones) < MAX_PHONES:
            raise InputError(
                f"it writes {len(phone_set.phones)} different labels, so they are not phones. "
                "Leave it out with --recognizers",
                field=name,
            )
    return RecognizerSet(phone_sets, widths, middle)


def _check_amounts(labels: Sequence[str], languages: Sequence[str]) -> None:
    if len(languages) < 2:
        raise InputError(
            f"training needs at least 2 languages, and the folder has only {languages[0]}"
        )
    count = Counter(labels)
    if scarce := [language for language in languages if count[language] < _MIN_UTTERANCES]:
        raise InputError(
            f"each language needs at least {_MIN_UTTERANCES} utterances with speech, and these "
            f"have fewer: {', '.join(scarce[:10])}"
        )


def _set_aside(language: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    """In each language, the fold of speakers whose share is nearest a fifth."""
    fold = speaker_folds(language, speaker, np.arange(len(language)), 5)
    aside = np.zeros(len(language), np.bool_)
    for in_language in (language == label for label in np.unique(language)):
        folds, sizes = np.unique(fold[in_language], return_counts=True)
        if len(folds) > 1:
            aside |= in_language & (fold == folds[np.abs(sizes / in_language.sum() - 0.2).argmin()])
    return aside


def _references(
    dev: Sequence[tuple[Utterance, Example]], languages: Sequence[str]
) -> list[Reference]:
    n_chunks: Counter[int] = Counter()
    references = []
    for utterance, example in dev:
        if n_chunks[example.language] < REFERENCE_CHUNKS:
            n_chunks[example.language] += example.speech.cut().n_chunks
            phones = {
                name: replace(lattice, acoustic=None)
                for name, lattice in utterance.decoded.phones.items()
            }
            language = languages[example.language]
            references.append(
                Reference(
                    id=utterance.id,
                    language=language,
                    speaker=utterance.speaker,
                    packed=pack(phones, utterance.decoded.embeddings),
                    is_bundled=True,
                )
            )
    return references
