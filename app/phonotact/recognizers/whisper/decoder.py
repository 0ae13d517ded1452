"""Whisper's decoder: from encoded segments to hypotheses, and from their tokens to words."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray, batched
from phonotact.decoded.ctc import count_units
from phonotact.errors import InputError
from phonotact.lattice.labels import as_written, is_word
from phonotact.lazy import lazy
from phonotact.recognizers.protocol import Prompt
from phonotact.recognizers.whisper import beam, networks
from phonotact.recognizers.whisper.attention import (
    HEAD_SIZE,
    Memory,
    attend_to_frames,
    attend_to_tokens,
)
from phonotact.recognizers.whisper.checkpoint import Checkpoint, token_bytes
from phonotact.recognizers.whisper.encoder import Encoded
from phonotact.recognizers.whisper.prefix import PrefixScorer
from phonotact.recognizers.whisper.softmax import best_tokens

_N_BEST_TOKENS = 6
_FIRST_ROOM = 512
"""For this many tokens' keys and values. Memory that is never written costs nothing."""
_MAX_TOKENS = 440
"""Whisper has positions for 448, with the prompt."""
_MAX_PREVIOUS_TOKENS = 223
"""Whisper was trained with up to half of its positions given to the text before."""
_MAX_SAID_TOKENS = 120
_MAX_PROMPT_TOKENS = 2048
"""In all the segments of one search, whose first step takes memory for the square of this."""
_TOKENS_PER_LETTER, _SPARE_TOKENS = 1.3, 10
"""Decoding stops after this many tokens for the letters that were heard, which ends a loop."""

_SPACED = re.compile(r"(?:« )?\S+(?: (?:[?!:;]|»|–|—)+[.,]?(?!\S))*".encode())
"""The text between two spaces, with any punctuation that French or Russian sets apart from it."""
_PRETOKENIZER = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
"""GPT-2's, which Whisper shares. No token spans two of its matches."""


class Decoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.memory = networks.load(checkpoint, "memory")
        n_stages = 2 * len(self.memory.get_outputs()) + 1
        self.stages = [networks.load(checkpoint, "stage", number) for number in range(n_stages)]
        texts, self._config = checkpoint.token_texts(), checkpoint.config
        end = self._config["eos_token_id"]
        self._vocabulary = beam.Vocabulary(
            piece=cache(lambda token: token_bytes(texts[token]) if token != end else b""),
            end_token=end,
        )
        self.language_tokens = checkpoint.language_tokens

    def prompt(self, language: str) -> list[int]:
        """The tokens that ask for a transcript in this language."""
        config = self._config
        task = config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]
        return [config["decoder_start_token_id"], self.language_tokens[language], *task]

    def previous_text(self, prompt: Prompt) -> list[int]:
        """The tokens that go before `prompt()`: all the keywords, and the end of the text."""
        if not any(prompt):
            return []
        keywords, text = (
            self._tokenizer.encode_ordinary("".join(f" {word}" for word in words.split()))
            for words in (", ".join(prompt.keywords) + "." * bool(prompt.keywords), prompt.text)
        )
        if (room := _MAX_PREVIOUS_TOKENS - len(keywords)) < bool(text):
            cause = (
                f"they take {len(keywords)} tokens, and Whisper has room for {len(keywords) + room}"
            )
            raise InputError(f"{cause}. Give fewer", "keywords")
        start_of_previous = self._config["no_timestamps_token_id"] - 2
        return [start_of_previous, *keywords, *text[-room:]]

    @lazy
    def _tokenizer(self) -> Any:
        import tiktoken  # noqa: PLC0415 - most recordings do without it

        piece, end = self._vocabulary.piece, self._vocabulary.end_token
        ranks = {piece(token): token for token in range(end)}
        return tiktoken.Encoding(
            "whisper", pat_str=_PRETOKENIZER, mergeable_ranks=ranks, special_tokens={}
        )

    def job(
        self, language: str, letters: ByteArray, previous: Sequence[int] = (), said: str = ""
    ) -> beam.Job:
        """Transcription that is guided by the CTC head's costs of `letters`.

        `said` is the text of any speech that the segment has before those letters.
        """
        begun = self._tokenizer.encode_ordinary(f" {said}")[-_MAX_SAID_TOKENS:] if said else []
        max_tokens = int(_TOKENS_PER_LETTER * count_units(letters)) + _SPARE_TOKENS
        return beam.Job(
            [*previous, *self.prompt(language), *begun],
            PrefixScorer(letters, language),
            min(max_tokens, _MAX_TOKENS - len(previous) - len(begun)),
        )

    def search(self, segments: Sequence[Encoded], jobs: Sequence[beam.Job]) -> list[beam.Outcome]:
        n = _MAX_PROMPT_TOKENS // len(jobs[0].prompt)
        return [
            outcome
            for some, their_jobs in zip(batched(segments, n), batched(jobs, n), strict=True)
            for outcome in beam.search(_Steps(self, some), their_jobs, self._vocabulary)
        ]

    def spell(self, tokens: Sequence[int]) -> list[tuple[str, int]]:
        """The words, with their case and punctuation, each with the tokens up to its end."""
        pieces = list(map(self._vocabulary.piece, tokens))
        ends = list(accumulate(map(len, pieces)))
        return [
            (word, bisect_left(ends, match.start() + n_bytes) + 1)
            for match in _SPACED.finditer(b"".join(pieces))
            for word, n_bytes in _words_in(match[0])
        ]


@lru_cache(maxsize=4096)
def _words_in(text: bytes) -> list[tuple[str, int]]:
    """Each with the bytes up to its end. Punctuation by itself is no word."""
    words = as_written(text.decode(errors="ignore"))
    ends = accumulate(len(word.encode()) for word in words)
    return [(word, end) for word, end in zip(words, ends, strict=True) if is_word(word)]


class _Steps:
    """A `beam.Step` over some segments."""

    def __init__(self, decoder: Decoder, segments: Sequence[Encoded]) -> None:
        self._stages = decoder.stages
        self._of_frames = [
            [
                Memory.of(layer, log_counts)
                for layer in decoder.memory.run(None, {"encoded": states})
            ]
            for states, log_counts, _ in segments
        ]
        """By segment, and then by layer."""
        shape = len(self._of_frames[0]), _FIRST_ROOM, *self._of_frames[0][0].levels.shape[:-1]
        self._of_tokens = np.empty(shape, np.float32)
        """Each layer's keys and values of the tokens fed so far, with room for more."""

    def __call__(
        self,
        segment: IntArray,
        token: IntArray,
        position: IntArray,
        ancestry: BoolArray,
        asked: IntArray,
    ) -> tuple[FloatArray, IntArray]:
        work.checkpoint()
        n_new, n_fed = ancestry.shape
        self._make_room(n_fed - n_new, n_fed)
        edges = np.flatnonzero(np.diff(segment, prepend=-1, append=-1)).tolist()
        groups = [(slice(a, b), self._of_frames[segment[a]]) for a, b in pairwise(edges)]
        stages, by_head = iter(self._stages), (n_new, -1, HEAD_SIZE)
        inputs: dict[str, Any] = {"tokens": token, "positions": position}
        for layer, of_tokens in enumerate(self._of_tokens):
            x, queries, entries = next(stages).run(None, inputs)
            of_tokens[n_fed - n_new : n_fed] = entries.reshape(n_new, 2, -1, HEAD_SIZE)
            attended = attend_to_tokens(queries.reshape(by_head), ancestry, of_tokens)
            x, queries = next(stages).run(None, {"x": x, "attended": attended.reshape(x.shape)})
            for rows, of_frames in groups:
                attended[rows] = attend_to_frames(queries.reshape(by_head)[rows], *of_frames[layer])
            inputs = {"x": x, "attended": attended.reshape(x.shape)}
        (logits,) = next(stages).run(None, inputs | {"asked": asked})
        return best_tokens(logits, _N_BEST_TOKENS)

    def _make_room(self, n_kept: int, n_tokens: int) -> None:
        n_layers, room, *entry = (kept := self._of_tokens).shape
        if room < n_tokens:
            self._of_tokens = np.empty((n_layers, 2 * n_tokens, *entry), np.float32)
            self._of_tokens[:, :n_kept] = kept[:, :n_kept]
