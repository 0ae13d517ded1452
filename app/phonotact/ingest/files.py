"""Files, folders and archives as decoded channels, whether they hold output or audio.

The first source's files are taken one at a time. What has to be matched up with other files, such
as phones, or utterances that `segments` places, is read first and waits in a spool.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.errors import InputError, PhonotactError, blame
from phonotact.formats.folders import files, is_archive
from phonotact.formats.options import ReadOptions
from phonotact.formats.posteriors import are_posteriors, read_posteriors
from phonotact.formats.read import Output, recordings, utterances
from phonotact.ingest.alignment import OTHER_RECORDINGS, line_up, with_words
from phonotact.ingest.audio import is_audio
from phonotact.ingest.legs import with_legs_joined
from phonotact.ingest.pairing import File, paired
from phonotact.ingest.speech import Ingest
from phonotact.ingest.spool import Spool
from phonotact.lattice import Lattice
from phonotact.progress import Watch, silent
from phonotact.recognizers.protocol import OutputKind
from phonotact.workers import in_workers

OnError = Callable[[PhonotactError], None]


def fail(error: PhonotactError) -> NoReturn:
    raise error


class Source(NamedTuple):
    """One recognizer's output, or audio in its place."""

    kind: Literal["words", "phones"]
    paths: Sequence[Path]
    options: ReadOptions
    recognizer: str = UNNAMED
    pairs_legs: bool = False
    """Whether audio files called `X-in` and `X-out` are the two channels of `X`."""


class Item(NamedTuple):
    """What can be decoded by itself: a file, or a recording that is wholly in the spool."""

    name: str
    """The file's path, or the recording's id."""
    data: bytes | None
    audio: File | None = None
    """The audio file that has the same name as this file of words."""


@dataclass(frozen=True)
class FileSet:
    """The output of one or more recognizers for the same recordings. Workers may be sent it."""

    ingest: Ingest
    sources: Sequence[Source]
    spool: Spool = field(default_factory=Spool)
    _sole: dict[int, str] = field(default_factory=dict)
    """For each spooled source that holds only one recording, its id."""

    def channels(self, on_error: OnError = fail) -> Iterator[DecodedChannel]:
        """Everything, in this process. A bad file goes to `on_error`, and the others still come."""
        is_matched = len(self.sources) == 1 or not self.ingest.needs.has_words
        for item in self.items(on_error):
            try:
                for recording in self.decode(item).values():
                    is_matched |= any(channel.phones for channel in recording)
                    yield from recording
            except PhonotactError as error:
                on_error(error)
        if not is_matched:
            raise InputError(OTHER_RECORDINGS, "phones")

    def items(self, on_error: OnError, workers: int = 1, watch: Watch = silent) -> Iterator[Item]:
        """Fills the spool, and then yields all that there is to `decode`."""
        ids = [self._fill(number, on_error, workers, watch) for number in self._spooled]
        first = self.sources[0]
        if 0 not in self._spooled and first.kind == "words":
            pairs = paired(map(File._make, _files(first, on_error)), first.options)
            yield from (Item(*file, audio) for file, audio in pairs)
        elif 0 not in self._spooled:
            yield from (Item(*file) for file in _files(first, on_error))
        elif self.ingest.needs.has_words or len(self._sole) == len(self.sources):
            yield from (Item(id_, None) for id_ in ids[0])
        else:
            every = dict.fromkeys(id_ for of_source in ids for id_ in of_source)
            yield from (Item(id_, None) for id_ in every)

    def decode(self, item: Item) -> dict[str, list[DecodedChannel]]:
        """The channels of each of the item's recordings, by its id."""
        found: dict[str, list[DecodedChannel]] = defaultdict(list)
        if item.data is None:
            found[item.name] = self._spooled_channels(0, item.name)
        else:
            for channel in self._decode_file(0, (item.name, item.data)):
                found[channel.origin.recording or ""].append(channel)
        is_alone = 0 in self._sole if item.data is None else len(found) == 1 and self._is_one_file
        for id_, channels in found.items():
            groups = [channels]
            for number in range(1, len(self.sources)):
                other_id = self._sole.get(number, id_) if is_alone else id_
                groups.append(self._spooled_channels(number, other_id))
            if item.audio:
                with blame(item.audio.name):
                    audio = Output(item.audio.data, self.sources[0].options, item.audio.name)
                    given = {source.kind for source in self.sources}
                    groups.append(self.ingest.recognize(audio, given, written=channels))
            with blame(item.name):
                whole = line_up([group for group in groups if group])
                found[id_] = with_words(whole) if self.ingest.needs.has_words else whole
        return found

    def audio_of(self, item: Item) -> Output | None:
        """The item itself if it is audio, or else the audio of the same name."""
        is_itself = item.data is not None and is_audio(item.data, item.name)
        file = File(item.name, item.data) if item.data and is_itself else item.audio
        return file and Output(file.data, self.sources[0].options, file.name)

    def recipe(self, item: Item) -> list[object]:
        """How its audio is recognized. It is empty if there is none."""
        given: set[OutputKind] = {source.kind for source in self.sources}
        if not item.audio:
            given.remove(self.sources[0].kind)
        return self.ingest.recipe(given) if self.audio_of(item) else []

    def sole_recording(self, source: int) -> str | None:
        """The id of a later source's only recording, which goes with a lone file of any id."""
        return self._sole.get(source) if self._is_one_file else None

    @property
    def _spooled(self) -> range:
        """The positions in `sources` of those that are read into the spool before any decoding."""
        first = self.sources[0]
        stands_alone = first.kind == "words" or len(self.sources) == 1
        return range(stands_alone and first.options.segments is None, len(self.sources))

    @property
    def _is_one_file(self) -> bool:
        first, *others = self.sources[0].paths
        return not (others or first.is_dir() or is_archive(first))

    def _fill(self, number: int, on_error: OnError, workers: int, watch: Watch) -> list[str]:
        """Spool a source, and give the ids of its recordings."""
        source, ids = self.sources[number], dict[str, None]()
        decoded = in_workers(partial(self._try_file, number), _files(source, on_error), workers)
        for channels in watch(decoded, f"Reading {source.kind}"):
            if isinstance(channels, PhonotactError):
                on_error(channels)
                continue
            for channel in channels:
                self.spool.add(number, channel)
                ids[channel.origin.recording or ""] = None
        if len(ids) == 1:
            (self._sole[number],) = ids
        return list(ids)

    def _try_file(
        self, number: int, file: tuple[str, bytes]
    ) -> list[DecodedChannel] | PhonotactError:
        try:
            return self._decode_file(number, file)
        except PhonotactError as error:
            return error

    def _decode_file(self, number: int, file: tuple[str, bytes]) -> list[DecodedChannel]:
        source, (path, data) = self.sources[number], file
        output = Output(data, source.options, path)
        with blame(path):
            if source.kind == "words" and are_posteriors(data, path):
                return [read_posteriors(output)]
            if is_audio(data, path):
                return self.ingest.recognize(output, {s.kind for s in self.sources} - {source.kind})
            return self._as_channels(source, utterances(output))

    def _as_channels(self, source: Source, lattices: list[Lattice]) -> list[DecodedChannel]:
        if source.kind == "words":
            return self.ingest.as_words(lattices)
        return self.ingest.as_phones(source.recognizer, lattices)

    def _spooled_channels(self, number: int, recording: str) -> list[DecodedChannel]:
        """With the utterances of each channel joined."""
        source, channels = self.sources[number], self.spool.get(number, recording)
        if source.options.segments is None or any(len(c.lattices) != 1 for c in channels):
            return channels
        lattices = recordings([channel.lattices[0] for channel in channels], source.options)
        return self._as_channels(source, lattices)


def words_and_phones(
    words: Path, options: ReadOptions, phones: Path | None, phone_options: ReadOptions
) -> list[Source]:
    sources = [Source("words", [words], options)]
    return sources + ([Source("phones", [phones], phone_options)] if phones else [])


def _files(source: Source, on_error: OnError) -> Iterator[tuple[str, bytes]]:
    found = (file for path in source.paths for file in files(path, on_error))
    return with_legs_joined(found, on_error) if source.pairs_legs else found
