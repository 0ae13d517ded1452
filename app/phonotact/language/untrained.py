"""Languages that only an acoustic model's own logits know.

The trained languages are ranked by the model, and placed among the others by the logits alone.
Training can therefore reorder them, but never lifts one over a language that it was not trained on.
"""

from typing import NamedTuple

import numpy as np

from phonotact.arrays import FloatArray
from phonotact.decoded.embeddings import Embeddings
from phonotact.language.inputs import LidInput


class Untrained(NamedTuple):
    windows: Embeddings
    languages: tuple[str, ...]
    columns: list[int]
    """The columns of the logits for `languages`."""
    shared: list[int]
    """The columns of the logits for the trained languages."""

    @classmethod
    def of(cls, speech: LidInput, trained: tuple[str, ...]) -> "Untrained | None":
        """None unless an acoustic model knows over half of the trained languages, and others."""
        for windows in speech.windows.values():
            shared = [k for k, language in enumerate(windows.languages) if language in trained]
            columns = sorted(set(range(len(windows.languages))) - set(shared))
            if len(shared) > len(trained) / 2 and columns:
                return cls(windows, tuple(windows.languages[k] for k in columns), columns, shared)
        return None

    def extend(self, log_likelihood: FloatArray, edges_s: FloatArray) -> FloatArray:
        """Append a column for each untrained language to `log_likelihood` (n, n_trained).

        Row k is the speech from `edges_s[k]` to `edges_s[k + 1]`.
        """
        logits = self.windows.means(self.windows.logits, edges_s)
        lead = logits[:, self.columns] - logits[:, self.shared].max(axis=1, keepdims=True)
        return np.hstack([log_likelihood, log_likelihood.max(axis=1, keepdims=True) + lead])
