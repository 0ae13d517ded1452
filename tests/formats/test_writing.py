"""Transcripts and hits as files. Other libraries than those that wrote them read them back."""

import io
import json
from itertools import pairwise
from pathlib import Path

import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st
from pympi.Praat import TextGrid
from rich.cells import cell_len
from rustling.elan import ELAN
from rustling.srt import SRT

from phonotact.errors import FormatError
from phonotact.formats.read import Output, read
from phonotact.lattice.labels import as_written
from phonotact.responses import documents
from phonotact.responses.annotations import Document
from phonotact.responses.format_names import EXTENSIONS
from phonotact.services.sentences import transcript_of
from phonotact.services.transcripts import Word
from phonotact.terms.results import Hit
from phonotact.terms.transcript import Transcript
from tests.builders import ctm
from tests.commands import phonotact


def said(text, start=0.0, *, language="en", channel=None, speaker=None, each=0.3):
    return [
        Word(word, round(at, 3), round(at + each, 3), language, speaker, "a", channel, 0.9)
        for k, word in enumerate(as_written(text))
        for at in [start + each * k]
    ]


def hit(term, start, end):
    return Hit(term, start, end, 1, None, 0.93, True, "words", term, term, "a", None, None, "en")


def written(format_, words=(), hits=(), duration_s=0.0):
    return documents.written(Document(words, hits, duration_s, Path("/calls/a b.mp3")), format_)


def subrip_cues(text):
    return [(*cue.time_marks, cue.line) for cue in SRT.from_strs([text]).utterances()]


def webvtt_cues(text):
    return [
        (cue.start_time.in_milliseconds(), cue.end_time.in_milliseconds(), cue.text)
        for cue in webvtt.from_string(text)
    ]


def elan_tiers(text):
    return {
        name: [(each.start_time, each.end_time, each.value) for each in tier.annotations]
        for name, tier in ELAN.from_strs([text]).tiers()[0].items()
    }


def praat_tiers(text):
    (grid := TextGrid(xmax=0)).from_file(io.BytesIO(text.encode()), "utf-8")
    for tier in grid.tiers:  # Praat expects no gap and no overlap
        edges = [tier.xmin, *(time for each in tier.intervals for time in each[:2]), tier.xmax]
        assert edges[::2] == edges[1::2]
    return {
        tier.name: [
            (round(1000 * start), round(1000 * end), label.replace('""', '"'))
            for start, end, label in tier.intervals
            if label
        ]
        for tier in grid.tiers
    }


@pytest.mark.parametrize(
    "text",
    [
        "Is it Dr. Lee? Yes, 50% of it.",
        "他说：「你好」。我有3个iPhone,对吗?",
        "その荷物は、私が持ちましょう。",
        "ไม่มีความเป็นไปได้",
        "« Bonjour », dit-il. Ça va ?",
    ],
)
def test_a_text_reads_as_it_was_written(text):
    assert transcript_of(said(text), 9).text == text


@pytest.mark.parametrize(
    ("words", "text"),
    [("It is 4 5 3 2.", "It is 4532."), ("1, 2, 3", "1, 2, 3"), ("in round 1 2 left", None)],
)
def test_digits_that_were_read_one_by_one_are_one_number(words, text):
    assert transcript_of(said(words), 9).text == (text or words)


def test_a_segment_ends_at_a_stop_a_pause_or_a_change_of_language_or_voice():
    words = [
        *said("Ask Dr. Lee. He knows"),
        *said("well", 3),
        *said("你好", 3.3, language="zh"),
        *said("I see", 1, channel="2"),
    ]
    found = transcript_of(words, 9)
    assert [s.text for s in found.segments] == ["Ask Dr. Lee.", "He knows", "I see", "well", "你好"]
    assert (found.text, found.languages) == ("Ask Dr. Lee. He knows I see well 你好", ["en", "zh"])


SPEECH = st.lists(
    st.tuples(
        st.sampled_from(["a", "word,", "uncharacteristically", "end.", "4", "好", "R&D"]),
        st.sampled_from([0, 0, 0, 0.1, 1.5]),
        st.sampled_from([0, 0.1, 0.3, 0.9]),
    ),
    min_size=1,
    max_size=120,
)


@given(SPEECH)
def test_cues_are_readable_and_hold_every_word(speech):
    words, at = [], 0.0
    for text, pause_s, length_s in speech:
        words += said(text, at + pause_s, each=length_s)
        at = words[-1].end + 0.001
    for cues in subrip_cues(written("srt", words)), webvtt_cues(written("vtt", words)):
        shown = "".join("".join(text.split()) for *_, text in cues).replace("&amp;", "&")
        assert shown == "".join(word.text for word in words)
        assert all(0 < end - start <= 7000 for start, end, _ in cues)
        assert all(a[1] <= b[0] for a, b in pairwise(cues))
        lines = [text.replace("&amp;", "&").split("\n") for *_, text in cues]
        assert all(len(two) <= 2 and max(map(cell_len, two)) <= 42 for two in lines)


def test_a_short_cue_stays_for_a_second_unless_the_next_or_the_end_comes():
    words = [*said("Yes."), *said("No.", 2), *said("Maybe.", 2.6)]
    cues = subrip_cues(written("srt", words, duration_s=3))
    assert cues == [(0, 1000, "Yes."), (2000, 2600, "No."), (2600, 3000, "Maybe.")]


@pytest.mark.parametrize(("format_", "tiers_of"), [("eaf", elan_tiers), ("textgrid", praat_tiers)])
def test_editors_get_tiers_with_no_overlap(format_, tiers_of):
    words = [*said("Hello there.", 0.5), *said("Sí.", 0.9, language="es", speaker="Ana")]
    hits = [hit("hello there", 0.5, 1.1), hit("there", 0.8, 1.1)]
    assert tiers_of(written(format_, words, hits, 5)) == {
        "utterances": [(500, 1100, "Hello there.")],
        "words": [(500, 800, "Hello"), (800, 1100, "there.")],
        "language": [(500, 1100, "en")],
        "hits": [(500, 1100, "hello there (0.93)")],
        "hits 2": [(800, 1100, "there (0.93)")],
        "Ana - utterances": [(900, 1200, "Sí.")],
        "Ana - words": [(900, 1200, "Sí.")],
        "Ana - language": [(900, 1200, "es")],
    }
    assert tiers_of(written(format_)) == {"utterances": []}


def test_users_text_stays_text():
    hits = [hit('<b>"a"\x00</b> --> {\\an8}\n\n2\t& b', 1, 2)]
    plain = '<b>"a" </b> --> {\\an8} 2 & b (0.93)'
    assert elan_tiers(written("eaf", (), hits))["hits"] == [(1000, 2000, plain)]
    assert praat_tiers(written("textgrid", (), hits))["hits"] == [(1000, 2000, plain)]
    assert written("labels", (), hits) == f"1.000000\t2.000000\t{plain}\n"
    for format_, cues_of in [("srt", subrip_cues), ("vtt", webvtt_cues)]:
        assert len(cues_of(text := written(format_, (), hits))) == text.count("-->") == 1
        assert "<b>" not in text


@pytest.mark.parametrize("format_", ["srt", "vtt", "eaf", "textgrid", "labels", "json"])
def test_the_extension_chooses_and_we_read_what_we_write(format_, tmp_path):
    (words := tmp_path / "a.ctm").write_text(ctm("please enter your password"))
    phonotact("find", words, "--transcript", out := tmp_path / f"a{EXTENSIONS[format_]}")
    (found,) = json.loads(phonotact("find", out, "your password", "--json").out)["hits"]
    assert (found["recording"], found["context"]) == ("a", "please enter your password")


def test_hits_go_to_a_file_for_each_recording(tmp_path):
    lines = [f"{name} 1 1.0 0.5 password\n" for name in ("one", "../two")]
    (words := tmp_path / "a.ctm").write_text("".join(lines))
    phonotact("find", words, "password", "--out", tmp_path / "hits", "--to", "labels")
    files = sorted((tmp_path / "hits").iterdir())
    assert [file.name for file in files] == ["%2E.%2Ftwo.labels.txt", "one.labels.txt"]
    assert files[1].read_text().startswith("1.000000\t1.500000\tpassword (")
    for out, cause in [("hits.srt", "Name a folder"), ("hits.doc", "must end in")]:
        assert cause in phonotact("find", words, "password", "--out", tmp_path / out, status=2).err


def test_posted_and_stored_speech_give_the_same_files(emptied):
    speech, calls = {"words": ctm("enter your password")}, "/v1/collections/calls"
    for id_ in "ab":
        emptied.put(f"{calls}/recordings/{id_}", json=speech).raise_for_status()
    sought = {"terms": ["password"]}
    for format_ in ("textgrid", "labels", "txt"):
        asked = {"format": format_}
        posted = emptied.post("/v1/terms", params=asked, json=speech | {"transcript": True})
        stored = emptied.get(f"{calls}/transcript", params=asked | {"recording": "a"})
        assert "enter your password" in stored.text == posted.text
        posted = emptied.post("/v1/terms", params=asked, json=speech | sought)
        stored = emptied.post(f"{calls}/search", params=asked, json=sought | {"recordings": ["b"]})
        assert "password (" in stored.text == posted.text
    several = emptied.post(f"{calls}/search?format=srt", json=sought)
    assert (several.status_code, several.json()["field"]) == (422, "format")
    printed = phonotact("collections", "transcript", "calls").out
    assert printed == "".join(f"==> {id_} <==\nenter your password\n" for id_ in "ab")
    assert "password (" in phonotact("search", "calls", "password", "--to", "txt").out


@pytest.mark.parametrize(
    "text",
    [
        "1.000000\t1.500000\thello\n2.000000\t2.000000\tthere\n",
        "\ufeff2,000000\t2,000000\tthere\r\n\\\t100,0\t3000,0\r\n1,000000\t1,500000\thello\r\n",
        "0.2\t0.4\t\n1\t1.5\thello\n2\t2.3\tthere",
    ],
)
def test_audacitys_labels_are_read_as_it_saves_them(text):
    (lattice,) = read(Output(text.encode()))
    transcript = Transcript.of(lattice)
    assert transcript.words == ["hello", "there"]
    assert transcript.middle_s == pytest.approx([1.25, 2.15])


@pytest.mark.parametrize("line", ["2.000000 there", "3.000000\t2.000000\tthere"])
def test_a_bad_label_is_refused_with_its_line(line):
    with pytest.raises(FormatError) as raised:
        read(Output(f"1.000000\t1.500000\thello\n{line}\n"))
    assert raised.value.line == 2
