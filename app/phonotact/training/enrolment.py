"""The references by which a taught language is named."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from phonotact.decoded.embeddings import Embeddings
from phonotact.formats.packed import pack
from phonotact.ingest.speech_models import FolderModels
from phonotact.ingest.transcribed import Utterance
from phonotact.language.corpus import Reference
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.models.folder import Models
from phonotact.recognizers.whisper.recognizer import TIMELINE_WINDOW_S, WhisperRecognizer
from phonotact.training.speech_copies import frames_of, in_other_voice, is_usable, segments

_REFERENCES = 120
_MISTAKEN_SHARE = 0.03
"""A few seconds of any language are now and then named as almost any other."""

Each = Callable[[Callable[[Any], Embeddings], Sequence[Any], str], list[Embeddings]]
"""Runs a function on each task, and shows its progress under a title."""


class Enrolment(NamedTuple):
    references: list[Reference]
    mistaken_for: list[str]
    """What the model named them before."""


def enrol(
    language: str,
    utterances: Sequence[Utterance],
    models: Models,
    whisper: WhisperRecognizer,
    rng: np.random.Generator,
    each: Each,
) -> Enrolment:
    """Two in three are in another voice. Most are heard in the short windows of a timeline."""
    embedder = whisper.embedder

    def embedded(task: tuple[int, Utterance, np.random.Generator]) -> Embeddings:
        number, segment, its_rng = task
        samples = in_other_voice(segment.samples, its_rng) if number % 3 else segment.samples
        frames = frames_of(samples)
        n_windows = max(round(len(frames) / FINE_FRAMES_PER_S / TIMELINE_WINDOW_S), 1)
        windows = np.array_split(frames, n_windows if number % 4 else 1)
        rows = [embedder.embed(*embedder.encoder.encode(samples, each))[0] for each in windows]
        return embedder.table(windows, rows)

    every = list(filter(is_usable, segments(utterances, rng)))
    n = min(_REFERENCES, 3 * len(every))
    chosen = [every[k * len(every) // n] for k in range(n)]
    tasks = list(zip(range(n), chosen, rng.spawn(n), strict=True))
    tables = each(embedded, tasks, "Learning to name it")
    speakers = (segment.speaker or PurePath(segment.recording).name for segment in chosen)
    references = [
        Reference(str(k), language, speaker, pack({}, {whisper.name: table.pooled()}))
        for k, (speaker, table) in enumerate(zip(speakers, tables, strict=True))
    ]
    before = (FolderModels(models).timeline(whisper.name, table, None) for table in tables)
    named = Counter(name for timeline in before for name in timeline.likeliest)
    common = [name for name, n in named.most_common() if n >= _MISTAKEN_SHARE * named.total()]
    return Enrolment(references, [name for name in common if name != language])
