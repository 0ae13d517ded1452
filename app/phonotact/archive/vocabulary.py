"""The words that a collection holds, under the looser keys by which a term finds them.

A search looks a term's spellings up here, and reads postings only for the words that exist. A word
leaves with its last posting, so nothing of a deleted recording stays behind.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from sqlalchemy import Connection, Select, bindparam, exists, select

from phonotact.archive.posting_layout import UNPAIRED, key_of
from phonotact.arrays import batched
from phonotact.lazy import lazy
from phonotact.store.database import insert_absent
from phonotact.store.schema import postings, vocabulary
from phonotact.text.folding import fold
from phonotact.text.numbers import COMMON_LANGUAGES
from phonotact.text.vocabulary import lookup_keys

_KEYS_AT_ONCE = 900
_LANGUAGES = b""
"""Under this key are the languages of the collection's words, with an empty one for unknown."""

_UNDER_KEYS = select(vocabulary.c.key, vocabulary.c.word).where(
    vocabulary.c.collection == bindparam("own"),
    vocabulary.c.key.in_(bindparam("keys", expanding=True)),
)
_FIRST_POSTING = (
    select(postings.c.rank)
    .where(
        postings.c.collection == bindparam("own"),
        postings.c.shard.in_(bindparam("shards", expanding=True)),
    )
    .limit(1)
)
_ANY_POSTING = _FIRST_POSTING.where(postings.c.key.in_(bindparam("keys", expanding=True)))
_ANY_PAIR = _FIRST_POSTING.where(postings.c.key > UNPAIRED)  # their keys are the last


class StoredVocabulary:
    """A `Vocabulary`, within one transaction."""

    def __init__(self, connection: Connection, collection: int, shards: Sequence[int]) -> None:
        self._connection, self._collection, self._shards = connection, collection, shards
        self._asked: set[str] = set()
        self._found: dict[str, list[str]] = {}

    def words_under(self, keys: Collection[str]) -> Mapping[str, Sequence[str]]:
        if new := [key for key in keys if key not in self._asked]:
            rows = _rows(self._connection, self._collection, _UNDER_KEYS, map(str.encode, new))
            self._found |= _by_key(rows)
            self._asked.update(new)
        return self._found

    def keys_from(self, prefix: str, limit: int) -> Mapping[str, Sequence[str]]:
        v, low = vocabulary.c, prefix.encode()
        begins_so = v.key.between(low, low + b"\xff") & (v.collection == self._collection)
        # A word is under a few keys at most.
        query = select(v.key, v.word).where(begins_so).order_by(v.key, v.word).limit(8 * limit)
        return _by_key(self._connection.execute(query).cursor.fetchall())

    def may_follow(self, first: Collection[str], second: Collection[str]) -> bool | None:
        if self._has_pairs and self._is_posted(list(map(key_of, product(first, second)))):
            return True
        return None if self._has_unpaired else False

    def _is_posted(self, keys: list[bytes]) -> bool:
        values = {"own": self._collection, "shards": list(self._shards), "keys": keys}
        return self._connection.scalar(_ANY_POSTING, values) is not None

    @lazy
    def _has_pairs(self) -> bool:
        values = {"own": self._collection, "shards": list(self._shards)}
        return self._connection.scalar(_ANY_PAIR, values) is not None

    @lazy
    def _has_unpaired(self) -> bool:
        return self._is_posted([UNPAIRED])

    @lazy
    def languages(self) -> tuple[str, ...]:
        """Those that the words may be in."""
        found = set(self.words_under([""]).get("", ()))
        return tuple(sorted(found - {""} | set(COMMON_LANGUAGES if "" in found else ())))


def add(
    connection: Connection, collection: int, words: Collection[str], languages: Iterable[str | None]
) -> None:
    """The caller holds `lock_vocabulary`, so that no `prune` takes the words before it commits."""
    named = sorted({language or "" for language in languages})
    insert_absent(connection, vocabulary, [(collection, _LANGUAGES, x.encode()) for x in named])
    new = set(words) - _among(connection, collection, _UNDER_KEYS, words)
    insert_absent(connection, vocabulary, _entries(collection, new))


def prune(connection: Connection, collection: int, words: Collection[str], shards: range) -> None:
    """Remove the words that have no posting left. The caller alone holds `lock_vocabulary`."""
    p, v = postings.c, vocabulary.c
    is_posted = exists().where(p.collection == v.collection, p.shard.in_(shards), p.key == v.word)
    unposted = _UNDER_KEYS.where(~is_posted)
    if rows := _entries(collection, _among(connection, collection, unposted, words)):
        delete = vocabulary.delete().filter_by(
            collection=collection, key=bindparam("k"), word=bindparam("w")
        )
        connection.execute(delete, [{"k": key, "w": word} for _, key, word in rows])


def _entries(collection: int, words: Iterable[str]) -> list[tuple[int, bytes, bytes]]:
    """The words' rows. They are sorted, which gives all writers one order of locks."""
    return sorted((collection, key.encode(), w.encode()) for w in words for key in lookup_keys(w))


def _among(
    connection: Connection, collection: int, query: Select[Any], words: Collection[str]
) -> set[str]:
    """Those of the words that a query of `_UNDER_KEYS` finds under their own folded forms."""
    wanted = {(fold(word).encode(), word.encode()) for word in words}
    rows = _rows(connection, collection, query, sorted({key for key, _ in wanted}))
    return {word.decode() for key, word in rows if (key, word) in wanted}


def _rows(
    connection: Connection, collection: int, query: Select[Any], keys: Iterable[bytes]
) -> Iterator[Any]:
    for some in batched(keys, _KEYS_AT_ONCE):
        yield from connection.execute(query, {"own": collection, "keys": some}).cursor.fetchall()


def _by_key(rows: Iterable[Any]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for key, word in sorted(rows):
        found[key.decode()].append(word.decode())
    return dict(found)
