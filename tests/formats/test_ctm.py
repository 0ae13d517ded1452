"""The CTM scanner reads fields as `str.split` does, and numbers as `float` does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotact.errors import FormatError
from tests.builders import read_one

SPACES = st.sampled_from([" ", "  ", "\t", "\x1f", "\xa0", "\u3000"])
NUMBERS = st.builds(format, st.floats(0, 1), st.sampled_from([".2f", ".14f", ".17f", "+.3e", ""]))
ROWS = st.tuples(NUMBERS, NUMBERS, st.sampled_from(["a", "b:", "é", "#1", "<s>"]), NUMBERS)


@given(st.lists(ROWS, min_size=1, max_size=5), SPACES, st.booleans())
def test_rows_are_read_exactly_in_any_spacing_and_order(rows, space, is_sorted):
    in_order = sorted(rows, key=lambda row: float(row[0]))
    lines = [space.join(["r", "1", *row]) for row in (in_order if is_sorted else rows)]
    lattice = read_one(";; a comment\n\n" + "\n".join(lines), format="ctm")
    starts, lengths, tokens, confidences = zip(*in_order, strict=True)
    ends_s = [float(start) + float(length) for start, length in zip(starts, lengths, strict=True)]
    assert lattice.start_s.tolist() == list(map(float, starts))
    assert (lattice.end_s.tolist(), lattice.duration_s) == (ends_s, max(ends_s))
    assert lattice.posterior.tolist() == [max(float(field), 1e-9) for field in confidences]
    assert [lattice.symbols[k] for k in lattice.label] == [t.replace("<s>", "") for t in tokens]


def test_spacing_does_not_part_a_channel():
    assert read_one("r 1 0.0 0.1 a\nr\t1 0.1 0.1 b\n").n_arcs == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("r 1 0.1 0.1", "found 4 fields"),
        ("r 1 0.1 0.1 b 1 c d e f", "found 10 fields"),
        ("r 1 0.1x 0.1 b", "the start is '0.1x'"),
        ("r 1 0.1 -0.1 b", "runs backwards"),
        ("r 1 0.1 0.1 b 0,5", "the confidence is '0,5'"),
    ],
)
def test_a_fault_is_found_on_its_line(row, cause):
    with pytest.raises(FormatError, match=f"line 4: .*{cause}"):
        read_one(f"r 1 0.0 0.1 a\n# a comment\n\n{row}\n")
