"""Adding, listing and deleting references."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from phonotact import work
from phonotact.errors import InputError, NotFoundError, blame, quoted
from phonotact.formats.packed import pack
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.language.adaptation import ENROL_S
from phonotact.language.corpus import Reference
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel, Pipeline
from phonotact.services.reference_cache import CachedReference, ReferenceCache
from phonotact.store import references as store
from phonotact.store.database import Database


class NewReference(NamedTuple):
    id: str | None
    """None gives a digest of the content, so that a repeated request adds nothing."""
    language: str
    speaker: str | None
    speech: SpeechInput


@dataclass(frozen=True)
class ReferenceInfo:
    id: str
    language: str
    speaker: str | None
    pieces: int
    """The query-sized chunks that it was cut into. 0 if this model cannot use it."""
    speech: float
    """Seconds of speech."""
    bundled: bool
    """Whether it came with the model."""

    @classmethod
    def of(cls, held: CachedReference) -> "ReferenceInfo":
        reference = held.reference
        return cls(
            id=reference.id,
            language=reference.language,
            speaker=reference.speaker,
            pieces=held.n_chunks,
            speech=round(held.speech_s, 2),
            bundled=reference.is_bundled,
        )


@dataclass(frozen=True)
class AddedReferences:
    items: list[ReferenceInfo]
    notes: list[str]


@dataclass(frozen=True)
class ReferencePage:
    items: list[ReferenceInfo]
    total: int
    next_cursor: str | None


@dataclass(frozen=True)
class ClusterInfo:
    id: str
    language: str
    size: int
    """The chunks in it."""
    centroid: list[float]


@dataclass(frozen=True)
class ClusterList:
    pipeline: Pipeline
    items: list[ClusterInfo]


class References:
    def __init__(
        self, model: LanguageIdModel, database: Database, cache: ReferenceCache, ingest: Ingest
    ) -> None:
        self._model, self._database, self._cache = model, database, cache
        self._ingest = ingest

    def add(self, items: Iterable[NewReference], *, enrol: bool) -> AddedReferences:
        """All or none. A reference replaces one with the same id."""
        known = {
            name.casefold(): name for name in (*self._cache.user_speech_s(), *self._model.languages)
        }
        added, notes = dict[str, Reference](), list[str]()
        for position, item in enumerate(work.paced(items)):
            with blame(f"items.{position}"):
                if item.language.casefold() not in known and not enrol:
                    raise InputError(
                        f"the model lacks the language {quoted(item.language)}. It has "
                        f"{', '.join(sorted(known.values()))}. Send `enrol: true` to add one",
                        field="language",
                    )
                if item.id in added:
                    raise InputError(
                        f"{quoted(item.id)} is the id of an earlier item too", field="id"
                    )
                language = known.setdefault(item.language.casefold(), item.language)
                packed = self._packed(item.speech, notes)
                id_ = item.id or hashlib.sha256(packed).hexdigest()[:24]
                added[id_] = Reference(id_, language, item.speaker, packed)
        with self._database.write(erases=any(self._cache.get(added))) as connection:
            store.put(connection, list(added.values()))
            work.account().check_wanted()

        speech_s = self._cache.user_speech_s()
        for language in sorted({r.language for r in added.values()} - set(self._model.languages)):
            if (lacking_s := ENROL_S - speech_s.get(language, 0.0)) > 0:
                notes.append(
                    f"{quoted(language)} needs {lacking_s:.0f} s more speech before it is scored."
                )
        held = filter(None, self._cache.get(added))
        return AddedReferences([ReferenceInfo.of(h) for h in held], list(dict.fromkeys(notes)))

    def get(self, id_: str) -> ReferenceInfo:
        (held,) = self._cache.get([id_])
        if held is None:
            raise NotFoundError(f"there is no reference {quoted(id_)}")
        return ReferenceInfo.of(held)

    def delete(self, id_: str) -> None:
        with self._database.write(erases=True) as connection:
            if not store.delete(connection, id_):
                raise NotFoundError(f"there is no reference {quoted(id_)}")
        self._cache.refresh()

    def page(self, language: str | None, after: str | None, limit: int) -> ReferencePage:
        """In order of id."""
        held, total = self._cache.page(language, after or "", limit + 1)
        items = list(map(ReferenceInfo.of, held[:limit]))
        return ReferencePage(items, total, items[-1].id if len(held) > limit else None)

    def clusters(self, pipeline: Pipeline | None) -> ClusterList:
        pipeline = pipeline or self._model.pipeline
        index = self._cache.current().clusters[pipeline]
        pairs = zip(index.entries, index.vector_index.vectors.tolist(), strict=True)
        return ClusterList(
            pipeline, [ClusterInfo(e.id, e.language, e.size, vector) for e, vector in pairs]
        )

    def rebuild_clusters(self) -> ClusterList:
        self._cache.rebuild_clusters()
        return self.clusters(None)

    def _packed(self, given: SpeechInput, notes: list[str]) -> bytes:
        channel, *others = self._ingest.channels(given)
        if others:
            raise InputError(f"a reference is one channel of one recording, not {1 + len(others)}")
        speech = self._model.prepare(channel.phones, channel.embeddings)
        if speech.speech_s < MIN_SPEECH_S:
            raise InputError(f"a reference needs at least {MIN_SPEECH_S} s of speech")
        self._model.backend(speech)
        notes += channel.remarks
        return pack(channel.phones, channel.embeddings)
