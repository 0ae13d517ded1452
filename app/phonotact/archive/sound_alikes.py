"""Words that sound like a term, in the transcripts of some blocks."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from phonotact import work
from phonotact.archive import layout
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.hits import Hits
from phonotact.terms.sound_alikes import sound_alikes
from phonotact.terms.transcript import Transcript

_APART_S = 3 * layout.BLOCK_S
"""The transcripts are searched as one, each block in the middle third of a span of this length."""


def sound_alikes_in(dictionary: Dictionary, terms: Sequence[Term], rows: Sequence[Any]) -> Hits:
    """Labelled with the terms' positions. Transcripts overlap, so a hit is its middle's block's.

    `rows` are of blocks, with `kind`, `gate` and `transcript`.
    """
    work.checkpoint()
    parts = [layout.read_transcript(row.transcript) for row in rows]
    places = np.array([(row.channel, row.block, row.kind) for row in rows])
    shift_s = np.arange(len(rows)) * _APART_S + (1 - places[:, 1]) * layout.BLOCK_S
    middle_s = np.concatenate([part.middle_s for part in parts])
    middle_s += shift_s.repeat([len(part.words) for part in parts])
    words = list(chain.from_iterable(part.words for part in parts))
    speaker = np.concatenate([part.speaker for part in parts])
    hits = sound_alikes(dictionary, Transcript(words, middle_s, speaker, {}), terms)

    which = (hits.end_s // _APART_S).astype(np.int64)
    channel, block, code = places[which].T
    start_s, end_s = np.maximum([hits.start_s, hits.end_s] - shift_s[which], 0).round(4)
    in_block = (start_s + end_s) // (2 * layout.BLOCK_S) == block
    hits = hits._replace(
        channel=channel, start_s=start_s, end_s=end_s, input_code=code.astype(np.uint8)
    ).take(in_block)
    gates = [(row.block, row.gate) for row in rows]
    in_language = layout.in_language(gates, which[in_block], hits.start_s, hits.end_s)
    return hits._replace(in_language=in_language)
