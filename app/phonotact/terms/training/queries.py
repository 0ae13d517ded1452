"""Training terms drawn from the reference transcript, and the marking of their hits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotact import limits
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.evaluation.twv import ReferenceTranscript, Word, match
from phonotact.lazy import lazy
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.hits import Hits
from phonotact.text.words import word_keys

_MAX_WORDS = 2500
_MAX_PHRASES = 1200
_ABSENT_SHARE = 0.05
_COMMON = 12
"""A term that is said more often weighs no more than one said this often."""


def _can_be_term(text: str) -> bool:
    return any(map(str.isalnum, text)) and 0 < len(word_keys(text)) <= limits.PHRASE_WORDS


@dataclass(frozen=True)
class Queries:
    """Terms such as users look for: mostly rare, and nearly all said at least once."""

    terms: list[Term]
    said: dict[tuple[int, int], FloatArray]
    """The (start, end) of each occurrence, by (recording, term)."""
    n_true: IntArray

    @classmethod
    def draw(
        cls,
        transcripts: Sequence[Sequence[Word]],
        written: Sequence[str],
        dictionary: Dictionary,
        seed: int,
    ) -> "Queries":
        """`written` holds the words of the lattices, from which the absent terms come."""
        rng = np.random.default_rng(seed)

        def sample(texts: Sequence[str], max_terms: int) -> list[str]:
            usable = sorted(filter(_can_be_term, set(texts)))
            return [usable[k] for k in np.sort(rng.permutation(len(usable))[:max_terms])]

        spoken = [[word.text for word in transcript] for transcript in transcripts]
        count = Counter(word for words in spoken for word in words)
        runs = [
            words[k : k + n] for words in spoken for n in (2, 3) for k in range(len(words) - n + 1)
        ]
        phrases = [" ".join(run) for run in runs if min(count[word] for word in run) <= _COMMON]
        texts = sample(list(count), _MAX_WORDS)
        texts += sample(
            [word for word in written if word not in count], int(_ABSENT_SHARE * len(texts))
        )
        terms = [
            dictionary.term(text) for text in texts + sample(phrases, min(len(texts), _MAX_PHRASES))
        ]

        reference = ReferenceTranscript(
            word._replace(channel=(str(r), ""))
            for r, words in enumerate(transcripts)
            for word in words
        )
        said, n_true = defaultdict(list), np.zeros(len(terms), np.int64)
        for number, term in enumerate(terms):
            for (recording, _), *span in reference.occurrences(term.words):
                said[int(recording), number].append(span)
                n_true[number] += 1
        return cls(terms, {place: np.array(spans) for place, spans in said.items()}, n_true)

    @lazy
    def word_numbers(self) -> dict[str, int]:
        """The number of each term that is a single word."""
        spellings = (term.words for term in self.terms)
        return {words[0]: number for number, words in enumerate(spellings) if len(words) == 1}

    def mark(self, recording: int, hits: Hits) -> BoolArray:
        """Which of a recording's hits are real, shape (n_hits,)."""
        is_real = np.zeros(len(hits.label), np.bool_)
        for term in set(hits.label.tolist()):
            if (recording, term) in self.said:
                rows = np.flatnonzero(hits.label == term)
                found = np.column_stack([hits.start_s[rows], hits.end_s[rows], hits.score[rows]])
                is_real[rows] = match(found, self.said[recording, term])
        return is_real

    @lazy
    def weight(self) -> FloatArray:
        """Of each term's hits: 1, or less for a term that is said over `_COMMON` times."""
        return np.asarray(np.minimum(_COMMON / np.maximum(self.n_true, 1), 1.0))
