"""Calls and mixes made from the bundled examples, in which a voice reaches two channels."""

import numpy as np
import pytest

from tests.api.test_audio import encode, samples

pytestmark = pytest.mark.usefixtures("whisper")

RATE = 16_000


@pytest.fixture(scope="module")
def parties():
    #  English   0-6 s
    #  Spanish        5-10 s
    english, spanish = np.zeros((2, 11 * RATE))
    english[: 6 * RATE] = samples("call.mp3")[: 6 * RATE]
    spanish[5 * RATE : 10 * RATE] = samples("spanish.mp3")[: 5 * RATE]
    return english, spanish


def separated(*channels):
    from phonotact.audio.crosstalk import without_crosstalk

    return without_crosstalk([np.asarray(channel, np.int16) for channel in channels])


def speech_s(channel):
    from phonotact.audio import voice

    return voice.detect(np.asarray(channel, np.int16)).is_speech.sum() / 100


def echo(speech, delay_s, down_db, *, is_degraded=False):
    from phonotact.audio.degrade import reverberant, telephone

    heard = speech.astype(np.int16)
    if is_degraded:
        heard = telephone(reverberant(heard, np.random.default_rng(0)), "g723_1")
    heard = np.r_[np.zeros(round(delay_s * RATE)), heard, np.zeros(RATE)][: len(speech)]
    return heard * speech.std() / heard.std() * 10 ** (-down_db / 20)


def music(seed, n_samples):
    """Chords that change twice a second."""
    rng, time_s = np.random.default_rng(seed), np.arange(n_samples) / RATE
    notes = 220 * 2 ** (rng.integers(0, 36, (6, n_samples // 8000 + 1)) / 12)
    return 300 * np.sin(2 * np.pi * notes.repeat(8000, axis=1)[:, :n_samples] * time_s).sum(axis=0)


@pytest.mark.parametrize(
    ("delay_s", "down_db", "is_degraded", "gain"),
    [(0.06, 25, False, 1), (0.002, 12, False, 1), (0.6, 35, True, 1), (0.3, 30, True, 0.1)],
)
def test_echo_goes_and_double_talk_stays(parties, delay_s, down_db, is_degraded, gain):
    own = parties[0], gain * parties[1]
    heard = [own[k] + echo(own[1 - k], delay_s, down_db, is_degraded=is_degraded) for k in (0, 1)]
    first, second = separated(*heard)
    assert speech_s(heard[1][: 4 * RATE]) > 2
    assert speech_s(first[7 * RATE :]) == speech_s(second[: 4 * RATE]) == 0
    for speech, kept in zip(own, (first, second), strict=True):
        assert np.square(speech[kept != 0]).sum() > 0.99 * np.square(speech).sum()


@pytest.mark.parametrize("start_s", [0, 5], ids=["overlapping", "in turn"])
def test_a_quiet_party_is_left_exactly_as_it_is(parties, start_s):
    channels = parties[0], np.roll(parties[1], (start_s - 5) * RATE) / 50
    np.testing.assert_array_equal(separated(*channels), np.array(channels, np.int16))


@pytest.mark.parametrize(
    ("gains", "owner"), [((1, 1), 0), ((1, -1), 0), ((0.4, 1), 1), ((0.3, 0.3, 1, 0, 0, 0), 2)]
)
def test_one_voice_under_music_is_in_one_channel(parties, gains, owner):
    speech = parties[0][: 6 * RATE] / 2
    heard = [gain * speech + music(k, len(speech)) for k, gain in enumerate(gains)]
    channels = separated(*heard)
    assert sum(speech_s(channel) > 2 for channel in heard) > 1
    assert [k for k, channel in enumerate(channels) if speech_s(channel)] == [owner]
    np.testing.assert_array_equal(channels[owner], heard[owner].astype(np.int16))


def test_a_second_voice_on_one_side_is_kept_under_music(parties):
    english, spanish = parties[0][: 6 * RATE] / 2, parties[1][5 * RATE : 10 * RATE]
    centre = np.r_[english, np.zeros(7 * RATE), english]
    side = np.r_[np.zeros(7 * RATE), 400 * spanish / spanish.std(), np.zeros(7 * RATE)]
    _, second = separated(centre + music(0, len(centre)), centre + side + music(1, len(centre)))
    assert speech_s(second[: 6 * RATE]) == 0
    assert np.square(side[second != 0]).sum() > 0.95 * np.square(side).sum()


def test_a_mix_beside_one_of_its_parties_keeps_the_other(parties):
    english, spanish = parties
    first, second = separated(english / 2, (english + spanish) / 2)
    np.testing.assert_array_equal(first, (english / 2).astype(np.int16))
    assert speech_s(second[: 4 * RATE]) == 0 and speech_s(second[5 * RATE :]) > 4


def test_an_echo_is_no_hit_but_is_kept_for_listening(starter, parties):
    from phonotact.audio.decode import decode

    speech = parties[0][: 3 * RATE]
    files = {"audio": encode([echo(speech, 0.2, 25, is_degraded=True), speech])}
    hits = starter.post("/v1/terms", files=files, data={"terms": "conference"}).json()["hits"]
    assert [(hit["channel"], hit["decision"]) for hit in hits] == [("2", True)]
    playable = starter.post("/v1/playable-audio", files=files).content
    assert speech_s(decode(playable).channels[0]) > 1
