"""Words that sound like a term, in the transcripts of some blocks."""

from collections.abc import Sequence

import numpy as np

from phonotact import limits, work
from phonotact.archive import layout
from phonotact.archive.index import BlockId, Index
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.hits import Hits
from phonotact.terms.sound_alikes import sound_alikes
from phonotact.terms.transcript import Transcript

_APART_S = 4 * limits.RECORDING_S
"""The transcripts are searched as one, each in the middle of a span of this length."""


def sound_alikes_in(
    index: Index, dictionary: Dictionary, terms: Sequence[Term], blocks: Sequence[BlockId]
) -> Hits:
    """Labelled with the terms' positions. Transcripts overlap, so a hit is its middle's block's."""
    work.checkpoint()
    rows = index.blocks(blocks, "kind", "gate", "transcript")
    parts = [layout.read_transcript(row.transcript) for row in rows]
    middle_s = np.concatenate([p.middle_s + (k + 0.5) * _APART_S for k, p in enumerate(parts)])
    words = [word for part in parts for word in part.words]
    hits = sound_alikes(dictionary, Transcript(words, middle_s), terms)

    which = (hits.end_s // _APART_S).astype(np.int64)
    channel, block, code = np.array([(row.channel, row.block, row.kind) for row in rows])[which].T
    start_s, end_s = np.maximum([hits.start_s, hits.end_s] - (which + 0.5) * _APART_S, 0).round(4)
    in_block = (start_s + end_s) // (2 * layout.BLOCK_S) == block
    hits = hits._replace(
        channel=channel, start_s=start_s, end_s=end_s, input_code=code.astype(np.uint8)
    ).take(in_block)
    gates = [(row.block, row.gate) for row in rows]
    in_language = layout.in_language(gates, which[in_block], hits.start_s, hits.end_s)
    return hits._replace(in_language=in_language)
