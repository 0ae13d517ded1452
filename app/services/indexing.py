"""Indexing files into a collection. Workers read and score; the parent writes, in batches."""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from app import limits
from app.errors import InputError, PhonotactError, blame, quoted
from app.formats.folders import files
from app.formats.options import ReadOptions
from app.formats.read import Output, recordings, utterances
from app.lattice import Lattice
from app.progress import Watch
from app.services.collections import Collections
from app.services.ears import PHONES, SHORT_WINDOW_S, ears_of
from app.services.entries import Metadata, make_entry
from app.services.hearing import terms_listeners, with_words
from app.services.inputs import BARE, WORDS, parts_named
from app.services.sources import Source
from app.services.workers import Report, digest, in_workers, models_of
from app.store import archive
from app.store.archive import RecordingEntry
from app.store.database import Database

_BATCH_S = 3600.0
_BATCH_RECORDINGS = 500


@dataclass(frozen=True)
class Job:
    words: Path
    word_options: ReadOptions
    phones: Path | None
    phone_options: ReadOptions
    metadata: Metadata
    model: Path | None
    whisper: Path | None
    workers: int


class _Task(NamedTuple):
    name: str
    data: bytes | None
    """A file's content, or None for a recording in the spool."""
    content: str
    """A digest of that and of the options."""


class _Done(NamedTuple):
    name: str
    entries: list[RecordingEntry]
    failures: list[str]


@dataclass(frozen=True)
class _Spool:
    """Lattices on disk by recording, since its phones or its utterances may be in any file."""

    root: Path

    def add(self, kind: str, lattice: Lattice) -> None:
        with self._path(kind, lattice.origin.recording or "").open("ab") as file:
            pickle.dump(lattice, file)

    def digest(self, kind: str, recording: str) -> str:
        lattices = self.get(kind, recording)
        return digest(
            [(own.symbols, own.origin, own.label, own.start_s, own.posterior) for own in lattices]
        )

    def get(self, kind: str, recording: str) -> list[Lattice]:
        path, lattices = self._path(kind, recording), []
        with path.open("rb") if path.exists() else io.BufferedReader(io.BytesIO()) as file:
            while file.peek(1):
                lattices.append(pickle.load(file))  # noqa: S301 - written by this run
        return lattices

    def _path(self, kind: str, recording: str) -> Path:
        return self.root / digest(kind, recording)


def index(database: Database, name: str, job: Job, watch: Watch) -> Report:
    """What was indexed with the same content and options is passed over, so a rerun resumes."""
    report = Report()
    with database.read() as connection:
        collection = archive.find_collection(connection, name)
        known = {} if collection is None else archive.sources(connection, collection)
    with TemporaryDirectory(prefix="phonotact-") as scratch:
        spool = _Spool(Path(scratch))

        def gather(kind: str, path: Path, options: ReadOptions) -> Iterable[str]:
            names: dict[str, None] = {}
            read = in_workers(partial(_read, options), _files(path, report), job.workers)
            for lattices, failures in watch(read, f"Reading {kind}"):
                report.failures += failures
                for lattice in lattices:
                    spool.add(kind, lattice)
                    names[lattice.origin.recording or ""] = None
            return names

        if job.phones:
            gather("phones", job.phones, job.phone_options)
        options = digest(vars(job.word_options), job.metadata)
        if job.word_options.segments is None:
            tasks = (
                _Task(n, data, digest(options, Path(n).name, data))
                for n, data in _files(job.words, report)
            )
        else:
            names = gather("words", job.words, job.word_options)
            tasks = (_Task(n, None, digest(options, spool.digest("words", n))) for n in names)
        owners: dict[str, str] = {}
        done = in_workers(
            partial(_index, job, spool), _changed(tasks, known, spool, owners, report), job.workers
        )
        collections = Collections(models_of(job.model), database)
        for batch in _batches(_unique(watch(done, "Indexing"), owners, report)):
            collections.store(name, batch)
            report.count(batch)
    return report


def _files(path: Path, report: Report) -> Iterator[tuple[str, bytes]]:
    return files(path, on_error=lambda error: report.failures.append(str(error)))


def _source(content: str, n_recordings: int, phones: str) -> str:
    return f"{content[:14]}{digest(n_recordings, phones)[:14]}"


def _changed(
    tasks: Iterable[_Task],
    known: dict[str, str],
    spool: _Spool,
    owners: dict[str, str],
    report: Report,
) -> Iterator[_Task]:
    """A task is unchanged if all of its recordings are stored, with their present phones."""
    by_content = defaultdict(list)
    for recording, source in known.items():
        by_content[source[:14]].append(recording)
    for task in tasks:
        held = by_content.get(task.content[:14], [])
        now = (
            _source(task.content, len(held), spool.digest("phones", recording))
            for recording in held
        )
        if (
            held
            and owners.keys().isdisjoint(held)
            and list(now) == [known[recording] for recording in held]
        ):
            owners.update(dict.fromkeys(held, task.name))
            report.unchanged += len(held)
        else:
            yield task


def _read(options: ReadOptions, file: tuple[str, bytes]) -> tuple[list[Lattice], list[str]]:
    name, data = file
    try:
        with blame(name):
            lattices = utterances(Output(data, options, name))
    except PhonotactError as error:
        return [], [str(error)]
    return lattices, []


def _index(job: Job, spool: _Spool, task: _Task) -> _Done:
    models, failures = models_of(job.model), []
    if task.data is None:
        parts = parts_named(WORDS, recordings(spool.get("words", task.name), job.word_options))
    else:
        listeners = partial(terms_listeners, models.terms.model, [PHONES] * bool(job.phones))
        source = Source(
            lambda: WORDS, job.word_options, ears_of(job.whisper), listeners, SHORT_WINDOW_S
        )
        try:
            parts = source.file(task.name, task.data)
        except PhonotactError as error:
            return _Done(task.name, [], [str(error)])
    by_recording = defaultdict(list)
    for part in parts:
        by_recording[part.origin.recording or ""].append(part)
    entries = []
    for name, own in by_recording.items():
        try:
            if len(name) > limits.NAME_CHARACTERS or not name.isprintable():
                raise InputError("the id is too long, or holds control characters")
            phones = parts_named(BARE, recordings(spool.get("phones", name), job.phone_options))
            stamp = _source(task.content, len(by_recording), spool.digest("phones", name))
            entries.append(
                make_entry(
                    models,
                    name,
                    with_words([own, phones] if phones else [own]),
                    job.metadata,
                    stamp,
                )
            )
        except PhonotactError as error:
            failures.append(f"{task.name}, recording {quoted(name)}: {error}")
    return _Done(task.name, entries, failures)


def _unique(
    done: Iterable[_Done], owners: dict[str, str], report: Report
) -> Iterator[RecordingEntry]:
    """Two files with one id would replace each other unseen, so the second is refused."""
    for file, entries, failures in done:
        report.failures += failures
        for entry in entries:
            if owners.setdefault(entry.name, file) == file:
                yield entry
            else:
                report.failures.append(
                    f"{file}: the id {quoted(entry.name)} is taken by {owners[entry.name]}"
                )


def _batches(entries: Iterable[RecordingEntry]) -> Iterator[list[RecordingEntry]]:
    batch, length_s = [], 0.0
    for entry in entries:
        batch.append(entry)
        length_s += sum(channel.duration_s for channel in entry.channels)
        if length_s >= _BATCH_S or len(batch) >= _BATCH_RECORDINGS:
            yield batch
            batch, length_s = [], 0.0
    if batch:
        yield batch
