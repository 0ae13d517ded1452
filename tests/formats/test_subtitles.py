"""Timed text: subtitles, tables of segments, and what stands in them besides speech."""

import pytest

from phonotact.errors import PhonotactError
from tests.builders import read_one

SUBSTATION = """[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,{\\i1}Refund{\\i0}
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,check this
Dialogue: 0,0:01:04.00,0:01:05.00,Default,Bo,0,0,0,,Cancel
"""


def subrip(*texts):
    cues = (
        f"{k}\n00:00:{k:02},000 --> 00:00:{k + 1:02},000\n{t}\n" for k, t in enumerate(texts, 1)
    )
    return "\n".join(cues)


def spoken(text):
    """Each speaker's words."""
    lattice, found = read_one(text), {}
    for label, speaker in zip(lattice.label, lattice.arc_speakers, strict=True):
        name = lattice.origin.speakers[speaker - 1] if speaker else None
        found[name] = f"{found.get(name, '')} {lattice.symbols[label]}".strip()
    return found


@pytest.mark.parametrize(
    "text",
    [
        SUBSTATION,
        SUBSTATION.replace("v4.00+", "v4.00")
        .replace("Layer", "Marked")
        .replace(": 0,", ": Marked=0,"),
        "0:00:01.000,0:00:02.000\nRefund\n\n0:01:04.000,0:01:05.000\nCancel\n",
        "[00:00:01.000 --> 00:00:02.000]   Refund\n[00:01:04.000 --> 00:01:05.000]   Cancel\n",
        "Language: en\n[00:01.000 --> 00:02.000] Refund\n[01:04.000 --> 01:05.000] Cancel",
        "[1.00s -> 2.00s] Refund\n[64.00s -> 65.00s] Cancel\n",
        "[00:01.000\xa0--> 00:02.000] \x1b[32mRefund\x1b[0m\n[01:04.000 -->  01:05.000] Cancel",
        "[00:00:01] Refund\n[00:01:04] Cancel\n",
        "start,end,text\n1,2,Refund\n64,65,Cancel\n",
        "start,end,text\n1.0,2.0,Refund\n64.0,65.0,Cancel\n",
        "start,end,text\n1000.0,2000.0,Refund\n64000.0,65000.0,Cancel\n",
        "start\tend\ttext\n1000\t2000\tRefund\n64000\t65000\tCancel\n",
        "start_ms,end_ms,text\n1000,1020,Refund\n64000,64020,Cancel\n",
        "Call 7\n\nStart Time;End Time;Text\n1,000;2,5;Refund\n;;\n00:01:04;00:01:05;Cancel\n",
    ],
    ids=range(14),
)
def test_timed_text_of_every_kind_has_its_words_at_their_times(text):
    lattice = read_one(text)
    assert (lattice.symbols[1:], lattice.start_s.tolist()) == (("Refund", "Cancel"), [1, 64])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SUBSTATION, {"Ann": "Refund", "Bo": "Cancel"}),
        (subrip("Bill: a", "b", "c", "Rose: d", "e"), {"Bill": "a b c", "Rose": "d e"}),
        (subrip("- <b>Bill:</b> a\n- Rose: b", "- c"), {"Bill": "a", "Rose": "b", None: "c"}),
        (subrip("a", ">> BILL:\nb", "c"), {None: "a", "BILL": "b c"}),
        (subrip("(speaker 0) a", "[SPEAKER_01] b"), {"speaker 0": "a", "SPEAKER_01": "b"}),
        ("start,end,text\n0,1,Agent: a\n1,2,b\n", {"Agent": "a b"}),
        (subrip("Ann: a", "Bo: b", "ANN: c"), {"Ann": "a c", "Bo": "b"}),
        (subrip("Remember: press one", "b"), {None: "Remember: press one b"}),
        (
            subrip("I told him this: no", "and so: yes", "b"),
            {None: "I told him this: no and so: yes b"},
        ),
    ],
    ids=range(9),
)
def test_a_speakers_label_is_not_speech(text, words):
    assert spoken(text) == words


@pytest.mark.parametrize(
    "mask", ["f***ing", "f*ck", "****", "[&nbsp;__&nbsp;]", "[PII]", "[SSN_1]"]
)
def test_a_note_says_that_words_are_masked(mask):
    assert "1 of the words are masked" in read_one(subrip(f"This is {mask}")).origin.notes[-1]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SUBSTATION.replace("0:01:04.00", "later"), 8),
        ("[00:01.0 --> 00:02.0] a\n[00:03.0 --> ] b", 2),
    ],
    ids=["substation", "brackets"],
)
def test_times_that_cannot_be_read_are_not_passed_over(text, line):
    with pytest.raises(PhonotactError, match=f"line {line}: expected"):
        read_one(text)
