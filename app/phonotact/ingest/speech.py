"""The one way in: from whatever a caller gives to decoded channels."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from phonotact import limits, work
from phonotact.arrays import FloatArray
from phonotact.audio.samples import RATE
from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import explain_wordless
from phonotact.errors import InputError, LimitError, blame
from phonotact.formats.posteriors import read_posteriors
from phonotact.formats.read import Output, read
from phonotact.ingest.alignment import line_up, with_words
from phonotact.ingest.audio import (
    SpeechMeter,
    audio_channels,
    check_audio_extra,
    each_voice_once,
    stated_seconds,
)
from phonotact.ingest.downmix import as_transcribed
from phonotact.ingest.needs import Needs
from phonotact.language.inputs import WINDOW_S
from phonotact.lattice import EMPTY, Lattice, Origin
from phonotact.progress import Progress, silent
from phonotact.recognizers.protocol import NO_PROMPT, AudioChannel, OutputKind, Prompt, Task
from phonotact.recognizers.registry import Registry

if TYPE_CHECKING:
    from phonotact.recognizers.live import LiveStream

_DURATION_S = attrgetter("duration_s")
_MAX_OVERRUN_S = 2.0
"""A subtitle stays on screen for about this long after its words, so may outlast its audio."""
_SHORT_PASSAGE_S = 30.0
"""For a caller that waits for the first words."""


class SpeechInput(NamedTuple):
    """All that a caller may give about some speech."""

    words: Output | None = None
    phones: Mapping[str, Output] | Output | None = None
    """By the name of their recognizer, or bare where only one can be meant."""
    audio: Output | None = None
    vectors: Mapping[str, FloatArray] | None = None
    """By the name of their acoustic model, shape (n_windows, width)."""
    posteriors: Output | None = None


class Pending(NamedTuple):
    """Input that has been read and charged for. Its audio is yet to be recognized."""

    speech: SpeechInput
    groups: list[list[DecodedChannel]]
    """Each file's channels."""
    meter: SpeechMeter

    @property
    def n_channels(self) -> int:
        return max(map(len, self.groups), default=1)


@dataclass(frozen=True)
class Ingest:
    registry: Registry
    needs: Needs
    progress: Progress = silent
    prompt: Prompt = NO_PROMPT

    def channels(self, speech: SpeechInput) -> list[DecodedChannel]:
        return self.finish(self.read(speech))

    def read(self, speech: SpeechInput) -> Pending:
        """Parse the files and check the limits, but leave the audio to `finish`, which is slow."""
        groups, seconds = [], []
        if speech.words:
            with blame("words"):
                lattices = _read(speech.words)
            groups.append(self.as_words(lattices))
            seconds.append(sum(map(_DURATION_S, lattices)))
        if speech.posteriors:
            with blame("posteriors"):
                groups.append([read_posteriors(speech.posteriors)])
        for given, field, output in _named(speech.phones):
            with blame(field):
                lattices = _read(Output(output.data, output.options.of_phones, output.file_name))
            groups.append(self.as_phones(given, lattices))
            seconds.append(sum(map(_DURATION_S, lattices)))
        for given, vectors in (speech.vectors or {}).items():
            groups.append([as_embeddings(self.needs.recognizer_name(given, "vectors"), vectors)])
            seconds.append(groups[-1][0].duration_s)
        pending = Pending(speech, groups, SpeechMeter())
        work.spend(work.CHANNELS, pending.n_channels)
        pending.meter.reach(max(seconds, default=0.0))
        if speech.audio:
            with blame("audio"):
                self._check_audio_is_of_use()
                pending.meter.reach(stated_seconds(speech.audio))
        return pending

    def finish(self, pending: Pending) -> list[DecodedChannel]:
        speech, groups, meter = pending
        if speech.audio:
            given: list[OutputKind] = ["words"] if speech.words or speech.posteriors else []
            given += ["phones"] if speech.phones else []
            written = groups[0] if groups else []
            with blame("audio"):
                groups = [*groups, self.recognize(speech.audio, given, meter, written)]
        channels = line_up(groups)
        return with_words(channels) if self.needs.has_words else channels

    def recognize(
        self,
        audio: Output,
        given: Collection[OutputKind] = (),
        meter: SpeechMeter | None = None,
        written: Sequence[DecodedChannel] = (),
    ) -> list[DecodedChannel]:
        """Each channel of an audio file, without the kinds of output that were `given` with it.

        `written` is what another recognizer made of it. Words choose the gate, and so what is
        recognized. If they are one transcript of all the channels, those are mixed first.
        """
        self._check_audio_is_of_use()
        words = next((c.origin for c in written if c.words and not c.posteriors), None)
        task = self._task(given, words)
        channels, notes = audio_channels(audio, meter)
        notes += _late_words(written, channels)
        channels = as_transcribed(each_voice_once(channels), written)
        decoded = [self.registry.recognize(each, task) for each in work.portions(channels)]
        if all(each.timeline and not each.timeline.likeliest for each in decoded):
            notes += ("There is no speech in the audio.",)
        return [
            replace(each, remarks=(*notes, *explain_wordless(each.wordless, each.origin.channel)))
            for each in decoded
        ]

    def gradually(self, audio: Output) -> Iterator[list[Sequence[DecodedChannel]]]:
        """Recognize an audio file's channels side by side, in short passages.

        Each step gives every channel's passages so far. The last step's reach the end.
        """
        self._check_audio_is_of_use()
        (meter := SpeechMeter()).reach(stated_seconds(audio))
        channels = each_voice_once(audio_channels(audio, meter)[0])
        task = replace(self._task((), None), passage_s=_SHORT_PASSAGE_S)
        streams = [self.registry.open(each.origin, task, each.offset_s) for each in channels]
        step = round(_SHORT_PASSAGE_S * RATE / 2)
        for first in range(0, max(len(each.samples) for each in channels), step):
            for stream, channel in zip(streams, channels, strict=True):
                stream.accept(channel.samples[first : first + step])
            yield [stream.passages for stream in streams]
        for stream in streams:
            stream.finish()
        yield [stream.passages for stream in streams]

    def open_live(self, origin: Origin) -> "LiveStream":
        """One channel of a live call."""
        check_audio_extra()
        self._check_audio_is_of_use()
        return self.registry.open_live(origin, self._task((), None))

    def _task(self, given: Collection[OutputKind], words: Origin | None) -> Task:
        needs = self.needs
        outputs = needs.outputs(given, words)
        return Task(outputs, needs.window_s, self.progress, needs.models, prompt=self.prompt)

    def recipe(self, given: Collection[OutputKind]) -> list[object]:
        """All but the audio that decides what `recognize` gives, with a stable `repr`."""
        outputs, models = self.needs.outputs(given, None), self.needs.models
        return [*map(self.registry.maker_of, outputs), models and models.recipe]

    @staticmethod
    def as_words(lattices: Iterable[Lattice]) -> list[DecodedChannel]:
        return [DecodedChannel(lattice.origin, lattice) for lattice in lattices]

    def as_phones(self, given: str, lattices: Iterable[Lattice]) -> list[DecodedChannel]:
        """`given` is what the caller called their recognizer."""
        name = self.needs.recognizer_name(given, "phones")
        remarks: tuple[str, ...] = ()
        if given == UNNAMED != name:
            remarks = (f"The phones were taken to be from the recognizer `{name}`.",)
        return [DecodedChannel(each.origin, None, {name: each}, {}, remarks) for each in lattices]

    def _check_audio_is_of_use(self) -> None:
        if not self.needs.from_audio:
            known = [name for names in (self.needs.known or {}).values() for name in names]
            raise InputError(
                f"this model was not trained for audio. Send the output of {', '.join(known)}, "
                f"or train with --recognizers {self.registry.outputs[0].name}"
            )


def as_embeddings(name: str, vectors: FloatArray, recording: str | None = None) -> DecodedChannel:
    """A vector does not say how much speech it is from, so each counts as one window."""
    return DecodedChannel(
        Origin(recording), embeddings={name: Embeddings.untimed(vectors, WINDOW_S)}
    )


def _late_words(
    written: Sequence[DecodedChannel], audio: Sequence[AudioChannel]
) -> tuple[str, ...]:
    """A note, if words start well after their audio has ended."""
    end_s = max(channel.offset_s + len(channel.samples) / RATE for channel in audio)
    timed = (each.words for each in written if each.words and each.origin.timed)
    last_s = max((w.start_s[w.label != EMPTY].max(initial=0) for w in timed), default=0)
    if last_s <= end_s + _MAX_OVERRUN_S:
        return ()
    return (
        f"The words go on to {last_s:.1f} s, but the audio ends at {end_s:.1f} s, so their "
        "language there is a guess. Is the audio cut short, or of another recording?",
    )


def _named(phones: Mapping[str, Output] | Output | None) -> list[tuple[str, str, Output]]:
    """The recognizer's name as it was given, the field, and the output."""
    if isinstance(phones, Output):
        return [(phones.options.recognizer or UNNAMED, "phones", phones)]
    return [(name, f"phones.{name}", output) for name, output in (phones or {}).items()]


def _read(output: Output) -> list[Lattice]:
    lattices = read(output)
    if len(lattices) > limits.BATCH_ITEMS:
        raise LimitError(f"the file holds over {limits.BATCH_ITEMS:,} recordings")
    return lattices
