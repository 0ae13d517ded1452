"""The transcript of a recording in a collection."""

import numpy as np

from phonotact.archive import ctc_layout, layout, recordings
from phonotact.lattice import Turn
from phonotact.services.collections import find_collection, no_recording
from phonotact.services.transcripts import TranscriptResult, timed_words
from phonotact.store.database import Database
from phonotact.terms.results import Place
from phonotact.terms.transcript import Transcript


def stored_transcript(database: Database, name: str, recording: str) -> TranscriptResult:
    with database.read() as connection:
        channels = recordings.load(connection, find_collection(connection, name), recording)
    if not channels:
        raise no_recording(name, recording)
    words = []
    for channel in channels:
        timeline = ctc_layout.read_timeline(channel.timeline) if channel.timeline else None
        lattice = layout.read_lattice(channel.head, channel.lattice)
        words += timed_words(
            Place(recording, channel.name, _whole(channel.transcripts), timeline), lattice
        )
    return TranscriptResult(sorted(words, key=lambda word: word.start))


def _whole(blocks: dict[int, bytes]) -> Transcript:
    """From all of a channel's blocks, in order. The words that they share are kept once."""
    words, middle_s, speakers = list[str](), list[float](), set[Turn]()
    for data in blocks.values():
        part = layout.read_transcript(data)
        is_new = part.middle_s > (middle_s[-1] if middle_s else -1)
        words += [part.words[k] for k in np.flatnonzero(is_new).tolist()]
        middle_s += part.middle_s[is_new].tolist()
        speakers.update(part.speakers)
    return Transcript(words, np.array(middle_s), tuple(sorted(speakers)))
