"""The hits of a transcript's words, where no scorer was trained for its recognizer."""

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import cluster, merge, spans_of
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.chains import MAX_SLACK_S
from phonotact.terms.hits import Hits
from phonotact.text.classes import fillers
from phonotact.text.loops import INVENTED
from phonotact.text.words import SIGNS


def transcript_hits(words: Lattice) -> Hits:
    """From a single path with `word_keys` as symbols. Sorted by label and then by time.

    A word that overlaps itself was written twice, which makes it no surer. However little the
    recognizer thought of a word, it is in the transcript, so a search lists it by default.
    """
    merged = merge(spans_of(words))
    clusters = cluster(merged.spans)
    hit_of_arc = clusters.member_of[merged.member_of]
    posterior, slack_s = np.zeros((2, len(clusters.spans.label)))
    np.maximum.at(posterior, hit_of_arc, words.posterior)
    np.maximum.at(slack_s, hit_of_arc, _slack_s(words))
    slack_s[np.bincount(hit_of_arc, minlength=len(slack_s)) > 1] = MAX_SLACK_S
    spans = clusters.spans._replace(posterior=posterior)
    hits = Hits.of(spans, np.maximum(posterior, INVENTED), slack_s=slack_s)
    return hits.take(hits.label != EMPTY)


def _slack_s(words: Lattice) -> FloatArray:
    """How far from each arc's end the next word starts, past fillers and signs or not."""
    passed = {"", *SIGNS, *fillers(words.origin.language)}
    is_word = np.array([symbol not in passed for symbol in words.symbols])[words.label]
    spoken = np.flatnonzero(is_word)
    following = spoken.searchsorted(np.arange(words.n_arcs), "right")
    next_word_s = np.append(words.start_s[spoken], np.inf)[following]
    next_arc_s = np.append(words.start_s, np.inf)[1:]
    gap_s = np.maximum(np.abs(next_word_s - words.end_s), np.abs(next_arc_s - words.end_s))
    # An archive keeps this in whole frames.
    return np.asarray(np.minimum(np.ceil(gap_s / FRAME_S + 1) * FRAME_S, MAX_SLACK_S))
