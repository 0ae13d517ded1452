"""The hit scorers of the CTC backend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from phonotact.decoded.channel import DecodedChannel
from phonotact.evaluation.twv import Word
from phonotact.network import Network
from phonotact.terms.ctc.channel import CtcChannel
from phonotact.terms.ctc.evidence import CtcEvidence
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.ctc.model import CtcModel
from phonotact.terms.ctc.search import ctc_candidates
from phonotact.terms.hits import Hits
from phonotact.terms.matchers import Candidates
from phonotact.terms.model import TermsModel
from phonotact.terms.options import TermQuery
from phonotact.terms.results import make_terms
from phonotact.terms.slack import slack_s
from phonotact.terms.training.queries import Queries
from phonotact.terms.training.scorers import Proposals, Trainer

_COMMON = 30
"""As in the term-weighted value, a term weighs the same however often it is said, up to this."""


def fit_ctc_model(
    head: CtcHead,
    channels: Sequence[DecodedChannel],
    said: Sequence[Sequence[Word]],
    terms_model: TermsModel,
    seed: int = 0,
) -> CtcModel:
    """Fit the scorers on `channels`, which have the decoder's words and the `head`'s posteriors.

    `said` has each one's reference words. The head should not have been trained on their speakers.
    Its phones are those of `terms_model`'s dictionary.
    """
    unfitted = CtcModel(head, *[Network([], [])] * 4)
    model, alone = (unfitted.terms_model(terms_model, has_decoder=d) for d in (True, False))
    scored = [CtcChannel.of(model, channel) for channel in channels]
    written = [word for channel in scored for word in channel.lattice.symbols]
    queries = Queries.draw(said, written, terms_model.dictionary, seed)
    trainer = Trainer(queries, 1 / queries.n_true.clip(1, _COMMON), seed=seed)
    terms, bare_terms = (
        make_terms(m, [TermQuery(term.text) for term in queries.terms]) for m in (model, alone)
    )
    proposals = []
    for c in scored:
        every = c.inputs.clusters.spans
        slack = slack_s(c.lattice, every, c._cluster_of_arc)[every.label != 0]
        hits = Hits.of(c.word_spans, c.word_spans.posterior, slack_s=slack)
        words = Candidates(hits, c.word_features() if hits.n else np.empty((0, 0)))
        proposals.append(Proposals(c.lattice, words, partial(_found, c.evidence, terms)))
    fitted = trainer.fit(proposals, word_penalty=10.0, sound_penalty=3.0)
    bare = [_found(CtcEvidence.alone(c.evidence.posteriors), bare_terms) for c in scored]
    return replace(
        unfitted,
        words=fitted.words,
        phrases=fitted.phrases,
        phonetic=cast(Network, fitted.by_sound),
        alone=trainer.classifier(trainer.examples(bare), hidden=24),
    )


def _found(evidence: CtcEvidence, terms: list) -> Candidates:  # type: ignore[type-arg]
    return Candidates(*ctc_candidates(evidence, terms, "both"))
