"""Teaching a model a language from transcribed speech.

Some speech is set aside. A head learns from the rest, and is calibrated and measured on that part,
as Whisper is if it has the language. The one that makes fewer errors writes the language from then
on: the head once it has learned from all the speech, or Whisper with its scores calibrated.
"""

import ctypes
import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.alphabet import Alphabet
from phonotact.decoded.ctc import between_boundaries
from phonotact.errors import InputError, LimitError
from phonotact.evaluation.text import Words, are_real
from phonotact.formats.folders import parse_file
from phonotact.ingest.speech_models import FolderModels
from phonotact.ingest.transcribed import Utterance
from phonotact.models import folder, saving
from phonotact.network import fit_binary
from phonotact.progress import Progress, one_step
from phonotact.recognizers.registry import RecognizerSettings, Registry, in_this_process
from phonotact.recognizers.whisper.recognizer import WhisperRecognizer
from phonotact.recognizers.whisper.taught import head_input
from phonotact.settings import Settings
from phonotact.terms.taught.model import Calibration, Speller, TaughtLanguage, Written
from phonotact.terms.training import head as trainer
from phonotact.terms.training.taught import fit_scorer, speller_of, starting_head
from phonotact.text.words import word_keys
from phonotact.training import speech_copies
from phonotact.training.enrolment import Enrolment, enrol
from phonotact.training.evaluate_recognizer import Figures, error_rate, figures_of, recognized
from phonotact.training.held_out import minutes_of, set_aside, spread
from phonotact.training.speech_copies import frames_of
from phonotact.workers import Threads

T = TypeVar("T")
R = TypeVar("R")

LEAST_MINUTES = 0.75
MAX_TEXT_CHARACTERS = 10_000_000

_ENCODED_MINUTES, _TRAINED_MINUTES = 20.0, 110.0
"""Times the root of the minutes of speech: the speech that is encoded, with its copies; and the
speech that the head learns from, with its repeats. Ten minutes get 6 copies and 35 passes."""
_MAX_COPIES = 10
_FIRST_STAGE = 0.6
_ROWS_A_MINUTE = 3000

_CALIBRATED_MINUTES = 20.0
_LEARNED_LITTLE = 0.6
_MUCH_WORSE = 1.3
"""More speech helps if the letter error on new speech is this many times that on what was heard."""

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


class Encoded(NamedTuple):
    words: Words
    rows: FloatArray
    """The head's input, in 16 bits."""


def read_sentences(path: Path, charset: str | None) -> list[Words]:
    """A line at a time."""
    text = parse_file(path, str, charset)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise LimitError(f"the text is over {MAX_TEXT_CHARACTERS:,} characters", field=str(path))
    return list(filter(None, map(word_keys, text.splitlines())))


def train_recognizer(
    utterances: Sequence[Utterance],
    text: Sequence[Words],
    language: str,
    out: Path,
    settings: Settings,
    progress: Progress,
    seed: int = 0,
) -> list[str]:
    """Write the language's part of the model folder `out`, and say what to expect of it."""
    if (minutes := minutes_of(utterances)) < LEAST_MINUTES:
        cause = f"there are {60 * minutes:.0f} s of usable speech"
        raise InputError(
            f"{cause}, and it takes {60 * LEAST_MINUTES:.0f} s. Ten minutes are better"
        )
    saving.check_writable(out)
    _keep_freed_memory()
    models = folder.load(out if (out / folder.MANIFEST).exists() else None)
    # Without any earlier part for the language, so that teaching again starts from the same place.
    models = models.with_taught([p for p in models.taught if p.manifest["language"] != language])
    recognizers = RecognizerSettings.of(settings)
    with Threads(recognizers.n_threads) as threads:
        registry, rng = in_this_process(recognizers), np.random.default_rng(seed)
        taught, enrolment, lines = _Teacher(
            language, models, registry, threads, progress, rng
        ).teach(utterances, text)
    about = f"Taught from {minutes:.1f} minutes of transcribed speech."
    saving.save_taught(out, taught, enrolment.references, about, enrolment.mistaken_for)
    return [f"Taught {language} from {minutes:.1f} minutes of speech.", *lines]


@dataclass(frozen=True)
class _Teacher:
    language: str
    models: folder.Models
    """As they are before the teaching."""
    registry: Registry
    threads: Threads
    progress: Progress
    rng: np.random.Generator

    def teach(
        self, utterances: Sequence[Utterance], text: Sequence[Words]
    ) -> tuple[TaughtLanguage, Enrolment, list[str]]:
        utterances = self._prepared(utterances)
        split = set_aside(utterances, self.rng)
        enrolment = enrol(
            self.language, split.kept, self.models, self._whisper, self.rng, self._each
        )
        stages = self._spellers(split.kept, split.aside, text)
        speller, error_if_heard = next(stages)
        figures = self._measured(TaughtLanguage(self.language, speller), enrolment, split.aside)
        lines = [f"Set aside to measure: {figures.minutes:.1f} minutes, {split.how}."]

        plain = TaughtLanguage(self.language)
        has_decoder = self.language in self._whisper.embedder.languages
        whispers = self._measured(plain, enrolment, split.aside) if has_decoder else None
        if whispers and whispers.letter_error <= figures.letter_error:
            lines.append(
                f"Whisper writes it better than a head of its own, whose letter error was "
                f"{figures.letter_error:.0%}. So Whisper keeps it, with calibrated scores."
            )
            taught = self._calibrated(enrolment, spread(split.kept, _CALIBRATED_MINUTES))
            lines += self._measured(taught, enrolment, split.aside).lines()
        else:
            if whispers:
                error = whispers.letter_error
                lines.append(f"Its own head writes it. Whisper's letter error was {error:.0%}.")
            taught = TaughtLanguage(self.language, next(stages)[0])
            lines += [*figures.lines(), *_advice(figures, error_if_heard, split.has_other_speakers)]
        return taught, enrolment, lines

    @property
    def _whisper(self) -> WhisperRecognizer:
        return self.registry.whisper

    def _each(self, function: Callable[[T], R], tasks: Sequence[T], title: str) -> list[R]:
        done = self.threads.map(function, tasks)
        return [next(done) for _ in self.progress(tasks, title)]

    def _prepared(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        encoder, head = self._whisper.embedder.encoder, self.models.ctc.model.head

        def prepared(own: list[Utterance]) -> list[Utterance]:
            spoken = speech_copies.without_pauses(own)
            return [part for u in spoken for part in speech_copies.shortened(u, encoder, head)]

        recordings = [list(run) for _, run in groupby(utterances, attrgetter("recording"))]
        return list(chain.from_iterable(self._each(prepared, recordings, "Finding the speech")))

    def _copies(self, utterances: Sequence[Utterance], n_copies: int) -> list[Encoded]:
        """The first copy is the speech as it is."""

        def encoded(task: tuple[Utterance, np.random.Generator | None]) -> Encoded:
            (_, _, words, samples), rng = task
            samples = speech_copies.in_other_voice(samples, rng) if rng else samples
            rows = head_input(*self._whisper.embedder.encoder.encode(samples, frames_of(samples)))
            return Encoded(words, rows.astype(np.float16))

        tasks = [
            (segment, self.rng.spawn(1)[0] if copy else None)
            for copy in range(n_copies)
            for segment in speech_copies.segments(utterances, self.rng)
            if speech_copies.is_usable(segment)
        ]
        return self._each(encoded, tasks, "Encoding")

    def _spellers(
        self, kept: Sequence[Utterance], aside: Sequence[Utterance], text: Sequence[Words]
    ) -> Iterator[tuple[Speller, float]]:
        """One that knows nothing of the speech `aside` but its letters, and then one that has it.

        Each comes with its letter error on speech that it has learned from.
        """
        root = (minutes := minutes_of([*kept, *aside])) ** 0.5
        n_copies = int(np.clip(round(_ENCODED_MINUTES * root / minutes), 1, _MAX_COPIES))
        first, later = self._copies(kept, n_copies), self._copies(aside, max(n_copies, 2))
        alphabet = Alphabet.of(self.language, (w for u in (*kept, *aside) for w in u.words))
        examples = _examples(alphabet, first)
        if not examples:
            raise InputError("the transcripts have more letters than the speech has time for")
        n_rows = _TRAINED_MINUTES * root * _ROWS_A_MINUTE
        stages = [
            trainer.Stage(examples, _FIRST_STAGE * n_rows),
            trainer.Stage(examples + _examples(alphabet, later), (1 - _FIRST_STAGE) * n_rows),
        ]
        start = starting_head(self.models.ctc.model.head, alphabet, first[0].rows.shape[1])
        heads = trainer.adapt(start, stages, self.rng, self.progress)

        known = [*(u.words for u in kept), *text]
        speller = speller_of(alphabet, next(heads), known)
        with one_step(self.progress, "Calibrating"):
            heard = [speller.hear(rows, 2 * np.arange(len(rows))) for _, rows in later]
            said = [each.words for each in later]
            scorer = fit_scorer(
                speller, heard, said, known[: len(kept)], self.rng, 60 * minutes_of(aside)
            )
            error_if_heard = _letter_error(speller, first[:20])
        yield replace(speller, scorer=scorer), error_if_heard
        known += [u.words for u in aside]
        yield speller_of(alphabet, next(heads), known, scorer), error_if_heard

    def _with(self, taught: TaughtLanguage, enrolment: Enrolment, scratch: str) -> FolderModels:
        """The models, with this part too. Its files wait in the folder `scratch`."""
        saving.save_taught(Path(scratch), taught, enrolment.references, "", [])
        parts = [*self.models.taught, *folder.load(Path(scratch)).taught]
        return FolderModels(self.models.with_taught(parts))

    def _measured(
        self, taught: TaughtLanguage, enrolment: Enrolment, utterances: Sequence[Utterance]
    ) -> Figures:
        with TemporaryDirectory(prefix="phonotact-") as scratch:
            models = self._with(taught, enrolment, scratch)
            recordings = recognized(utterances, models, self.registry, self.progress)
            return figures_of(recordings, models, self.language)

    def _calibrated(self, enrolment: Enrolment, utterances: Sequence[Utterance]) -> TaughtLanguage:
        """Whisper keeps the language. Its words' scores are fitted to how often they are right."""
        scores, is_real = list[float](), list[bool]()
        with TemporaryDirectory(prefix="phonotact-") as scratch:
            models = self._with(TaughtLanguage(self.language), enrolment, scratch)
            for each in recognized(utterances, models, self.registry, self.progress):
                scored = models.models.backend_for(each.channel).score(each.channel)
                hits = scored.word_hits.take(np.argsort(-scored.word_hits.score))
                words = [(scored.lattice.symbols[k],) for k in hits.label.tolist()]
                places = each.utterance_at((hits.start_s + hits.end_s) / 2).tolist()
                said = Counter((k, (word,)) for k, own in enumerate(each.said) for word in own)
                is_real += are_real(zip(places, words, strict=True), said)
                scores += hits.score.tolist()
        network = fit_binary(Calibration.features(np.array(scores)), np.array(is_real, np.bool_))
        return TaughtLanguage(self.language, None, Calibration(self._whisper.size, network))


def _keep_freed_memory() -> None:
    """JAX frees its buffers after each step. If glibc gives them back to the system, taking them
    again is a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**28)


def _examples(alphabet: Alphabet, copies: Sequence[Encoded]) -> list[trainer.Example]:
    spelt = ((rows, alphabet.spell(words)) for words, rows in copies)
    letters = ((rows, between_boundaries([units])) for rows, units in spelt if units)
    found = (trainer.fitting_example(rows, u, u[:0], trainer.ADAPTING) for rows, u in letters)
    return list(filter(None, found))


def _letter_error(speller: Speller, copies: Sequence[Encoded]) -> float:
    heard = (speller.hear(rows, 2 * np.arange(len(rows))) for _, rows in copies)
    written = ["".join(map(speller.word, Written.of(rows).spellings)) for rows in heard]
    return error_rate(["".join(words) for words, _ in copies], written)


def _advice(figures: Figures, error_if_heard: float, has_other_speakers: bool) -> list[str]:
    errors = f"on speech that it has learned from, letter error is {error_if_heard:.0%}"
    if figures.letter_error > _LEARNED_LITTLE:
        lines = [
            "It has learned little. Is the text what is said, and not a translation or a gloss?"
        ]
    elif figures.letter_error > _MUCH_WORSE * error_if_heard:
        lines = [f"More speech would help: {errors}."]
    else:
        lines = [f"More speech of this kind would help little: {errors}."]
    if not has_other_speakers:
        lines.append("Voices that it has not heard will do worse. More speakers would help most.")
    return lines
