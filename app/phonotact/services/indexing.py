"""Indexing files into a collection. Workers read and score; the parent writes, in batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from phonotact.archive import kept_audio
from phonotact.archive.entries import Metadata, make_entry
from phonotact.archive.recordings import RecordingEntry
from phonotact.arrays import batched
from phonotact.errors import InputError, PhonotactError, quoted
from phonotact.formats.metadata import MetadataTable
from phonotact.ingest.files import FileSet, Item, Source
from phonotact.ingest.provenance import Naming, Provenance
from phonotact.ingest.spool import Spool
from phonotact.language.corpus import LatestCorpus
from phonotact.models.folder import load_once
from phonotact.progress import Watch
from phonotact.services.bulk import Report
from phonotact.services.collections import Collections
from phonotact.services.earlier_runs import EarlierRuns, Inheritance, with_phones
from phonotact.services.intake import NOT_KEPT, Intake
from phonotact.services.lookups import find_collection
from phonotact.services.metadata_changes import change_metadata
from phonotact.store.database import Database
from phonotact.store.locks import MAX_RECORDINGS
from phonotact.workers import in_workers

_BATCH_S = 3600.0
_KEEP_BOTH = "To keep both, give --ids-from-paths or --id-prefix"


@dataclass(frozen=True)
class IndexJob:
    sources: Sequence[Source]
    """The words or audio, and then any phones."""
    metadata: Metadata
    table: MetadataTable | None
    """More metadata for each recording, by its id or by its file's name."""
    naming: Naming
    replace: bool
    """Whether a recording may replace one that came from elsewhere."""
    reset: bool
    """Whether a recording loses the metadata, kept audio and phones that this job does not give."""
    model: Path | None
    references: LatestCorpus
    workers: int
    keep_audio: bool
    intake: Intake

    @property
    def keeps_audio(self) -> bool:
        return self.intake.settings.keeps_audio(is_asked=self.keep_audio)


class _Scored(NamedTuple):
    item: str
    entries: list[RecordingEntry]
    failures: list[str]


def index(database: Database, name: str, job: IndexJob, watch: Watch) -> Report:
    """What was indexed with the same content and options is passed over, so a rerun resumes.

    A recording that was stored before a language that it may hold was taught is not.
    """
    report, owners, unchanged = Report(), dict[str, str](), list[str]()
    needs_audio = job.keep_audio and job.keeps_audio
    earlier = EarlierRuns(
        database, name, load_once(job.model), needs_audio=needs_audio, resets=job.reset
    )
    collections = Collections(load_once(job.model), database)
    with TemporaryDirectory(prefix="phonotact-") as scratch:
        files = FileSet(job.intake.ingest, job.sources, Spool(Path(scratch)))
        provenance = Provenance(files, job.naming, job.metadata, job.intake.recipe)
        items = files.items(lambda error: report.failures.append(str(error)), job.workers, watch)
        tasks = (
            (item, earlier.inheritance(item, content, provenance))
            for item, content in _changed(items, provenance, earlier, owners, unchanged)
        )
        scored = in_workers(
            partial(_score, replace(job, table=None), provenance), tasks, job.workers
        )
        for batch in _batches(_unique(watch(scored, "Indexing"), earlier, owners, report)):
            if job.table is not None:
                rows = _rows(job.table, {e.name: owners[e.name] for e in batch}, report)
                batch = [e._replace(metadata={**e.metadata, **rows.get(e.name, {})}) for e in batch]
            taken = collections.store(
                name,
                batch,
                replace=job.replace,
                reset=job.reset,
                drops_audio=bool(job.intake.redaction) or job.intake.settings.keep_audio is False,
                prepared_under=job.intake.settings,
            )
            report.count(entry for entry in batch if entry.name not in taken)
            report.failures += [
                f"{owners[id_]}: the id {quoted(id_)} is taken by {path or 'another recording'}. "
                f"{_KEEP_BOTH}. To replace it, give --replace"
                for id_, path in taken.items()
            ]
    report.unchanged = len(unchanged)
    report.notes += [NOT_KEPT] * (job.keep_audio and not job.keeps_audio)
    for some in batched(unchanged if job.table is not None or job.reset else [], MAX_RECORDINGS):
        _amend(collections, name, {id_: owners[id_] for id_ in some}, job, report)
    return report


def _amend(
    collections: Collections, name: str, files: Mapping[str, str], job: IndexJob, report: Report
) -> None:
    """Write what the job asks of recordings whose speech is unchanged, given with their files."""
    rows = {id_: {} for id_ in files} if job.table is None else _rows(job.table, files, report)
    changes = {id_: {**job.metadata, **row} if job.reset else row for id_, row in rows.items()}
    with collections.changing(name, files, erases=True) as connection:
        change_metadata(connection, name, changes, reset=job.reset)
        if job.reset and not job.keeps_audio:
            kept_audio.delete(connection, find_collection(connection, name), files)


def _rows(
    table: MetadataTable, files: Mapping[str, str], report: Report
) -> dict[str, Mapping[str, str]]:
    """The row of each recording, given with its file. One that has none is reported."""
    rows = {}
    for id_, file in files.items():
        if (row := table.row_of(id_, file)) is not None:
            rows[id_] = row
        else:
            report.failures.append(f"{file}: {quoted(id_)} is stored, but has no row of metadata")
    return rows


def _changed(
    items: Iterable[Item],
    provenance: Provenance,
    earlier: EarlierRuns,
    owners: dict[str, str],
    unchanged: list[str],
) -> Iterator[tuple[Item, str]]:
    """Each with the digest of its content. The others' recordings are added to `unchanged`."""
    for item in items:
        content = provenance.content(item)
        held = earlier.unchanged(item, content, provenance)
        if held and owners.keys().isdisjoint(held):
            owners.update(dict.fromkeys(held, item.name))
            unchanged += held
        else:
            yield item, content


def _score(job: IndexJob, provenance: Provenance, task: tuple[Item, Inheritance]) -> _Scored:
    """If the item has a kept copy, that is made anew from its present audio."""
    item, inherited = task
    try:
        audio = provenance.files.audio_of(item)
        if job.keep_audio and job.keeps_audio and not audio:
            raise InputError("there is no audio of the same name to keep", item.name)
        decoded = provenance.files.decode(item)
    except PhonotactError as error:
        return _Scored(item.name, [], [str(error)])
    scored, content = _Scored(item.name, [], []), provenance.content(item)
    for recording, channels in decoded.items():
        try:
            id_ = provenance.id_of(item, recording)
            phones = inherited.phones_of(id_)
            ready, copy = job.intake.prepare(
                load_once(job.model),
                [with_phones(channel, phones) for channel in channels],
                audio,
                keep_audio=job.keep_audio or inherited.has_audio,
                came_with_words=item.audio is not None,
            )
            entry = make_entry(load_once(job.model), id_, ready, job.metadata, job.references)
        except PhonotactError as error:
            scored.failures.append(f"{item.name}, recording {quoted(recording)}: {error}")
            continue
        source = provenance.source(item, content, id_, len(decoded), inherits_phones=bool(phones))
        scored.entries.append(entry._replace(source=source, path=provenance.path(item), audio=copy))
    return scored


def _unique(
    scored: Iterable[_Scored], earlier: EarlierRuns, owners: dict[str, str], report: Report
) -> Iterator[RecordingEntry]:
    """Two files with one id would replace each other unseen, so the second is refused."""
    for item, entries, failures in scored:
        report.failures += failures
        for entry in map(earlier.under_stored_id, entries):
            if (owner := owners.setdefault(entry.name, item)) == item:
                yield entry
            else:
                report.failures.append(
                    f"{item}: the id {quoted(entry.name)} is taken by {owner}. "
                    "To keep both, give --ids-from-paths"
                )


def _batches(entries: Iterable[RecordingEntry]) -> Iterator[list[RecordingEntry]]:
    batch, length_s = [], 0.0
    for entry in entries:
        batch.append(entry)
        length_s += sum(channel.duration_s for channel in entry.channels)
        if length_s >= _BATCH_S or len(batch) >= MAX_RECORDINGS:
            yield batch
            batch, length_s = [], 0.0
    if batch:
        yield batch
