"""Labelled data folders, for training and for evaluation."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal

from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.errors import InputError
from phonotact.evaluation.twv import Word
from phonotact.formats.folders import files, holds_vectors, parse_file, recognizer_paths
from phonotact.formats.nist import read_rttm
from phonotact.formats.options import ReadOptions
from phonotact.formats.tables import LabelledSpan, read_language_spans
from phonotact.formats.text import recording_id
from phonotact.formats.vectors import read_vectors
from phonotact.ingest.audio_folders import has_audio, recognize_folder
from phonotact.ingest.files import FileSet, Item, Source
from phonotact.ingest.labels import Ids, Label, is_by_language, read_labels
from phonotact.ingest.needs import SHORT_WINDOW_S, Needs
from phonotact.ingest.speech import Ingest, as_embeddings
from phonotact.ingest.spool import Spilled, SpillFile
from phonotact.lattice.labels import label_keys
from phonotact.progress import Progress
from phonotact.recognizers.protocol import OutputId
from phonotact.recognizers.registry import Registry

_TRAINING_WINDOW_S = 2.9
"""The audio that holds `language.inputs.WINDOW_S` of speech, with its short pauses."""

_AUGMENTED_A_SPEAKER = 10
"""Degraded copies of more of one speaker's utterances would cost time and teach little."""


@dataclass(frozen=True)
class Utterance:
    id: str
    language: str
    speaker: str
    outputs: Sequence[Spilled]
    """They wait on disk, since a corpus's lattices may not fit in memory."""
    is_copy: bool = False
    """A degraded copy of another."""

    @property
    def recognizers(self) -> list[str]:
        return [name for output in self.outputs for name in output.recognizers]

    @property
    def decoded(self) -> DecodedChannel:
        """Read anew each time."""
        return reduce(DecodedChannel.joined, map(Spilled.load, self.outputs))


@dataclass(frozen=True)
class MixedRecording:
    """A recording in several languages, with their true spans and any reference transcript."""

    decoded: DecodedChannel
    spans: list[LabelledSpan]
    transcript: list[Word]


@dataclass(frozen=True)
class DatasetReader:
    options: ReadOptions
    registry: Registry
    workers: int
    progress: Progress

    def language_folder(
        self,
        folder: Path,
        recognizers: Collection[str] | None = None,
        *,
        window_s: float = _TRAINING_WINDOW_S,
        augment: bool = False,
        best_paths: bool = False,
    ) -> list[Utterance]:
        """The labelled utterances for which any of these recognizers has output.

        By default the recognizers are those with output in the folder. If there is only audio, it
        is embedded.
        """
        paths = {} if is_by_language(folder) else recognizer_paths(folder)
        labels = read_labels(folder, self.options.charset)
        names = recognizers or paths or [self._offered("embeddings").name]
        written = [name for name in names if name in paths]
        to_recognize = tuple(
            output
            for output in self.registry.outputs
            if output.kind != "words"
            and output.name in set(names) - set(paths)
            and has_audio(folder)
        )
        if not written and not to_recognize:
            example = next(iter(recognizers or ["NAME"]))
            raise InputError(f"there is no audio, and no output such as {example}.ctm", str(folder))
        spill = SpillFile()
        outputs = [
            Ids(self._language_output(name, paths[name], spill, best_paths, labels))
            for name in self.progress(written, f"Reading {folder.name}")
        ]
        from_audio: dict[str, list[DecodedChannel]] = {}
        if to_recognize:
            ingest = Ingest(self.registry, Needs(to_recognize, window_s), self.progress)
            augmented = _first_of_each_speaker(labels) if augment else ()
            from_audio = recognize_folder(ingest, folder, labels, self.workers, augmented=augmented)

        utterances = []
        for id_, (language, speaker) in labels.items():
            recognized = list(map(spill.add, from_audio.pop(id_, [])))
            if found := [c for output in outputs if (c := output.get(id_))] + recognized[:1]:
                about = id_, language, speaker or id_
                utterances.append(Utterance(*about, found))
                utterances += [Utterance(*about, [copy], is_copy=True) for copy in recognized[1:]]
        if not utterances:
            cause = "none of its ids is in the recognizers' output"
            raise InputError(cause, str(folder / "utt2lang"))
        return utterances

    def terms_folder(
        self,
        folder: Path,
        audio: Literal["unused", "beside", "alone"] = "unused",
        needs: Needs | None = None,
    ) -> list[MixedRecording]:
        """The recordings of `words` and `languages.tsv`, with any `phones` and `ref.rttm`.

        The audio gives embeddings `beside` those, or gives everything `alone`, as it does when
        there is no `words`. `needs` says what to recognize in it then: by default, the lattices
        that a terms part is trained on.
        """
        charset = self.options.charset
        spans = parse_file(folder / "languages.tsv", read_language_spans, charset)
        with_words, *outputs = self._terms_outputs(folder, audio, needs)
        others, recordings = list(map(Ids, outputs)), {}
        for id_, channel in with_words.items():
            more = [found for output in others if (found := output.get(id_))]
            recordings[id_] = MixedRecording(reduce(DecodedChannel.joined, more, channel), [], [])
        by_id = Ids(recordings)
        for span in spans:
            if recording := by_id.get(span.recording):
                recording.spans.append(span)
        if not any(recording.spans for recording in recordings.values()):
            cause = "none of its recordings is in the folder"
            raise InputError(cause, str(folder / "languages.tsv"))
        if (folder / "ref.rttm").exists():
            said = parse_file(folder / "ref.rttm", lambda text: list(read_rttm(text)), charset)
            for word in sorted(said, key=lambda word: word.start_s):
                if recording := by_id.get(word.channel[0]):
                    recording.transcript.extend(_as_keys(word))
        return list(recordings.values())

    def _terms_outputs(
        self, folder: Path, audio: str, needs: Needs | None
    ) -> list[dict[str, DecodedChannel]]:
        """Each recognizer's output by recording, that with the words first."""
        paths = recognizer_paths(folder)
        audio = audio if "words" in paths else "alone"
        if audio != "unused" and not has_audio(folder):
            lacking = "audio" if "words" in paths else "`words` with the word output, and no audio"
            raise InputError(f"there is no {lacking}", str(folder))
        of_phones = ReadOptions(
            charset=self.options.charset, frame_shift=self.options.frame_shift, units="phones"
        )
        sources = [
            Source("words", paths.get("words", []), self.options),
            Source("phones", paths.get("phones", []), of_phones, UNNAMED),
        ]
        written = [source for source in sources if source.paths and audio != "alone"]
        outputs = [
            {id_: spilled.load() for id_, spilled in self._richest(source, SpillFile()).items()}
            for source in self.progress(written, "Reading")
        ]
        if audio != "unused":
            if audio == "beside" or needs is None:
                kinds = ["words", "phones"] * (audio == "alone") + ["embeddings"]
                needs = Needs(tuple(map(self._offered, kinds)), SHORT_WINDOW_S)
            ingest = Ingest(self.registry, needs, self.progress)
            recognized = recognize_folder(ingest, folder, None, self.workers)
            outputs.append({id_: channels[0] for id_, channels in recognized.items()})
        return outputs

    def _offered(self, kind: str) -> OutputId:
        return next(output for output in self.registry.outputs if output.kind == kind)

    def _language_output(
        self,
        name: str,
        paths: Sequence[Path],
        spill: SpillFile,
        best_paths: bool,
        ids: Collection[str],
    ) -> dict[str, Spilled]:
        if not holds_vectors(paths[0]):
            source = Source("phones", paths, self.options.of_phones, name)
            return self._richest(source, spill, best_paths, ids)
        vectors = parse_file(paths[0], read_vectors, self.options.charset)
        return {id_: spill.add(as_embeddings(name, row[None], id_)) for id_, row in vectors.items()}

    def _richest(
        self, source: Source, spill: SpillFile, best_paths: bool = False, ids: Collection[str] = ()
    ) -> dict[str, Spilled]:
        """Each recording's richest output among the paths; with `best_paths`, a 1-best if any."""
        ingest, chosen = Ingest(self.registry, Needs((), 0.0)), dict[str, Spilled]()
        ranks: dict[str, tuple[bool, bool]] = {}
        for path in source.paths:
            seen = set()
            for name, channel in _named(FileSet(ingest, [source._replace(paths=[path])]), ids):
                if name in seen:
                    cause = f"{name} occurs twice. In a data folder, give each channel its own id"
                    raise InputError(cause, field=str(path))
                seen.add(name)
                (lattice,) = channel.lattices
                rank = lattice.origin.timed, lattice.has_choices != best_paths
                if name not in ranks or rank > ranks[name]:
                    chosen[name], ranks[name] = spill.add(channel), rank
        return chosen


def _named(output: FileSet, ids: Collection[str]) -> Iterator[tuple[str, DecodedChannel]]:
    """Each channel of one path's output with its id. One with slashes may be a file's path."""
    ((path,), options) = output.sources[0].paths, output.sources[0].options
    if options.segments or not any("/" in id_ for id_ in ids):
        yield from ((c.origin.recording or path.name, c) for c in output.channels())
        return
    known = Ids({id_: id_ for id_ in ids})
    for file, data in files(path):
        for recording, channels in output.decode(Item(file, data)).items():
            by_path = known.of_file(file, recording) if recording == recording_id(file) else None
            yield from ((by_path or recording, channel) for channel in channels)


def _first_of_each_speaker(labels: Mapping[str, Label]) -> set[str]:
    chosen, count = set(), Counter[str]()
    for id_, label in labels.items():
        count[speaker := label.speaker or id_] += 1
        if count[speaker] <= _AUGMENTED_A_SPEAKER:
            chosen.add(id_)
    return chosen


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
