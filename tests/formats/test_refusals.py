import gzip
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotact.errors import LimitError, PhonotactError
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from tests.builders import read_one
from tests.formats.samples import ALL, KALDI, kaldi_binary

SPHINX, HTK, COMPACT = (
    ALL[name][0] for name in ("pocketsphinx", "htk, words on links", "kaldi, compact")
)
TWO = "N=2 L=2\nI=0 t=0\nI=1 t=1\n"


def without(name):
    return {key: value for key, value in KALDI.items() if key != name}


@pytest.mark.parametrize(
    ("data", "options", "cause", "line"),
    [
        (TWO + "J=0 S=0 E=1 W=a\nJ=1 S=1 E=0 W=b", {}, "cycle", 4),
        (TWO + "J=0 S=0 E=1 W=a\nJ=1 S=0 E=7 W=b", {}, "declares 2 nodes", 5),
        (TWO + "J=0 S=0 E=1 W=a l=nan\nJ=1 S=0 E=1 W=b", {}, "not a finite number", 4),
        (TWO + "J=0 S=0 E=1 W=a l=-0,5\nJ=1 S=0 E=1 W=b", {}, "not a comma", 4),
        (TWO + "J=0 S=0 E=1 W=a a=-1\nJ=1 S=0 E=1 W=b a=-2", {}, "language-model scores", None),
        (TWO + "J=0 S=0 E=1 W=a p=1\nJ=1 S=0 E=1 W=b p=1", {}, "get_prob", None),
        (TWO.replace("t=0", "t=2") + "J=0 S=0 E=1 W=a\nJ=1 S=0 E=1 W=b", {}, "backwards", 4),
        (HTK[: HTK.rindex("J=3")], {}, "cut short", 3),
        (SPHINX[: SPHINX.rindex(" p=")], {}, "cut short", 15),
        (SPHINX.partition("\n")[2], {}, "`node_time`", None),
        ("SUBLAT=digits\n" + HTK, {}, "sub-lattices", 1),
        (COMPACT, without("frame_shift"), "`frame_shift`", None),
        (COMPACT, without("acoustic_scale"), "`acoustic_scale`", None),
        (COMPACT, without("symbols"), "`symbols`", None),
        (COMPACT, KALDI | {"symbols": "hello 1"}, "not in `symbols`", None),
        (COMPACT.replace("3\n\n", ""), KALDI, "cut short", 5),
        (COMPACT.replace("0,0,1_1_1_1\n", "0,0,1_1\n"), KALDI, "differ in length", 3),
        (COMPACT.replace("2 3 3 0,0", "2 3 3 0,x"), KALDI, "expected `from to word", 5),
        (COMPACT + COMPACT, KALDI, "two utterances", None),
        (COMPACT, KALDI | {"segments": "other call 0 1"}, "not in `segments`", None),
        (kaldi_binary()[:-9], KALDI, "cut short", None),
        (ALL["sausage"][0], KALDI, "`times`", None),
        (ALL["mesh"][0].partition("align 2")[0], {}, "cut short", None),
        ("r 1 0.0 0.5 a\nr 1 0.5 0.", {}, "cut short", 2),
        ("r 1 0.0 0.5 a\nr 1 NaN 0.5 b", {}, "not a finite number", 2),
        ("r 1 0,5 0,5 a", {}, "not a comma", 1),
        ("r 1 0.5 -0.2 a", {}, "backwards", 1),
        ("r 1 1e9 0.2 a", {}, "limit", 1),
        ("r 1 0.0 0.5 7\n", {}, "`symbols`", None),
        ("r 1 0.0 0.5 a\nr 1 0.5 0.5 é".encode("latin-1"), {}, "`charset`", 2),
        (b"r 1 0.0 0.5 a", {"charset": "zlib"}, "not a text encoding", None),
        ('#!MLF!#\n"*" -> "/labels"\n', {}, "not followed", 2),
        ('#!MLF!#\n"a.rec"\n0 900000 a\n', {}, "cut short", 3),
        ("0 3050 h#\n3050 4559 sh\n", {}, "100 ns", 2),
        (ALL["textgrid, short"][0][:-12], {}, "cut short", 27),
        (ALL["textgrid, short"][0], {"tier": "phones"}, "`tier`", None),
        ('{"result": [{"conf": 0,955741, "word": "a"}]}', {}, "decimal comma", 1),
        ('{"segments": [{"text": "no times"}]}', {}, "no times", None),
        ('{"segments": [', {}, "cut short", 1),
        ('{"name": 1}', {}, "no format that is known", None),
        ("[" * 100_000, {}, "nested too deeply", None),
        ("# -logbase 1.0001\nFrames 10\nNodes 2", {}, "write_htk", None),
        (gzip.compress(HTK.encode())[:-20], {}, "cut short", None),
        (b"RIFF\0\0\0\0WAVEfmt ", {}, "`audio`", None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_bad_input_is_refused_with_its_cause_and_line(data, options, cause, line):
    with pytest.raises(PhonotactError, match=cause) as caught:
        read(Output(data, ReadOptions(**options)))
    assert caught.value.line == line


@pytest.mark.parametrize(
    "data",
    [
        "N=1000000000 L=1000000000\nI=0 t=0\n",
        "name a\nnumaligns 1000000000\nalign 0 a 1\n",
        'File type = "ooTextFile"\n"TextGrid" 0 1 <exists> 1 "IntervalTier" "words" 0 1 1000000000',
        kaldi_binary().replace(
            (4).to_bytes(8, "little") + bytes(8), (10**9).to_bytes(8, "little") + bytes(8)
        ),
    ],
    ids=["slf", "mesh", "textgrid", "kaldi"],
)
def test_a_header_that_claims_a_billion_costs_nothing(data):
    with suppress(PhonotactError):
        read_one(data, **KALDI)  # compiles
    tracemalloc.start()
    with pytest.raises(PhonotactError, match="cut short"):
        read_one(data, **KALDI)
    assert tracemalloc.get_traced_memory()[1] < 2**20
    tracemalloc.stop()


def test_a_gzip_bomb_is_refused():
    with pytest.raises(LimitError):
        read_one(gzip.compress(bytes(2**20)) * 2000)


@pytest.mark.parametrize("name", ALL)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, data):
    text, options = ALL[name]
    at = data.draw(st.integers(0, len(text)))
    junk = data.draw(
        st.sampled_from(["", "\n", " ", "-", "9" * 20, "e999", '"', "=", ",", "0", "é"])
    )
    with suppress(PhonotactError):
        for lattice in read(
            Output(
                text[:at] + junk + text[at + data.draw(st.integers(0, 9)) :], ReadOptions(**options)
            )
        ):
            assert (lattice.source < lattice.target).all()
            assert ((lattice.start_s >= 0) & (lattice.start_s <= lattice.end_s)).all()
            assert ((lattice.posterior > 0) & (lattice.posterior < 1.3)).all()
