"""Adding, listing and deleting references."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from phonotact import work
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, NotFoundError, blame, quoted
from phonotact.formats.nist import channel_of
from phonotact.formats.packed import is_same_speech, pack, speech_checksum, unpack
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.language.codes import resolve
from phonotact.language.corpus import Reference
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel, Pipeline
from phonotact.lattice import Origin
from phonotact.models.folder import ModelPart
from phonotact.references.cache import CachedReference, ReferenceCache
from phonotact.references.labels import (
    acoustic_languages,
    lacking_speech_s,
    language_of_label,
    why_not_counted,
)
from phonotact.references.results import (
    AddedReferences,
    ClusterInfo,
    ClusterList,
    LanguageInfo,
    LanguageList,
    ReferenceInfo,
    ReferencePage,
    ReferenceState,
)
from phonotact.store import references as store
from phonotact.store.database import Database

Subset = Literal["added", "flagged"]

_Twins = defaultdict[int, list[tuple[str, bytes]]]
"""The id and the packed speech of a request's items, by checksum."""

_SUBSETS: dict[Subset, Callable[[CachedReference], bool]] = {
    "added": lambda held: not held.reference.is_bundled,
    "flagged": lambda held: held.flag is not None,
}


class NewReference(NamedTuple):
    id: str | None
    """None gives that of a reference with the same speech, or else a digest of the content."""
    language: str
    speaker: str | None
    speech: SpeechInput | DecodedChannel
    channel: str | None = None
    """The one to take, of several."""
    id_prefix: str = ""
    """Goes before a digest."""


class References:
    def __init__(
        self,
        part: ModelPart[LanguageIdModel],
        database: Database,
        cache: ReferenceCache,
        ingest: Ingest,
    ) -> None:
        self._part, self._model, self._ingest = part, part.model, ingest
        self._database, self._cache = database, cache

    def add(self, items: Iterable[NewReference], *, enrol: bool) -> AddedReferences:
        """All or none. A reference replaces one with the same id."""
        known = dict.fromkeys(self._cache.current().scorers.languages)
        added, notes, twins = dict[str, Reference](), list[str](), _Twins(list)
        for position, item in enumerate(work.paced(items)):
            with blame(f"items.{position}"):
                if item.id in added:
                    raise InputError(
                        f"{quoted(item.id)} is the id of an earlier item too", field="id"
                    )
                channel = self._checked(item, notes)
                acoustic = acoustic_languages(channel)
                language = language_of_label(item.language, known, acoustic, notes, enrol=enrol)
                known[language] = None
                packed = pack(channel.phones, channel.embeddings)
                id_ = item.id or self._default_id(packed, item.id_prefix, twins)
                added[id_] = Reference(id_, language, item.speaker, packed)
        return self._put(added, notes)

    def _default_id(self, packed: bytes, prefix: str, earlier: _Twins) -> str:
        """The same speech keeps one id, so that it cannot have two labels."""
        alike = earlier[speech_checksum(packed)]
        twin = next((id_ for id_, other in alike if is_same_speech(packed, other)), None)
        id_ = twin or self._cache.id_of_speech(packed)
        id_ = id_ or prefix + hashlib.sha256(packed).hexdigest()[:24]
        alike.append((id_, packed))
        return id_

    def relabel(
        self, id_: str, label: str, *, enrol: bool, confirmed: bool = False
    ) -> AddedReferences:
        """A model's own reference becomes the user's."""
        reference, notes = self._held(id_).reference, list[str]()
        phones, embeddings = unpack(reference.packed)
        acoustic = acoustic_languages(DecodedChannel(Origin(), None, phones, embeddings))
        known = self._cache.current().scorers.languages
        language = language_of_label(label, known, acoustic, notes, enrol=enrol)
        changed = replace(reference, language=language, is_bundled=False, is_confirmed=confirmed)
        return self._put({id_: changed}, notes)

    def restore(self, states: Sequence[ReferenceState]) -> None:
        """Put references in these states, all or none. To do it twice changes nothing more.

        Each keeps the speech that it has now, unless it becomes the model's own again.
        """
        own = {r.id: r for r in self._part.references()} if any(s.bundled for s in states) else {}
        users, bundled, absent = list[Reference](), list[Reference](), list[str]()
        for state in work.paced({state.id: state for state in states}.values()):
            if state.language is None:
                absent.append(state.id)
            elif not state.bundled:
                id_, packed = state.id, self._held(state.id).reference.packed
                labels = state.language, state.speaker
                users.append(Reference(id_, *labels, packed, is_confirmed=state.confirmed))
            elif state.id in own:
                bundled.append(own[state.id])
            else:
                raise NotFoundError(f"the model came with no reference {quoted(state.id)}")
        with self._database.write(erases=True) as connection:
            for id_ in absent:
                store.delete(connection, id_)
            for reference in bundled:
                store.put_back(connection, self._part.id, reference)
            if users:
                store.put(connection, users)
        self._cache.refresh()

    def _put(self, added: dict[str, Reference], notes: list[str]) -> AddedReferences:
        previous = list(map(ReferenceState.of, added, self._cache.get(added)))
        replaced = {old.id: old.language for old in previous if old.language}
        with self._database.write(erases=bool(replaced)) as connection:
            store.put(connection, list(added.values()))
            work.account().check_wanted()

        infos = [ReferenceInfo.of(held) for held in self._cache.get(added) if held]
        notes += why_not_counted(infos, self._cache.current().scorers)
        if self._model.expansion != "labelled":
            notes.append("Queries learn their labels only if they ask for `expansion: labelled`.")
        return AddedReferences(infos, list(dict.fromkeys(notes)), replaced, previous)

    def get(self, id_: str) -> ReferenceInfo:
        return ReferenceInfo.of(self._held(id_))

    def _held(self, id_: str) -> CachedReference:
        (held,) = self._cache.get([id_])
        if held is None:
            raise NotFoundError(f"there is no reference {quoted(id_)}")
        return held

    def delete(self, *ids: str) -> None:
        """All or none."""
        with self._database.write(erases=True) as connection:
            for id_ in dict.fromkeys(ids):
                if not store.delete(connection, id_):
                    raise NotFoundError(f"there is no reference {quoted(id_)}")
        self._cache.refresh()

    def page(
        self, language: str | None, after: str | None, limit: int, only: Subset | None = None
    ) -> ReferencePage:
        """In order of id."""
        if language:
            language = resolve(language, self._cache.current().scorers.languages) or language
        if only:
            subset = list(filter(_SUBSETS[only], self._every(language)))
            held, total = [h for h in subset if h.reference.id > (after or "")], len(subset)
        else:
            held, total = self._cache.page(language, after or "", limit + 1)
        items = list(map(ReferenceInfo.of, held[:limit]))
        return ReferencePage(items, total, items[-1].id if len(held) > limit else None)

    def languages(self) -> LanguageList:
        """The model's and the references', in order of name."""
        groups: dict[str, list[CachedReference]] = {name: [] for name in self._model.languages}
        for held in self._every(None):
            groups.setdefault(held.reference.language, []).append(held)
        lacking_s = lacking_speech_s(self._cache.current().scorers)
        return LanguageList(
            [
                LanguageInfo(
                    language=language,
                    references=len(group),
                    speech=round(sum(held.speech_s for held in group), 2),
                    added=sum(map(_SUBSETS["added"], group)),
                    flagged=sum(map(_SUBSETS["flagged"], group)),
                    lacking=lacking_s.get(language, 0.0),
                )
                for language, group in sorted(groups.items())
            ]
        )

    def _every(self, language: str | None) -> list[CachedReference]:
        return self._cache.page(language, "", sys.maxsize)[0]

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

    def _checked(self, item: NewReference, notes: list[str]) -> DecodedChannel:
        """The channel that the item names, or the only one that holds speech."""
        given = item.speech
        channels = [given] if isinstance(given, DecodedChannel) else self._ingest.channels(given)
        if item.channel:
            named = channel_of("", item.channel)
            channels = [c for c in channels if channel_of("", c.origin.channel) == named]
            if not channels:
                raise InputError(f"there is no channel {quoted(item.channel)}", "channel")
        speeches = [self._model.prepare(c.phones, c.embeddings) for c in channels]
        spoken = [k for k, speech in enumerate(speeches) if speech.speech_s >= MIN_SPEECH_S]
        if len(spoken) > 1:
            raise InputError(f"a reference is one channel of one recording, not {len(spoken)}")
        if not spoken:
            raise InputError(f"a reference needs at least {MIN_SPEECH_S} s of speech")
        self._model.backend(speeches[spoken[0]])
        notes += channels[spoken[0]].remarks
        return channels[spoken[0]]
