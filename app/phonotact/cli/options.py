"""Options that several commands share."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from phonotact import limits
from phonotact.cli.console import progress
from phonotact.formats.options import Format, NodeTime, ReadOptions
from phonotact.responses.format_names import DocumentFormat

if TYPE_CHECKING:
    from phonotact.archive.filters import Filter
    from phonotact.ingest.datasets import DatasetReader
    from phonotact.requests.redaction import Redacting
    from phonotact.services.container import Services

_READING = "What the files cannot say"

Model = Annotated[
    Path | None,
    Option(help="A model folder. By default PHONOTACT_MODEL, or the starter.", metavar="DIR"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Out = Annotated[
    Path | None,
    Option(help="A file, whose extension chooses its format; or a folder, for a file a recording."),
]
OutFormat = Annotated[DocumentFormat | None, Option(help="By default, told from --out; or txt.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
Recognizers = Annotated[str | None, Option(help="Use only these, comma-separated.", metavar="A,B")]
Gate = Annotated[
    Literal["none", "hard", "soft"] | None,
    Option(help="Keep, drop or weigh down the hits in foreign speech. By default, the model's."),
]
GateThreshold = Annotated[
    float | None,
    Option(min=0, max=1, help="Speech is foreign under this probability of the language."),
]
Match = Annotated[Literal["both", "words", "sounds"], Option(help="How to look for the terms.")]
Language = Annotated[str | None, Option(help="The words' language, if the files do not say.")]
Candidates = Annotated[
    str | None, Option(help="The languages that the audio may hold.", metavar="A,B")
]
TermLanguage = Annotated[str | None, Option(help="Hits count only in speech of this language.")]
SearchForeign = Annotated[
    bool, Option("--search-foreign", help="Keep matches by sound in foreign speech.")
]
TermsFile = Annotated[Path | None, Option("--terms", help="A file with one term a line.")]
Workers = Annotated[int | None, Option(min=1, help="The cores to use. By default, all.")]
Phones = Annotated[Path | None, Option(help="A phone recognizer's output for the same speech.")]
PhoneSymbols = Annotated[Path | None, Option(help="Kaldi's phones.txt, for --phones.")]
Redact = Annotated[Literal["numbers"] | None, Option(help="Erase any run of four or more digits.")]
RedactTerms = Annotated[
    list[str] | None, Option("--redact-term", help="Erase this term. Repeat it for each.")
]
Forms = Annotated[bool, Option("--forms", help="Also find the terms' inflected forms.")]


def _check_name(name: str) -> str:
    if not 0 < len(name) <= limits.NAME_CHARACTERS or "/" in name or not name.isprintable():
        raise BadParameter(
            f"a name has 1 to {limits.NAME_CHARACTERS} printable characters, and no /"
        )
    return name


Collection = Annotated[str, Argument(callback=_check_name)]


Where = Annotated[
    list[str] | None,
    Option("--filter", help="KEY=VALUE, of the metadata or `language`. For a range, >= > <= or <."),
]
_CONDITION = re.compile(r"([^=<>]+)(>=|<=|>|<|=)(.*)")
_BOUNDS = {">=": "gte", ">": "gt", "<=": "lte", "<": "lt"}


def _flag(text: str, **limits: Any) -> Any:
    return Option(help=text, rich_help_panel=_READING, show_default=False, **limits)


def _reading(
    format: Annotated[
        Format | None, _flag("By default, told from the content.", metavar="NAME")
    ] = None,
    charset: Annotated[str | None, _flag("The text encoding, if not UTF-8.")] = None,
    recognizer: Annotated[str | None, _flag("The recognizer that wrote the files.")] = None,
    symbols: Annotated[
        Path | None, _flag("Kaldi's words.txt or phones.txt, or a CTC model's symbols.")
    ] = None,
    segments: Annotated[Path | None, _flag("Kaldi's segments file.")] = None,
    times: Annotated[Path | None, _flag("The bin times of Kaldi sausages.")] = None,
    frame_shift: Annotated[
        float | None, _flag("Seconds in a frame of Kaldi or of a CTC model.", min=0.001, max=1)
    ] = None,
    acoustic_scale: Annotated[
        float | None, _flag("The weight of acoustic scores.", min=0, max=1000)
    ] = None,
    node_time: Annotated[
        NodeTime | None, _flag("Which end of its word an SLF node's time is.")
    ] = None,
    offset: Annotated[float, _flag("Seconds to add to every time.", min=0)] = 0.0,
    tier: Annotated[str | None, _flag("A TextGrid's or ELAN tier, by name or number.")] = None,
) -> ReadOptions:
    from phonotact.formats.folders import parse_file

    if any(value != value for value in (frame_shift, acoustic_scale, offset)):
        raise BadParameter("NaN is not a value")

    def text_of(path: Path | None) -> str | None:
        return parse_file(path, str, charset) if path else None

    return ReadOptions(
        format=format,
        charset=charset,
        recognizer=recognizer,
        symbols=text_of(symbols),
        segments=text_of(segments),
        times=text_of(times),
        frame_shift=frame_shift,
        acoustic_scale=acoustic_scale,
        node_time=node_time,
        offset=offset,
        tier=tier,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Show the flags of `_reading` in place of the command's parameter `reading`."""
    flags = inspect.signature(_reading).parameters
    declared = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @wraps(command)
    def run(**values: Any) -> None:
        command(reading=_reading(**{name: values.pop(name) for name in flags}), **values)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*declared, *flags.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def for_phones(reading: ReadOptions, symbols: Path | None) -> ReadOptions:
    """The read options of the words that also apply to the phones of the same speech."""
    from phonotact.formats.folders import parse_file

    table = parse_file(symbols, str, reading.charset) if symbols else None
    return replace(
        reading,
        format=None,
        recognizer=None,
        symbols=table,
        times=None,
        tier=None,
        units="phones",
        language=None,
    )


def open_services(
    model: Path | None, *, uses_cores: bool = True, threads: int | None = None
) -> "Services":
    from phonotact.services.container import Services
    from phonotact.settings import Settings
    from phonotact.workers import cores

    given: dict[str, Any] = {"model": model, "threads": threads}
    settings = Settings(**{name: value for name, value in given.items() if value})
    return Services(settings, cores() if uses_cores else 0)


def dataset_reader(services: "Services", reading: ReadOptions) -> "DatasetReader":
    from phonotact.ingest.datasets import DatasetReader
    from phonotact.workers import cores

    return DatasetReader(reading, services.registry, cores(), progress)


def split(listed: str | None) -> list[str] | None:
    return [part.strip() for part in listed.split(",") if part.strip()] if listed else None


def redacting(kind: str | None, terms: list[str] | None) -> "Redacting":
    """From `--redact` and `--redact-term`."""
    from phonotact.requests.fields import checked
    from phonotact.requests.redaction import Redacting

    items = [*([kind] if kind else []), *({"text": term} for term in terms or ())]
    return checked(Redacting, {"redact": items})


def pairs(given: list[str] | None, flag: str) -> dict[str, list[str]]:
    """The values of each key, from repeated KEY=VALUE flags."""
    found: dict[str, list[str]] = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not key or not equals or not pair.isprintable():
            raise BadParameter("write it as KEY=VALUE", param_hint=flag)
        found.setdefault(key, []).append(value)
    return found


def parse_filter(given: list[str] | None) -> "Filter":
    """A key that is repeated may have any of its values, or must lie within all of its bounds."""
    from phonotact.archive.filters import Range

    values, bounds = dict[str, list[str]](), dict[str, dict[str, str]]()
    for condition in given or ():
        if not (condition.isprintable() and (parts := _CONDITION.fullmatch(condition))):
            raise BadParameter("write it as KEY=VALUE or 'KEY>=VALUE'", param_hint="--filter")
        key, sign, value = parts.groups()
        if sign == "=":
            values.setdefault(key, []).append(value)
        elif (
            bounds.setdefault(key.strip(), {}).setdefault(_BOUNDS[sign], value.strip())
            != value.strip()
        ):
            raise BadParameter(f"{key} has {sign} twice", param_hint="--filter")
    if both := values.keys() & bounds.keys():
        raise BadParameter(f"give {min(both)} values or a range, not both", param_hint="--filter")
    ranges = {key: Range(**its_bounds) for key, its_bounds in bounds.items()}
    for each in ranges.values():
        each.check()
    return {**values, **ranges}
