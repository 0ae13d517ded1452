"""From a data folder to the language part of a model folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonotact.decoded.embeddings import Embeddings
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
from phonotact.models import saving
from phonotact.progress import Progress

MAX_RECOGNIZERS = 6
"""Every subset of them is calibrated."""

REFERENCE_WINDOWS = 200
"""The paper's number of references a language."""

_MIN_UTTERANCES = 3


class _Usable(NamedTuple):
    """What is known of an utterance while its recognizers' output is on disk."""

    utterance: Utterance
    language: int
    speaker: int
    speech_s: float


def train_language(
    train_dir: Path,
    dev_dir: Path | None,
    out: Path,
    recognizers: Sequence[str] | None,
    reader: DatasetReader,
    options: Options,
) -> list[str]:
    """Train a model and save it in `out`. Gives the lines of a report for the user."""
    saving.check_writable(out)
    train = reader.language_folder(train_dir, recognizers, augment=True)
    names = list(dict.fromkeys(name for utterance in train for name in utterance.recognizers))
    if absent := [name for name in recognizers or () if name not in names]:
        raise InputError(f"there is no output of the recognizer {absent[0]}", field=str(train_dir))
    dev = reader.language_folder(dev_dir, names) if dev_dir else None
    model, references, report = fit_utterances(train, dev, options, reader.progress)
    saving.save_language(out, model, references, report[0])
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

    def example_of(utterance: Utterance) -> Example | None:
        decoded, language = utterance.decoded, resolve(utterance.language, languages)
        with blame(utterance.id):
            speech = recognizers.prepare(decoded.phones, decoded.embeddings)
        if not language or speech.speech_s < MIN_SPEECH_S:
            return None
        speaker = speakers.setdefault(utterance.speaker, len(speakers))
        return Example(speech, languages.index(language), speaker, utterance.is_copy)

    def usable(utterances: Sequence[Utterance]) -> list[_Usable]:
        pairs = ((utterance, example_of(utterance)) for utterance in utterances)
        return [_Usable(u, e.language, e.speaker, e.speech.speech_s) for u, e in pairs if e]

    def examples(chosen: Sequence[_Usable]) -> Iterator[Example]:
        return filter(None, (example_of(each.utterance) for each in chosen))

    fitting, held = usable(train), usable(dev or ())
    _check_amounts([languages[u.language] for u in fitting if not u.utterance.is_copy], languages)
    if dev is None:
        aside = _set_aside(*np.array([(u.language, u.speaker) for u in fitting]).T)
        fitting, held = list(compress(fitting, ~aside)), list(compress(fitting, aside))
    complete = [
        u
        for u in held
        if set(u.utterance.recognizers) >= set(recognizers.names) and not u.utterance.is_copy
    ]
    if len({u.language for u in complete}) < 2:
        raise InputError(
            "the development data needs speech in at least 2 of the languages "
            f"({', '.join(languages)}), by all the recognizers ({', '.join(recognizers.names)})"
        )
    tuning = list(examples(complete))
    model = fit_language_id_model(
        partial(examples, fitting), tuning, languages, recognizers, options, progress
    )
    used = [u for u in (*fitting, *complete) if not u.utterance.is_copy]
    minutes = sum(u.speech_s for u in used) / 60
    references = _references(zip((u.utterance for u in complete), tuning, strict=True), languages)
    report = [
        f"Trained on {minutes:.0f} minutes of speech in {len(languages)} languages, "
        f"from {', '.join(recognizers.names)}.",
        f"Default: the {model.pipeline} pipeline with `{model.expansion}`. "
        f"{len(references)} references.",
    ]
    if n_unused := sum(not u.is_copy for u in (*train, *(dev or ()))) - len(used):
        report.append(
            f"Not used: {n_unused} utterances with too little speech, another language or a "
            "recognizer missing."
        )
    return model, references, report


def _recognizers(train: Sequence[Utterance]) -> RecognizerSet:
    symbols: dict[str, set[str]] = defaultdict(set)
    embedded: dict[str, Embeddings] = {}
    for decoded in (utterance.decoded for utterance in train):
        embedded |= decoded.embeddings
        for name, lattice in decoded.phones.items():
            symbols[name].update(lattice.symbols)
    widths = {name: found.vectors.shape[1] for name, found in sorted(embedded.items())}
    middle = {name: e.middle.shape[1] for name, e in embedded.items() if e.middle is not None}
    if len(symbols) + len(widths) > MAX_RECOGNIZERS:
        raise LimitError(
            f"a model takes up to {MAX_RECOGNIZERS} recognizers. Choose with --recognizers"
        )
    phone_sets = {name: PhoneSet.of_symbols(symbols[name]) for name in sorted(symbols)}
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
    dev: Iterable[tuple[Utterance, Example]], languages: Sequence[str]
) -> list[Reference]:
    n_windows: Counter[int] = Counter()
    references = []
    for utterance, example in dev:
        if n_windows[example.language] < REFERENCE_WINDOWS:
            n_windows[example.language] += example.speech.cut().n_windows
            decoded = utterance.decoded
            phones = {name: replace(own, acoustic=None) for name, own in decoded.phones.items()}
            language = languages[example.language]
            references.append(
                Reference(
                    id=utterance.id,
                    language=language,
                    speaker=utterance.speaker,
                    packed=pack(phones, decoded.embeddings),
                    is_bundled=True,
                )
            )
    return references
