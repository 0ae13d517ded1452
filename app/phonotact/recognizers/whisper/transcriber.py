"""Language first, then words. One pass of the encoder serves both, and the CTC head.

Speech is cut into chunks at its pauses. A few minutes of chunks are encoded and their languages
named together, and then each is transcribed in its own.
"""

from collections.abc import Callable, Iterator, Sequence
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

_IDENTIFIED_AT_ONCE_S = 300
_DECODED_AT_ONCE_S = 36
"""More chunks at once share the decoder's weights, but each token attends over all their frames."""

_TOKENS_PER_LETTER, _SPARE_TOKENS = 1.3, 10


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


def identified_chunks(
    embedder: Embedder,
    identify: Callable[[Embeddings], LanguageTimeline],
    samples: Samples,
    progress: Progress,
) -> Iterator[tuple[list[Chunk], LanguageTimeline]]:
    """A few minutes at a time, so that memory does not grow with the recording."""
    groups = _grouped(speech_chunks(voice.detect(samples)), _IDENTIFIED_AT_ONCE_S)
    for windows in progress(groups, "Recognizing speech"):
        encodings, rows = [], []
        for frames in work.paced(windows):
            encoded, inner = embedder.encoder.encode(samples, frames)
            encodings.append(encoded)
            rows.append(embedder.embed(encoded, inner))
        timeline = identify(embedder.table(windows, rows))
        languages = [
            name if name in embedder.languages else embedder.languages[row.logits.argmax()]
            for name, row in zip(timeline.likeliest, rows, strict=True)
        ]
        yield list(map(Chunk, windows, encodings, rows, languages)), timeline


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


def transcribe(
    decoder: Decoder,
    other_encoder: Encoder | None,
    samples: Samples,
    chunks: Sequence[Chunk],
    costs: Sequence[ChunkCosts],
) -> Iterator[ChunkWords]:
    """A decoder of another size than whisper-base needs its own encoder, and a pass of that."""
    first = 0
    for group in work.portions(_grouped([chunk.frames for chunk in chunks], _DECODED_AT_ONCE_S)):
        batch = slice(first, first := first + len(group))
        encodings = [
            other_encoder.encode(samples, chunk.frames)[0] if other_encoder else chunk.encoded
            for chunk in work.paced(chunks[batch])
        ]
        limits = [max_tokens(heard) for heard in costs[batch]]
        outcomes = decoder.search(encodings, [chunk.language for chunk in chunks[batch]], limits)
        for outcome, heard in zip(outcomes, costs[batch], strict=True):
            yield choose_words(outcome, decoder.spell, heard.letters, heard.frame)


def _grouped(windows: list[IntArray], max_s: float) -> list[list[IntArray]]:
    """Runs of windows that hold equal speech, and about `max_s` at most."""
    until = np.cumsum([len(frames) for frames in windows])
    if not len(until):
        return []
    n_groups = -(-until[-1] // (max_s * FINE_FRAMES_PER_S))
    group = (until - 1) * n_groups // until[-1]
    return [[windows[k] for k in np.flatnonzero(group == g)] for g in np.unique(group)]
