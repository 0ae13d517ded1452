"""The hit scorers of the CTC backend."""

from collections.abc import Sequence
from functools import partial

from phonotact.decoded.channel import DecodedChannel
from phonotact.evaluation.twv import Word
from phonotact.terms.backends.ctc import CtcAloneBackend, CtcBackend
from phonotact.terms.ctc.evidence import CtcEvidence
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.matchers.ctc import CtcMatcher
from phonotact.terms.model import CtcModel, TermsModel, TranscriptModel
from phonotact.terms.training.queries import Queries
from phonotact.terms.training.scorers import UNFITTED, Proposals, Trainer

_COMMON = 30
"""As in the term-weighted value, a term weighs the same however often it is said, up to this."""

_TERM_EVERY_S = 1200.0
"""Scores assume a term that is said about this often. Most training terms are said once in all
the training speech, so without this, more of that speech would mean lower scores."""


def fit_ctc_model(
    head: CtcHead,
    channels: Sequence[DecodedChannel],
    said: Sequence[Sequence[Word]],
    terms_model: TermsModel,
    seed: int = 0,
) -> CtcModel:
    """Fit the scorers on `channels`, which have the decoder's words and the `head`'s posteriors.

    `said` has each one's reference words. The head should not have been trained on their speakers.
    Its phones are those of the dictionary of `terms_model`, which is the starter's.
    """
    unfitted = (
        TranscriptModel(UNFITTED, 0, 0),
        CtcModel(head, UNFITTED, UNFITTED, UNFITTED, UNFITTED),
    )
    backend, alone = (kind("", terms_model, *unfitted) for kind in (CtcBackend, CtcAloneBackend))
    scored = list(map(backend.score, channels))
    written = [word for channel in scored for word in channel.lattice.symbols]
    queries = Queries.draw(said, written, terms_model.dictionary, seed)
    false_weight = _TERM_EVERY_S / sum(channel.duration_s for channel in channels)
    weight = 1 / queries.n_true.clip(1, _COMMON)
    trainer = Trainer(queries, weight, seed=seed, false_weight=false_weight)

    find, terms = CtcMatcher(UNFITTED, UNFITTED).candidates, backend.spelt(queries.terms)
    proposals = [
        Proposals(c.lattice, c.word_candidates(), partial(find, c.sounds, terms, "both"))
        for c in scored
    ]
    fitted = trainer.fit(proposals, word_penalty=10.0, sound_penalty=3.0)
    assert fitted.by_sound is not None
    terms = alone.spelt(queries.terms)
    bare = trainer.examples([find(CtcEvidence.alone(c.posteriors), terms, "both") for c in scored])
    return CtcModel(
        head=head,
        words=fitted.words,
        phrases=fitted.phrases,
        phonetic=fitted.by_sound,
        alone=trainer.classifier(bare, hidden=24),
    )
