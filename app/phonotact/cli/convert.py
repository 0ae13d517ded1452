"""`phonotact convert`."""

import gzip
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from phonotact.cli.console import tell
from phonotact.cli.options import reads_files
from phonotact.formats.options import ReadOptions

Target = Literal["slf", "kaldi", "ctm"]

_BY_EXTENSION: dict[str, Target] = {".slf": "slf", ".ctm": "ctm", ".ark": "kaldi", ".txt": "kaldi"}


@reads_files
def convert(
    file: Annotated[Path, Argument(help="A file, folder or archive in any format that is read.")],
    out: Annotated[
        Path | None, Argument(help="By default, standard output. A name in .gz is gzipped.")
    ] = None,
    *,
    reading: ReadOptions,
    to: Annotated[Target | None, Option(help="By default, told from OUT's name.")] = None,
    units: Annotated[
        Literal["words", "phones"], Option(help="The level to take from a file with both.")
    ] = "words",
    symbols_out: Annotated[
        Path | None, Option(help="For Kaldi: write ids, and their table here.")
    ] = None,
) -> None:
    """Write a recognizer's output as SLF, Kaldi text or CTM."""
    from phonotact.formats import write
    from phonotact.formats.folders import read_path

    to = to or _BY_EXTENSION.get(Path(out.name.lower().removesuffix(".gz")).suffix if out else "")
    if to is None:
        raise BadParameter("say which format to write", param_hint="--to")
    lattices, ids = read_path(file, replace(reading, units=units)), {"<eps>": 0}
    if to == "kaldi":
        lines = write.kaldi(lattices, reading.frame_shift or 0.01, ids if symbols_out else None)
        tell(f"A frame is {reading.frame_shift or 0.01} s, and all scores are in the graph cost.")
    else:
        lines = write.slf(lattices) if to == "slf" else write.ctm(lattices)
    data = "".join(lines).encode()
    if out is None:
        sys.stdout.buffer.write(data)
    else:
        out.write_bytes(gzip.compress(data, 6) if out.suffix.lower() == ".gz" else data)
    if symbols_out and to == "kaldi":
        symbols_out.write_text("".join(f"{symbol} {id_}\n" for symbol, id_ in ids.items()), "utf-8")
    tell(*dict.fromkeys(note for lattice in lattices for note in lattice.origin.notes))
