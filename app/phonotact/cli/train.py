"""`phonotact train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from phonotact.cli.console import progress
from phonotact.cli.extras import require_teach_extra, require_train_extra
from phonotact.cli.options import (
    Recognizers,
    Seed,
    dataset_reader,
    open_services,
    reads_files,
    split,
)
from phonotact.cli.transcribed import Charset, Code, Folder, Tier, read_folder
from phonotact.formats.options import ReadOptions

cli = Typer(no_args_is_help=True, help="Turn a data folder into a model folder.")

Out = Annotated[
    Path, Option(help="The model folder. Its other parts are left as they are.", metavar="MODEL")
]


@cli.command()
@reads_files
def language(
    train_dir: Path,
    *,
    reading: ReadOptions,
    out: Out,
    dev: Annotated[
        Path | None,
        Option(help="Speech like your queries. By default, a fifth of the training speakers."),
    ] = None,
    recognizers: Recognizers = None,
    pipeline: Annotated[
        Literal["discriminant", "published"] | None,
        Option(help="The one that the model is to use. By default, the better on --dev."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train language recognition from labelled audio, or from recognizers' output."""
    require_train_extra()
    from phonotact.language.training.fit import Options
    from phonotact.training.train_language import train_language

    print(
        *train_language(
            train_dir,
            dev,
            out,
            split(recognizers),
            dataset_reader(open_services(None), reading),
            Options(pipeline, seed=seed),
        ),
        sep="\n",
    )


@cli.command()
@reads_files
def terms(
    train_dir: Path,
    *,
    reading: ReadOptions,
    out: Out,
    language: Annotated[
        str, Option(help="The recognizer's language, as languages.tsv writes it.")
    ] = "en",
    lexicon: Annotated[
        Path | None, Option(help="Pronunciations. English has them built in.")
    ] = None,
    unigrams: Annotated[
        Path | None, Option(help="The recognizer's ARPA model, or `word count` lines.")
    ] = None,
    language_data: Annotated[
        Path | None, Option(help="A language data folder, for the gate's scorer.")
    ] = None,
    language_recognizer: Annotated[
        str | None, Option(help="Which of its recognizers wrote `phones`.")
    ] = None,
    audio: Annotated[
        bool, Option("--audio", help="Train the gate for audio too, from the folder's.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Train the gate from words/ and languages.tsv, and hit scores from ref.rttm."""
    require_train_extra()
    from phonotact.training.train_terms import Files, train_terms

    files = Files(lexicon, unigrams, language_data, language_recognizer, audio)
    print(
        *train_terms(
            train_dir, out, language, files, dataset_reader(open_services(None), reading), seed
        ),
        sep="\n",
    )


@cli.command()
def recognizer(
    folder: Folder,
    *,
    language: Code,
    out: Out,
    tier: Tier = None,
    text: Annotated[
        list[Path] | None, Option(help="More text in the language, or a word list.", metavar="FILE")
    ] = None,
    charset: Charset = None,
    seed: Seed = 0,
) -> None:
    """Teach a language from transcribed speech, or adapt to one that Whisper has."""
    require_teach_extra()
    from phonotact.training.train_recognizer import read_sentences, train_recognizer

    sentences = [words for path in text or () for words in read_sentences(path, charset)]
    utterances, settings = (
        read_folder(folder, language, tier, charset),
        open_services(None).settings,
    )
    report = train_recognizer(utterances, sentences, language, out, settings, progress, seed)
    print(*report, sep="\n")
