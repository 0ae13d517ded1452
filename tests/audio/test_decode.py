"""Files as recorders and editors leave them, made from the bundled examples."""

import io
import os
import select
import socket
import tracemalloc
from fractions import Fraction
from importlib import import_module

import numpy as np
import pytest
from scipy.signal import correlate

av = import_module("av") if os.environ.get("CI") else pytest.importorskip("av")

from phonotact import limits  # noqa: E402
from phonotact.audio import container  # noqa: E402
from phonotact.audio.decode import RATE, decode  # noqa: E402
from phonotact.errors import FormatError, LimitError  # noqa: E402
from phonotact.formats.detect import audio_id  # noqa: E402
from phonotact.ingest.audio import is_audio  # noqa: E402
from tests.builders import example  # noqa: E402

ENGLISH = decode(example("call.mp3")).channels[0][: 6 * RATE]
SPANISH = decode(example("spanish.mp3")).channels[0][: 6 * RATE]


def encode(container, codec, *tracks, rate=RATE, bit_rate=None, retime=lambda time_s: time_s):
    """Each track is a list of channels. `retime` moves the packets' timestamps."""
    with av.open(data := io.BytesIO(), "w", container) as file:
        layouts = ["mono" if len(track) == 1 else "stereo" for track in tracks]
        streams = [file.add_stream(codec, rate=rate, layout=layout) for layout in layouts]
        for stream in streams if bit_rate else []:
            stream.codec_context.bit_rate = bit_rate
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            samples = np.clip(track, -32768, 32767).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(samples, format="s16p", layout=layout)
            frame.rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
            for packet in [*stream.encode(frame), *stream.encode(None)]:
                if packet.size:
                    time_s = retime(packet.pts * packet.time_base)
                    packet.pts = packet.dts = round(time_s / packet.time_base)
                file.mux(packet)
    return data.getvalue()


def found_at_s(channel, speech, start_s):
    """Where in `channel` the second of `speech` from `start_s` is."""
    excerpt = speech[start_s * RATE : (start_s + 1) * RATE].astype(float)
    return correlate(channel.astype(float), excerpt, "valid").argmax() / RATE


@pytest.mark.parametrize(
    "kind", [("mp4", "aac"), ("matroska", "pcm_s16le"), ("webm", "libopus")], ids=str
)
def test_a_late_start_is_kept(kind):
    audio = decode(encode(*kind, [ENGLISH], retime=lambda time_s: time_s + 8))
    assert found_at_s(audio.channels[0], ENGLISH, 1) == pytest.approx(9, abs=0.02)
    assert audio.notes == ()


def test_a_gap_is_silence_and_is_charged_for():
    data = encode("webm", "libopus", [ENGLISH], retime=lambda time_s: time_s + 20 * (time_s > 3))
    (channel,), notes = decode(data, charge=(totals := []).append)
    assert [found_at_s(channel, ENGLISH, s) for s in (1, 4)] == pytest.approx([1, 24], abs=0.02)
    assert "20.0 s are missing" in notes[0]
    assert totals[0] == pytest.approx(26, abs=0.1)


def test_every_track_is_decoded():
    audio = decode(encode("mp4", "aac", [SPANISH, SPANISH], [ENGLISH[: 4 * RATE]]))
    spanish, english = audio.channels
    assert found_at_s(spanish, SPANISH, 4) == pytest.approx(4, abs=0.01)
    assert found_at_s(english, ENGLISH, 2) == pytest.approx(2, abs=0.01)
    assert audio.notes == ()


@pytest.mark.parametrize("gain", [1, -1, 0.5])
@pytest.mark.parametrize(
    ("container", "codec", "bit_rate"),
    [
        ("wav", "pcm_s16le", None),
        ("mp4", "aac", 48_000),
        ("ogg", "libopus", 32_000),
        ("mp3", "mp3", 48_000),
    ],
)
def test_one_voice_in_stereo_is_one_channel(container, codec, bit_rate, gain):
    data = encode(container, codec, [ENGLISH, gain * ENGLISH], bit_rate=bit_rate)
    assert len(decode(data).channels) == 1


@pytest.mark.parametrize("crosstalk", [0, 0.1, 0.5])
@pytest.mark.parametrize(("reply_s", "level"), [(3, 1), (0.4, 1), (3, 0.1)])
def test_two_speakers_stay_two_channels(crosstalk, reply_s, level):
    time_s = np.arange(len(ENGLISH)) / RATE
    replies = (time_s > 2) & (time_s < 2 + reply_s)
    first, second = ENGLISH * ~replies, level * SPANISH * replies
    data = encode("mp4", "aac", [first + crosstalk * second, second + crosstalk * first])
    assert len(decode(data).channels) == 2


def test_a_silent_channel_keeps_its_place():
    silence = 0 * ENGLISH
    assert len(decode(encode("wav", "pcm_s16le", [silence, ENGLISH])).channels) == 2
    assert len(decode(encode("wav", "pcm_s16le", [silence, silence])).channels) == 1


@pytest.mark.parametrize(
    "kind",
    [("wav", "pcm_s16le"), ("w64", "pcm_s16le"), ("aiff", "pcm_s16be"), ("au", "pcm_mulaw"),
     ("flac", "flac"), ("mp3", "mp3"), ("webm", "libopus"), ("ogg", "libopus"),
     ("avi", "pcm_s16le"), ("flv", "aac"), ("caf", "pcm_s16le")],
    ids=str,
)  # fmt: skip
def test_a_cut_file_is_read_with_a_note(kind):
    data = encode(*kind, [ENGLISH])
    assert is_audio(data)
    assert decode(data).notes == ()
    (channel,), notes = decode(data[: len(data) // 2])
    read_s = len(channel) / RATE
    assert 1.9 < read_s < 4
    delay_s = 1024 / RATE * (kind[0] == "flv")  # FLV does not state the encoder's delay
    # PyAV 19 leaves the decoder's delay of 529 samples, 0.033 s, in this MP3. PyAV 14 does not.
    error_s = 0.04 if kind[0] == "mp3" else 0.02
    assert found_at_s(channel, ENGLISH, 1) == pytest.approx(1 + delay_s, abs=error_s)
    if kind[0] == "ogg":
        assert f"cut short at {read_s:.1f} s" in notes[-1]
    else:
        assert float(notes[-1].split(": ")[1].split()[0]) == pytest.approx(6 - read_s, abs=0.2)


@pytest.mark.parametrize("kind", [("flac", "flac"), ("mp4", "aac"), ("ogg", "libopus")], ids=str)
def test_damage_is_noted_and_moves_nothing_after_it(kind):
    data = bytearray(encode(*kind, [ENGLISH]))
    data[len(data) // 2 : len(data) // 2 + 2000] = b"\xaa" * 2000
    (channel,), notes = decode(bytes(data))
    assert found_at_s(channel, ENGLISH, 5) == pytest.approx(5, abs=0.02)
    assert "missing" in notes[-1]


@pytest.mark.parametrize("fill", [b"\xaa", b"\0"])
@pytest.mark.parametrize("kind", [("mp3", "mp3"), ("adts", "aac")], ids=str)
def test_damage_moves_nothing_in_a_file_without_timestamps(kind, fill):
    data = bytearray(encode(*kind, [ENGLISH], bit_rate=24_000))
    whole_s = found_at_s(decode(bytes(data)).channels[0], ENGLISH, 5)
    data[len(data) // 2 : len(data) // 2 + 2000] = fill * 2000  # two thirds of a second
    (channel,), notes = decode(bytes(data))
    # The loss is reckoned at the mean bit rate, and AAC spends next to no bytes on a pause.
    error_s = 0.25 if "aac" in kind else 0.05
    assert found_at_s(channel, ENGLISH, 5) == pytest.approx(whole_s, abs=error_s)
    assert "missing within" in notes[-1]


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_that_was_written_to_a_pipe_is_whole(size):
    data = encode("wav", "pcm_s16le", [ENGLISH])
    at = data.index(b"data") + 4
    (channel,), notes = decode(data[:at] + size.to_bytes(4, "little") + data[at + 4 :])
    assert (len(channel), notes) == (len(ENGLISH), ())


@pytest.mark.parametrize(
    "kind",
    [("mpegts", "mp2"), ("mpeg", "mp2"), ("avi", "mp3"), ("asf", "wmav2"), ("caf", "pcm_alaw"),
     ("ac3", "ac3"), ("wv", "wavpack")],
    ids=str,
)  # fmt: skip
def test_ffmpeg_tells_the_container(kind):
    data = encode(*kind, [ENGLISH], rate=32_000, bit_rate=64_000)
    (channel,), notes = decode(data)
    assert (is_audio(data), notes) == (True, ())
    assert found_at_s(channel, ENGLISH, 4) == pytest.approx(4, abs=0.08)


def test_other_binary_files_are_not_audio():
    stray_frames = (b"\xff\xfb\x90\x00" + b"\xff" * 413) * 8
    noise = np.random.default_rng(0).bytes(20_000)
    assert not any(map(is_audio, [noise, bytes(20_000), b"\x7fELF\x02\x01" + stray_frames]))


def with_short_header(kind):
    """The header of one second, on all six."""
    short, whole = (encode(*kind, [speech]) for speech in (ENGLISH[:RATE], ENGLISH))
    n_header_bytes = len(whole) - 2 * len(ENGLISH)
    return short[:n_header_bytes] + whole[n_header_bytes:]


PCM = [("wav", "pcm_s16le"), ("w64", "pcm_s16le"), ("aiff", "pcm_s16be"), ("au", "pcm_s16be")]


@pytest.mark.parametrize("kind", PCM, ids=str)
def test_a_stale_length_cuts_nothing_off(kind):
    (channel,), notes = decode(with_short_header(kind))
    assert (np.array_equal(channel, ENGLISH), notes) == (True, ())


@pytest.mark.parametrize(
    "tail",
    [b"LIST\xe8\x03\0\0" + b"x" * 1000, b"ID3\x03\0" + b"x" * 1000, bytes(5000), b"\r\n"],
    ids=["chunk", "tag", "zeros", "newline"],
)
def test_what_follows_the_audio_is_not_heard(tail):
    (channel,), notes = decode(encode("wav", "pcm_s16le", [ENGLISH]) + tail)
    assert (np.array_equal(channel, ENGLISH), notes) == (True, ())


@pytest.mark.parametrize(
    "kind",
    [*PCM, ("flac", "flac"), ("mp4", "aac"), ("wv", "wavpack"), ("tta", "tta"),
     ("voc", "pcm_s16le"), ("caf", "pcm_s16le")],
    ids=str,
)  # fmt: skip
def test_joined_files_follow_each_other(kind):
    (channel,), notes = decode(encode(*kind, [ENGLISH]) + encode(*kind, [SPANISH], rate=8000))
    assert (found_at_s(channel, SPANISH, 4), notes) == (pytest.approx(10, abs=0.03), ())


def test_a_bad_file_among_joined_ones_is_noted_and_too_many_are_refused():
    bad, good = b"RIFF\0\0\0\0WAVEjunk", with_short_header(PCM[0])
    (channel,), (note,) = decode(good + bad + good)
    assert (len(channel), note[:14]) == (2 * len(ENGLISH), "1 of the files")
    refused(bad * 5001)


@pytest.mark.parametrize("offsets", [(3000, 3000), (-9000, 0)])
def test_an_offset_is_removed(offsets):
    quiet = ENGLISH // 50
    shifted = quiet + np.repeat(offsets, len(quiet) // 2)
    (channel,), _ = decode(encode("wav", "pcm_s16le", [shifted]))
    for part in (slice(0, 3 * RATE), slice(4 * RATE, None)):
        assert np.square(channel[part] - quiet[part], dtype=float).mean() < 0.01 * quiet.var()


def test_joined_and_padded_mp3s_are_whole():
    first = encode("mp3", "mp3", [ENGLISH], rate=44_100)
    second = encode("mp3", "mp3", [SPANISH, SPANISH], rate=22_050)
    (channel,), notes = decode(first + second)
    assert (found_at_s(channel, SPANISH, 4), notes) == (pytest.approx(10, abs=0.15), ())
    (channel,), notes = decode(first + bytes(4096))
    assert (len(channel) / RATE, notes) == (pytest.approx(6, abs=0.05), ())


def test_amr_keeps_time_through_its_pauses():
    speech, comfort_noise, no_data = b"\x3c" + bytes(31), b"\x44" + bytes(5), b"\x7c"
    (channel,), notes = decode(
        b"#!AMR\n" + speech * 50 + comfort_noise + no_data * 49 + speech * 50
    )
    assert (len(channel) / RATE, notes) == (pytest.approx(3, abs=0.01), ())


@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("call.ul", "mulaw", "pcm_mulaw", 8000),
        ("call.ALAW", "alaw", "pcm_alaw", 8000),
        ("call.g722", "g722", "g722", RATE),
        ("call.sln16", "s16le", "pcm_s16le", RATE),
    ],
)
def test_headerless_audio_is_read_by_its_extension(name, container, codec, rate):
    data = encode(container, codec, [ENGLISH], rate=rate)
    assert (is_audio(data, name), audio_id(data, name)) == (True, "call")
    (channel,), notes = decode(data, name)
    assert (found_at_s(channel, ENGLISH, 4), notes) == (pytest.approx(4, abs=0.01), ())


def test_gsm_has_33_bytes_for_each_20_ms():
    assert len(decode((b"\xd8" + bytes(32)) * 100, "call.gsm").channels[0]) == 2 * RATE


def test_content_comes_before_an_extension_and_keeps_its_id():
    wav = encode("wav", "pcm_s16le", [ENGLISH])
    assert np.array_equal(decode(wav, "call.ul").channels[0], ENGLISH)
    names = ["call.ul", "call.ul.wav", "call.mp4"]
    assert [audio_id(wav, name) for name in names] == ["call.ul", "call.ul", "call"]
    assert [audio_id(wav, name) for name in ("a/call.WMA", "call.ts.wav")] == ["call", "call.ts"]
    assert not is_audio(b"call 1 0.0 0.3 mirembrema\n", "call.al")


@pytest.mark.parametrize("name", ["a.wav", "a.ul", "a.m3u8", "a.ffconcat"])
def test_an_empty_file_or_a_playlist_is_refused(name, tmp_path):
    (path := tmp_path / "private.mp3").write_bytes(example("spanish.mp3"))
    script = f"ffconcat version 1.0\nfile '{path}'\n"
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION: 13\n#EXTINF:13,\n{path}\n#EXT-X-ENDLIST\n"
    for text in ("", script, playlist):
        with pytest.raises(FormatError):
            decode(text.encode(), name)


@pytest.mark.parametrize("demuxer", [None, "hls", "concat"])
def test_even_a_playlists_demuxer_can_open_no_file_and_no_socket(demuxer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.mp3").write_bytes(example("spanish.mp3"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for path in ("private.mp3", f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp3"):
            script = f"ffconcat version 1.0\nfile '{path}'\n"
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:13\n#EXTINF:13,\n{path}\n#EXT-X-ENDLIST\n"
            for text in (script, playlist):
                assert not is_audio(text.encode() + bytes(100))
                with pytest.raises((av.FFmpegError, ValueError)):
                    container._open(io.BytesIO(text.encode()), demuxer)
        assert select.select([listener], [], [], 0)[0] == []


def test_charges_run_ahead_of_the_decoding_and_may_stop_it():
    decode(bytes(8000 * 100), "a.ul", (totals := []).append)
    assert totals[-1] >= 100
    assert all(0 <= step <= 30 for step in np.diff([0, *totals]))

    def refuse(seconds):
        raise ValueError(seconds)

    with pytest.raises(ValueError, match=r"^12\.0$"):
        decode(encode("wav", "pcm_s16le", [ENGLISH, SPANISH]), charge=refuse)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refused(data):
    with pytest.raises(LimitError):
        decode(data)


def test_memory_is_near_two_bytes_a_sample_and_the_limit_comes_first(monkeypatch):
    n_samples = 300 * RATE
    data = encode("flac", "flac", [np.zeros(n_samples, np.int16)])
    assert peak_bytes(lambda: decode(data)) < 2.5 * n_samples
    monkeypatch.setattr(limits, "AUDIO_S", 299)
    assert peak_bytes(lambda: refused(data)) < n_samples / 10


def test_a_gap_past_the_limit_is_refused_before_it_is_filled():
    data = encode("ogg", "libopus", [ENGLISH], retime=lambda time_s: time_s + 20_000 * (time_s > 3))
    assert peak_bytes(lambda: refused(data)) < 10**6
