"""Files on disk as parts, whether they hold a recognizer's output or audio."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from app.errors import PhonotactError, blame
from app.formats.detect import is_audio
from app.formats.folders import files
from app.formats.options import ReadOptions
from app.formats.read import Output, recordings, utterances
from app.progress import Progress, silent
from app.services.ears import Ears
from app.services.inputs import Part, parts_named


@dataclass(frozen=True)
class Source:
    """How to take files: output goes under `name`, and audio to the `listeners`.

    Both are asked for only when such a file comes, since a model may take just one kind.
    """

    name: Callable[[], str]
    options: ReadOptions
    ears: Ears
    listeners: Callable[[], Collection[str]]
    window_s: float
    progress: Progress = silent

    def file(self, path: str, data: bytes) -> list[Part]:
        """With `segments`, these are utterances that still have to be joined."""
        output = Output(data, self.options, path)
        with blame(path):
            if is_audio(data, path):
                return self.ears.hear(output, self.listeners(), self.window_s, self.progress)
            return parts_named(self.name(), utterances(output))

    def parts(
        self, path: Path, on_error: Callable[[PhonotactError], None] | None = None
    ) -> Iterator[Part]:
        """With `on_error`, a bad file is reported to it, and the others still come."""
        waiting = defaultdict(list)
        for name, data in files(path, on_error):
            try:
                found = self.file(name, data)
            except PhonotactError as error:
                if on_error is None:
                    raise
                on_error(error)
                continue
            for part in found:
                if self.options.segments is None or is_audio(data, name):
                    yield part
                else:
                    ((recognizer, lattice),) = part.lattices.items()
                    waiting[recognizer].append(lattice)
        for recognizer, lattices in waiting.items():
            yield from parts_named(recognizer, recordings(lattices, self.options))
