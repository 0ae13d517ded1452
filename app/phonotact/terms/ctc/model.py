"""The CTC head, and the classifiers that turn hits in its posteriors into probabilities."""

from dataclasses import dataclass

from phonotact.network import Network
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.model import HitScorers, TermsBackend, TermsModel


@dataclass(frozen=True, eq=False)
class CtcModel:
    head: CtcHead
    words: Network
    phrases: Network
    phonetic: Network
    """These three score hits beside a decoder's words."""
    alone: Network
    """This scores a word or a match from the posteriors alone."""

    def terms_model(self, starter: TermsModel, *, has_decoder: bool) -> TermsModel:
        """As a terms part. The head's phones are those of the `starter`'s dictionary."""
        scorers = HitScorers(
            acoustic_weight=0.0,
            words=self.words if has_decoder else self.alone,
            phrases=self.phrases,
            phonetic_model=None,
            phonetic=self.phonetic if has_decoder else self.alone,
            unknown_words=None,
            unknown_above=1.0,
        )
        *_, (poorest, backend) = starter.backends.items()
        return TermsModel(
            language=starter.language,
            recognizers=(),
            dictionary=starter.dictionary,
            backends={poorest: TermsBackend(backend.gate, scorers, "soft", 0.5)},
            ctc="with_decoder" if has_decoder else "alone",
        )
