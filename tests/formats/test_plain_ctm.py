import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from phonotact.formats.plain_ctm import read_plain
from tests.builders import ctm, read_one

TEXT = ctm("a b: SIL a", step=0.07) + ctm("é", start=1, confidence=0.5)
INSERTS = [
    "",
    " ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\0",
    "#",
    ";;",
    "-",
    "9",
    "1e3",
    ".",
    "*",
    "x",
    "nan",
]
EDITS = st.lists(
    st.tuples(st.integers(0, len(TEXT)), st.integers(0, 3), st.sampled_from(INSERTS)), max_size=2
)


def edited(edits):
    text = TEXT
    for at, n_cut, inserted in edits:
        text = text[:at] + inserted + text[at + n_cut :]
    return text


def test_files_as_people_save_them_are_plain():
    savings = [TEXT, TEXT.replace("\n", "\r\n"), TEXT.rstrip(), TEXT + "\n\n"]
    assert np.bincount(read_plain(savings).file).tolist() == [5] * 4


@given(st.lists(EDITS.map(edited), min_size=1, max_size=12))
@example([TEXT + ctm("a", "other", start=2), TEXT + ctm("a"), "", TEXT[:-8], TEXT])
def test_whatever_is_taken_as_plain_is_read_as_the_full_reader_would(texts):
    files = read_plain(texts)
    for k in set(files.file.tolist()):
        lattice, rows = read_one(texts[k]), files.file == k
        assert files.names[k] == (lattice.origin.recording, lattice.origin.channel)
        assert (files.duration_s[k], lattice.origin.notes) == (lattice.duration_s, ())
        assert_array_equal(files.start_s[rows], lattice.start_s)
        assert_array_equal(files.end_s[rows], lattice.end_s)
        assert [files.symbols[label] for label in files.label[rows]] == [
            lattice.symbols[label] for label in lattice.label
        ]
