"""The benchmark's speech that the starter's language part is made from. No test set is read."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.clips import recordings
from benchmarks.sentences import Sentence, read_sentences
from phonotact.cli.console import progress
from phonotact.decoded.embeddings import Embeddings
from phonotact.formats.folders import parse_file
from phonotact.formats.options import ReadOptions
from phonotact.formats.tables import read_map
from phonotact.ingest.datasets import DatasetReader, Utterance
from phonotact.ingest.needs import LONG_WINDOW_S
from phonotact.lattice import Origin
from phonotact.recognizers.protocol import AudioChannel, Task
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.recognizers.whisper.recognizer import EMBEDDINGS, TIMELINE_WINDOW_S
from phonotact.workers import cores

READER = DatasetReader(ReadOptions(), in_this_process(RecognizerSettings()), cores(), progress)
PHONES, WHISPER = "en-us", "whisper"
SOURCES = {"cv", "voxlingua", "librispeech", "fleurs", "rhasspy"}
"""Those whose licences allow a model to be published."""

RECORDINGS = ("turns/dev", "mixed/dev", "accents/dev", "std/train")
_LEAST_CLIPS = 4


class Recording(NamedTuple):
    embeddings: Embeddings
    spans: list[Sentence]


class Speech(NamedTuple):
    train: list[Utterance]
    """`lid/train` with its phones, and the accented English of `accents/train`."""
    dev: list[Utterance]
    long_dev: list[Utterance]
    """`lid/dev` in the windows of training, with its phones; and in those of a query."""
    audio_only: list[Utterance]
    """`languages/train`, which has no phones."""
    recordings: dict[str, list[Recording]]
    """Those of several sentences, by folder."""


def read(data, share=1.0):
    """A `share` under 1 takes that part of each folder, without lattices or degraded copies."""
    both, augment = [PHONES, WHISPER], share == 1
    return Speech(
        train=clips(data / "lid/train", both, share, augment=augment)
        + clips(data / "accents/train", [WHISPER], share, augment=augment),
        dev=clips(data / "lid/dev", both, share),
        long_dev=clips(data / "lid/dev", [WHISPER], share, window_s=LONG_WINDOW_S),
        audio_only=clips(data / "languages/train", [WHISPER], share, augment=augment),
        recordings={name: embedded_recordings(data / name, share) for name in RECORDINGS},
    )


def clips(folder, recognizers, share=1.0, **options):
    """A folder's utterances, or the sentences of its recordings, from the sources that may ship."""
    with TemporaryDirectory() as scratch:
        (view := Path(scratch, folder.name)).mkdir()
        for name in ["audio.tar", f"{PHONES}.ctm.gz"] + [f"{PHONES}.lattices.tar.xz"] * (
            share == 1
        ):
            if (folder / name).exists():
                (view / name).symlink_to((folder / name).resolve())
        tables = _kaldi_tables(folder)
        by_language = defaultdict(list)
        for id_, language in tables["utt2lang"].items():
            if "utt2source" not in tables or tables["utt2source"][id_] in SOURCES:
                by_language[language].append(id_)
        kept = {id_ for ids in by_language.values() for id_ in _part(ids, share, _LEAST_CLIPS)}
        for name, table in tables.items():
            (view / name).write_text("".join(f"{k} {v}\n" for k, v in table.items() if k in kept))
        return READER.language_folder(view, recognizers, **options)


def embedded_recordings(folder, share=1.0):
    """In the windows of a timeline."""
    spans, task = true_spans(folder), Task([EMBEDDINGS], TIMELINE_WINDOW_S)
    audio = progress(list(recordings(folder, every=round(1 / share))), f"Embedding {folder}")
    found = {id_: READER.registry.recognize(AudioChannel(Origin(), s), task) for id_, s in audio}
    return [Recording(own.embeddings[WHISPER], spans[id_]) for id_, own in found.items()]


def true_spans(folder):
    """Each recording's sentences."""
    (path,) = (p for name in ("sentences.tsv", "languages.tsv") if (p := folder / name).exists())
    return read_sentences(path)


def _kaldi_tables(folder):
    if (folder / "utt2lang").exists():
        return {path.name: parse_file(path, read_map) for path in folder.glob("utt2*")}
    every = [(id_, span) for id_, spans in true_spans(folder).items() for span in spans]
    rows = {f"{id_}-{k}": (id_, span) for k, (id_, span) in enumerate(every)}
    return {
        "utt2lang": {key: span.language for key, (_, span) in rows.items()},
        "utt2spk": {key: span.speaker for key, (_, span) in rows.items()},
        "segments": {
            key: f"{id_} {span.start_s} {span.end_s}" for key, (id_, span) in rows.items()
        },
    }


def _part(ids, share, least):
    """Evenly spaced among them."""
    n = min(len(ids), max(round(share * len(ids)), least))
    return [ids[k * len(ids) // n] for k in range(n)]
