"""A long passage whose windows are mostly taken from its segments."""

import numpy as np
import pytest

import phonotact
from phonotact.audio.samples import RATE
from tests.api.test_audio import samples

pytestmark = pytest.mark.usefixtures("whisper")


@pytest.fixture
def encoded_alone(monkeypatch):
    """The seconds of speech in each window that is encoded by itself."""
    from phonotact.recognizers.whisper.embedder import Embedder

    alone, lengths_s = Embedder.alone, []

    def counted(self, passage, windows, share):
        lengths_s.extend(len(frames) / 100 for frames in windows)
        return alone(self, passage, windows, share)

    monkeypatch.setattr(Embedder, "alone", counted)
    return lengths_s


def english(n_times):
    return np.tile(np.r_[samples("calls/call-1.mp3"), samples("calls/call-2.mp3")], n_times)


def test_speech_in_one_language_is_mostly_encoded_once(encoded_alone):
    audio = english(5)
    words = phonotact.transcribe(audio=(audio, RATE)).words
    assert {word.language for word in words} == {"en"}
    assert sum(encoded_alone) < 0.5 * len(audio) / RATE


def test_a_foreign_sentence_among_it_is_still_heard():
    audio = np.r_[english(4), samples("calls/call-3.mp3"), english(1)]
    (hit,) = phonotact.find(["contraseña"], audio=(audio, RATE), min_score=0.5).hits
    assert hit.language == "es"
