"""All that recognizers made of one channel of one recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Lattice, Origin

UNNAMED = ""
"""The key of phones that came without the name of their recognizer."""


@dataclass(frozen=True, eq=False)
class DecodedChannel:
    origin: Origin
    words: Lattice | None = None
    phones: Mapping[str, Lattice] = field(default_factory=dict)
    embeddings: Mapping[str, Embeddings] = field(default_factory=dict)
    """Both by the name of their recognizer."""
    remarks: tuple[str, ...] = ()
    """What the user should know about the input, beside what its lattices' readers noted."""
    posteriors: CtcPosteriors | None = None
    timeline: LanguageTimeline | None = None
    """From the audio."""

    @property
    def lattices(self) -> list[Lattice]:
        return [*([self.words] if self.words else []), *self.phones.values()]

    @property
    def duration_s(self) -> float:
        """From the start of the recording to the end of the last thing that was recognized."""
        ends_s = [lattice.duration_s for lattice in self.lattices]
        ends_s += [embeddings.duration_s for embeddings in self.embeddings.values()]
        ends_s += [part.duration_s for part in (self.posteriors, self.timeline) if part]
        return max(ends_s, default=0.0)

    @property
    def notes(self) -> list[str]:
        noted = [note for lattice in self.lattices for note in lattice.origin.notes]
        return list(dict.fromkeys([*self.remarks, *noted]))

    @property
    def language_logits(self) -> Embeddings | None:
        """The embeddings of an acoustic model that also scores the languages itself."""
        return next((found for found in self.embeddings.values() if found.languages), None)

    def joined(self, *others: "DecodedChannel") -> "DecodedChannel":
        """With other recognizers' output for the same speech."""
        words, posteriors, timeline = self.words, self.posteriors, self.timeline
        phones, embeddings, remarks = dict(self.phones), dict(self.embeddings), self.remarks
        for other in others:
            words = words or other.words
            posteriors = posteriors or other.posteriors
            timeline = timeline or other.timeline
            phones.update(other.phones)
            embeddings.update(other.embeddings)
            remarks += other.remarks
        return DecodedChannel(self.origin, words, phones, embeddings, remarks, posteriors, timeline)
