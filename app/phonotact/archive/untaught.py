"""The recordings whose audio was recognized before a language that it may hold was taught."""

from collections.abc import Collection

from sqlalchemy import Connection, or_, select

from phonotact.models.folder import Models
from phonotact.store.schema import channels
from phonotact.terms.backends.ctc import CtcAloneBackend, CtcBackend


def needing_recognition(
    connection: Connection, collection: int, models: Models, ids: Collection[str] | None = None
) -> set[str]:
    """Of these recordings, or of all.

    Speech in a language that was yet to be taught may have been named anything. It is ruled out
    only where all was named languages that the model was trained on, and does not mistake it for.
    """
    c, found = channels.c, set[str]()
    query = select(c.recording, c.languages).where(
        c.collection == collection,
        c.backend.in_([CtcBackend.name, CtcAloneBackend.name]),
        or_(c.recognizer.is_(None), c.recognizer.startswith("whisper")),
        c.timeline.is_not(None),
    )
    query = query if ids is None else query.where(c.recording.in_(ids))
    for part in models.taught:
        unlike = set(models.language.manifest["languages"])
        unlike -= {part.manifest["language"], *part.manifest["mistaken_for"]}
        lacks_it = or_(c.taught_parts.is_(None), ~c.taught_parts.contains(part.id))
        rows = connection.execute(query.where(lacks_it))
        found |= {recording for recording, languages in rows if languages.keys() - unlike}
    return found
