"""`phonotact identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from phonotact.cli.console import print_csv, print_json, print_table, progress, tell
from phonotact.cli.options import Csv, Json, Model, open_services, pairs, reads_files, split
from phonotact.formats.options import ReadOptions

if TYPE_CHECKING:
    from phonotact.services.language_results import LanguageResult


@reads_files
def identify(
    files: Annotated[
        list[str], Argument(help="Files, folders or archives. NAME=PATH names the recognizer.")
    ],
    *,
    reading: ReadOptions,
    model: Model = None,
    expansion: Literal["none", "utterances", "clusters", "reweight", "labelled"] | None = None,
    pipeline: Literal["discriminant", "published"] | None = None,
    candidates: Annotated[str | None, Option(help="Choose among these, comma-separated.")] = None,
    prior: Annotated[list[str] | None, Option(help="A prior probability, such as en=0.6.")] = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Split each recording by language.")
    ] = False,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Name the language of each recording."""
    from phonotact.language.identify import LidOptions

    try:
        priors = {
            language: abs(float(values[-1])) for language, values in pairs(prior, "--prior").items()
        }
    except ValueError:
        raise BadParameter("write it as LANGUAGE=NUMBER", param_hint="--prior") from None
    services = open_services(model)
    options = LidOptions(
        pipeline=pipeline,
        expansion=expansion,
        candidates=split(candidates),
        priors=priors,
        timeline=timeline,
    )
    named = list(map(_with_recognizer, files))
    results, failures = services.language.identify_files(named, reading, options, progress)
    if as_json:
        print_json(results)
    elif results:
        (print_csv if as_csv else print_table)(*_table(results, timeline=timeline))
    tell(*(f"Error: {failure}" for failure in failures))
    if failures:
        raise Exit(1)


def _with_recognizer(argument: str) -> tuple[str | None, Path]:
    """`NAME=PATH`, unless a file has that very name."""
    name, equals, path = argument.partition("=")
    return (name, Path(path)) if equals and not Path(argument).exists() else (None, Path(argument))


def _table(
    results: list["LanguageResult"], *, timeline: bool
) -> tuple[list[str], list[list[object]]]:
    if timeline:
        spans = [
            [r.recording, r.channel, *vars(span).values()]
            for r in results
            for span in r.timeline or ()
        ]
        return ["recording", "channel", "start", "end", "language", "probability"], spans
    rows: list[list[object]] = [
        [
            r.recording,
            r.channel,
            r.language,
            *((None, None) if r.reason else (r.scores[0].probability, r.scores[0].llr)),
            r.speech,
            r.reason,
            ",".join(f"{name}={share:.2f}" for name, share in (r.shares or {}).items()) or None,
            r.decision,
        ]
        for r in results
    ]
    return [
        "recording",
        "channel",
        "language",
        "probability",
        "llr",
        "speech",
        "reason",
        "shares",
        "decision",
    ], rows
