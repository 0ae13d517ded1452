"""What goes and what stays, in posted speech."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phonotact
from phonotact.audio.degrade import telephone
from phonotact.audio.tones import key_tones
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import (
    MAX_COST,
    N_LETTER_UNITS,
    CtcPosteriors,
    between_boundaries,
    letter_units,
)
from phonotact.decoded.embeddings import Embeddings
from phonotact.decoded.spans import TimeSpan
from phonotact.decoded.taught import TaughtRows
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Origin
from phonotact.lattice.labels import REDACTED
from phonotact.lattice.posteriors import best_arcs
from phonotact.models.folder import load_once
from phonotact.recognizers.protocol import AudioChannel
from phonotact.redaction.audio import find_tones
from phonotact.redaction.erase import erase
from phonotact.redaction.findings import Redaction, find
from tests.builders import ctm, graphs, read_one, slf, spoken

KEYS = {"1": (697, 1209), "5": (770, 1336), "9": (852, 1477), "0": (941, 1336)}


def left(words, redact=("numbers",), **fields):
    found = phonotact.find(["a"], words=words, redact=redact, transcript=True, **fields).transcript
    return " ".join("#" if word.text == REDACTED else word.text for word in found)


def dialled(keys, tone_s=0.05, rate=16_000, shift=1.0):
    time_s = np.arange(round(tone_s * rate))[:, None] / rate
    tones = (3000 * np.sin(2 * np.pi * shift * time_s * KEYS[key]).sum(axis=1) for key in keys)
    return np.concatenate([np.r_[np.zeros(rate // 5), tone] for tone in tones]).astype(np.int16)


@pytest.mark.parametrize(
    "said",
    [
        "4111111111111111",
        "4111-1111 1111, 1111.",
        "four one one one",
        "forty five thirty-two",
        "two thousand and five",
        "double four oh 7",
        "triple eight six",
        "for one one seven",
        "four one sex one",
        "four one blah seven",
        "four five um okay three two",
        "4111 1111 1111 blah blah blah blah 1111",
        "4111 1111 1111 111 and the last is two",
        "cuatro cinco treinta y dos",
        "quatre-vingt-dix-sept soixante et onze",
        "fünfundvierzig zwo drei",
        "viertausendfünfhundert",
        "сорок пять ноль восемь",
        "四 五 幺 二",
        "चार पाँच तीन दो",
        "٤٥٣٢",
        "dört beş on iki",
        "fire fem tre null",
        "neljä viisi kolme kaksi",
    ],
)
def test_four_digits_go_however_they_are_said(said):
    assert left(ctm(f"my card is {said} and thank you")) == "my card is # and thank you"


@pytest.mark.parametrize(
    "said",
    [
        "room one two three please",
        "two hundred and fifty five pounds",
        "quatre-vingt-dix-sept euros",
        "20 or 30 people came",
        "a million thanks for two of them",
        "it went on on 25 March",
        "one for you and two for me",
    ],
)
def test_fewer_digits_stay(said):
    assert left(ctm(said)) == said


def test_a_run_spans_its_pauses_and_another_speakers_words_but_not_a_silence():
    assert left(ctm("pin 4 5") + ctm("3 2 thanks again", start=4)) == "pin # thanks again"
    assert left(ctm("page 45") + ctm("32 people", start=9)) == "page 45 32 people"
    turns = [("a", "pin 4 5"), ("b", "let me just type those in"), ("a", "3 2 thanks again")]
    cues = (
        f"00:0{k}.000 --> 00:0{k + 1}.000\n<v {who}>{text}" for k, (who, text) in enumerate(turns)
    )
    assert left("\n\n".join(["WEBVTT", *cues])) == "pin # thanks again"


def test_digits_in_the_alternatives_count():
    pairs = [("it's", "it's"), ("fog", "four"), ("hive", "five"), ("tea", "three"), ("do", "two")]
    arcs = [(k, k + 1, w, p) for k, pair in enumerate(pairs) for w, p in zip(pair, (0.7, 0.3))]  # noqa: B905
    lattice = slf([0.3 * k for k in range(6)], arcs)
    assert left(lattice) == "it's #"
    assert not phonotact.find(["four five", "fog"], words=lattice, redact=["numbers"]).hits


@pytest.mark.parametrize(("said", "n_found"), [("seven eight one nine", 1), ("seven eight one", 0)])
def test_digits_that_only_the_head_heard_count_like_alternatives(said, n_found):
    units = between_boundaries([letter_units(word) for word in said.split()])
    letters = np.full((len(units), N_LETTER_UNITS), MAX_COST, np.uint8)
    letters[range(len(units)), units] = 0
    posteriors = CtcPosteriors(6 * np.arange(len(units)), letters, letters[:, :2])
    words = read_one(ctm("heaven gate on time", step=0.33))
    channel = DecodedChannel(words.origin, words, posteriors=posteriors)
    assert len(find(load_once(None), [channel], Redaction(numbers=True))) == n_found


def test_the_other_channel_loses_the_echo_and_another_recording_nothing():
    call = ctm("it is 4 5 3 2", start=1) + ctm("hello", channel="2")
    call += ctm("tree", channel="2", start=2.9) + ctm("thanks", channel="2", start=5)
    assert left(call + ctm("unrelated", "other", start=2)) == "it is # hello # thanks unrelated"


def test_a_run_takes_in_the_speech_beside_it_that_got_no_words():
    words = read_one(ctm("it is") + ctm("4 5 3 2", start=10) + ctm("thanks", start=30))
    start_s = np.array([0, 6, 10, 13, 16, 25, 30])
    speech = LanguageTimeline(start_s, start_s + 1, ("en",), np.ones((7, 1)), 31)
    channel = DecodedChannel(words.origin, words, timeline=speech)
    (finding,) = find(load_once(None), [channel], Redaction(numbers=True))
    assert finding[1:] == ((6, 17), (4.5, 18.5), (0.6, 30))


def test_a_users_terms_go_by_word_and_by_sound():
    words = ctm("ask for Jane Kowalsky", step=0.5) + ctm("about refunds or 4532", start=3)
    redact = [{"text": "jane kowalski"}, {"text": "refund", "forms": True}]
    assert left(words, redact) == "ask for # about # or 4532"
    for wrong in (["number"], [{"text": "..."}]):
        with pytest.raises(phonotact.InputError, match="redact"):
            left(words, wrong)


@given(graphs(), st.lists(st.integers(0, 40), min_size=2, max_size=4, unique=True))
def test_erasing_keeps_a_lattice_whole_and_its_other_arcs_as_they_were(graph, edges):
    lattice, edges_s = read_one(slf(*graph)), [0.05 + 0.1 * edge for edge in sorted(edges)]
    spans = [TimeSpan(*edges_s[k : k + 2]) for k in range(0, len(edges) - 1, 2)]
    after = erase(DecodedChannel(lattice.origin, lattice), spans).words
    arcs = spoken(after)
    outside = [a for a in spoken(lattice) if all(a[2] < s.start_s or a[1] > s.end_s for s in spans)]
    assert [arc for arc in arcs if arc[0] != REDACTED] == outside
    assert {*after.symbols} <= {"", *(arc[0] for arc in arcs)}
    assert (after.source < after.target).all() and (np.diff(after.source) >= 0).all()
    path = after.select(best_arcs(after))
    assert (path.target[:-1] == path.source[1:]).all()
    n_reached = sum(span.start_s <= lattice.duration_s for span in spans)
    assert [arc[0] for arc in spoken(path)].count(REDACTED) == n_reached


def test_every_output_of_a_recognizer_is_erased():
    frame, costs = np.arange(0, 300, 50), np.zeros((6, 28), np.uint8)
    words = read_one(ctm("a b c", step=1))
    channel = DecodedChannel(
        words.origin,
        words,
        phones={"p": words},
        embeddings={"e": Embeddings.untimed(np.array([[0.0], [9.0], [3.0]]), 1)},
        posteriors=CtcPosteriors(frame, costs, costs),
        taught=(TaughtRows(None, frame, costs, costs[:, 0]),),
        wordless=(TimeSpan(0.5, 1.5),),
    )
    after = erase(channel, [TimeSpan(1, 1.99)])
    assert [arc[0] for arc in spoken(after.words) + spoken(after.phones["p"])] == [
        "a",
        REDACTED,
        "c",
        "a",
        "c",
    ]
    for rows in (after.posteriors, *after.taught):
        assert rows.frame.tolist() == [0, 50, 200, 250]
    assert (after.embeddings["e"].vectors.ravel().tolist(), after.wordless) == (
        [0, 4, 3],
        ((0.5, 1),),
    )
    # A field that is added to a channel must be erased too, or be listed here as holding no words.
    untouched = {name for name, value in vars(after).items() if value is vars(channel)[name]}
    assert untouched == {"origin", "remarks", "timeline", "audio_end_s"}


def test_key_tones_are_found_alone_and_under_speech_and_speech_has_none(whisper):
    from tests.api.test_audio import samples

    speech = samples("call.mp3")
    assert len(key_tones(speech)) == 0
    for tones in (dialled("1590"), telephone(dialled("1590", shift=1.015))):
        assert key_tones(tones)[:, 0] / 16_000 == pytest.approx([0.2, 0.45, 0.7, 0.95], abs=0.03)
    mixed = dialled("15901590", tone_s=0.1)
    mixed[16_000:] += speech[16_000 : len(mixed)] // 2
    (finding,) = find_tones([AudioChannel(Origin(), mixed, offset_s=10)])
    assert finding.said == pytest.approx((10.2, 12.4), abs=0.05)
