"""Folders whose truth is known for each sentence, and the scoring of hits on them.

`sentences.tsv` has each sentence's recording, start, end, language, speaker and text, and
`terms.tsv` each term and its language. There are no word times.
"""

import re
import unicodedata
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

BETA = 999.9
"""NIST's cost of a false hit a second, against missing all of a term's occurrences."""

TOLERANCE_S = 0.5
"""A hit is in a sentence if its middle is this near."""


class Sentence(NamedTuple):
    start_s: float
    end_s: float
    language: str
    speaker: str
    text: str


class Figures(NamedTuple):
    atwv: float
    n_right: int
    n_false: int
    n_said: int


def rows_of(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]


def read_sentences(path):
    """Each recording's sentences."""
    sentences = defaultdict(list)
    for recording, start, end, *rest in rows_of(path):
        sentences[recording].append(Sentence(float(start), float(end), *rest))
    return dict(sentences)


def words_of(text):
    """The truth is split by this rule alone, and by none of the product's."""
    text = unicodedata.normalize("NFC", text).replace("’", "'").replace("İ", "i").lower()
    return re.findall(r"[^\W_]+(?:'[^\W_]+)*", text)


class Truth:
    """Where the terms were said in a folder's recordings, or in those with these `ids`."""

    def __init__(self, folder, ids=None):
        every = read_sentences(folder / "sentences.tsv")
        self.terms = dict(rows_of(folder / "terms.tsv"))
        self.sentences = {id_: every[id_] for id_ in ids or every}
        self.seconds = sum(sentences[-1].end_s for sentences in every.values())
        """Of the whole folder, so that a part's figure is an estimate of the whole's."""
        self.said = defaultdict(list)
        for id_, sentences in self.sentences.items():
            for sentence in sentences:
                words = words_of(sentence.text)
                for term in [*words, *map(" ".join, pairwise(words))]:
                    if term in self.terms:
                        self.said[term].append((id_, sentence))

    def figures(self, found):
        """NIST's term-weighted value of the yes hits, each as (term, recording, start, end)."""
        left = {term: list(places) for term, places in self.said.items()}
        value, n_right, n_false = 0.0, 0, 0
        for term, recording, start_s, end_s in found:
            middle_s, n_said = (start_s + end_s) / 2, len(self.said.get(term, ()))
            places = [
                (id_, sentence)
                for id_, sentence in left.get(term, ())
                if id_ == recording
                and sentence.start_s - TOLERANCE_S <= middle_s <= sentence.end_s + TOLERANCE_S
            ]
            if places:
                left[term].remove(places[0])
            value += 1 / n_said if places else -BETA / (self.seconds - n_said)
            n_right, n_false = n_right + bool(places), n_false + (not places)
        return Figures(value / len(self.said), n_right, n_false, sum(map(len, self.said.values())))
