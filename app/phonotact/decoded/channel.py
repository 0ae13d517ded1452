"""All that recognizers made of one channel of one recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from phonotact.decoded.ctc import CtcPosteriors
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import TimeSpan
from phonotact.decoded.taught import TaughtRows, by_language
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import FINE_FRAMES_PER_S, Lattice, Origin, edit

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
    wordless: tuple[TimeSpan, ...] = ()
    """Speech that was heard, but for which the recognizer wrote no words."""
    audio_end_s: float = 0.0
    """Where its audio ends, if that was given."""
    taught: tuple[TaughtRows, ...] = ()
    """In place of `posteriors`, for the speech in each language that has a head of its own."""

    @classmethod
    def in_sequence(cls, origin: Origin, parts: Sequence["DecodedChannel"]) -> "DecodedChannel":
        """From the same recognizers' output for parts of a channel that follow each other."""
        if len(parts) < 2:
            return parts[0] if parts else cls(origin)
        words = [part.words for part in parts if part.words]
        posteriors = [part.posteriors for part in parts if part.posteriors]
        timelines = [part.timeline for part in parts if part.timeline]
        return cls(
            origin,
            words=edit.join(words) if words else None,
            phones={name: edit.join([p.phones[name] for p in parts]) for name in parts[0].phones},
            embeddings={
                name: Embeddings.join([part.embeddings[name] for part in parts])
                for name in parts[0].embeddings
            },
            posteriors=CtcPosteriors.join(posteriors, has_decoder=posteriors[0].has_decoder)
            if posteriors
            else None,
            timeline=LanguageTimeline.join(timelines, timelines[-1].duration_s)
            if timelines
            else None,
            wordless=tuple(span for part in parts for span in part.wordless),
            audio_end_s=parts[-1].audio_end_s,
            taught=by_language(rows for part in parts for rows in part.taught),
        )

    def shifted(self, offset_s: float) -> "DecodedChannel":
        n_frames = round(offset_s * FINE_FRAMES_PER_S)
        return replace(
            self,
            words=self.words and edit.shift(self.words, offset_s),
            phones={name: edit.shift(phones, offset_s) for name, phones in self.phones.items()},
            embeddings={name: found.shifted(offset_s) for name, found in self.embeddings.items()},
            posteriors=self.posteriors and self.posteriors.shifted(n_frames),
            timeline=self.timeline and self.timeline.shifted(offset_s),
            wordless=tuple(TimeSpan(a + offset_s, b + offset_s) for a, b in self.wordless),
            audio_end_s=self.audio_end_s + offset_s,
            taught=tuple(rows.shifted(n_frames) for rows in self.taught),
        )

    @property
    def lattices(self) -> list[Lattice]:
        return [*([self.words] if self.words else []), *self.phones.values()]

    @property
    def duration_s(self) -> float:
        """From the start of the recording to the end of its audio, or of what was recognized."""
        ends_s = [lattice.duration_s for lattice in self.lattices]
        ends_s += [embeddings.duration_s for embeddings in self.embeddings.values()]
        ends_s += [part.duration_s for part in (self.posteriors, self.timeline) if part]
        return max([self.audio_end_s, *ends_s])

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
        whole = self
        for other in others:
            whole = DecodedChannel(
                self.origin,
                words=whole.words or other.words,
                phones={**whole.phones, **other.phones},
                embeddings={**whole.embeddings, **other.embeddings},
                remarks=whole.remarks + other.remarks,
                posteriors=whole.posteriors or other.posteriors,
                timeline=whole.timeline or other.timeline,
                wordless=whole.wordless + other.wordless,
                audio_end_s=max(whole.audio_end_s, other.audio_end_s),
                taught=whole.taught or other.taught,
            )
        return whole
