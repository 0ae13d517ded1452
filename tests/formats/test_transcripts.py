import json
from contextlib import suppress

import pytest

from phonotact.errors import PhonotactError
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import as_words
from phonotact.lattice.spans import cluster, merge, spans_of
from tests.builders import read_one
from tests.formats import transcript_samples as samples
from tests.formats.transcript_samples import SAID, SEGMENT_TIMED, WORD_TIMED, P, plain_word


def words_of(lattice):
    """(word, start, end, posterior) in order of time. A word in several readings comes once."""
    words = as_words(lattice)
    spans = cluster(merge(spans_of(words)).spans).spans
    rows = [
        (words.symbols[label], round(start, 3), round(end, 3), round(posterior, 3))
        for label, start, end, posterior in zip(*(c.tolist() for c in spans), strict=True)
        if label
    ]
    return sorted(rows, key=lambda row: (row[1], -row[3]))


def read_json(value, **options):
    return read_one(json.dumps(value), **options)


def whisper(*pieces, **segment):
    """Pieces of 0.4 s each, end to end."""
    words = [plain_word(text, 0.4 * k, 0.4 * (k + 1)) for k, text in enumerate(pieces)]
    return {"segments": [{"text": "".join(pieces), "words": words, **segment}]}


@pytest.mark.parametrize("name", WORD_TIMED)
def test_every_format_gives_the_words_and_what_it_states_of_them(name):
    text, (recognizer, language, speakers, confidence) = WORD_TIMED[name]
    lattice = read_one(text)
    assert words_of(lattice) == [(word.lower(), a, b, confidence) for word, a, b in SAID]
    origin = lattice.origin
    assert (origin.recognizer, origin.language, origin.channel) == (recognizer, language, None)
    assert list(origin.speakers) == speakers
    turns = [lattice.start_s[lattice.speaker == k + 1].min() for k in range(len(speakers))]
    assert turns == [0.1, 2.0][: len(speakers)]


@pytest.mark.parametrize("name", SEGMENT_TIMED)
def test_words_share_their_segment_by_their_length_and_a_note_says_so(name):
    lattice = read_one(SEGMENT_TIMED[name])
    hello, cafe, refund = words_of(lattice)
    assert (hello[:2], cafe[0], cafe[2], refund) == (
        ("hello", 0.1),
        "café",
        1,
        ("refund", 2, 2.5, 1),
    )
    assert 0.55 < hello[2] == cafe[1] < 0.65
    assert "estimates" in lattice.origin.notes[0]


def _sides(make):
    return [make(k, words) for k, words in enumerate(samples.TURNS)]


STEREO = {
    "amazon": {
        "results": {
            "transcripts": [],
            "channel_labels": {
                "channels": _sides(
                    lambda k, words: {
                        "channel_label": f"ch_{k}",
                        "items": [samples.amazon_item(*word) for word in words],
                    }
                )
            },
        }
    },
    "assemblyai": {
        "audio_duration": 3,
        "words": [samples.assemblyai_word(*SAID[k], channel="112"[k]) for k in (0, 2, 1)],
    },
    "azure": {
        "recognizedPhrases": _sides(
            lambda k, words: {
                "channel": k,
                "nBest": [{"words": [samples.azure_word(*word) for word in words]}],
            }
        )
    },
    "deepgram": {
        "results": {
            "channels": _sides(
                lambda _, words: {"alternatives": [{"words": [plain_word(*w) for w in words]}]}
            )
        }
    },
    "google": {
        "results": _sides(
            lambda k, words: {
                "channelTag": k + 1,
                "alternatives": [{"words": [samples.google_word(*word) for word in words]}],
            }
        )
    },
    "speechmatics": {
        "results": [
            samples.speechmatics_word(*SAID[k], channel=f"channel_{'112'[k]}") for k in (0, 2, 1)
        ]
    },
}


@pytest.mark.parametrize("name", STEREO)
def test_channels_are_kept_apart_and_counted_from_1(name):
    lattices = read(Output(json.dumps(STEREO[name])))
    found = {own.origin.channel: [word for word, *_ in words_of(own)] for own in lattices}
    assert found == {"1": ["hello", "café"], "2": ["refund"]}


def test_an_untimed_alternative_takes_the_best_readings_times_and_what_its_confidence_leaves():
    best = {"confidence": 0.8, "words": [samples.google_word(*word) for word in SAID]}
    other = {"confidence": 0.7, "transcript": "Yellow café refund"}
    assert words_of(read_json({"results": [{"alternatives": [best, other]}]})) == [
        ("hello", 0.1, 0.5, round(0.8 * P, 3)),
        ("yellow", 0.1, 0.5, round(0.2 * 0.7, 3)),
        ("café", 0.5, 1, P),
        ("refund", 2, 2.5, P),
    ]


def test_a_words_alternatives_stand_beside_it():
    words = [samples.speechmatics_word(*word) for word in SAID]
    words[0]["alternatives"].append({"content": "Yellow", "confidence": 0.15})
    found = words_of(read_json({"results": words}))
    assert found[:3] == [("hello", 0.1, 0.5, P), ("yellow", 0.1, 0.5, 0.15), ("café", 0.5, 1, P)]


def test_a_file_in_two_languages_has_a_turn_for_each_and_no_one_language():
    words = [
        plain_word(*w, language=code) for w, code in zip(SAID, ["es", "es", "en"], strict=True)
    ]
    origin = read_json({"results": {"channels": [{"alternatives": [{"words": words}]}]}}).origin
    assert origin.language is None
    assert origin.languages == ((0.1, 1.0, "es"), (2.0, 2.5, "en"))


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ([" can", "'t", " re", "pay", "."], ["can't", "repay"]),
        ([" $1", ",500", " or", " 2", ".5"], ["1500", "$", "or", "2.5"]),
        ([" 打", "電話", "給", " i", "Phone"], ["打", "電", "話", "給", "iphone"]),
        (["no", "spaces", "at", "all"], ["no", "spaces", "at", "all"]),
    ],
)
def test_a_piece_with_no_leading_space_continues_its_word(pieces, words):
    assert [word for word, *_ in words_of(read_json(whisper(*pieces)))] == words


def test_whisper_cpp_tokens_that_leave_out_silence_are_placed_by_their_segment():
    def part(text, start, end, **more):
        return {"text": text, "offsets": {"from": start, "to": end}, **more}

    tokens = [part(" refund", 0, 500), part(" please", 500, 1000)]
    lattice = read_json({"transcription": [part("", 60_000, 61_200, tokens=tokens)]})
    assert words_of(lattice) == [("refund", 60, 60.5, 1), ("please", 60.5, 61, 1)]
    assert "outside their segment" in lattice.origin.notes[0]


@pytest.mark.parametrize(
    ("value", "is_trusted"),
    [
        (whisper(" thank", " you", no_speech_prob=0.7, avg_logprob=-1.2), False),
        (whisper(" thank", " you", no_speech_prob=0.95, avg_logprob=-0.3), False),
        (whisper(" thank", " you", no_speech_prob=0.7, avg_logprob=-0.3), True),
        (whisper(*[" please", " subscribe", " now."] * 4), False),
        (whisper(*[" no,"] * 5), True),
        (whisper(*[" 0"] * 14), True),
    ],
)
def test_loops_and_segments_marked_as_no_speech_lose_their_confidence(value, is_trusted):
    lattice = read_json(value)
    assert (lattice.posterior == P).all() if is_trusted else (lattice.posterior < 0.02).all()
    assert bool(lattice.origin.notes) != is_trusted


def test_a_repeated_subtitle_is_not_taken_for_a_rolling_line():
    cues = [f"{k}\n00:00:0{k},000 --> 00:00:0{k + 1},000\nNo.\n" for k in (1, 2)]
    assert words_of(read_one("\n".join(cues))) == [("no", 1, 2, 1), ("no", 2, 3, 1)]


def test_each_line_of_a_nemo_manifest_is_its_own_recording():
    lines = [
        {"audio_filepath": f"/calls/{name}.wav", "pred_text": name, "duration": 1} for name in "ab"
    ]
    lattices = read(Output("\n".join(map(json.dumps, lines))))
    assert [(own.origin.recording, words_of(own)[0][0]) for own in lattices] == [
        ("a", "a"),
        ("b", "b"),
    ]


def test_nemo_frames_need_their_length():
    value = {"word": [{"word": "yes", "start_offset": 10, "end_offset": 15}]}
    assert words_of(read_json(value, frame_shift=0.08)) == [("yes", 0.8, 1.2, 1)]
    with pytest.raises(PhonotactError, match="frame_shift"):
        read_json(value)


@pytest.mark.parametrize(
    "value",
    [
        {"segments": [], "text": ""},
        {"transcription": []},
        {"monologues": []},
        {"totalBilledTime": "3s"},
        {"status": "completed", "audio_duration": 3, "words": []},
        {"results": {"transcripts": [{"transcript": ""}], "items": []}},
        {"recognizedPhrases": []},
    ],
)
def test_a_transcript_of_silence_is_valid(value):
    assert read_json(value).n_arcs == 0


def test_subtitles_with_no_cues_are_silence():
    assert read_one("WEBVTT\n\n").n_arcs == 0


def _damaged(value):
    """Copies of a JSON value with one part of it, at any depth, left out or of another type."""
    yield from (None, True, -1e300, "", "x", [], [[]], {}, [{}])
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in _damaged(inner))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in _damaged(value[0]))


@pytest.mark.parametrize(
    "text", [text for text, _ in WORD_TIMED.values() if text[0] in "[{"], ids=len
)
def test_damaged_json_is_read_or_refused_and_never_crashes(text):
    n_read = 0
    for value in _damaged(json.loads(text)):
        with suppress(PhonotactError):
            for lattice in read(Output(json.dumps(value), ReadOptions(format="json"))):
                assert ((lattice.start_s >= 0) & (lattice.start_s <= lattice.end_s)).all()
                n_read += 1
    assert n_read


_IN_MS = [{"text": word, "start": 1000 * a, "end": 1000 * b} for word, a, b in SAID]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"utterances": [{"begin": 1, "content": "hello"}]}, "no format that is known"),
        ({"segments": [{"begin": 1, "content": "hello"}]}, "no format that is known"),
        ({"text": "", "items": [{"w": "hello"}]}, "no format that is known"),
        ({"results": [{"final": True, "alternatives": []}]}, "no format that is known"),
        ({"words": [{"token": "hello", "start": 0, "end": 1}]}, "`word` is missing"),
        ({"words": _IN_MS}, "milliseconds"),
        ({"duration": 3, "words": _IN_MS}, "the recording lasts 3 s"),
        ({"words": [plain_word("late", 9, 2)]}, "'late' runs backwards"),
        ({"words": [plain_word("a", "soon", 2)]}, "`start` is 'soon'"),
        ({"status": "queued", "audio_url": "x"}, "status is 'queued'"),
        ({"text": "only text"}, "has no times"),
        ({"chunks": [{"text": "a", "timestamp": [t, t + 1]} for t in (28, 0)]}, "go back"),
        ("start\tend\ttext\n0\t90\tone two three\n90\t120\tfour\n", "neither seconds nor"),
        ("start\tend\ttext\n0\tlater\tone\n", "line 2: `end`"),
        (
            samples.SUBRIP.replace("02,000 --> 00:00:02,500", "02,000 --> later"),
            "line 11: expected",
        ),
        ('```json\n{\n "segments": [\n]}\n```', "other text before it"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", "an image"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "an image"),
        (b"PK\x03\x04\x14\0", "a ZIP archive"),
        (bytes(range(200, -1, -1)), "binary or damaged"),
        (b"\0" * 99, "binary or damaged"),
        (b"r 1 0.0 0.5 a\n\0\0\0", "line 2: the file is damaged"),
        ("r 1 0.0 0.5 été\nr 1 0.5 0.5 é".encode()[:-1], "line 2: this utf-8 text is damaged"),
        ("r 1 0.0 0.5 a".encode("utf-16")[:-1], "utf-16 text is damaged"),
        ("r 1 0.0 0.5 é".encode("utf-16-be"), "UTF-16 with no byte-order mark"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_would_be_misread_is_refused_for_its_true_cause(data, cause):
    with pytest.raises(PhonotactError, match=cause):
        read(Output(json.dumps(data) if isinstance(data, dict) else data, ReadOptions()))
