"""Adding, listing and deleting references."""

import hashlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from phonotact import work
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, NotFoundError, blame, quoted
from phonotact.formats.nist import channel_of
from phonotact.formats.packed import pack, unpack
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.language.codes import resolve
from phonotact.language.corpus import Reference
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel, Pipeline, StreamScorers, enrolment_s
from phonotact.language.screening import Flag
from phonotact.lattice import Origin
from phonotact.references.cache import CachedReference, ReferenceCache
from phonotact.references.results import (
    AddedReferences,
    ClusterInfo,
    ClusterList,
    LanguageInfo,
    LanguageList,
    ReferenceInfo,
    ReferencePage,
)
from phonotact.store import references as store
from phonotact.store.database import Database

Subset = Literal["added", "flagged"]

_SUBSETS: dict[Subset, Callable[[CachedReference], bool]] = {
    "added": lambda held: not held.reference.is_bundled,
    "flagged": lambda held: held.flag is not None,
}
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
    channel: str | None = None
    """The one to take, of several."""
    id_prefix: str = ""
    """Goes before a digest."""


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
                channel = self._checked(item, notes)
                acoustic = _acoustic_languages(channel)
                language = _language(item.language, known, acoustic, notes, enrol=enrol)
                known[language] = None
                packed = pack(channel.phones, channel.embeddings)
                id_ = item.id or item.id_prefix + hashlib.sha256(packed).hexdigest()[:24]
                added[id_] = Reference(id_, language, item.speaker, packed)
        return self._put(added, notes)

    def relabel(self, id_: str, label: str, *, enrol: bool) -> AddedReferences:
        """A model's own reference becomes the user's."""
        reference, notes = self._held(id_).reference, list[str]()
        phones, embeddings = unpack(reference.packed)
        acoustic = _acoustic_languages(DecodedChannel(Origin(), None, phones, embeddings))
        known = self._cache.current().scorers.languages
        language = _language(label, known, acoustic, notes, enrol=enrol)
        return self._put(
            {id_: Reference(id_, language, reference.speaker, reference.packed)}, notes
        )

    def _put(self, added: dict[str, Reference], notes: list[str]) -> AddedReferences:
        replaced = {
            old.reference.id: old.reference.language for old in self._cache.get(added) if old
        }
        with self._database.write(erases=bool(replaced)) as connection:
            store.put(connection, list(added.values()))
            work.account().check_wanted()

        infos = [ReferenceInfo.of(held) for held in self._cache.get(added) if held]
        notes += _why_not_counted(infos, self._cache.current().scorers)
        if self._model.expansion != "labelled":
            notes.append("Queries learn their labels only if they ask for `expansion: labelled`.")
        return AddedReferences(infos, list(dict.fromkeys(notes)), replaced)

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
        lacking_s = _lacking_s(self._cache.current().scorers)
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


def _acoustic_languages(channel: DecodedChannel) -> Collection[str]:
    return channel.language_logits.languages if channel.language_logits else ()


def _language(
    label: str, known: Collection[str], acoustic: Collection[str], notes: list[str], *, enrol: bool
) -> str:
    """The language that a label means: one of the `known`, of an acoustic model's, or a new one."""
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
    languages = {info.language for info in added}
    for language, lacking_s in _lacking_s(scorers).items():
        if language in languages:
            yield (
                f"{quoted(language)} needs {lacking_s:.0f} s more speech before it is "
                "learned. Until then its references correct only clips that are very like them."
            )


def _lacking_s(scorers: StreamScorers) -> dict[str, float]:
    """For each language that is not yet learned, the whole seconds of speech that it needs."""
    ready, streams = set(scorers.ready_languages), scorers.speech_s.items()
    return {
        language: float(np.ceil(np.nanmin([enrolment_s(s) - had_s[k] for s, had_s in streams])))
        for k, language in enumerate(scorers.languages)
        if language not in ready
    }
