"""Word hits that need no trained scorer, and how soon a next word must follow each."""

import numpy as np

from phonotact.arrays import BoolArray, FloatArray, IntArray, kernel
from phonotact.gate.inputs import GateInput
from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import Spans, cluster_by_speaker, spans_of
from phonotact.lattice.tracks import FRAME_S
from phonotact.terms.chains import MAX_SLACK_S
from phonotact.terms.hits import Hits
from phonotact.text.classes import fillers
from phonotact.text.loops import INVENTED
from phonotact.text.words import SIGNS


def posterior_hits(inputs: GateInput) -> Hits:
    """Each word's hits, scored by their posteriors. Sorted by label and then by time."""
    if not (words := inputs.words).has_choices:
        return transcript_hits(words)
    if words.speaker is None:
        spans, speaker = inputs.clusters.spans, None
    else:
        (spans, _), speaker = cluster_by_speaker(spans_of(words), words.speaker)
    slack = np.full(len(spans.label), MAX_SLACK_S)  # so that no phrase is lost for want of a chain
    return Hits.of(spans, spans.posterior, slack_s=slack, speaker=speaker).take(
        spans.label != EMPTY
    )


def transcript_hits(words: Lattice) -> Hits:
    """Those of a single path. A word that overlaps itself was written twice, and is no surer."""
    (spans, hit_of_arc), speaker = cluster_by_speaker(spans_of(words), words.arc_speakers)
    spans = spans._replace(posterior=np.zeros(len(spans.label)))
    np.maximum.at(spans.posterior, hit_of_arc, words.posterior)
    # However little the recognizer thought of a word, a search lists it by default.
    score, slack = np.maximum(spans.posterior, INVENTED), slack_s(words, spans, hit_of_arc)
    return Hits.of(spans, score, slack_s=slack, speaker=speaker).take(spans.label != EMPTY)


def slack_s(words: Lattice, hits: Spans, hit_of_arc: IntArray) -> FloatArray:
    """`Hits.slack_s`, shape (n_hits,), in O(n_arcs). `words` is one path of `word_keys`.

    It reaches the start of every hit that can follow, past pauses, fillers, signs and
    other speakers' words.
    """
    passed = {"", *SIGNS, *fillers(words.origin.language)}
    is_passed = np.array([symbol in passed for symbol in words.symbols])[words.label]
    source, target, start_s = words.source, words.target, hits.start_s[hit_of_arc]
    if words.speaker is not None:  # follow one speaker's words after another's, on the one path
        order = words.speaker.argsort(kind="stable")
        is_passed, start_s, hit_of_arc = is_passed[order], start_s[order], hit_of_arc[order]
    earliest_s, latest_s = _next_starts(source, target, start_s, is_passed, words.n_nodes)[
        :, target
    ]
    end_s, gap_s = hits.end_s[hit_of_arc], np.zeros(len(hits.label))
    np.maximum.at(gap_s, hit_of_arc, np.maximum(latest_s - end_s, end_s - earliest_s))
    # An archive keeps this in whole frames.
    return np.asarray(np.minimum(np.ceil(gap_s / FRAME_S + 1) * FRAME_S, MAX_SLACK_S))


@kernel
def _next_starts(
    source: IntArray, target: IntArray, start_s: FloatArray, is_passed: BoolArray, n_nodes: int
) -> FloatArray:
    """The earliest and the latest start of the arcs that follow each node, shape (2, n_nodes)."""
    found = np.full((2, n_nodes), np.inf)
    found[1] = -np.inf
    for arc in range(len(source) - 1, -1, -1):
        earliest_s = latest_s = start_s[arc]
        if is_passed[arc]:
            earliest_s = min(earliest_s, found[0, target[arc]])
            latest_s = max(latest_s, found[1, target[arc]])
        found[0, source[arc]] = min(found[0, source[arc]], earliest_s)
        found[1, source[arc]] = max(found[1, source[arc]], latest_s)
    return found
