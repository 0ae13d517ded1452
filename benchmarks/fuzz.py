"""Coverage-guided fuzzing of every parser, with atheris.

    python -m benchmarks.fuzz [SECONDS] [PARSER...]

Kernels run as plain Python here, so that the fuzzer sees their branches and a read out of bounds
is an IndexError. Any error but a `PhonotactError` fails, as does an input that takes 10 s.
"""

import os
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

FORMATS = ["slf", "kaldi", "sausage", "mesh", "ctm", "htk", "textgrid", "allosaurus", "json"]
FORMATS += ["subtitles", "tsv", "elan", "labels"]
PARSERS = [*FORMATS, "binary", "detected", "nist", "tables", "metadata", "query"]

OTHER_SEEDS = [
    "0.210 0.045 a (0.6) <blk> (0.3)\n0.300 0.045 t (0.9)\n",
    "a (0.6) e (0.1) | l (0.7)",
    "utt01 a b\nutt02 c\n",
    "r 1 * * <ALT_BEGIN>\nr 1 0 1 it 0.8\nr 1 * * <ALT>\nr 1 0 1 @\nr 1 * * <ALT_END>\n",
    "0 900000 a\n///\n0 900000 b\n",
    '<ecf><excerpt audio_filename="a.sph" channel="1" tbeg="0" dur="9"/></ecf>',
    '<?xml version="1.0" encoding="UTF-8"?><kwlist><kw kwid="1"><kwtext>a</kwtext></kw></kwlist>',
    '<kwslist><detected_kwlist kwid="1"><kw file="a" channel="1" tbeg="0" dur="1" score="1" '
    'decision="YES"/></detected_kwlist></kwslist>',
    "LEXEME a 1 0 1 yes lex s <NA>\n",
    "recording\tstart\tend\tlanguage\na\t0\t1\ten\n",
    "\\data\\\n\\1-grams:\n-1 a\n",
    "u [ 0.1 -2 ]\n",
    "0.5\t1.5\ta refund\n\\\t100\t900\n2\t2\tyes\n",
    'file;day;sum\na.wav;13/04/2026;1.234,5\n"b c";2026-04-01;7\n',
    '(a OR b*) AND NOT first:30 "c d" AND speaker:agent (e NEAR/5 f) -g language:es',
]


def target(parser):
    from phonotact.errors import PhonotactError
    from phonotact.formats import kaldi_binary, nist, tables, vectors
    from phonotact.formats.metadata import read_metadata
    from phonotact.formats.options import ReadOptions
    from phonotact.formats.read import Output, read
    from phonotact.formats.symbols import spell
    from phonotact.formats.tables import segment_table
    from phonotact.query.syntax import parse as parse_query
    from tests.formats.samples import WITH_CHOICES

    given = WITH_CHOICES["sausage"][1]
    given = given | ({"tier": "tx"} if parser == "elan" else {})
    options = ReadOptions(format=parser if parser in FORMATS else None, **given)
    of_text = [own for name, own in vars(tables).items() if name.startswith("read_")]
    of_text += [segment_table, vectors.read_vectors, lambda t: spell(["1"], ReadOptions(symbols=t))]

    def lattices(found):
        for lattice in found:
            assert (lattice.source < lattice.target).all()
            assert ((lattice.start_s >= 0) & (lattice.start_s <= lattice.end_s)).all()
            assert ((lattice.posterior > 0) & (lattice.posterior < 1.3)).all()

    steps = {
        "binary": [lambda data: lattices(kaldi_binary.read(data, options))],
        "nist": [
            nist.read_ecf,
            nist.read_kwlist,
            nist.read_kwslist,
            lambda data: list(nist.read_rttm(data.decode("latin-1"))),
        ],
        "tables": [lambda data, parse=parse: parse(data.decode("latin-1")) for parse in of_text],
        "metadata": [lambda data: read_metadata(data.decode(errors="replace"))],
        "query": [lambda data: parse_query(data.decode(errors="replace"))],
    }.get(parser, [lambda data: lattices(read(Output(data, options)))])

    def run(data):
        for step in steps:
            with suppress(PhonotactError):
                step(data)

    return run


def fuzz(parser, seconds, corpus):
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    import atheris

    with atheris.instrument_imports(include=["phonotact"]):
        run = target(parser)
    from tests.formats.samples import ALL, kaldi_binary
    from tests.formats.test_elan import INTERLINEAR
    from tests.formats.transcript_samples import SEGMENT_TIMED, WORD_TIMED

    others = [*OTHER_SEEDS, *SEGMENT_TIMED.values(), *(text for text, _ in WORD_TIMED.values())]
    seeds = [text.encode() for text in (*(text for text, _ in ALL.values()), *others, INTERLINEAR)]
    for number, seed in enumerate([*seeds, kaldi_binary()]):
        Path(corpus, str(number)).write_bytes(seed)
    warnings.simplefilter("ignore", RuntimeWarning)
    flags = [
        f"-max_total_time={seconds}",
        "-timeout=10",
        "-max_len=2500",
        f"-artifact_prefix={corpus}/",
    ]
    atheris.Setup([parser, *flags, corpus], run)
    atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        fuzz(*sys.argv[2:])
    failed = False
    for name in sys.argv[2:] or PARSERS:
        with TemporaryDirectory() as folder:
            command = [
                sys.executable,
                "-m",
                "benchmarks.fuzz",
                "--one",
                name,
                (sys.argv[1:] or ["120"])[0],
                folder,
            ]
            ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
            crashes = [path.read_bytes() for path in Path(folder).glob("*-*")]
        failed |= bool(ran.returncode)
        trace = ran.stdout[-1500:] or ran.stderr[-1500:]
        print(
            name,
            f"FAILED on {crashes}\n{trace}" if ran.returncode else ran.stderr.splitlines()[-1],
            flush=True,
        )
    sys.exit(failed)
