"""What was said in audio that is not stored?"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import InputError, OptionError, blame
from phonotact.formats.read import Output
from phonotact.ingest.speech import Ingest, SpeechInput
from phonotact.models.folder import Models
from phonotact.progress import Progress, silent
from phonotact.recognizers.protocol import NO_PROMPT, Prompt
from phonotact.recognizers.whisper import recognizer as whisper
from phonotact.redaction.findings import NO_REDACTION, Redaction
from phonotact.redaction.redact import redact
from phonotact.services.container import Services
from phonotact.services.sentences import Words, sentences, transcript_of
from phonotact.services.transcripts import TranscriptResult, Word, timed_words, wordless_spans
from phonotact.terms.results import Place
from phonotact.text.languages import language_code


@dataclass(frozen=True)
class Transcription:
    """A way to transcribe audio. Worker processes may be sent it."""

    ingest: Ingest
    language_field: str
    """The name under which the caller limited the languages."""
    redaction: Redaction = NO_REDACTION

    @classmethod
    def of(
        cls,
        services: Services,
        *,
        language: str | None = None,
        candidates: Sequence[str] | None = None,
        prompt: Prompt = NO_PROMPT,
        redaction: Redaction = NO_REDACTION,
        progress: Progress = silent,
    ) -> "Transcription":
        """All the speech is written as `language`, or each part as one of the `candidates`."""
        if language and candidates:
            raise OptionError("give one language or a list of them, not both", "language")
        field = "language" if language else "candidates"
        allowed = [language_code(language) or language] if language else candidates
        ingest = replace(services.terms_ingest(progress, allowed), prompt=prompt)
        if whisper.WORDS not in ingest.needs.from_audio:
            _check_other_recognizer(ingest, allowed or (), field)
        redaction.check(services.models)
        return cls(ingest, field, redaction)

    def whole(self, audio: Output) -> TranscriptResult:
        with self._blaming_options():
            channels = self._channels(audio)
        return transcript_of(
            self._words(channels),
            max(channel.duration_s for channel in channels),
            (note for channel in channels for note in channel.notes),
            (span for c in channels for span in wordless_spans(c.wordless, c.origin.channel)),
        )

    def gradually(self, audio: Output) -> Iterator[Words]:
        """The sentences in order of time, each as soon as all channels have got that far.

        With a redaction none comes before the end, since a number may span two passages.
        """
        if self.redaction:
            with self._blaming_options():
                whole = sentences(self._words(self._channels(audio)))
            yield from sorted(whole, key=lambda sentence: sentence[0].start)
            return
        waiting, n_taken = list[Words](), dict[int, int]()
        with self._blaming_options(), blame("audio"):
            for channels in self.ingest.gradually(audio):
                for k, passages in enumerate(channels):
                    waiting += sentences(self._words(passages[n_taken.get(k, 0) :]))
                    n_taken[k] = len(passages)
                waiting.sort(key=lambda sentence: sentence[0].start)
                reached_s = min(each[-1].audio_end_s if each else 0.0 for each in channels)
                while waiting and waiting[0][0].start < reached_s:
                    yield waiting.pop(0)
        yield from waiting

    @property
    def _models(self) -> Models:
        assert self.ingest.needs.models is not None
        return self.ingest.needs.models.models

    def _channels(self, audio: Output) -> list[DecodedChannel]:
        decoded = self.ingest.channels(SpeechInput(audio=audio))
        return list(redact(self._models, decoded, self.redaction))

    def _words(self, channels: Iterable[DecodedChannel]) -> Iterator[Word]:
        for decoded in channels:
            scored = self._models.backend_for(decoded).score(decoded)
            origin = decoded.origin
            place = Place(origin.recording, origin.channel, scored.transcript, scored.timeline)
            yield from timed_words(place, scored.lattice)

    @contextmanager
    def _blaming_options(self) -> Iterator[None]:
        """The recognizer judges the languages and the keywords only when it meets speech."""
        fields = {"audio.candidates": self.language_field, "audio.keywords": "keywords"}
        try:
            yield
        except InputError as error:
            if error.field in fields:
                raise OptionError(error.cause, fields[error.field]) from None
            raise


def _check_other_recognizer(ingest: Ingest, languages: Iterable[str], field: str) -> None:
    mend = "Set PHONOTACT_RECOGNIZER to a Whisper, such as whisper-base"
    if whisper.POSTERIORS in ingest.needs.from_audio:
        raise OptionError(f"the recognizer whisper-ctc writes no words. {mend}", "model")
    if any(language_code(language) != "en" for language in languages):
        raise OptionError(f"PocketSphinx writes only English. {mend}", field)
    if any(ingest.prompt):
        field = "prompt" if ingest.prompt.text else "keywords"
        raise OptionError(f"PocketSphinx cannot be prompted. {mend}", field)
