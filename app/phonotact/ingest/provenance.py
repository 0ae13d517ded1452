"""Where an indexed recording came from: its id, its file, and a digest of what made it.

Collections keep the digests, so what goes into one is a stored format.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phonotact import limits
from phonotact.errors import InputError
from phonotact.formats.detect import audio_id
from phonotact.ingest.digest import digest
from phonotact.ingest.files import FileSet, Item
from phonotact.lazy import lazy

_HALF = 14
"""The digits of each half of a source's digest."""

_DIGESTED_OPTIONS = (
    *("format", "charset", "recognizer", "symbols", "segments", "times"),
    *("frame_shift", "acoustic_scale", "node_time", "offset", "tier", "units"),
)
"""Any other option is digested only where it is set, so that adding one changes no digest."""


@dataclass(frozen=True)
class Naming:
    """By default a recording's id is the one in its file, or else the file's name."""

    prefix: str = ""
    from_paths: bool = False
    """Put the file's path before that, beginning at the folder that the user named."""


@dataclass(frozen=True)
class Provenance:
    files: FileSet
    naming: Naming
    metadata: Mapping[str, object]
    treatment: Sequence[object] = ()
    """What else is done to the speech before it is stored, with a stable `repr`."""

    def id_of(self, item: Item, recording: str) -> str:
        is_files_name = self.naming.from_paths and recording == self._stem(item)
        id_ = self._before_id(item, has_stem=not is_files_name) + recording
        if len(id_) > limits.NAME_CHARACTERS or not id_.isprintable():
            raise InputError("the id is too long, or holds control characters")
        return id_

    def gathered_id(self, item: Item) -> str:
        """The id of an item that is a recording in the spool."""
        return self._before_id(item, has_stem=False) + item.name

    def path(self, item: Item) -> str:
        """The same file has the same path from any working folder. Each tier counts as a file."""
        source = self.files.sources[0]
        path = Path(source.paths[0] if item.data is None else item.name).resolve()
        text = f"{path}, tier {source.options.tier}" if source.options.tier else str(path)
        return text.encode(errors="backslashreplace").decode()

    def content(self, item: Item) -> str:
        """A digest of the item's words or audio, its name and the options."""
        parts = (
            [self._spooled(0, item.name)]
            if item.data is None
            else [Path(item.name).name, item.data, *([item.audio.data] if item.audio else [])]
        )
        before = self._before_id(item, has_stem=True)
        return digest(self._options, *parts, *([before] if before else []))[:_HALF]

    def source(
        self,
        item: Item,
        content: str,
        id_: str,
        n_recordings: int,
        *,
        inherits_phones: bool = False,
    ) -> str:
        """The `content`, and then a digest of the item's size, its phones and its recognizer.

        A recording with the same content is the same one, so a change of the rest replaces it.
        One that `inherits_phones` has them from an earlier run, and not from these files.
        """
        if self.naming.from_paths and id_ == self.id_of(item, self._stem(item)):
            recording = self._stem(item)
        else:
            recording = id_.removeprefix(self._before_id(item, has_stem=True))
        phones = self._spooled(1, self.files.sole_recording(1) or recording)
        recipe = *self.files.recipe(item), *self.treatment, *["inherited"] * inherits_phones
        return content + digest(n_recordings, phones, *recipe)[:_HALF]

    @lazy
    def _options(self) -> str:
        given = vars(self.files.sources[0].options)
        named = {name: given[name] for name in _DIGESTED_OPTIONS}
        return digest(
            named | {name: value for name, value in given.items() if value}, self.metadata
        )

    def _spooled(self, source: int, recording: str) -> str:
        channels = self.files.spool.get(source, recording)
        lattices = [lattice for channel in channels for lattice in channel.lattices]
        return digest([(x.symbols, x.origin, x.label, x.start_s, x.posterior) for x in lattices])

    def _stem(self, item: Item) -> str:
        return item.name if item.data is None else audio_id(item.data, item.name)

    def _before_id(self, item: Item, *, has_stem: bool) -> str:
        if not self.naming.from_paths:
            return self.naming.prefix
        # Links are not followed, so that the ids are the names that the user sees.
        named = Path(os.path.abspath(self.files.sources[0].paths[0]))  # noqa: PTH100
        root = (named if named.is_dir() else named.parent).parent
        if item.data is None:
            return f"{self.naming.prefix}{named.relative_to(root).as_posix()}/"
        folder = Path(os.path.abspath(item.name)).parent  # noqa: PTH100
        folders = Path(os.path.relpath(folder, root)).as_posix()
        return f"{self.naming.prefix}{folders}/" + f"{self._stem(item)}/" * has_stem
