"""Learning grapheme-to-phoneme conversion from a lexicon."""

import numpy as np
from scipy import sparse

from phonotact.arrays import ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice.lexicon import Lexicon, flatten
from phonotact.network import fit_network
from phonotact.terms.g2p import G2P, windows

_MIN_WORDS = 50
_MAX_OUTPUTS = 160
_MAX_LETTERS = 200
_LETTERS_SEEN = 4_000_000
"""Training runs until it has seen about this many letters, or for 60 epochs."""


def fit_g2p(lexicon: Lexicon, seed: int) -> G2P | None:
    """None if the lexicon is too small to learn from, or its script is not an alphabet."""
    entries = [
        (word, said[0]) for word, said in lexicon.items() if 0 < len(said[0]) <= 2 * len(word)
    ]
    alphabet = "".join(sorted({letter for word, _ in entries for letter in word}))
    if len(entries) < _MIN_WORDS or len(alphabet) > _MAX_LETTERS:
        return None
    number = {letter: k for k, letter in enumerate(alphabet, 1)}
    words = [bytes(number[letter] for letter in word) for word, _ in entries]
    letters, letter_offsets = flatten(words)
    phones, phone_offsets = flatten([said for _, said in entries])

    # Viterbi training. A letter's output is two phones, coded as first * n + second; 0 is none.
    n, n_letters = lexicon.phone_set.size, len(alphabet) + 1
    output = _proportional(letter_offsets, phones, phone_offsets) * n
    for _ in range(5):
        count = np.bincount(letters.astype(np.int64) * n * n + output, minlength=n_letters * n * n)
        count = count.reshape(n_letters, n, n).astype(np.float64)
        alone = count[:, :, 0] / (count.sum(axis=(1, 2))[:, None] + 1)
        count += (
            1e-3
            + 0.02 * count.sum(axis=(1, 2), keepdims=True) * alone[:, :, None] * alone[:, None, :]
        )
        count[:, 0, 0] += 0.02 * count.sum(axis=(1, 2))
        output = _align(letters, letter_offsets, phones, phone_offsets, np.log(count))

    outputs, frequency = np.unique(output, return_counts=True)
    outputs = np.sort(outputs[np.argsort(-frequency, kind="stable")[:_MAX_OUTPUTS]])
    used = np.isin(output, outputs)
    columns = windows(words, n_letters)[used]
    one_hot = sparse.csr_array(
        (
            np.ones(columns.size, np.float32),
            columns.ravel(),
            np.arange(len(columns) + 1) * columns.shape[1],
        ),
        shape=(len(columns), columns.shape[1] * n_letters),
    )
    epochs = min(max(_LETTERS_SEEN // len(columns), 2), 60)
    label = np.searchsorted(outputs, output[used])
    network = fit_network(one_hot, label, max(len(outputs), 3), 256, epochs, 1e-4, seed)
    outputs = np.pad(outputs, (0, max(3 - len(outputs), 0)))
    return G2P(alphabet, np.column_stack(np.divmod(outputs, n)).astype(np.uint8), network)


def _proportional(letter_offsets: IntArray, phones: ByteArray, phone_offsets: IntArray) -> IntArray:
    """For each letter, the phone that lies as far into the pronunciation as it does in the word."""
    word = np.repeat(np.arange(len(letter_offsets) - 1), np.diff(letter_offsets))
    share = (np.arange(len(word)) - letter_offsets[word] + 0.5) / np.diff(letter_offsets)[word]
    position = (share * np.diff(phone_offsets)[word]).astype(np.int64)
    return np.asarray(phones[phone_offsets[word] + position], np.int64)


@kernel
def _align(
    letters: ByteArray,
    letter_offsets: IntArray,
    phones: ByteArray,
    phone_offsets: IntArray,
    score: FloatArray,
) -> IntArray:
    """The best output of each letter, shape (n_letters,), under `score[letter, first, second]`."""
    n = score.shape[1]
    output = np.zeros(len(letters), np.int64)
    for word in range(len(letter_offsets) - 1):
        spelt = letters[letter_offsets[word] : letter_offsets[word + 1]]
        said = phones[phone_offsets[word] : phone_offsets[word + 1]]
        best = np.full((len(spelt) + 1, len(said) + 1), -np.inf)
        chosen = np.zeros(best.shape, np.int64)
        best[0, 0] = 0.0
        for i in range(len(spelt)):
            for j in range(len(said) + 1):
                for taken in range(min(len(said) - j, 2) + 1):
                    first = np.int64(said[j]) if taken else 0
                    second = np.int64(said[j + 1]) if taken == 2 else 0
                    total = best[i, j] + score[spelt[i], first, second]
                    if total > best[i + 1, j + taken]:
                        best[i + 1, j + taken], chosen[i + 1, j + taken] = total, first * n + second
        j = len(said)
        for i in range(len(spelt), 0, -1):
            code = output[letter_offsets[word] + i - 1] = chosen[i, j]
            j -= (code // n > 0) + (code % n > 0)
    return output
