"""The hits of a transcript's words, where no scorer was trained for its recognizer."""

import numpy as np

from phonotact.lattice import EMPTY, Lattice
from phonotact.lattice.spans import cluster_by_speaker, spans_of
from phonotact.terms.hits import Hits
from phonotact.terms.slack import slack_s
from phonotact.text.loops import INVENTED


def transcript_hits(words: Lattice) -> Hits:
    """From a single path with `word_keys` as symbols. Sorted by label and then by time.

    A word that overlaps itself was written twice, which makes it no surer. However little the
    recognizer thought of a word, it is in the transcript, so a search lists it by default.
    """
    clusters, speaker = cluster_by_speaker(spans_of(words), words.arc_speakers)
    hit_of_arc = clusters.member_of
    posterior = np.zeros(len(clusters.spans.label))
    np.maximum.at(posterior, hit_of_arc, words.posterior)
    spans = clusters.spans._replace(posterior=posterior)
    score = np.maximum(posterior, INVENTED)
    hits = Hits.of(spans, score, slack_s=slack_s(words, spans, hit_of_arc), speaker=speaker)
    return hits.take(hits.label != EMPTY)
