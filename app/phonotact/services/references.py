"""Adding, listing and deleting references."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, NotFoundError, blame, quoted
from phonotact.formats.packed import pack
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.language.codes import resolve
from phonotact.language.corpus import Reference
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel, Pipeline, StreamScorers, enrolment_s
from phonotact.language.screening import Flag
from phonotact.services.reference_cache import CachedReference, ReferenceCache
from phonotact.store import references as store
from phonotact.store.database import Database

_FLAGGED: dict[Flag, str] = {
    "outlier": "Unlike ordinary speech",
    "likely_wrong_label": "Likely in another language than the label says",
}


class NewReference(NamedTuple):
    id: str | None
    """None gives a digest of the content, so that a repeated request adds nothing."""
    language: str
    speaker: str | None
    speech: SpeechInput | DecodedChannel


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
    flag: Flag | None = None
    """Why it does not move its language. It still corrects its own clip."""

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
            flag=held.flag,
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
        known = dict.fromkeys(self._cache.current().scorers.languages)
        added, notes = dict[str, Reference](), list[str]()
        for position, item in enumerate(work.paced(items)):
            with blame(f"items.{position}"):
                if item.id in added:
                    raise InputError(
                        f"{quoted(item.id)} is the id of an earlier item too", field="id"
                    )
                channel = self._checked(item.speech, notes)
                language = _language(item.language, known, channel, notes, enrol=enrol)
                known[language] = None
                packed = pack(channel.phones, channel.embeddings)
                id_ = item.id or hashlib.sha256(packed).hexdigest()[:24]
                added[id_] = Reference(id_, language, item.speaker, packed)
        with self._database.write(erases=any(self._cache.get(added))) as connection:
            store.put(connection, list(added.values()))
            work.account().check_wanted()

        infos = [ReferenceInfo.of(held) for held in self._cache.get(added) if held]
        notes += _why_not_counted(infos, self._cache.current().scorers)
        if self._model.expansion != "labelled":
            notes.append("Queries learn their labels only if they ask for `expansion: labelled`.")
        return AddedReferences(infos, list(dict.fromkeys(notes)))

    def get(self, id_: str) -> ReferenceInfo:
        (held,) = self._cache.get([id_])
        if held is None:
            raise NotFoundError(f"there is no reference {quoted(id_)}")
        return ReferenceInfo.of(held)

    def delete(self, *ids: str) -> None:
        """All or none."""
        with self._database.write(erases=True) as connection:
            for id_ in dict.fromkeys(ids):
                if not store.delete(connection, id_):
                    raise NotFoundError(f"there is no reference {quoted(id_)}")
        self._cache.refresh()

    def page(self, language: str | None, after: str | None, limit: int) -> ReferencePage:
        """In order of id."""
        if language:
            language = resolve(language, self._cache.current().scorers.languages) or language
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

    def _checked(self, given: SpeechInput | DecodedChannel, notes: list[str]) -> DecodedChannel:
        """The one channel that holds speech."""
        channels = [given] if isinstance(given, DecodedChannel) else self._ingest.channels(given)
        speeches = [self._model.prepare(c.phones, c.embeddings) for c in channels]
        spoken = [k for k, speech in enumerate(speeches) if speech.speech_s >= MIN_SPEECH_S]
        if len(spoken) > 1:
            raise InputError(f"a reference is one channel of one recording, not {len(spoken)}")
        if not spoken:
            raise InputError(f"a reference needs at least {MIN_SPEECH_S} s of speech")
        self._model.backend(speeches[spoken[0]])
        notes += channels[spoken[0]].remarks
        return channels[spoken[0]]


def _language(
    label: str, known: Collection[str], channel: DecodedChannel, notes: list[str], *, enrol: bool
) -> str:
    """The language that a label means: one of the `known`, of an acoustic model's, or a new one."""
    acoustic = channel.language_logits.languages if channel.language_logits else ()
    language = resolve(label, known) or resolve(label, acoustic)
    if language is None and not enrol:
        raise InputError(
            f"the model lacks the language {quoted(label)}. It has {', '.join(sorted(known))}"
            f"{', and for audio more' if acoustic else ''}. Send `enrol: true` to add one",
            field="language",
        )
    if language and language.casefold() != label.casefold():
        notes.append(f"{quoted(label)} was taken to mean {quoted(language)}.")
    return language or label


def _why_not_counted(added: Sequence[ReferenceInfo], scorers: StreamScorers) -> Iterator[str]:
    for flag, what in _FLAGGED.items():
        if ids := [quoted(info.id) for info in added if info.flag == flag]:
            listed = ", ".join(ids[:3]) + (f" and {len(ids) - 3} more" if ids[3:] else "")
            yield f"{what}: {listed}. Each corrects its own clip, but does not move its language."
    waiting = {info.language for info in added} - set(scorers.ready_languages)
    for k, language in enumerate(scorers.languages):
        if language in waiting:
            lacking_s = np.nanmin([enrolment_s(s) - own[k] for s, own in scorers.speech_s.items()])
            yield (
                f"{quoted(language)} needs {np.ceil(lacking_s):.0f} s more speech before it is "
                "learned. Until then its references correct only clips that are very like them."
            )
