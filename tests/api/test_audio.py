import base64
import io
import json

import numpy as np
import pytest

from tests.builders import example
from tests.commands import phonotact
from tests.conftest import serving

try:
    import av
except ImportError:
    av = None  # the fixture `whisper` then skips these tests, or in CI fails them
pytestmark = pytest.mark.usefixtures("whisper")


def samples(name):
    from phonotact.audio.decode import decode

    return decode(example(name)).channels[0]


def encode(channels, container="wav", codec="pcm_s16le", rate=16_000):
    layout = "mono" if len(channels) == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(np.array(channels, np.int16), format="s16p", layout=layout)
    frame.rate = 16_000
    with av.open(data := io.BytesIO(), "w", container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()


def sphere(pcm):
    fields = (
        "sample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i 2\nsample_byte_format -s2 01\n"
    )
    return (
        f"NIST_1A\n   1024\n{fields}sample_coding -s3 pcm\nend_head\n".encode().ljust(1024)
        + pcm.tobytes()
    )


def ask(client, audio, **fields):
    return client.post("/v1/language", files={"audio": ("call", audio)}, data=fields).json()


@pytest.mark.parametrize(
    "kind",
    [
        ("wav", "pcm_mulaw", 8000),
        ("flac", "flac", 44_100),
        ("mp3", "mp3", 22_050),
        ("ogg", "libopus", 48_000),
        ("ipod", "aac", 32_000),
        ("webm", "libopus", 48_000),
        None,
    ],
    ids=str,
)
def test_every_container_is_heard(starter, kind):
    from phonotact.ingest.audio import is_audio

    speech = samples("spanish.mp3")
    audio = encode([speech], *kind) if kind else sphere(speech)
    answer = ask(starter, audio)
    assert (answer["language"], len(answer["scores"]), is_audio(audio)) == ("es", 99, True)


def test_each_channel_is_heard_alone_unless_they_are_copies(starter):
    english, spanish = samples("call.mp3")[:110_000], samples("spanish.mp3")[:110_000]
    parts = ask(starter, encode([english, spanish]))["parts"]
    assert [(part["channel"], part["language"]) for part in parts] == [("1", "en"), ("2", "es")]
    assert ask(starter, encode([spanish, spanish]))["language"] == "es"


@pytest.mark.parametrize("sound", ["silence", "hiss", "ringing", "nothing"])
def test_what_is_not_speech_has_no_language_and_no_words(starter, sound):
    time_s = np.arange(96_000) / 16_000
    signal = {
        "silence": 0 * time_s,
        "hiss": np.random.default_rng(0).normal(0, 1000, len(time_s)),
        "ringing": 3000 * np.sin(2 * np.pi * 425 * time_s) * (time_s % 3 < 1),
        "nothing": np.zeros(10),
    }[sound]
    assert ask(starter, encode([signal]))["reason"] == "no_speech"
    assert (
        starter.post("/v1/terms", files={"audio": encode([signal])}, data={"terms": "dog"}).json()[
            "hits"
        ]
        == []
    )


def test_the_timeline_and_the_gate_find_the_spanish(starter):
    spans = ask(starter, example("call.mp3"), timeline=True)["timeline"]
    assert [span["language"] for span in spans] == ["en", "es", "en"]
    body = {"audio": base64.b64encode(example("call.mp3")).decode(), "terms": ["password"]}
    result = starter.post("/v1/terms", json=body).json()
    assert result["hits"][0]["decision"]
    (foreign,) = result["out_of_language"]
    for span in (spans[1], foreign):
        assert (span["start"], span["end"]) == pytest.approx((7.3, 19.2), abs=1.2)


def test_a_few_padding_positions_stand_for_them_all(whisper):
    from phonotact.arrays import softmax
    from phonotact.audio.mel import log_mel

    mel = log_mel(samples("spanish.mp3")[16_000:64_000], 80)
    paddings = [
        (np.arange(150, 1500), np.ones(1350)),
        whisper.encoder.padding.after(150),
        (np.empty(0, int), np.empty(0)),
    ]
    full, few, none = (
        np.log(softmax(whisper.embed(*whisper.encoder.run(mel, *padding))[0].logits))
        for padding in paddings
    )
    assert np.std(few - full) < 0.6 * np.std(none - full)


def test_a_playlist_or_junk_is_not_opened(starter, tmp_path):
    (path := tmp_path / "private.wav").write_bytes(encode([samples("spanish.mp3")]))
    for data in (f"ffconcat version 1.0\nfile '{path}'\n".encode(), b"RIFF\0\0\0\0WAVEjunk"):
        assert ask(starter, data)["status"] == 422


def test_without_the_extra_audio_gets_a_clear_error(starter, monkeypatch):
    monkeypatch.setattr("phonotact.ingest.audio.has_audio_extra", lambda: False)
    assert "phonotact[audio]" in ask(starter, example("spanish.mp3"))["detail"]


def test_audio_can_be_a_reference_and_a_stored_recording(sqlite_url):
    with serving(database_url=sqlite_url) as client:
        item = {"items.0.id": "mine", "items.0.language": "es"}
        assert client.post(
            "/v1/references", files={"items.0.audio": example("spanish.mp3")}, data=item
        ).is_success
        assert ask(client, example("spanish.mp3"))["feedback"][0]["id"] == "mine"
        stored = client.put(
            "/v1/collections/c/recordings/r", files={"audio": example("call.mp3")}
        ).json()
        assert stored["channels"][0]["languages"] == pytest.approx(
            {"en": 0.55, "es": 0.45}, abs=0.12
        )


def test_a_data_folder_may_hold_a_wav_scp_but_no_command(tmp_path):
    for language, name in [("en", "call.mp3"), ("es", "spanish.mp3")]:
        (tmp_path / f"{language}.wav").write_bytes(encode([samples(name)]))
    (folder := tmp_path / "data").mkdir()
    cuts = [(f"{language}{k}", language, k) for language in ("en", "es") for k in range(5)]
    (folder / "segments").write_text(
        "".join(f"{id_} {own} {k} {k + 2.5}\n" for id_, own, k in cuts)
    )
    (folder / "utt2lang").write_text("".join(f"{id_} {own}\n" for id_, own, _ in cuts))
    (folder / "wav.scp").write_text("en ../en.wav\nes ../es.wav\n")
    phonotact("train", "language", folder, "--out", tmp_path / "model")
    (answer,) = json.loads(
        phonotact("identify", tmp_path / "es.wav", "--model", tmp_path / "model", "--json").out
    )
    assert answer["language"] == "es"
    (folder / "wav.scp").write_text(f"en touch {tmp_path}/ran |\n")
    assert "Commands are not run" in phonotact("evaluate", "language", folder, status=1).err
    assert not (tmp_path / "ran").exists()
