"""Language first, then words. One pass of the encoder serves both, and the CTC head.

Speech is cut into chunks at its pauses. A few minutes of chunks are encoded and their languages
named together, and then each is transcribed in its own. Threads share both steps.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import ByteArray, IntArray
from phonotact.audio import voice
from phonotact.audio.samples import Samples
from phonotact.decoded.ctc import MAX_COST, N_LETTER_UNITS, CtcPosteriors, to_costs
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S
from phonotact.progress import Progress
from phonotact.recognizers.whisper.chunks import speech_chunks
from phonotact.recognizers.whisper.decoder import Decoder
from phonotact.recognizers.whisper.embedder import Embedder, Embedding
from phonotact.recognizers.whisper.encoder import Encoded, Encoder
from phonotact.recognizers.whisper.hypotheses import ChunkWords, choose_words, count_units
from phonotact.terms.ctc.head import PHONE_LANGUAGE, CtcHead
from phonotact.workers import ONE_THREAD, Threads

_IDENTIFIED_AT_ONCE_S = 300
_DECODED_AT_ONCE_S = 36
"""More chunks at once share the decoder's weights, but each token attends over all their frames."""

_TOKENS_PER_LETTER, _SPARE_TOKENS = 1.3, 10


class Writer(NamedTuple):
    """The Whisper that writes the words."""

    decoder: Decoder
    encoder: Encoder | None
    """Its own, unless it is whisper-base."""


class Models(NamedTuple):
    embedder: Embedder
    identify: Callable[[Embeddings], LanguageTimeline]
    head: CtcHead | None
    """None if only the languages are wanted."""
    writer: Writer | None
    """None if no words are wanted."""


class Chunk(NamedTuple):
    frames: IntArray
    """The numbers of its 10 ms frames. The encoder has a position for every second one."""
    encoded: Encoded
    embedding: Embedding
    language: str
    """Of those that Whisper can write, the likeliest."""


class ChunkCosts(NamedTuple):
    """The arguments of `CtcPosteriors.compact`, with a row for each position."""

    frame: IntArray
    letters: ByteArray
    phones: ByteArray


class Recognized(NamedTuple):
    """What is kept of a chunk."""

    frames: IntArray
    embedding: Embedding
    costs: ChunkCosts | None
    words: ChunkWords | None


def recognize(
    models: Models, samples: Samples, threads: Threads, progress: Progress
) -> tuple[list[Recognized], list[LanguageTimeline]]:
    """The chunks in order of time, and the timeline of each few minutes."""
    windows, timelines = speech_chunks(voice.detect(samples, threads)), []

    def batches() -> Iterator[list[Chunk]]:
        for chunks, timeline in identified_chunks(
            models.embedder, models.identify, samples, windows, threads
        ):
            timelines.append(timeline)
            yield from _batches(chunks)

    found = chain.from_iterable(threads.map(partial(_recognize_batch, models, samples), batches()))
    counted = zip(progress(windows, "Recognizing speech"), found, strict=True)
    return sorted((chunk for _, chunk in counted), key=lambda chunk: chunk.frames[0]), timelines


def _recognize_batch(models: Models, samples: Samples, chunks: Sequence[Chunk]) -> list[Recognized]:
    costs = [head_costs(models.head, chunk) for chunk in chunks] if models.head else []
    words = _transcribe(models.writer, samples, chunks, costs) if models.writer else []
    return [
        Recognized(chunk.frames, chunk.embedding, heard, written)
        for chunk, heard, written in zip_longest(chunks, costs, words)
    ]


def identified_chunks(
    embedder: Embedder,
    identify: Callable[[Embeddings], LanguageTimeline],
    samples: Samples,
    windows: list[IntArray],
    threads: Threads = ONE_THREAD,
) -> Iterator[tuple[list[Chunk], LanguageTimeline]]:
    """A few minutes at a time, so that memory does not grow with the recording."""

    def encode(frames: IntArray) -> tuple[Encoded, Embedding]:
        encoded, inner = embedder.encoder.encode(samples, frames)
        return encoded, embedder.embed(encoded, inner)

    encoded = threads.map(encode, windows)
    for group in _grouped(windows, _IDENTIFIED_AT_ONCE_S):
        encodings, rows = zip(*islice(encoded, len(windows[group])), strict=True)
        timeline = identify(embedder.table(windows[group], rows))
        languages = [
            name if name in embedder.languages else embedder.languages[row.logits.argmax()]
            for name, row in zip(timeline.likeliest, rows, strict=True)
        ]
        yield list(map(Chunk, windows[group], encodings, rows, languages)), timeline


def head_costs(head: CtcHead, chunk: Chunk) -> ChunkCosts:
    logits = head.logits(chunk.encoded.speech)
    letters, phones = to_costs(logits[:, :N_LETTER_UNITS]), to_costs(logits[:, N_LETTER_UNITS:])
    if chunk.language != PHONE_LANGUAGE:
        phones[:] = MAX_COST
    return ChunkCosts(chunk.frames[::2], letters, phones)


def joined_costs(costs: Sequence[ChunkCosts]) -> CtcPosteriors:
    return CtcPosteriors.compact(*map(np.concatenate, zip(*costs, strict=True)))


def max_tokens(costs: ChunkCosts) -> int:
    """Decoding stops here, which ends a loop."""
    return int(_TOKENS_PER_LETTER * count_units(costs.letters)) + _SPARE_TOKENS


def _batches(chunks: list[Chunk]) -> list[list[Chunk]]:
    """Those to decode together. Chunks of like length end together, so no step is half empty."""
    by_length = sorted(chunks, key=lambda chunk: -len(chunk.frames))
    windows = [chunk.frames for chunk in by_length]
    return [by_length[batch] for batch in _grouped(windows, _DECODED_AT_ONCE_S)]


def _transcribe(
    writer: Writer,
    samples: Samples,
    chunks: Sequence[Chunk],
    costs: Sequence[ChunkCosts],
) -> list[ChunkWords]:
    decoder, other_encoder = writer
    encodings = [
        other_encoder.encode(samples, chunk.frames)[0] if other_encoder else chunk.encoded
        for chunk in work.paced(chunks)
    ]
    limits = [max_tokens(heard) for heard in costs]
    outcomes = decoder.search(encodings, [chunk.language for chunk in chunks], limits)
    return [
        choose_words(outcome, decoder.spell, heard.letters, heard.frame)
        for outcome, heard in zip(outcomes, costs, strict=True)
    ]


def _grouped(windows: list[IntArray], max_s: float) -> list[slice]:
    """Runs of windows that hold equal speech, and about `max_s` at most."""
    until = np.cumsum([len(frames) for frames in windows])
    if not len(until):
        return []
    n_groups = -(-until[-1] // (max_s * FINE_FRAMES_PER_S))
    _, first = np.unique((until - 1) * n_groups // until[-1], return_index=True)
    return [slice(*ends) for ends in pairwise([*first.tolist(), len(windows)])]
