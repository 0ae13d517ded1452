"""What earlier runs of `index` stored, and what a file that is read again inherits from that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from phonotact.archive import kept_audio, recordings
from phonotact.archive.recordings import Indexed, RecordingEntry, content_of
from phonotact.archive.untaught import needing_recognition
from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.formats.packed import unpack
from phonotact.formats.text import without_extensions
from phonotact.ingest.files import Item
from phonotact.ingest.provenance import Provenance
from phonotact.lattice import Lattice
from phonotact.models.folder import Models
from phonotact.store.database import Database

PackedPhones = Mapping[str | None, bytes]
"""By channel."""


class Inheritance(NamedTuple):
    """What a file's stored recordings have, which a run that does not give it must leave them."""

    has_audio: bool = False
    phones: Mapping[str, PackedPhones] = {}
    """By recording."""

    def phones_of(self, id_: str) -> dict[str | None, Lattice]:
        """By channel, those that came from files. A recognizer's are made anew with its words."""
        stored = {channel: unpack(data)[0] for channel, data in self.phones.get(id_, {}).items()}
        return {channel: named[UNNAMED] for channel, named in stored.items() if UNNAMED in named}


def with_phones(channel: DecodedChannel, phones: Mapping[str | None, Lattice]) -> DecodedChannel:
    own = phones.get(channel.origin.channel)
    return replace(channel, phones={UNNAMED: own}) if own else channel


class EarlierRuns:
    def __init__(
        self, database: Database, name: str, models: Models, *, needs_audio: bool, resets: bool
    ) -> None:
        """With `needs_audio`, a recording that has no kept copy has to be stored again.

        A run that `resets` inherits nothing.
        """
        self._database, self._resets = database, resets
        with database.read() as connection:
            self._collection = collection = recordings.find_collection(connection, name)
            stored, untaught, audible = [], set[str](), set[str]()
            if collection is not None:
                stored = recordings.indexed(connection, collection)
                untaught = set(needing_recognition(connection, collection, models))
                audible = set(kept_audio.having(connection, collection, None))
        self._by_id = {each.name: each for each in stored}
        self._audible = audible
        self._outdated = untaught | (self._by_id.keys() - audible if needs_audio else set())
        self._by_content, self._by_path = defaultdict(list), defaultdict(list)
        self._with_extension = defaultdict(list)
        for each in stored:
            if (bare := without_extensions(each.name)) != each.name:
                self._with_extension[bare].append(each)
            self._by_content[content_of(each.source)].append(each)
            self._by_path[each.path].append(each)

    def unchanged(self, item: Item, content: str, provenance: Provenance) -> list[str]:
        """The ids of the item's recordings, if all are stored as this run would store them."""
        held = self._by_content.get(content, [])

        def is_current(each: Indexed) -> bool:
            source = partial(provenance.source, item, content, each.name, len(held))
            return each.name not in self._outdated and (
                each.source == source()
                or (not self._resets and each.source == source(inherits_phones=True))
            )

        return [each.name for each in held] if all(map(is_current, held)) else []

    def inheritance(self, item: Item, content: str, provenance: Provenance) -> Inheritance:
        if self._resets:
            return Inheritance()
        own = {each.name: each for each in self._own(item, content, provenance)}
        phones: Mapping[str, PackedPhones] = {}
        lacks_phones = len(provenance.files.sources) == 1
        ids = [id_ for id_, each in own.items() if each.has_phones]
        if self._collection is not None and lacks_phones and ids:
            with self._database.read() as connection:
                phones = recordings.packed_phones(connection, self._collection, ids)
        return Inheritance(not self._audible.isdisjoint(own), phones)

    def under_stored_id(self, entry: RecordingEntry) -> RecordingEntry:
        """Release fb4f76e left extensions such as `.mp4` in ids. Those recordings keep theirs."""
        if entry.name not in self._by_id:
            for each in self._with_extension.get(entry.name, []):
                if entry.is_from(each.source, each.path):
                    return entry._replace(name=each.name)
        return entry

    def _own(self, item: Item, content: str, provenance: Provenance) -> Iterator[Indexed]:
        yield from self._by_content.get(content, [])
        path = provenance.path(item)
        if item.data is not None:
            yield from self._by_path.get(path, [])
        # Utterances that were gathered have their folder's path, which other recordings share.
        elif (each := self._by_id.get(provenance.gathered_id(item))) and each.path == path:
            yield each
