"""Grapheme-to-phoneme conversion: each letter says no phone, one or two, given its neighbours."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact.arrays import ByteArray, IntArray, softmax
from phonotact.lattice.lexicon import Pronunciation
from phonotact.lazy import lazy
from phonotact.network import Network

REACH = 4
"""Letters on each side that a letter's phones may depend on."""

_DOUBT = 0.25
"""A letter's second-best output gives another pronunciation if it is at least this probable."""
_MAX_VARIANTS = 3


@dataclass(frozen=True, eq=False)
class G2P:
    alphabet: str
    """Letters are numbered from 1. Number 0 is what lies beyond the word."""
    phones: ByteArray
    """For each class of `network`, two phones, with 0 for none."""
    network: Network

    @lazy
    def _numbers(self) -> dict[str, int]:
        return {letter: number for number, letter in enumerate(self.alphabet, 1)}

    def guess(self, words: Sequence[str]) -> list[list[Pronunciation]]:
        """Each word's likely pronunciations, best first. A word with unknown letters has none."""
        spelt = [self._letters(word) for word in words]
        columns = windows(spelt, len(self.alphabet) + 1)
        one_hot = np.zeros((len(columns), len(self.network.weights[0])), np.float32)
        np.put_along_axis(one_hot, columns, 1.0, axis=1)
        probability = softmax(self.network.logits(one_hot))
        ranked = np.argsort(-probability, axis=1)[:, :2]
        doubt = np.take_along_axis(probability, ranked[:, -1:], axis=1)[:, 0]
        guesses, at = [], 0
        for letters in spelt:
            rows = slice(at, at := at + len(letters))
            choices = [ranked[rows, 0]]
            for letter in np.argsort(-doubt[rows])[: _MAX_VARIANTS - 1]:
                if doubt[rows][letter] >= _DOUBT:
                    choices.append(
                        np.where(np.arange(len(letters)) == letter, ranked[rows, -1], choices[0])
                    )
            said = (self.phones[choice].tobytes().replace(b"\0", b"") for choice in choices)
            guesses.append(
                [pronunciation for pronunciation in dict.fromkeys(said) if pronunciation]
            )
        return guesses

    def _letters(self, word: str) -> list[int]:
        # A letter that the lexicon lacks may be a known one with an accent.
        plain = (c if c in self._numbers else unicodedata.normalize("NFD", c)[0] for c in word)
        numbers = [self._numbers.get(letter, 0) for letter in plain]
        return numbers if all(numbers) else []


def windows(words: Sequence[Sequence[int]], n_letters: int) -> IntArray:
    """The one-hot columns of each letter and its neighbours, shape (n, 2 * REACH + 1)."""
    gap = [0] * REACH
    text = np.array(gap + [letter for word in words for letter in (*word, *gap)], np.int32)
    offsets = np.arange(-REACH, REACH + 1)
    return np.asarray(text[np.flatnonzero(text)[:, None] + offsets] + (offsets + REACH) * n_letters)
