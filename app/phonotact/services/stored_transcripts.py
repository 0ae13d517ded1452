"""The transcript of a recording in a collection."""

import numpy as np

from phonotact.archive import layout, recordings
from phonotact.decoded.spans import explain_wordless
from phonotact.services.lookups import find_collection, no_recording
from phonotact.services.sentences import transcript_of
from phonotact.services.transcripts import TranscriptResult, timed_words, wordless_spans
from phonotact.store.database import Database
from phonotact.terms.results import Place
from phonotact.terms.transcript import Transcript


def stored_transcript(database: Database, name: str, recording: str) -> TranscriptResult:
    with database.read() as connection:
        channels = recordings.load(connection, find_collection(connection, name), recording)
    if not channels:
        raise no_recording(name, recording)
    words, notes, wordless = [], [], []
    for channel in channels:
        timeline = layout.read_timeline(channel.timeline) if channel.timeline else None
        lattice = layout.read_lattice(channel.head, channel.lattice)
        words += timed_words(
            Place(recording, channel.name, _whole(channel.transcripts), timeline), lattice
        )
        notes += explain_wordless(channel.wordless, channel.name)
        wordless += wordless_spans(channel.wordless, channel.name)
    return transcript_of(words, max(channel.duration_s for channel in channels), notes, wordless)


def _whole(blocks: dict[int, bytes]) -> Transcript:
    """From all of a channel's blocks, in order. The words that they share are kept once."""
    parts, reached_s = [], -1.0
    for part in map(layout.read_transcript, blocks.values()):
        parts.append(part.take(np.flatnonzero(part.middle_s > reached_s)))
        reached_s = part.middle_s.max(initial=reached_s)
    return Transcript(
        words=[word for part in parts for word in part.words],
        middle_s=np.concatenate([part.middle_s for part in parts]),
        speaker=np.concatenate([part.speaker for part in parts]),
        names={number: name for part in parts for number, name in part.names.items()},
    )
