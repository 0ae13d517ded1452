"""Adding, listing and deleting references."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from app import work
from app.errors import InputError, NotFoundError, blame, quoted
from app.formats.packed import pack
from app.language.adaptation import ENROL_S
from app.language.corpus import Reference
from app.language.identify import LEAST_SPEECH_S
from app.language.model import LanguageModel, Pipeline
from app.services.corpus_cache import CorpusCache, Held
from app.services.ears import Ears
from app.services.hearing import for_language
from app.services.inputs import Sent
from app.store import references as store
from app.store.database import Database


class NewReference(NamedTuple):
    id: str | None
    """None gives a digest of the content, so that a repeated request adds nothing."""
    language: str
    speaker: str | None
    sent: Sent


@dataclass(frozen=True)
class ReferenceInfo:
    id: str
    language: str
    speaker: str | None
    pieces: int
    """The query-sized pieces that it was cut into. 0 if this model cannot use it."""
    speech: float
    """Seconds of speech."""
    bundled: bool
    """Whether it came with the model."""

    @classmethod
    def of(cls, held: Held) -> "ReferenceInfo":
        own = held.reference
        return cls(
            own.id,
            own.language,
            own.speaker,
            held.n_pieces,
            round(held.speech_s, 2),
            own.is_bundled,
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
    """The pieces in it."""
    centroid: list[float]


@dataclass(frozen=True)
class ClusterList:
    pipeline: Pipeline
    items: list[ClusterInfo]


class References:
    def __init__(
        self, model: LanguageModel, database: Database, cache: CorpusCache, ears: Ears
    ) -> None:
        self._model, self._database, self._cache = model, database, cache
        self._ears = ears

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
                packed = self._packed(item.sent, notes)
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
        shelf = self._cache.current().clusters[pipeline]
        pairs = zip(shelf.entries, shelf.bank.vectors.tolist(), strict=True)
        return ClusterList(
            pipeline, [ClusterInfo(e.id, e.language, e.size, vector) for e, vector in pairs]
        )

    def rebuild_clusters(self) -> ClusterList:
        self._cache.rebuild_clusters()
        return self.clusters(None)

    def _packed(self, sent: Sent, notes: list[str]) -> bytes:
        part, *others = for_language(self._model.recognizers, self._ears, sent, notes)
        if others:
            raise InputError(f"a reference is one channel of one recording, not {1 + len(others)}")
        speech = self._model.hear(part.lattices, part.vectors)
        if speech.speech_s < LEAST_SPEECH_S:
            raise InputError(f"a reference needs at least {LEAST_SPEECH_S} s of speech")
        self._model.profile(speech)
        return pack(part.lattices, part.vectors)
