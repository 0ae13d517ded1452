"""What a call hears, and how soon by the call's own clock."""

from itertools import pairwise

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import phonotact
from phonotact.audio.samples import RATE
from phonotact.library import Service
from phonotact.settings import Settings
from tests.api.test_audio import samples
from tests.audio.test_crosstalk import echo
from tests.live.calls import prompt

pytestmark = pytest.mark.usefixtures("whisper")
BLOCK = RATE // 50


def told(audio, terms=(), **options):
    """By type, each event with the seconds of audio that had been sent when it came."""
    sent_s, events = 0.0, {"language": [], "words": [], "hit": []}

    def blocks():
        nonlocal sent_s
        for first in range(0, len(audio), BLOCK):
            sent_s = (first + BLOCK) / RATE
            yield audio[first : first + BLOCK]

    for event in phonotact.listen(blocks(), terms, sample_rate=RATE, **options):
        events.setdefault(event.type, []).append((event, sent_s))
    return events


def test_a_call_that_changes_language_is_followed_there_and_back():
    events = told(samples("call.mp3"), ["conference", "representantes", "password"])
    assert [event.language for event, _ in events["language"]] == ["en", "es", "en"]
    assert events["language"][0][1] < 1.7
    assert {(hit.term, hit.language) for hit, _ in events["hit"]} == {
        ("conference", "en"),
        ("representantes", "es"),
        ("password", "en"),
    }


def test_a_monologue_gives_each_word_once_and_soon():
    from phonotact.audio.voice import detect

    once = prompt()
    is_speech = detect(once).is_speech.repeat(RATE // 100)
    events = told(np.tile(once[: len(is_speech)][is_speech], 4), ["password", "pound key"])
    assert [hit.term for hit, _ in events["hit"]] == ["password", "pound key"] * 4
    assert max(sent_s - hit.end for hit, sent_s in events["hit"]) < 2.5
    words = [word for event, _ in events["words"] for word in event.words]
    assert all(one.end <= following.start + 0.011 for one, following in pairwise(words))


def test_the_head_alone_finds_terms_by_sound():
    with Service(Settings(recognizer="whisper-ctc")) as service:
        events = service.listen([prompt()], ["password", "refund"], sample_rate=RATE)
        assert [e.term for e in events if e.type == "hit" and e.decision] == ["password"]


def test_an_echo_is_no_second_hit():
    heard = np.column_stack([prompt(), echo(prompt(), 0.3, 25)]).astype(np.int16)
    events = told(heard, ["password"], channels=2)
    assert [hit.channel for hit, _ in events["hit"]] == ["1"]
    assert [event.channel for event, _ in events["language"]] == ["1"]


def test_blas_keeps_to_one_thread_while_a_call_is_recognized(monkeypatch):
    from phonotact.recognizers.live import LiveStream

    def advance(*arguments, original=LiveStream.advance):
        n_threads.update(p["num_threads"] for p in threadpool_info() if "numpy" in p["filepath"])
        return original(*arguments)

    n_threads = set()
    monkeypatch.setattr(LiveStream, "advance", advance)
    with threadpool_limits(2, "blas"):
        told(prompt())
    assert n_threads == {1}
