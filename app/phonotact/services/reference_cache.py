"""A replica's copy of the references, which follows a revision number in the database."""

import logging
import threading
import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from phonotact.arrays import FloatArray
from phonotact.errors import InputError, StoreError
from phonotact.formats.packed import unpack
from phonotact.language.adaptation import Adaptation
from phonotact.language.corpus import Corpus, Entry, Reference, ReferenceIndex
from phonotact.language.feedback import Clusters, cluster
from phonotact.language.model import PIPELINES, Analysis, LanguageIdModel
from phonotact.models.folder import ModelPart
from phonotact.store import references as store
from phonotact.store.database import Database

_log = logging.getLogger(__name__)
_PATIENCE_S = 1.0


class CachedReference(NamedTuple):
    reference: Reference
    serial: int
    digest: int
    n_chunks: int
    """0 if this model cannot use it."""
    speech_s: float


class ReferenceCache:
    def __init__(self, part: ModelPart[LanguageIdModel], database: Database) -> None:
        self._part, self._model, self._database = part, part.model, database
        self._lock = threading.Lock()
        self._serials = count()
        self._revision = -1
        self._held: dict[str, CachedReference] = {}
        self._sorted_ids: dict[str | None, list[str]] = defaultdict(list)
        self._adaptation = Adaptation(self._model)
        self._members: Counter[str] = Counter()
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
                changes = list(store.changes(connection, self._part.id, self._revision))
                stored = store.load_clusters(connection, self._part.id)
            self._apply(changes, stored)
            self._revision = revision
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

    def user_speech_s(self) -> dict[str, float]:
        """The speech in users' references, by language."""
        self.refresh()
        with self._lock:
            return self._adaptation.speech_s()

    def rebuild_clusters(self) -> None:
        self.refresh()
        with self._lock:
            indexes = self._recluster(self._corpus.chunks, set(self._members), {})
            self._corpus = replace(self._corpus, clusters=indexes)

    def _apply(
        self, changes: list[store.Change], stored: dict[tuple[str, str, int], Clusters]
    ) -> None:
        self._sorted_ids.clear()
        removed: list[CachedReference] = []
        for change in changes:
            held = self._held.get(change.id)
            if held and held.reference.is_bundled == change.is_bundled:
                removed.append(self._held.pop(change.id))
                self._members[held.reference.language] -= held.digest
                if not change.is_bundled and (analysis := self._analyse(held.reference)):
                    self._adaptation.update(
                        analysis, held.reference.language, held.reference.speaker, -1
                    )

        added: dict[str, list[tuple[int, Entry, FloatArray]]] = defaultdict(list)
        new = [change.reference for change in changes if change.reference]
        for reference in new:
            self._add(reference, added)

        old, serials = self._corpus, [held.serial for held in removed]
        chunks = {name: index.changed(serials, added[name]) for name, index in old.chunks.items()}
        touched = [*new, *(held.reference for held in removed)]
        relearn = not all(reference.is_bundled for reference in touched)
        self._corpus = Corpus(
            chunks,
            self._recluster(chunks, {reference.language for reference in touched}, stored),
            old.labelled.changed(serials, added["labelled"]),
            self._adaptation.scorers() if relearn else old.scorers,
        )

    def _add(
        self, reference: Reference, added: dict[str, list[tuple[int, Entry, FloatArray]]]
    ) -> None:
        analysis, serial = self._analyse(reference), next(self._serials)
        size = (analysis.chunks.n_chunks, analysis.speech.speech_s) if analysis else (0, 0.0)
        digest = zlib.crc32(reference.packed, zlib.crc32(reference.id.encode()))
        self._held[reference.id] = CachedReference(reference, serial, digest, *size)
        self._members[reference.language] += digest
        if analysis is None:
            return
        entry = Entry(reference.id, reference.language, reference.speaker)
        for pipeline in PIPELINES:
            if pipeline in analysis.backend.calibrations:
                added[pipeline].append((serial, entry, analysis.outputs(pipeline)))
        if not reference.is_bundled:
            added["labelled"].append(added["discriminant"][-1])
            self._adaptation.update(analysis, reference.language, reference.speaker, 1)

    def _analyse(self, reference: Reference) -> Analysis | None:
        """None for a reference that was added for another model's recognizers."""
        with suppress(InputError):
            speech = self._model.prepare(*unpack(reference.packed))
            if speech.recognizers and speech.speech_s:
                return Analysis(self._model, speech)
        return None

    def _recluster(
        self,
        chunks: dict[str, ReferenceIndex],
        languages: set[str],
        stored: dict[tuple[str, str, int], Clusters],
    ) -> dict[str, ReferenceIndex]:
        """Each language's clusters: the database's if they are current, or else new ones."""
        fitted = []
        for pipeline, index in chunks.items():
            for language in languages:
                key = pipeline, language, self._members[language]
                if (found := stored.get(key)) is None:
                    outputs = index.of_language(language)
                    fitted.append((key, found := cluster(outputs) if len(outputs) else None))
                self._clusters[pipeline].pop(language, None)
                if found is not None:
                    self._clusters[pipeline][language] = found
        try:
            if fitted:
                with self._database.write() as connection:
                    for key, found in sorted(fitted, key=lambda item: item[0]):
                        store.save_clusters(connection, self._part.id, *key, found)
        except StoreError as error:  # they are derived, so the next start fits them again
            _log.warning("Clusters were not stored: %s", error)
        return {name: ReferenceIndex.of_clusters(found) for name, found in self._clusters.items()}
