"""API keys, and what each may do."""

import hashlib
import hmac
from typing import NamedTuple
from urllib.parse import unquote

from phonotact.errors import InputError
from phonotact.rights import ALL, NOTHING, Visible
from phonotact.settings import Settings


class Rights(NamedTuple):
    readable: Visible
    writable: Visible
    is_limited: bool = False
    """Whether it is a key for some collections, which may change nothing that all of them share."""


UNLIMITED = Rights(ALL, ALL)


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._rights: dict[bytes, Rights] = {}
        for keys, rights in [
            (settings.read_api_keys, Rights(ALL, NOTHING)),
            (settings.api_keys, UNLIMITED),
        ]:
            self._rights |= {_digest(key.get_secret_value().encode()): rights for key in keys}
        for number, entry in enumerate(settings.collection_keys, 1):
            self._grant(entry.get_secret_value(), f"PHONOTACT_COLLECTION_KEYS, entry {number}")

    def __bool__(self) -> bool:
        return bool(self._rights)

    def rights_of(self, key: bytes) -> Rights | None:
        # Digests have one length, and every one is compared, so the time tells nothing.
        offered = _digest(key)
        found = [its for known, its in self._rights.items() if hmac.compare_digest(offered, known)]
        return found[0] if found else None

    def _grant(self, entry: str, place: str) -> None:
        """A key that has several entries gets the rights of all. No error quotes it."""
        key, *grant = entry.split()
        if len(grant) < 2 or grant[0] not in ("read", "write"):
            raise InputError("expected `KEY read NAME…` or `KEY write NAME…`", place)
        right, *names = grant
        if any("*" in name[:-1] for name in names):
            raise InputError("a * may only end a name. One inside a name is written %2A", place)
        granted = Visible(
            names=frozenset(unquote(name) for name in names if not name.endswith("*")),
            prefixes=tuple(unquote(name[:-1]) for name in names if name.endswith("*")),
        )
        held = self._rights.get(digest := _digest(key.encode()), Rights(NOTHING, NOTHING, True))
        if not held.is_limited:
            raise InputError("its key is also one for the whole service. List it once", place)
        writable = held.writable | granted if right == "write" else held.writable
        self._rights[digest] = Rights(held.readable | granted, writable, is_limited=True)


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
