"""`phonotact listen`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, BadParameter, Option

from phonotact.cli.options import (
    Candidates,
    Forms,
    Gate,
    GateThreshold,
    Language,
    Match,
    Model,
    Redact,
    RedactTerms,
    SearchForeign,
    TermLanguage,
    TermsFile,
    open_services,
    pairs,
    redacting,
)
from phonotact.cli.terms import Pronunciations, gather_terms


def listen(
    given: Annotated[
        list[str] | None,
        Argument(
            help="An audio file, and then the terms. With no file, or -, standard input is read.",
            metavar="[FILE] [TERM]...",
        ),
    ] = None,
    *,
    sample_rate: Annotated[int | None, Option(help="For bare samples. Else it reads WAV.")] = None,
    encoding: Annotated[Literal["pcm16", "mulaw", "alaw"] | None, Option(help="Likewise.")] = None,
    channels: Annotated[int | None, Option(help="Likewise.")] = None,
    terms_file: TermsFile = None,
    pronunciations: Pronunciations = None,
    forms: Forms = False,
    model: Model = None,
    gate: Gate = None,
    gate_threshold: GateThreshold = None,
    min_score: Annotated[float, Option(min=0, max=1, help="Leave out weaker hits.")] = 0.5,
    match: Match = "both",
    search_foreign: SearchForeign = False,
    language: Language = None,
    candidates: Candidates = None,
    term_language: TermLanguage = None,
    redact: Redact = None,
    redact_terms: RedactTerms = None,
    collection: Annotated[str | None, Option(help="Apply its rules, and store the call.")] = None,
    recording: Annotated[str | None, Option(help="The id to store it under.")] = None,
    metadata: Annotated[list[str] | None, Option(help="KEY=VALUE, to store with it.")] = None,
    keep_audio: Annotated[bool, Option("--keep-audio", help="Store a compact copy.")] = False,
) -> None:
    """Listen to a call as it comes, and print each event as a line of JSON."""
    from pydantic_core import to_json

    from phonotact.requests.fields import checked
    from phonotact.requests.stream import StreamRequest
    from phonotact.services.live import call

    file, terms = _file_and_terms(given or [])
    fields: dict[str, Any] = {
        "gate": gate,
        "gate_threshold": gate_threshold,
        "min_score": min_score,
        "match": match,
        "search_foreign": search_foreign,
        "language": language,
        "candidates": candidates,
        "redact": redacting(redact, redact_terms).redact_items(),
        "collection": collection,
        "recording": recording,
        "metadata": {k: v if v[1:] else v[0] for k, v in pairs(metadata, "--metadata").items()},
        "keep_audio": keep_audio,
    }
    if terms or terms_file or pronunciations:
        queries = gather_terms(terms, terms_file, pronunciations, None, forms=forms, language=None)
        alike = {"forms": forms, "language": term_language}
        fields["terms"] = [
            {"text": query.text, "pronunciations": [*query.pronunciations], **alike}
            for query in queries
        ]
    bare = {"sample_rate": sample_rate, "encoding": encoding, "channels": channels}
    stated, audio = _open(file, {name: value for name, value in bare.items() if value is not None})
    with closing(open_services(model, uses_cores=False)) as services:
        options = checked(StreamRequest, fields | stated).call_options(services)
        with closing(call.listen(services, options, _until_stopped(audio))) as events:
            for event in events:
                print(to_json(event).decode(), flush=True)


def _file_and_terms(given: list[str]) -> tuple[Path | None, list[str]]:
    if given and Path(given[0]).exists() and not Path(given[0]).is_dir():
        return Path(given[0]), given[1:]
    if sys.stdin.isatty():
        raise BadParameter("name an audio file that exists, or pipe audio in")
    return None, given[1:] if given[:1] == ["-"] else given


def _open(file: Path | None, bare: dict[str, Any]) -> tuple[dict[str, Any], Iterator[bytes]]:
    """The audio's format, as options, and its bytes. A named pipe is read like standard input."""
    from phonotact.errors import blame
    from phonotact.formats.folders import read_bytes
    from phonotact.formats.read import Output
    from phonotact.ingest.raw import from_file, from_pipe, read_wav_header

    with blame(str(file or "standard input, since no file that exists was named")):
        if file and file.is_file() and not bare:
            raw, blocks = from_file(Output(read_bytes(file), file_name=file.name))
            return raw._asdict(), blocks
        pipe = file.open("rb") if file else cast(BufferedReader, sys.stdin.buffer)
        return bare or read_wav_header(pipe)._asdict(), from_pipe(pipe)


def _until_stopped(audio: Iterator[bytes]) -> Iterator[bytes]:
    """Ctrl-C, or a request to terminate, ends the call as the end of its audio would."""
    is_reading, is_stopped = False, False

    def stop(*_: object) -> None:
        nonlocal is_stopped
        is_stopped = True
        if is_reading:  # recognition is never broken off halfway
            raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        while not is_stopped:
            is_reading = True
            block = next(audio, None)
            is_reading = False
            if block is None:
                return
            yield block
    except KeyboardInterrupt:
        return
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
