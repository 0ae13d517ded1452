import gzip
import json
import unicodedata

import pytest

from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import as_words
from phonotact.lattice.spans import merge, spans_of
from tests.builders import ctm, read_one, spoken
from tests.formats.samples import ALL, KALDI, ONE_BEST, WITH_CHOICES, kaldi_binary

SAVINGS = {
    "as written": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: (
        gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode())
    ),
    "bom": lambda text: text.encode("utf-8-sig"),
    "bom in a string": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "capitals": lambda text: text.replace("hello", "HELLO").replace("café", "CAFÉ").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


def words(lattice):
    lattice = as_words(lattice)
    spans = zip(*merge(spans_of(lattice)).spans, strict=True)
    return {lattice.symbols[k]: pytest.approx([a, b, p], abs=1e-3) for k, a, b, p in spans if k}


def expected(name):
    if name in ONE_BEST:
        return {"hello": [0.1, 0.5, 1], "café": [0.5, 1, 1]}
    return {"hello": [0.1, 0.5, 0.75], "yellow": [0.1, 0.5, 0.25], "café": [0.5, 1, 1]}


@pytest.mark.parametrize("name", ALL)
def test_every_format_gives_the_same_words_however_it_was_saved(name):
    text, options = ALL[name]
    for saving, save in SAVINGS.items():
        assert words(read_one(save(text), **options)) == expected(name), saving


@pytest.mark.parametrize(
    "saving", ["crlf", "blank lines", "tabs", "trailing spaces", "bom in a string"]
)
def test_kaldis_tables_survive_too(saving):
    text, options = WITH_CHOICES["sausage"]
    saved = {name: SAVINGS[saving](options[name]) for name in ("symbols", "times")}
    tables = {name: own if isinstance(own, str) else own.decode() for name, own in saved.items()}
    assert words(read_one(text, **options | tables)) == expected("sausage")


def test_a_binary_archive_gives_each_utterance():
    first, second = read(Output(kaldi_binary(b"one") + kaldi_binary(b"two"), ReadOptions(**KALDI)))
    assert (first.origin.recording, second.origin.recording) == ("one", "two")
    assert words(second) == expected("sausage")


def test_node_time_overrides_the_dialect():
    stripped = WITH_CHOICES["pocketsphinx"][0].partition("\n")[2]
    assert words(read_one(stripped, node_time="start")) == expected("pocketsphinx")
    assert words(read_one(stripped, node_time="end"))["café"] == [0.1, 0.5, 1]


def test_a_word_on_the_last_node_is_kept():
    lattice = read_one(WITH_CHOICES["pocketsphinx"][0].replace("!SENT_END", "bye"))
    assert spoken(lattice)[-1] == ("bye", 1.0, 1.3, 1.0)
    assert "no end time" in lattice.origin.notes[0]


def test_an_unclosed_quote_is_part_of_an_slf_word():
    text = "N=3 L=2\nI=0 t=0\nI=1 t=1\nI=2 t=2\nJ=0 S=0 E=1 W='em v=1\nJ=1 S=1 E=2 W=\\'TIS"
    assert [word for word, *_ in spoken(read_one(text))] == ["'em", "'TIS"]


def test_recordings_and_channels_are_kept_apart():
    lattices = read(
        Output(ctm("a", "x", "A") + ctm("b", "y", "A") + ctm("c", "x", "B") + ctm("d", "x", "A", 1))
    )
    found = {(own.origin.recording, own.origin.channel): own.symbols[1:] for own in lattices}
    assert found == {("x", "A"): ("a", "d"), ("y", "A"): ("b",), ("x", "B"): ("c",)}


def test_a_stream_of_slf_lattices_is_named_for_its_file():
    text = WITH_CHOICES["sphinx4"][0]
    lattices = read(Output(f"{text}\n{text}", file_name="calls/day.1.lat.gz"))
    assert [lattice.origin.recording for lattice in lattices] == ["day.1-1", "day.1-2"]


def test_segments_and_offset_give_recording_time():
    text = ctm("second", "u2") + ctm("first", "u1")
    lattice = read_one(text, segments="u1 call 10 12\nu2 call 20.5 22\n", offset=100.0)
    assert lattice.origin.recording == "call"
    assert spoken(lattice) == [("first", 110, 110.3, 1), ("second", 120.5, 120.8, 1)]


def test_ctm_alternatives_share_the_posterior():
    text = (
        "r 1 * * <ALT_BEGIN>\nr 1 0 1 it 0.8\nr 1 * * <ALT>\nr 1 0 1 at\nr 1 * * <ALT_END>\nr 1 1 "
        "1 home"
    )
    assert spoken(read_one(text)) == [("at", 0, 1, 0.5), ("it", 0, 1, 0.4), ("home", 1, 2, 1)]


def test_ctm_confidences_that_are_not_probabilities_are_not_used():
    lattice = read_one("r 1 0 1 a -12.4\nr 1 1 1 b 0.5")
    assert lattice.posterior.tolist() == [1, 1]
    assert "not used" in lattice.origin.notes[0]


def test_numbers_without_times_are_kept_and_estimated():
    said = [
        {"word": "pay", "start": 1, "end": 2},
        {"word": "40"},
        {"word": "50"},
        {"word": "now", "start": 3, "end": 4},
    ]
    lattice = read_one(json.dumps({"segments": [{"words": said}]}))
    assert spoken(lattice)[1:3] == [("40", 2, 2.5, 1), ("50", 2.5, 3, 1)]
    assert "estimates" in lattice.origin.notes[0]


def test_a_character_split_between_whisper_cpp_tokens_is_joined():
    token = b'{"text": "%s", "offsets": {"from": %d, "to": %d}, "p": 0.5}'
    tokens = b",".join([token % (b" caf\xc3", 0, 100), token % (b"\xa9", 100, 200)])
    assert spoken(read_one(b'{"transcription": [{"tokens": [%s]}]}' % tokens)) == [
        ("café", 0, 0.2, 0.5)
    ]


def test_the_callers_units_choose_the_level():
    lattice = read_one(ONE_BEST["mlf of two levels"][0], units="phones")
    assert [phone for phone, *_ in spoken(lattice)] == ["h", "ow", "k"]


def test_allosaurus_phones_last_until_the_next():
    lattice = read_one("0.210 0.045 æ (0.6) <blk> (0.3)\n0.300 0.045 tʃ (0.9)\n")
    assert spoken(lattice) == [("æ", 0.21, 0.3, 0.6), ("tʃ", 0.3, 0.45, 0.9)]
    assert not read_one("æ (0.6) ɛ (0.1) | l (0.7)").origin.timed


@pytest.mark.parametrize(
    "text", ["HH AH0 L OW1", "h @ l @U", "h ə l oʊ", "{ 2 9 s 6", "[noise] a b", "a b\nc d"]
)
def test_a_phone_string_is_one_utterance_without_times(text):
    lattice = read_one(text)
    assert lattice.n_arcs == len(text.split())
    assert not lattice.origin.timed


def test_kaldis_text_has_an_utterance_a_line():
    lattices = read(Output("utt01 a b\nutt02 c\n"))
    assert [(own.origin.recording, own.n_arcs) for own in lattices] == [("utt01", 2), ("utt02", 1)]


def test_a_stated_charset_is_used():
    assert read_one(ctm("你好").encode("gb2312"), charset="gb2312").symbols == ("", "你好")
