"""A replica's copy of the references, which follows a revision number in the database."""

import logging
import threading
import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection

from phonotact.arrays import FloatArray
from phonotact.errors import InputError, StoreError
from phonotact.formats.packed import is_same_speech, speech_checksum, unpack
from phonotact.language.adaptation import Adaptation
from phonotact.language.clusters import Clusters, cluster
from phonotact.language.corpus import Corpus, Entry, Reference, ReferenceIndex
from phonotact.language.derived import VERSION, Derived
from phonotact.language.model import PIPELINES, Analysis, LanguageIdModel
from phonotact.language.screening import Flag
from phonotact.models.folder import ModelPart
from phonotact.store import derived as derived_store
from phonotact.store import references as store
from phonotact.store.database import Database

_log = logging.getLogger(__name__)
_PATIENCE_S = 1.0

_ClusterKey = tuple[str, str, int]
"""The pipeline, the language, and the digest of its references."""

_NewRows = dict[str, list[tuple[int, Entry, FloatArray]]]
"""By index, as `ReferenceIndex.changed` takes them."""


class CachedReference(NamedTuple):
    reference: Reference
    serial: int
    digest: int
    n_windows: int
    """0 if this model cannot use it."""
    speech_s: float
    flag: Flag | None
    seems: str | None


@dataclass
class _Update:
    """The way to a later revision, with all that the database has already derived for it."""

    revision: int
    removed: list[CachedReference]
    added: list[tuple[Reference, int, int]]
    """Each with its revision and its digest."""
    user_members: dict[str, int]
    """The new digest of the users' references, for each language in which they changed."""
    vectors: dict[tuple[str, int], Derived]
    sums: dict[str, dict[str, FloatArray]]
    clusters: dict[_ClusterKey, Clusters]


@dataclass
class _Unsaved:
    """What was derived here, for the database to keep."""

    vectors: list[tuple[str, int, Derived]] = field(default_factory=list)
    summed_languages: list[str] = field(default_factory=list)
    clusters: dict[_ClusterKey, Clusters | None] = field(default_factory=dict)


def has_users_references(database: Database | str) -> bool:
    """A URL's database is not made or changed, and if it cannot be opened, it has none."""
    if isinstance(database, Database):
        with database.read() as connection:
            return store.any_of_users(connection)
    with suppress(StoreError), closing(Database(database, read_only=True)) as opened:
        return has_users_references(opened)
    return False


class ReferenceCache:
    def __init__(self, part: ModelPart[LanguageIdModel], database: Database) -> None:
        self._part, self._model, self._database = part, part.model, database
        self._fingerprint = f"{part.id}.{VERSION}"
        self._lock = threading.Lock()
        self._serials = count()
        self._revision = -1
        self._held: dict[str, CachedReference] = {}
        self._sorted_ids: dict[str | None, list[str]] = defaultdict(list)
        self._ids_by_checksum: dict[int, set[str]] = defaultdict(set)
        self._adaptation = Adaptation(self._model)
        self._members: Counter[str] = Counter()
        self._user_members: Counter[str] = Counter()
        self._clusters: dict[str, dict[str, Clusters]] = {pipeline: {} for pipeline in PIPELINES}
        self._corpus = Corpus.empty(self._model)
        with database.read() as connection:
            is_seeded = store.is_seeded(connection, part.id)
        if not is_seeded:
            with database.write() as connection:
                store.seed(connection, part.id, part.references())
        self.refresh()

    def current(self) -> Corpus:
        """The latest corpus, or the previous one while the database is down or being read."""
        with suppress(StoreError):
            self.refresh(_PATIENCE_S)
        return self._corpus

    def refresh(self, wait_s: float = -1) -> None:
        """Follow the database. If another thread is at it, wait this long for it, or for ever."""
        is_behind = self._database.reference_revision() > self._revision
        if not is_behind or not self._lock.acquire(timeout=wait_s):
            return
        try:
            with self._database.read() as connection:
                revision = store.revision(connection)
                if revision <= self._revision:
                    return
                update = self._read(connection, revision)
            self._apply(update)
        finally:
            self._lock.release()

    def page(
        self, language: str | None, after: str, limit: int
    ) -> tuple[list[CachedReference], int]:
        """The references that follow an id, in order of id; and how many there are in all."""
        self.refresh()
        with self._lock:
            if not self._sorted_ids:
                for id_ in sorted(self._held):
                    self._sorted_ids[None].append(id_)
                    self._sorted_ids[self._held[id_].reference.language].append(id_)
            ids = self._sorted_ids.get(language, [])
            first = bisect_right(ids, after)
            return [self._held[id_] for id_ in ids[first : first + limit]], len(ids)

    def get(self, ids: Iterable[str]) -> list[CachedReference | None]:
        self.refresh()
        with self._lock:
            return [self._held.get(id_) for id_ in ids]

    def id_of_speech(self, packed: bytes) -> str | None:
        """That of a reference which holds this very speech, under whatever name."""
        with self._lock:
            alike = sorted(self._ids_by_checksum.get(speech_checksum(packed), ()))
            held = (self._held[id_].reference for id_ in alike)
            return next((each.id for each in held if is_same_speech(each.packed, packed)), None)

    def without_speaker(self, speaker: str) -> Corpus:
        """The corpus as `labelled` would have it if users had added no reference by the speaker."""
        self.refresh()
        with self._lock:
            labelled = self._corpus.labelled
            own = [self._held[entry.id] for entry in labelled.entries[~labelled.not_of(speaker)]]
            if not own:
                return self._corpus
            for held in own:
                self._sum(held, -1)
            scorers = self._adaptation.scorers()
            for held in own:
                self._sum(held, 1)
            labelled = labelled.changed([held.serial for held in own], [])
            return replace(self._corpus, labelled=labelled, scorers=scorers)

    def rebuild_clusters(self) -> None:
        self.refresh()
        with self._lock:
            unsaved = _Unsaved()
            indexes = self._recluster(self._corpus.windows, set(self._members), {}, unsaved)
            self._corpus = replace(self._corpus, clusters=indexes)
            self._save(unsaved)

    def _read(self, connection: Connection, revision: int) -> _Update:
        """This changes nothing here, so a database that fails meanwhile does no harm."""
        removed, added, members = [], [], dict[str, int]()

        def note(reference: Reference, digest: int) -> None:
            if not reference.is_bundled:
                before = members.get(reference.language, self._user_members[reference.language])
                members[reference.language] = before + digest

        for change in store.changes(connection, self._part.id, self._revision):
            held = self._held.get(change.id)
            if held and held.reference.is_bundled == change.is_bundled:
                removed.append(held)
                note(held.reference, -held.digest)
            if reference := change.reference:
                labels = f"{reference.id}\0{reference.speaker}".encode()
                labels += b"\0confirmed" * reference.is_confirmed
                digest = zlib.crc32(reference.packed, zlib.crc32(labels))
                added.append((reference, change.revision, digest))
                note(reference, digest)
        sums = {
            language: derived_store.load_sums(connection, self._fingerprint, language, digest)
            for language, digest in members.items()
        }
        return _Update(
            revision=revision,
            removed=removed,
            added=added,
            user_members=members,
            vectors=derived_store.load_vectors(connection, self._fingerprint, self._revision),
            sums={language: found for language, found in sums.items() if found},
            clusters=derived_store.load_clusters(connection, self._part.id),
        )

    def _apply(self, update: _Update) -> None:
        self._sorted_ids.clear()
        to_sum, touched = update.user_members.keys() - update.sums.keys(), set[str]()
        unsaved = _Unsaved(summed_languages=sorted(to_sum))
        for held in update.removed:
            del self._held[held.reference.id]
            self._ids_by_checksum[speech_checksum(held.reference.packed)].remove(held.reference.id)
            touched.add(language := held.reference.language)
            self._members[language] -= held.digest
            if language in to_sum:
                self._sum(held, -1)

        rows: _NewRows = defaultdict(list)
        for reference, revision, digest in update.added:
            touched.add(language := reference.language)
            analysis, derived = None, update.vectors.get((reference.id, revision))
            if derived is None:
                analysis = self._analyse(reference)
                derived = Derived.of(analysis, reference)
                unsaved.vectors.append((reference.id, revision, derived))
            held = self._hold(reference, digest, derived, rows)
            if language in to_sum:
                self._sum(held, 1, analysis)
        for language, sums in update.sums.items():
            self._adaptation.restore(language, sums)
        for language, digest in update.user_members.items():
            self._user_members[language] = digest

        old, serials = self._corpus, [held.serial for held in update.removed]
        windows = {name: index.changed(serials, rows[name]) for name, index in old.windows.items()}
        self._corpus = Corpus(
            windows,
            self._recluster(windows, touched, update.clusters, unsaved),
            old.labelled.changed(serials, rows["labelled"]),
            self._adaptation.scorers() if update.user_members else old.scorers,
            sum(zlib.crc32(name.encode()) * own for name, own in self._user_members.items()),
        )
        self._revision = update.revision
        self._save(unsaved)

    def _hold(
        self, reference: Reference, digest: int, derived: Derived, rows: _NewRows
    ) -> CachedReference:
        """Keep a reference, and add its rows for the indexes."""
        serial, outputs, flag = next(self._serials), derived.outputs, derived.flag
        held = CachedReference(
            reference, serial, digest, len(outputs), derived.speech_s, flag, derived.seems
        )
        self._held[reference.id] = held
        self._ids_by_checksum[speech_checksum(reference.packed)].add(reference.id)
        self._members[reference.language] += digest
        if len(outputs):
            labels = reference.id, reference.language, reference.speaker
            entry = Entry(
                *labels,
                speech_s=derived.speech_s,
                signature=derived.signature,
                is_flagged=flag is not None,
            )
            width = len(self._model.languages)
            rows["discriminant"].append((serial, entry, scores := outputs[:, :width]))
            if outputs.shape[1] > width:
                rows["published"].append((serial, entry, outputs[:, width:]))
            if not reference.is_bundled:  # only the direction counts, so a sum will do for a mean
                whole = scores if len(scores) == 1 else scores.sum(axis=0, keepdims=True)
                rows["labelled"].append((serial, entry, whole))
        return held

    def _sum(self, held: CachedReference, sign: int, analysis: Analysis | None = None) -> None:
        """Add a user's reference to its language's sums, or with `sign` -1 take it out."""
        reference = held.reference
        if not reference.is_bundled and (analysis := analysis or self._analyse(reference)):
            self._adaptation.update(
                analysis, reference.language, reference.speaker, sign, counts=held.flag is None
            )

    def _analyse(self, reference: Reference) -> Analysis | None:
        """None for a reference that was added for another model's recognizers."""
        with suppress(InputError):
            speech = self._model.prepare(*unpack(reference.packed))
            if speech.recognizers and speech.speech_s:
                return Analysis(self._model, speech)
        return None

    def _recluster(
        self,
        windows: dict[str, ReferenceIndex],
        languages: set[str],
        stored: dict[_ClusterKey, Clusters],
        unsaved: _Unsaved,
    ) -> dict[str, ReferenceIndex]:
        """Each language's clusters: the database's if they are current, or else new ones."""
        for pipeline, index in windows.items():
            for language in sorted(languages):
                key = pipeline, language, self._members[language]
                if (found := stored.get(key)) is None:
                    outputs = index.of_language(language)
                    found = unsaved.clusters[key] = cluster(outputs) if len(outputs) else None
                self._clusters[pipeline].pop(language, None)
                if found is not None:
                    self._clusters[pipeline][language] = found
        return {name: ReferenceIndex.of_clusters(found) for name, found in self._clusters.items()}

    def _save(self, unsaved: _Unsaved) -> None:
        if unsaved == _Unsaved():
            return
        try:
            with self._database.write() as connection:
                # Nothing may be kept of a reference that has been deleted in the meantime.
                changed = store.lock_and_list_changes(connection, self._revision)
                vectors = (row for row in unsaved.vectors if row[0] not in changed)
                derived_store.save_vectors(connection, self._fingerprint, vectors)
                for language in unsaved.summed_languages if not changed else ():
                    if sums := self._adaptation.sums_of(language):
                        key = self._fingerprint, language, self._user_members[language]
                        derived_store.save_sums(connection, *key, sums)
                for cluster_key, found in unsaved.clusters.items():
                    derived_store.save_clusters(connection, self._part.id, *cluster_key, found)
        except StoreError as error:  # the next start derives them again
            _log.warning("The references' vectors were not stored: %s", error)
