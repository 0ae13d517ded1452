"""`phonotact transcribe`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Exit, Option

from phonotact.cli.console import progress, tell, track
from phonotact.cli.destination import Destination
from phonotact.cli.options import (
    Candidates,
    Model,
    Out,
    OutFormat,
    Redact,
    RedactTerms,
    Workers,
    open_services,
    redacting,
    split,
)
from phonotact.errors import InputError, LimitError, OptionError, PhonotactError
from phonotact.progress import silent

if TYPE_CHECKING:
    from phonotact.services.transcription import Transcription
    from phonotact.services.transcripts import TranscriptResult


class _Audio(NamedTuple):
    path: str
    name: PurePath
    """Its transcript's, without an extension: the path under the folder that was named."""
    data: bytes


def transcribe(
    files: Annotated[
        list[Path], Argument(help="Audio or video: files, folders or archives.", exists=True)
    ],
    *,
    out: Out = None,
    format: OutFormat = None,
    language: Annotated[str | None, Option(help="Write all the speech as this language.")] = None,
    candidates: Candidates = None,
    prompt: Annotated[str, Option(help="Text whose spelling and style to follow.")] = "",
    keywords: Annotated[
        str | None, Option(help="Names and rare words that may be said.", metavar="A,B")
    ] = None,
    redact: Redact = None,
    redact_terms: RedactTerms = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace the transcripts that the folder already has.")
    ] = False,
    model: Model = None,
    workers: Workers = None,
) -> None:
    """Write what was said, each part in its own language. Run it again to resume."""
    from phonotact.formats.folders import is_archive
    from phonotact.recognizers.protocol import Prompt
    from phonotact.responses.annotations import Document
    from phonotact.services.transcription import Transcription
    from phonotact.workers import cores, in_workers

    destination = Destination.of(out, format, "--out", "txt")
    is_alone = not (files[1:] or files[0].is_dir() or is_archive(files[0]))
    if not is_alone:
        destination.check_takes_several()
    services = open_services(model, uses_cores=workers != 1, threads=workers)
    transcription = Transcription.of(
        services,
        language=language,
        candidates=split(candidates),
        prompt=Prompt(prompt.strip(), tuple(split(keywords) or ())),
        redaction=redacting(redact, redact_terms).redaction(),
        progress=progress if is_alone else silent,
    )
    batch = _Batch(destination, replaces=replace)
    done = in_workers(partial(_transcribed, transcription), batch.todo(files), workers or cores())
    # On a terminal, a bar would be drawn over the text.
    for audio, result in track(done, "Transcribing") if out and not is_alone else done:
        if isinstance(result, PhonotactError):
            batch.failures.append(result)
            continue
        document = Document.of(result, Path(audio.path).absolute())
        destination.write(audio.name, document, is_alone=is_alone)
        tell(*(f"{audio.path}: {note}" for note in result.notes))
        batch.n_written += 1
    services.close()
    batch.finish()


class _Batch:
    """The audio files that one run takes, and what became of the others."""

    def __init__(self, destination: Destination, *, replaces: bool) -> None:
        self._destination, self._replaces = destination, replaces
        self.failures: list[PhonotactError] = []
        self.n_written = self._n_there = self._n_other = 0

    def todo(self, roots: list[Path]) -> Iterator[_Audio]:
        from phonotact.formats.folders import files
        from phonotact.ingest.audio import is_audio

        owners: dict[Path, str] = {}
        for root in roots:
            for path, data in files(root, self.failures.append):
                # A file that was named goes on, so that decoding says what is wrong with it.
                if path != str(root) and not is_audio(data, path):
                    self._n_other += 1
                    continue
                name = (
                    PurePath(path).relative_to(root).parent
                    / PurePath(path.removesuffix(".gz")).stem
                )
                file = self._destination.file(name) if self._destination.is_folder else None
                if file and (owner := owners.setdefault(file, path)) != path:
                    cause = f"its transcript, {file}, would replace that of {owner}"
                    self.failures.append(InputError(cause, path))
                elif file and file.exists() and not self._replaces:
                    self._n_there += 1
                else:
                    yield _Audio(path, name, data)

    def finish(self) -> None:
        if self._destination.is_folder:
            tell(f"Wrote {self.n_written} transcripts to {self._destination.path}.")
        if self._n_there:
            tell(f"{self._n_there} were there already. To write them anew, give --replace.")
        if self._n_other:
            tell(f"Passed over {self._n_other} files that are not audio.")
        if not (self.n_written or self._n_there or self.failures):
            self.failures.append(InputError("there is no audio to transcribe"))
        tell(*(f"Error: {failure}" for failure in self.failures))
        if self.failures:
            raise Exit(1)


def _transcribed(
    transcription: "Transcription", audio: _Audio
) -> tuple[_Audio, "TranscriptResult | PhonotactError"]:
    """A fault of the file is returned. One that every file would meet is raised."""
    from phonotact.formats.read import Output

    named = audio._replace(data=b"")
    try:
        return named, transcription.whole(Output(audio.data, file_name=audio.path))
    except OptionError:
        raise
    except (InputError, LimitError) as error:
        error.field = audio.path
        return named, error
