"""The voice detector, on the example recordings and on sounds that are not speech."""

import hashlib
import os

import numpy as np
import pytest

if not os.environ.get("CI"):  # there, a missing package must fail
    pytest.importorskip("onnxruntime")

from scipy.signal import fftconvolve, lfilter

from phonotact.audio import voice
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.decode import decode
from phonotact.audio.degrade import telephone
from phonotact.audio.samples import RATE
from phonotact.bundled import EXAMPLES

TIME_S = np.arange(10 * RATE) / RATE


def pcm(values):
    return np.rint(values).clip(-32768, 32767).astype(np.int16)


def tone(hertz, on_s, period_s):
    return 5000 * sum(np.sin(2 * np.pi * f * TIME_S) for f in hertz) * (TIME_S % period_s < on_s)


def melody():
    """Plucked notes, each with six harmonics."""
    pitch = 220 * 2 ** (np.random.default_rng(0).integers(0, 13, 25) / 12)
    phase = 2 * np.pi * pitch[(TIME_S / 0.4).astype(int)] * TIME_S
    return 6000 * np.exp(-6 * (TIME_S % 0.4)) * sum(np.sin(k * phase) / k for k in range(1, 7))


def waves():
    noise = np.random.default_rng(0).standard_normal(len(TIME_S))
    return 3000 * noise * (1 + np.sin(2 * np.pi * 2 * TIME_S))


@pytest.fixture(scope="module")
def speech():
    return decode((EXAMPLES / "spanish.mp3").read_bytes()).channels[0][: len(TIME_S)]


def test_the_weights_are_those_that_their_makers_published():
    assert hashlib.sha256(voice.WEIGHTS.read_bytes()).hexdigest() == voice.WEIGHTS_SHA256


@pytest.mark.parametrize(
    "sound",
    [tone([770, 1336], 0.12, 0.22), tone([480, 620], 0.25, 0.5), melody(), waves(), 0 * TIME_S],
    ids=["keypad", "busy", "melody", "waves", "silence"],
)
def test_sounds_are_not_speech(sound):
    assert not voice.detect(pcm(sound)).is_speech.any()


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x / 300, telephone, lambda x: x + melody() * x.std() / melody().std() / 2],
    ids=["50 dB down", "telephone", "over music"],
)
def test_speech_is_heard(speech, spoil):
    clean, spoilt = (voice.detect(pcm(x)).is_speech for x in (speech, spoil(speech)))
    assert clean.mean() > 0.85
    assert spoilt[clean].mean() > 0.95


def test_speech_with_no_bass_is_heard_through_a_poor_codec(shared):
    from benchmarks.clips import labelled

    clip = labelled(shared / "data/lid/dev", ["u00412"])[0][1]
    clean = voice.detect(clip).is_speech
    assert voice.detect(telephone(clip, "g726")[: len(clip)]).is_speech[clean].mean() > 0.7


def test_digits_at_an_even_pace_in_noise_are_heard_in_a_recording_and_live(shared):
    from benchmarks.redaction import in_talk, sentences

    cards, talk = (sentences(shared / "data" / name / "dev") for name in ("cards", "accents"))
    heard = []
    for _, samples, spans in in_talk(cards, talk, 16):
        recent, live = voice.RecentSpeech(), np.zeros(len(samples) // 160, np.bool_)
        for first in range(0, len(samples), voice.TICK):
            recent.accept(samples[first : first + voice.TICK])
            live[recent.first_frame :][: recent.activity.n_frames] = recent.activity.is_speech
        middles = np.rint(100 * np.mean(spans, axis=1)).astype(int)
        heard.append([voice.detect(samples).is_speech[middles], live[middles]])
    assert (np.mean(heard, axis=(0, 2)) > 0.99).all()


def test_speech_after_music_starts_on_time(speech):
    runs = voice.detect(np.r_[pcm(melody()), speech]).runs(min_pause_s=1)
    assert runs.shape == (1, 2)
    assert 980 <= runs[0, 0] <= 1030


def test_doubtful_speech_counts_only_near_sure_speech():
    sure, likely, possible, second = [1.0] * 3, [0.4], [0.15], [0.0] * 31
    probability = np.array(
        sure + possible + second + likely + second + possible + second * 5 + likely
    )
    assert np.flatnonzero(voice.decide(probability)).tolist() == [0, 1, 2, 3, 35]


def test_a_far_voice_is_heard_between_the_turns_of_a_near_one(speech):
    rng, is_far = np.random.default_rng(0), TIME_S % 3 >= 1.5
    room = lfilter([1], [1, -0.85], rng.standard_normal(RATE) * np.logspace(0, -4, RATE))
    far = fftconvolve(speech * is_far, room)[: len(speech)]
    hum = lfilter([1], [1, -0.97], rng.standard_normal(len(speech)))
    mixed = speech * ~is_far + speech.std() * (far / far.std() / 16 + hum / hum.std() / 25)
    clean, heard = (voice.detect(pcm(x)).is_speech for x in (speech, mixed))
    assert heard[clean & is_far[::160]].mean() > 0.8


@pytest.mark.parametrize("n_pieces", [2, 7, 300])
def test_pieces_of_any_size_give_the_frames_of_the_whole(speech, n_pieces, monkeypatch):
    monkeypatch.setattr(voice, "_BLOCK_STEPS", 600)
    samples = np.r_[speech, np.zeros(RATE, np.int16), pcm(melody()), telephone(speech)]
    cuts = np.sort(np.random.default_rng(n_pieces).integers(0, len(samples), n_pieces - 1))
    detector, whole = voice.VoiceDetector(), voice.detect(samples)
    parts = [*map(detector.accept, np.split(samples, cuts)), detector.finish()]
    assert parts[-1].n_frames < 350
    joined = VoiceActivity.join(parts)
    assert (joined.is_speech == whole.is_speech).all()
    assert joined.level_db == pytest.approx(whole.level_db)


@pytest.mark.parametrize("n_samples", [0, 1, 160, 513])
def test_tiny_input_has_no_windows(n_samples):
    activity = voice.detect(np.ones(n_samples, np.int16))
    assert activity.windows(3.0) == []
    assert activity.runs().shape == (0, 2)


def test_windows_hold_all_the_speech_and_end_at_pauses():
    #  speech 0-250, 300-640, 700-1000
    is_speech = np.ones(1000, np.bool_)
    is_speech[250:300] = is_speech[640:700] = False
    windows = VoiceActivity(is_speech, np.zeros(1000)).windows(3.0)
    assert [(w[0], w[-1] + 1) for w in windows] == [(0, 250), (300, 640), (700, 1000)]
