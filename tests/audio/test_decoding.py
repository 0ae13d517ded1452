"""The beam search and its guards, on a made-up decoder; and the cutting of speech into segments."""

import numpy as np
import pytest

from phonotact.arrays import softmax
from phonotact.audio.activity import VoiceActivity
from phonotact.decoded.ctc import BLANK, MAX_COST, N_LETTER_UNITS, between_boundaries, letter_units
from phonotact.decoded.timeline import LanguageTimeline
from phonotact.lattice import Origin
from phonotact.recognizers.whisper import beam
from phonotact.recognizers.whisper.attention import (
    HEAD_SIZE,
    Memory,
    attend_to_frames,
    attend_to_tokens,
)
from phonotact.recognizers.whisper.hypotheses import choose_words, to_lattice
from phonotact.recognizers.whisper.prefix import PrefixScorer
from phonotact.recognizers.whisper.segments import Segment, segments_of
from phonotact.recognizers.whisper.softmax import best_tokens

WORDS = ["", "<start>", "pay", "the", "bill", "pill", "now", "45", "4", "four"]
END, START = 0, 1


def decoder(following):
    """A `beam.Step` in which each word's probability depends on the one before."""

    def step(_segment, token, _position, _ancestry, asked):
        table = np.full((len(asked), len(WORDS)), 1e-9)
        for row, last in zip(table, token[asked], strict=True):
            for word, probability in following.get(WORDS[last], {}).items():
                row[WORDS.index(word)] = probability
        best = np.argsort(-table, axis=1)[:, :3]
        return np.log(np.take_along_axis(table, best, axis=1)), best

    return step


def spell(tokens):
    return [(WORDS[token], k) for k, token in enumerate(tokens, 1) if token != END]


def heard(said):
    """The costs of a CTC head that heard `said`, a letter every 60 ms, and cannot tell b from p."""
    units = between_boundaries([letter_units(word) for word in said.split()]) if said else []
    letters = np.full((3 * max(len(units), 30), N_LETTER_UNITS), MAX_COST, np.uint8)
    letters[:, BLANK] = 0
    for row, unit in enumerate(units):
        letters[3 * row, [BLANK, unit]] = MAX_COST, 0
    b, p = letter_units("bp")
    letters[:, [b, p]] = letters[:, [b, p]].min(axis=1, keepdims=True)
    return letters


def transcribe(following, said):
    letters = heard(said)
    vocabulary = beam.Vocabulary(lambda token: f" {WORDS[token]}".encode(), END)
    job = beam.Job([START], PrefixScorer(letters, "en"), max_tokens=40)
    (outcome,) = beam.search(decoder(following), [job], vocabulary)
    return choose_words(outcome, spell, "en", letters, 2 * np.arange(len(letters)))


def test_an_alternative_keeps_its_posterior_and_words_get_their_times():
    following = {
        "<start>": {"pay": 1},
        "pay": {"the": 1},
        "the": {"bill": 0.75, "pill": 0.25},
        "bill": {"now": 1},
        "pill": {"now": 1},
        "now": {"": 1},
    }
    found = transcribe(following, "pay the bill now")
    assert found.words == ["pay", "the", "bill", "now"]
    assert (found.start_s[2], found.end_s[2]) == pytest.approx((0.54, 0.72), abs=0.07)
    lattice = to_lattice([found], Origin())
    posterior = dict(zip(np.array(lattice.symbols)[lattice.label], lattice.posterior, strict=True))
    assert posterior == pytest.approx({"pay": 1, "the": 1, "bill": 0.75, "pill": 0.25, "now": 1})


def test_a_loop_is_cut_to_what_was_heard():
    following = {"<start>": {"pay": 1}, "pay": {"now": 1}, "now": {"pay": 0.999, "": 0.001}}
    assert transcribe(following, "pay now").words == ["pay", "now"]
    assert len(transcribe(following, "pay now " * 4).words) >= 6


def test_text_over_silence_is_dropped():
    following = {"<start>": {"pay": 1}, "pay": {"the": 1}, "the": {"bill": 1}, "bill": {"": 1}}
    assert transcribe(following, "").words == []


def test_a_text_that_stops_early_does_not_prune_the_whole_one():
    following = {
        "<start>": {"now": 1},
        "now": {"": 0.995, "pay": 0.005},
        "pay": {"the": 1},
        "the": {"bill": 1},
        "bill": {"": 1},
    }
    assert transcribe(following, "now pay the bill").words == ["now", "pay", "the", "bill"]
    assert transcribe(following, "now").words == ["now"]


def test_digits_said_one_by_one_are_words_and_have_no_rival_in_their_own_names():
    following = {"<start>": {"45": 1}, "45": {"4": 0.6, "four": 0.4}, "4": {"": 1}, "four": {"": 1}}
    found = transcribe(following, "four five four")
    assert (found.words[:2], found.alternatives) == (["4", "5"], [])
    assert found.end_s[1] == pytest.approx(0.59, abs=0.03)
    assert transcribe(following, "forty five four").words[0] == "45"


def left_to_pay(said, *pieces):
    """What the whole of `said` costs after these pieces of text, against the empty text."""
    scorer = PrefixScorer(heard(said), "en")
    paths = scorer.empty
    for piece in pieces:
        paths, _ = scorer.extend(paths, piece)
    return paths[-1] / scorer.empty[-1]


def test_digits_and_other_scripts_cover_a_few_letters_each():
    assert left_to_pay("seven", b" 7") <= 0
    # A figure covers no more than its name, whose share depends on the weights.
    long = "seven and then a long sentence"
    assert left_to_pay(long, b" 7") == pytest.approx(left_to_pay(long, b" seven"))
    assert left_to_pay(long, b" 7") > 0.4
    assert left_to_pay("tokyo", "東京".encode()[:2], "東京".encode()[2:]) == 0
    assert left_to_pay("da", " да".encode()) <= 0 < left_to_pay("da", " нет".encode())


def test_speech_under_no_word_is_a_gap(whisper):
    from phonotact.recognizers.whisper.transcriber import Heard, Transcribed

    letters = heard("pay the bill that was never written now")
    following = {"<start>": {"pay": 1}, "pay": {"the": 1}, "the": {"bill": 1}, "bill": {"": 1}}
    words = transcribe(following, "pay the bill")
    result = Transcribed(Heard(Segment(np.arange(2 * len(letters)), "en"), letters, letters), words)
    assert result.wordless == [pytest.approx((0.84, 2.34))]


def test_segments_end_where_the_language_changes_and_are_otherwise_long():
    #  3 s of English | 1 s | 4 s of English, then at once 2 s of Spanish | 5 s | 40 s of English
    is_speech = np.repeat([1, 0, 1, 0, 1], [300, 100, 600, 500, 4000]).astype(bool)
    start_s, end_s = np.array([[0, 3], [4, 8], [8, 10], [15, 55.0]]).T
    timeline = LanguageTimeline(start_s, end_s, ("en", "es"), np.eye(2)[[0, 0, 1, 0]], 55)
    first, second, *rest = segments_of(VoiceActivity(is_speech, np.zeros(5500)), timeline)
    assert (first.language, first.frames[0], first.frames[-1]) == ("en", 0, 799)
    assert (second.language, second.frames[0], second.frames[-1]) == ("es", 800, 1011)
    assert sum(len(segment.frames) for segment in rest) >= 4000
    assert all(500 <= len(segment.frames) <= 1500 for segment in rest)


def attention(queries, entries, bias):
    scores = np.einsum("nhi,mhi->nhm", queries, entries[:, 0]) / np.sqrt(HEAD_SIZE) + bias
    return np.einsum("nhm,mhi->nhi", softmax(scores), entries[:, 1])


@pytest.mark.parametrize("n_entries", [1, 32, 75])
def test_attention_equals_a_softmax_over_what_each_query_sees(n_entries):
    random = np.random.default_rng(0)
    queries = random.normal(0, 3, (6, 2, HEAD_SIZE)).astype(np.float32)
    entries = random.normal(0, 1, (n_entries, 2, 2, HEAD_SIZE)).astype(np.float32)
    is_seen = (random.random((6, n_entries)) < 0.4) | (np.arange(n_entries) == 0)
    expected = attention(queries, entries, np.where(is_seen, 0, -np.inf)[:, None])
    assert attend_to_tokens(queries, is_seen, entries) == pytest.approx(expected, abs=1e-4)

    log_counts = random.uniform(0, 4, n_entries).astype(np.float32)
    memory = Memory.of(entries.reshape(n_entries, -1), log_counts)
    rounded = memory.step * np.moveaxis(memory.levels, -1, 0)[:n_entries]
    assert rounded == pytest.approx(entries, abs=1e-4)
    expected = attention(queries, rounded, log_counts)
    assert attend_to_frames(queries, *memory) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("mean", [-50, 0, 50])
def test_the_best_tokens_are_those_of_a_sorted_log_softmax(mean):
    logits = np.random.default_rng(0).normal(mean, 4, (3, 1000)).astype(np.float32)
    logits[0].sort()
    logits[1, ::2] = -1e4
    expected = np.argsort(-logits, axis=1)[:, :6]
    log_probability, tokens = best_tokens(logits.copy(), 6)
    assert tokens.tolist() == expected.tolist()
    probability = np.take_along_axis(softmax(logits), expected, axis=1)
    assert log_probability == pytest.approx(np.log(probability), abs=1e-4)


def test_a_token_that_is_never_scored_could_not_have_been_kept(monkeypatch):
    odds = np.random.default_rng(0).dirichlet(np.full(len(WORDS), 0.1), len(WORDS)) + 1e-12
    following = {
        word: dict(zip(WORDS, row, strict=True)) for word, row in zip(WORDS, odds, strict=True)
    }
    found = transcribe(following, "pay the bill now forty five")
    monkeypatch.setattr(PrefixScorer, "most_gain", lambda *_: np.inf)
    whole = transcribe(following, "pay the bill now forty five")
    assert found.alternatives
    assert (found.words, found.alternatives) == (whole.words, whole.alternatives)
