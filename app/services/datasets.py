"""Labelled data folders, for training and for evaluation."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from app.errors import InputError
from app.evaluation.twv import Word
from app.formats.folders import holds_vectors, parse_file, read_recognizer, recognizer_paths
from app.formats.nist import read_rttm
from app.formats.options import ReadOptions
from app.formats.tables import LanguageSpan, read_language_spans, read_map
from app.formats.vectors import read_vectors
from app.lattice.labels import label_keys
from app.progress import Progress
from app.services.audio_folders import Listening, has_audio, listen_to
from app.services.ears import PHONES, SHORT_WINDOW_S, WHISPER
from app.services.inputs import BARE, WORDS, Part, line_up, parts_named, vector_part

T = TypeVar("T")

_PIECE_WINDOW_S = 2.9
"""A window of audio that holds one piece of speech."""


class _Ids(Generic[T]):
    """Finds an id as it is written, or else in another letter case or Unicode form."""

    def __init__(self, table: Mapping[str, T]) -> None:
        self._exact = table
        self._loose = {self._folded(id_): value for id_, value in table.items()}

    @staticmethod
    def _folded(id_: str) -> str:
        return unicodedata.normalize("NFC", id_).casefold()

    def get(self, id_: str) -> T | None:
        return self._exact[id_] if id_ in self._exact else self._loose.get(self._folded(id_))


@dataclass(frozen=True)
class Utterance:
    id: str
    language: str
    speaker: str
    heard: Part
    is_copy: bool = False
    """A degraded copy of another."""


@dataclass(frozen=True)
class MixedRecording:
    part: Part
    spans: list[LanguageSpan]
    transcript: list[Word]


@dataclass(frozen=True)
class Reader:
    options: ReadOptions
    listening: Listening
    progress: Progress

    def language_folder(
        self,
        folder: Path,
        recognizers: Collection[str] | None = None,
        *,
        window_s: float = _PIECE_WINDOW_S,
        augment: bool = False,
        best_paths: bool = False,
    ) -> list[Utterance]:
        """The utterances of `utt2lang` that some of these recognizers heard.

        By default they are those with output in the folder, or Whisper if there is only audio.
        """
        paths = recognizer_paths(folder)
        languages = parse_file(folder / "utt2lang", read_map, self.options.charset)
        has_speakers = (folder / "utt2spk").exists()
        speakers = _Ids(
            parse_file(folder / "utt2spk", read_map, self.options.charset) if has_speakers else {}
        )
        names = recognizers or paths or [WHISPER]
        written = [name for name in names if name in paths]
        listeners = [
            n for n in names if n in (WHISPER, PHONES) and n not in paths and has_audio(folder)
        ]
        if not written and not listeners:
            example = next(iter(recognizers or ["NAME"]))
            raise InputError(f"there is no audio, and no output such as {example}.ctm", str(folder))
        outputs = [
            _Ids(self._output(n, paths[n], best_paths))
            for n in self.progress(written, f"Reading {folder.name}")
        ]
        by_ear: dict[str, list[Part]] = {}
        if listeners:
            by_ear = listen_to(
                folder,
                languages,
                listeners,
                window_s,
                self.listening,
                self.progress,
                augment=augment,
            )

        spellings, utterances = dict[str, str](), []
        for id_, label in languages.items():
            parts = [part for own in outputs if (part := own.get(id_))] + by_ear.get(id_, [])[:1]
            if parts:
                labels = (
                    id_,
                    spellings.setdefault(label.casefold(), label),
                    speakers.get(id_) or id_,
                )
                utterances.append(Utterance(*labels, line_up([[part] for part in parts])[0]))
                utterances += [
                    Utterance(*labels, copy, is_copy=True) for copy in by_ear.get(id_, [])[1:]
                ]
        if not utterances:
            raise InputError(
                "none of its ids is in the recognizers' output", str(folder / "utt2lang")
            )
        return utterances

    def _output(self, name: str, paths: list[Path], best_paths: bool) -> dict[str, Part]:
        if holds_vectors(paths[0]):
            vectors = parse_file(paths[0], read_vectors, self.options.charset)
            return {id_: vector_part(name, vector[None], id_) for id_, vector in vectors.items()}
        lattices = read_recognizer(paths, self.options.of_phones, best_paths=best_paths)
        return dict(zip(lattices, parts_named(name, lattices.values()), strict=True))

    def terms_folder(
        self, folder: Path, audio: Literal["unused", "beside", "alone"] = "unused"
    ) -> list[MixedRecording]:
        """The recordings of `words` and `languages.tsv`; `phones` and `ref.rttm` if they exist.

        The audio gives Whisper's logits `beside` those, or gives everything `alone`, as it does
        when there is no `words`.
        """
        paths, charset = recognizer_paths(folder), self.options.charset
        spans = parse_file(folder / "languages.tsv", read_language_spans, charset)
        audio = audio if "words" in paths else "alone"
        if audio != "unused" and not has_audio(folder):
            lacking = "audio" if "words" in paths else "`words` with the word output, and no audio"
            raise InputError(f"there is no {lacking}", str(folder))
        of_phones = ReadOptions(
            charset=charset, frame_shift=self.options.frame_shift, units="phones"
        )
        kinds = {"words": (WORDS, self.options), "phones": (BARE, of_phones)}
        outputs = []
        for name in self.progress(
            [name for name in kinds if name in paths and audio != "alone"], "Reading"
        ):
            lattices = read_recognizer(paths[name], kinds[name][1])
            outputs.append(
                dict(zip(lattices, parts_named(kinds[name][0], lattices.values()), strict=True))
            )
        if audio != "unused":
            wanted = [WHISPER] + [WORDS, PHONES] * (audio == "alone")
            heard = listen_to(folder, None, wanted, SHORT_WINDOW_S, self.listening, self.progress)
            outputs.append({id_: parts[0] for id_, parts in heard.items()})

        others, recordings = [_Ids(own) for own in outputs[1:]], {}
        for id_, words in outputs[0].items():
            (part,) = line_up([[words], *([found] for own in others if (found := own.get(id_)))])
            recordings[id_] = MixedRecording(part, [], [])
        by_id = _Ids(recordings)
        for span in spans:
            if recording := by_id.get(span.recording):
                recording.spans.append(span)
        if not any(recording.spans for recording in recordings.values()):
            raise InputError(
                "none of its recordings is in the folder", str(folder / "languages.tsv")
            )
        if (folder / "ref.rttm").exists():
            said = parse_file(folder / "ref.rttm", lambda text: list(read_rttm(text)), charset)
            for word in sorted(said, key=lambda word: word.start_s):
                if recording := by_id.get(word.channel[0]):
                    recording.transcript.extend(_as_keys(word))
        return list(recordings.values())


def _as_keys(word: Word) -> list[Word]:
    """A reference word as the words that terms are compared with. They share its time."""
    keys = label_keys(word.text) if word.can_begin else (word.text,)
    step_s = (word.end_s - word.start_s) / max(len(keys), 1)
    return [
        word._replace(
            start_s=word.start_s + k * step_s, end_s=word.start_s + (k + 1) * step_s, text=key
        )
        for k, key in enumerate(keys)
    ]
