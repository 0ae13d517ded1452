"""The beam search and its guards, on a made-up decoder; and the cutting of speech into chunks."""

import numpy as np
import pytest

from phonotact.arrays import softmax
from phonotact.decoded.ctc import BLANK, MAX_COST, N_LETTER_UNITS, between_boundaries, letter_units
from phonotact.language.chunks import with_context
from phonotact.lattice import Origin
from phonotact.recognizers.whisper import beam
from phonotact.recognizers.whisper.attention import HEAD_SIZE, attend
from phonotact.recognizers.whisper.hypotheses import choose_words, to_lattice

WORDS = ["", "<start>", "pay", "the", "bill", "pill", "now"]
END, START = 0, 1


def decoder(following):
    """A `beam.Step` in which each word's probability depends on the one before."""

    def step(_chunk, token, _position, _ancestry, asked):
        table = np.full((len(asked), len(WORDS)), 1e-9)
        for row, last in zip(table, token[asked], strict=True):
            for word, probability in following.get(WORDS[last], {}).items():
                row[WORDS.index(word)] = probability
        best = np.argsort(-table, axis=1)[:, :3]
        return np.log(np.take_along_axis(table, best, axis=1)), best

    return step


def spell(tokens):
    return [(WORDS[token], k) for k, token in enumerate(tokens, 1) if token != END]


def transcribe(following, said):
    """With a CTC head that heard `said`, a letter every 60 ms, and cannot tell b from p."""
    units = between_boundaries([letter_units(word) for word in said.split()]) if said else []
    letters = np.full((3 * max(len(units), 30), N_LETTER_UNITS), MAX_COST, np.uint8)
    letters[:, BLANK] = 0
    for row, unit in enumerate(units):
        letters[3 * row, [BLANK, unit]] = MAX_COST, 0
    b, p = letter_units("bp")
    letters[:, [b, p]] = letters[:, [b, p]].min(axis=1, keepdims=True)
    (outcome,) = beam.search(decoder(following), [[START]], [40], END)
    return choose_words(outcome, spell, letters, 2 * np.arange(len(letters)))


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


def test_a_doubtful_chunk_follows_its_neighbours_and_a_clear_one_does_not():
    log_likelihood = np.array([[9.0, 0, 0], [0, 0.5, 0], [9, 0, 0], [0, 0, 9], [9, 0, 0]])
    assert with_context(log_likelihood, np.full(3, 0.1)).argmax(axis=1).tolist() == [0, 0, 0, 2, 0]


def test_chunks_end_at_pauses_unless_they_would_be_too_short(whisper):
    from phonotact.audio.voice import VoiceActivity
    from phonotact.recognizers.whisper.chunks import speech_chunks

    #  0 s: 3 s of speech | 1 s | 0.4 s of speech | 0.2 s | 2 s of speech | 5 s | 40 s of speech
    is_speech = np.repeat([1, 0, 1, 0, 1, 0, 1], [300, 100, 40, 20, 200, 500, 4000]).astype(bool)
    first, second, *rest = speech_chunks(VoiceActivity(is_speech, np.zeros(len(is_speech))))
    assert (first[0], first[-1], second[0], second[-1]) == pytest.approx((0, 300, 400, 660), abs=15)
    assert sum(map(len, rest)) >= 3990
    assert max(map(len, rest)) <= 1350


def test_attention_equals_a_softmax_over_what_each_query_sees():
    random = np.random.default_rng(0)
    queries = random.normal(0, 3, (6, 2, HEAD_SIZE)).astype(np.float32)
    entries = random.normal(0, 1, (40, 2, 2, HEAD_SIZE)).astype(np.float32)
    log_counts = random.uniform(0, 4, 40).astype(np.float32)
    offsets, is_seen = np.array([0, 3, 4, 6]), random.random((3, 40)) < 0.4
    scores = np.einsum("nhi,mhi->nhm", queries, entries[:, 0]) / np.sqrt(HEAD_SIZE) + log_counts
    weights = softmax(np.where(is_seen.repeat(np.diff(offsets), 0)[:, None], scores, -np.inf))
    expected = np.einsum("nhm,mhi->nhi", weights, entries[:, 1])
    found = attend(queries, offsets, is_seen, entries, log_counts)
    assert found == pytest.approx(expected, abs=1e-4)
