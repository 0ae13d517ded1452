"""Streams of messages, failures, and files of several recordings, from the vendors' schemas."""

import json

import pytest

from phonotact.errors import PhonotactError
from phonotact.formats.read import Output, read
from phonotact.formats.text import recording_ids


def read_lines(*messages):
    return read(Output("\n".join(map(json.dumps, messages))))


def said(lattice):
    return [
        (lattice.symbols[label], round(start, 2))
        for label, start in zip(lattice.label, lattice.start_s.tolist(), strict=True)
    ]


def amazon(text, *, is_partial):
    items = [{"Content": text, "StartTime": 1, "EndTime": 1.5, "Type": "pronunciation"}]
    best = {"Transcript": text, "Items": items}
    return {"Transcript": {"Results": [{"IsPartial": is_partial, "Alternatives": [best]}]}}


def utterance(text, *, is_partial):
    items = [{"Content": text, "BeginOffsetMillis": 1000, "EndOffsetMillis": 1500}]
    return {"UtteranceEvent": {"IsPartial": is_partial, "Transcript": text, "Items": items}}


def assemblyai(text, **more):
    words = [{"text": text, "start": 1000, "end": 1500}]
    return {"type": "Turn", "turn_order": 0, "transcript": text, "words": words, **more}


def flux(text, event):
    window = {"audio_window_start": 1, "audio_window_end": 1.5}
    return {"type": "TurnInfo", "event": event, "transcript": text, "words": [], **window}


def google(text, **more):
    words = [{"word": text, "startOffset": "1s", "endOffset": "1.5s", "speakerLabel": "0"}]
    return {"results": [{"alternatives": [{"transcript": text, "words": words}], **more}]}


def rev(text, kind):
    return {"type": kind, "elements": [{"type": "text", "value": text, "ts": 1, "end_ts": 1.5}]}


def speechmatics(text, message):
    word = {"type": "word", "start_time": 1, "end_time": 1.5, "alternatives": [{"content": text}]}
    return {"message": message, "results": [word]}


def sherpa(tokens, times, **more):
    streaming = {"segment": 0, "start_time": 0.0, "is_final": False}
    return {"text": "".join(tokens), "tokens": tokens, "timestamps": times, **streaming, **more}


def nemo(path, text):
    return {"audio_filepath": path, "pred_text": text, "duration": 1}


_AZURE = {"Offset": 10**7, "Duration": 5 * 10**6}
_ELEVEN = [{"text": "cancel", "start": 1, "end": 1.5, "type": "word"}]

# Status messages, an interim result, and then those that end with the final "cancel" at 1 s.
STREAMS = {
    "amazon": (
        [{"Transcript": {"Results": []}}],
        amazon("can", is_partial=True),
        [{"TranscriptEvent": amazon("cancel", is_partial=False)}],
    ),
    "call analytics": (
        [{"CategoryEvent": {}}],
        utterance("can", is_partial=True),
        [utterance("cancel", is_partial=False)],
    ),
    "assemblyai": (
        [{"type": "Begin", "id": "x"}],
        assemblyai("can", end_of_turn=False),
        [
            assemblyai("unformatted", end_of_turn=True),
            assemblyai("cancel", end_of_turn=True, turn_is_formatted=True),
            {"type": "Termination", "audio_duration_seconds": 2},
        ],
    ),
    "azure": (
        [{"RecognitionStatus": "InitialSilenceTimeout"}],
        {"Text": "can", **_AZURE},
        [{"RecognitionStatus": "Success", "DisplayText": "cancel", **_AZURE}],
    ),
    "flux": (
        [{"type": "Connected", "request_id": "x"}],
        flux("can", "EagerEndOfTurn"),
        [flux("cancel", "EndOfTurn")],
    ),
    "elevenlabs": (
        [{"message_type": "session_started"}],
        {"message_type": "partial_transcript", "text": "can"},
        [
            {"message_type": "committed_transcript", "text": "cancel"},
            {"message_type": "committed_transcript_with_timestamps", "words": _ELEVEN},
        ],
    ),
    "google": (
        [{"speechEventType": "SPEECH_ACTIVITY_BEGIN"}],
        google("can"),
        [google("cancel", isFinal=True)],
    ),
    "rev": ([{"type": "connected", "id": "x"}], rev("can", "partial"), [rev("cancel", "final")]),
    "speechmatics": (
        [{"message": "RecognitionStarted"}, {"message": "Info"}, {"message": "AudioAdded"}],
        speechmatics("can", "AddPartialTranscript"),
        [speechmatics("cancel", "AddTranscript"), {"message": "EndOfUtterance"}],
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_gives_its_final_results_and_says_if_it_is_cut_short(name):
    statuses, interim, finals = STREAMS[name]
    (whole,) = read_lines(*statuses, interim, *finals)
    (cut,) = read_lines(*statuses, interim, *finals, interim)
    assert said(whole) == said(cut) == [("cancel", 1)]
    assert [any("cut short" in note for note in each.origin.notes) for each in (whole, cut)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("amazon", {"LimitExceededException": {"Message": "x"}}),
        ("azure", {"RecognitionStatus": "Error", "Offset": 0, "Duration": 0}),
        ("call analytics", {"JobStatus": "FAILED"}),
        ("elevenlabs", {"message_type": "quota_exceeded", "error": "x"}),
        ("flux", {"type": "Error", "description": "x"}),
        ("google", {"error": {"code": 3, "message": "x"}}),
        ("speechmatics", {"message": "Error", "reason": "x"}),
    ],
)
def test_a_failure_is_not_silence(name, error):
    statuses, _, finals = STREAMS[name]
    with pytest.raises(PhonotactError, match="failed recognition"):
        read_lines(*statuses, error)
    (lattice,) = read_lines(*finals, error)
    assert said(lattice) == [("cancel", 1)]
    assert "Words may be missing" in lattice.origin.notes[-1]


@pytest.mark.parametrize(
    "value",
    [{"JobStatus": "COMPLETED", "Transcript": []}, {"metadata": {"totalBilledDuration": "3s"}}],
)
def test_silence_is_a_recording_with_no_words(value):
    assert [lattice.n_arcs for lattice in read_lines(value)] == [0]


@pytest.mark.parametrize(
    ("results", "recordings"),
    [
        ([sherpa([" RE", "FUND"], [1, 1.2])], [[("REFUND", 1)]]),
        ([sherpa([" RE"], [1]), sherpa([" RE", "FUND"], [1, 1.2])], [[("REFUND", 1)]]),
        ([sherpa([" OH"], [1]), sherpa([" NO"], [1.1], is_final=True)], [[("NO", 1.1)]]),
        (
            [sherpa([" A"], [1]), sherpa([" B"], [1], segment=1, start_time=4)],
            [[("A", 1), ("B", 5)]],
        ),
        ([sherpa([" YES"], [1]), sherpa([" NO"], [1])], [[("YES", 1)], [("NO", 1)]]),
        ([sherpa([" a", "<0xC3>", "<0xB1>", "o"], [1, 1.1, 1.2, 1.3])], [[("año", 1)]]),
        ([sherpa([" A", " B"], [1, 2, 3])], [[("A", 1), ("B", 3)]]),
    ],
)
def test_sherpa_results_are_read_whether_or_not_they_are_marked_final(results, recordings):
    assert list(map(said, read_lines(*results))) == recordings


def test_nemo_confidences_are_kept():
    listed = {"word_confidence": [0.06, 0.9], "words": ["cancel", "it"]}
    (lattice,) = read_lines(nemo("a.wav", "cancel it") | listed)
    assert lattice.posterior.tolist() == [0.06, 0.9]


def test_google_has_a_speaker_0():
    assert read_lines(google("yes"))[0].origin.speakers == ("0",)


def test_elevenlabs_words_go_to_their_own_channels():
    words = [_ELEVEN[0] | {"text": text, "channel_index": k % 2} for k, text in enumerate("abc")]
    lattices = read_lines({"language_code": "eng", "words": words})
    assert {each.origin.channel: each.symbols[1:] for each in lattices} == {
        "1": ("a", "c"),
        "2": ("b",),
    }


def _whisper(text, start):
    return {"segments": [{"text": text, "start": start, "end": start + 1}]}


@pytest.mark.parametrize(
    ("values", "ids"),
    [
        ([nemo("x/1/audio.wav", "a"), nemo("x/2/audio.wav", "b")], ["1/audio", "2/audio"]),
        (
            [{"results": {f"gs://b/{k}/call.wav": {"transcript": google(k)} for k in "ab"}}],
            ["a/call", "b/call"],
        ),
        ([_whisper("a", 5), _whisper("b", 0)], ["1", "2"]),
        ([_whisper("a", 0), _whisper("b", 5)], [None]),
    ],
)
def test_different_recordings_in_one_file_stay_apart(values, ids):
    assert [lattice.origin.recording for lattice in read_lines(*values)] == ids


def test_an_id_has_as_much_of_its_path_as_tells_it_apart():
    ids = {
        "in/a.wav": "a",
        "./in/a.wav": "a",
        "in/b.wav": "b.wav",
        "in/b.mp3": "b.mp3",
        r"C:\mon\c.wav": "mon/c",
        r"C:\tue\c.wav": "tue/c",
        "https://host/d.wav?key=secret": "d",
    }
    assert recording_ids(ids) == ids


@pytest.mark.parametrize("reply", [" Yes.", "Yes."])
def test_a_segment_of_one_word_is_not_the_end_of_the_word_before(reply):
    def segment(text, start):
        words = [
            {"word": word, "start": start + k, "end": start + k + 1}
            for k, word in enumerate(text.split())
        ]
        return {"text": text, "words": words}

    (lattice,) = read_lines({"segments": [segment(" The terms?", 0), segment(reply, 2)]})
    assert said(lattice) == [("The", 0), ("terms?", 1), ("Yes.", 2)]
