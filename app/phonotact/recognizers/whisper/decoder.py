"""Whisper's decoder: from encoded chunks to hypotheses, and from their tokens to words."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.lattice.labels import as_written
from phonotact.recognizers.whisper import beam, networks
from phonotact.recognizers.whisper.checkpoint import Checkpoint, token_bytes
from phonotact.recognizers.whisper.encoder import Encoded
from phonotact.text.words import SIGNS

_MAX_TOKENS = 220
_EXCLUDED = np.float32(-1e4)
"""Added to a score, this leaves it no weight after a softmax."""


class Decoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.memory = networks.load(checkpoint, "memory")
        self.step = networks.load(checkpoint, "step")
        self._token_texts, self._config = checkpoint.token_texts(), checkpoint.config
        self.language_tokens = checkpoint.language_tokens

    def search(
        self,
        chunks: Sequence[Encoded],
        languages: Sequence[str],
        max_tokens: Sequence[int],
        max_hypotheses: int = beam.MAX_HYPOTHESES,
    ) -> list[beam.Outcome]:
        """Transcribe each chunk in its language."""
        config = self._config
        task = config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]
        prompts = [
            [config["decoder_start_token_id"], self.language_tokens[language], *task]
            for language in languages
        ]
        limits = [min(n_tokens, _MAX_TOKENS) for n_tokens in max_tokens]
        steps = _Steps(self, chunks)
        return beam.search(steps, prompts, limits, config["eos_token_id"], max_hypotheses)

    def spell(self, tokens: Sequence[int]) -> list[tuple[str, int]]:
        """The words, with their case and punctuation, each with the tokens up to its end."""
        pieces = [token_bytes(self._token_texts[token]) for token in tokens]
        ends = list(accumulate(map(len, pieces)))
        return [
            (word, bisect_left(ends, match.start() + n_bytes) + 1)
            for match in re.finditer(rb"\S+", b"".join(pieces))
            for word, n_bytes in _words_in(match[0])
        ]


@lru_cache(maxsize=4096)
def _words_in(unspaced: bytes) -> list[tuple[str, int]]:
    """Each with the bytes up to its end. Punctuation by itself is no word."""
    words = as_written(unspaced.decode(errors="ignore"))
    ends = accumulate(len(word.encode()) for word in words)
    return [
        (word, end)
        for word, end in zip(words, ends, strict=True)
        if any(map(str.isalnum, word)) or word in SIGNS
    ]


class _Steps:
    """A `beam.Step` over some chunks. Their frames lie end to end, and masks keep them apart."""

    def __init__(self, decoder: Decoder, chunks: Sequence[Encoded]) -> None:
        self._decoder = decoder
        encoded = np.concatenate([chunk.states for chunk in chunks])
        self._memory: list[FloatArray] = decoder.memory.run(None, {"encoded": encoded})
        self._cache = [self._memory[1][:, :0]] * len(self._memory)
        self._chunk_of_frame = np.arange(len(chunks)).repeat([len(c.states) for c in chunks])
        self._log_counts = np.concatenate([chunk.log_counts for chunk in chunks])

    def __call__(
        self,
        chunk: IntArray,
        token: IntArray,
        position: IntArray,
        ancestry: BoolArray,
        asked: IntArray,
    ) -> tuple[FloatArray, IntArray]:
        work.checkpoint()
        self._forget_all_but(chunk)
        is_own = chunk[:, None] == self._chunk_of_frame
        inputs = {
            "tokens": token,
            "positions": position,
            "ancestry": np.where(ancestry, np.float32(0), _EXCLUDED),
            "log_counts": np.where(is_own, self._log_counts, _EXCLUDED),
            "asked": asked,
            **{f"memory.{k}": array for k, array in enumerate(self._memory)},
            **{f"cache.{k}": array for k, array in enumerate(self._cache)},
        }
        log_probability, tokens, *self._cache = self._decoder.step.run(None, inputs)
        return log_probability, tokens.astype(np.int64)

    def _forget_all_but(self, chunks: IntArray) -> None:
        """Drop the frames of finished chunks, once they are enough to pay for the copying."""
        is_needed = np.isin(self._chunk_of_frame, chunks)
        if is_needed.mean() < 0.7:
            # Keys and values take turns. Frames are the keys' last axis, and the values' second.
            self._memory = [m.compress(is_needed, 2 - k % 2) for k, m in enumerate(self._memory)]
            self._chunk_of_frame = self._chunk_of_frame[is_needed]
            self._log_counts = self._log_counts[is_needed]
