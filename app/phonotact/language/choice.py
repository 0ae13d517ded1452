"""The languages that a caller allows, and their priors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray, softmax
from phonotact.errors import InputError, quoted
from phonotact.language.calibration import detection_llr
from phonotact.language.codes import resolve
from phonotact.language.likelihoods import Likelihoods

RULED_OUT = -600.0
"""A log prior under this stands for a prior of 0."""


class Choice(NamedTuple):
    languages: list[str]
    columns: list[int]
    """The index of each of `languages` in `Languages.names`."""
    log_prior: FloatArray
    """0 for each if all are equally likely."""
    is_open: bool
    """Whether the speech may be in none of them. A list of candidates rules that out."""

    @classmethod
    def of(
        cls, known: list[str], candidates: Sequence[str] | None, priors: Mapping[str, float] | None
    ) -> "Choice":
        def meant(label: str, field: str) -> str:
            if (language := resolve(label, known)) is None:
                cause = f"{quoted(label)} is not one of the languages: {', '.join(known)}"
                raise InputError(cause, field=field)
            return language

        allowed = {meant(label, "candidates") for label in candidates or ()}
        columns = [k for k, language in enumerate(known) if not allowed or language in allowed]
        given: dict[str, float] = {}
        for label, prior in (priors or {}).items():
            language = meant(label, "priors")
            given[language] = given.get(language, 0.0) + prior
        languages = [known[k] for k in columns]
        return cls(languages, columns, _log_prior(languages, given), candidates is None)

    def llr(self, found: Likelihoods) -> FloatArray:
        """Each candidate's log-likelihood ratio against the other candidates: (n, n_chosen).

        A sole candidate is compared with all known languages. In an open choice, an unknown
        language is one more competitor.
        """
        if len(self.columns) == 1:
            return detection_llr(found.known)[:, self.columns]
        return detection_llr(self._rivals(found, np.zeros(1)))[:, : len(self.columns)]

    def probability(self, found: Likelihoods) -> FloatArray:
        """Shape (n, n_chosen). 1 minus a row's sum is the probability of an unknown language."""
        return softmax(self._rivals(found, self.log_prior))[:, : len(self.columns)]

    def _rivals(self, found: Likelihoods, log_prior: FloatArray) -> FloatArray:
        chosen = found.known.take(self.columns, axis=1) + log_prior
        if not self.is_open or max(found.unknown.tolist()) == -np.inf:
            return np.asarray(chosen)
        # An unknown language is as likely beforehand as the least likely of the others.
        return np.column_stack([chosen, found.unknown + log_prior.min()])


def _log_prior(languages: list[str], given: Mapping[str, float]) -> FloatArray:
    if not given:
        return np.zeros(len(languages))
    priors = {name: p for name, p in given.items() if name in languages}
    n_unlisted, rest = len(languages) - len(priors), 1 - sum(priors.values())
    if n_unlisted and rest < -1e-6:
        cause = "they sum to over 1, which leaves nothing for the languages that are not listed"
        raise InputError(cause, field="priors")
    prior = np.array([priors.get(name, rest / max(n_unlisted, 1)) for name in languages])
    if not (prior > 0).any():
        raise InputError("every candidate has a prior of 0", field="priors")
    return np.asarray(np.log(np.maximum(prior, 1e-300)))
