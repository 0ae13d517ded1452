"""Reading the audio that was kept with a recording."""

from collections.abc import Iterator

from phonotact.archive import kept_audio, recordings
from phonotact.archive.kept_audio import Copy
from phonotact.errors import NotFoundError, quoted
from phonotact.services.lookups import find_collection, no_recording
from phonotact.store.database import Database

_BYTES_AT_ONCE = 4 * kept_audio.PART_BYTES


def find_audio(database: Database, name: str, id_: str) -> Copy:
    with database.read() as connection:
        collection = find_collection(connection, name)
        if copy := kept_audio.find(connection, collection, id_):
            return copy
        if not recordings.list_recordings(connection, collection, recordings.named(id_), 1):
            raise no_recording(name, id_)
    raise NotFoundError(f"no audio was kept of {quoted(id_)}. Store it again with `keep_audio`")


def read_audio(database: Database, copy: Copy, wanted: range) -> Iterator[bytes]:
    """These bytes, read as they are asked for. A slow listener holds no transaction open."""
    for start in wanted[::_BYTES_AT_ONCE]:
        with database.read() as connection:
            part = range(start, min(start + _BYTES_AT_ONCE, wanted.stop))
            data = kept_audio.read(connection, copy, part)
        if not data:
            raise NotFoundError("the recording was replaced or deleted while it was being read")
        yield data
