"""One small conversation in each transcript format, written from the formats' documentation.

0.1 -- Hello, -- 0.5 -- café. -- 1.0        2.0 -- Refund -- 2.5
|------- first speaker -----------|         |- second speaker -|
"""

import json
import math

SAID = [("Hello", 0.1, 0.5), ("café", 0.5, 1.0), ("Refund", 2.0, 2.5)]
TURNS = [SAID[:2], SAID[2:]]
P = 0.8


def _ms(time_s):
    return round(1000 * time_s)


def _each(make, words=SAID):
    return [make(*word) for word in words]


def _by_turn(make):
    return [make(number, words) for number, words in enumerate(TURNS)]


def _with_speakers(make):
    return [make(number, *word) for number, words in enumerate(TURNS) for word in words]


def amazon_item(text, start, end, **more):
    times = {"start_time": str(start), "end_time": str(end)}
    content = [{"confidence": str(P), "content": text}]
    return {"type": "pronunciation", "alternatives": content, **times, **more}


def azure_word(text, start, end):
    ticks = {"offsetInTicks": 1e7 * start, "durationInTicks": 1e7 * (end - start)}
    return {"word": text, "offset": f"PT{start}S", "confidence": P, **ticks}


def plain_word(text, start, end, **more):
    return {"word": text, "start": start, "end": end, "confidence": P, **more}


def google_word(text, start, end, **more):
    return {"word": text, "startTime": f"{start}s", "endTime": f"{end}s", "confidence": P, **more}


def speechmatics_word(text, start, end, speaker="UU", **more):
    choice = {"content": text, "confidence": P, "language": "fr", "speaker": speaker}
    return {"type": "word", "start_time": start, "end_time": end, "alternatives": [choice], **more}


def assemblyai_word(text, start, end, **more):
    return {"text": text, "start": _ms(start), "end": _ms(end), "confidence": P, **more}


_FULL_STOP = {"type": "punctuation", "alternatives": [{"confidence": "0.0", "content": "."}]}

# name: (value, recognizer, language, speakers, confidence)
_JSON = {
    "amazon": (
        {
            "jobName": "job",
            "results": {
                "language_code": "fr-FR",
                "transcripts": [{"transcript": "Hello café. Refund."}],
                "items": [
                    *_with_speakers(lambda k, *w: amazon_item(*w, speaker_label=f"spk_{k}")),
                    _FULL_STOP,
                ],
            },
        },
        ("amazon", "fr", ["spk_0", "spk_1"], P),
    ),
    "amazon call analytics": (
        {
            "LanguageCode": "fr-CA",
            "Transcript": _by_turn(
                lambda k, words: {
                    "ParticipantRole": ["AGENT", "CUSTOMER"][k],
                    "Content": "",
                    "Items": _each(
                        lambda text, start, end: {
                            "Type": "pronunciation",
                            "Content": text,
                            "Confidence": P,
                            "BeginOffsetMillis": _ms(start),
                            "EndOffsetMillis": _ms(end),
                        },
                        words,
                    ),
                }
            ),
        },
        ("amazon", "fr", ["AGENT", "CUSTOMER"], P),
    ),
    "assemblyai": (
        {
            "status": "completed",
            "audio_duration": 3,
            "language_code": "en_us",
            "words": _with_speakers(lambda k, *w: assemblyai_word(*w, speaker="AB"[k])),
        },
        ("assemblyai", "en", ["A", "B"], P),
    ),
    "azure batch": (
        {
            "durationInTicks": 3e7,
            "recognizedPhrases": _by_turn(
                lambda k, words: {
                    "recognitionStatus": "Success",
                    "channel": 0,
                    "speaker": k + 1,
                    "locale": "fr-FR",
                    "nBest": [{"confidence": 0.5, "words": _each(azure_word, words)}],
                }
            ),
        },
        ("azure", "fr", ["1", "2"], P),
    ),
    "azure fast": (
        {
            "durationMilliseconds": 3000,
            "combinedPhrases": [{"text": "Hello café. Refund."}],
            "phrases": _by_turn(
                lambda k, words: {
                    "speaker": k + 1,
                    "locale": "fr-FR",
                    "confidence": P,
                    "words": _each(
                        lambda text, start, end: {
                            "text": text,
                            "offsetMilliseconds": _ms(start),
                            "durationMilliseconds": _ms(end - start),
                        },
                        words,
                    ),
                }
            ),
        },
        ("azure", "fr", ["1", "2"], P),
    ),
    "azure sdk": (
        {
            "RecognitionStatus": "Success",
            "NBest": [
                {
                    "Confidence": P,
                    "Words": _each(
                        lambda text, a, b: {
                            "Word": text,
                            "Offset": 1e7 * a,
                            "Duration": 1e7 * (b - a),
                        }
                    ),
                }
            ],
        },
        ("azure", None, [], P),
    ),
    "deepgram": (
        {
            "metadata": {"duration": 3.0},
            "results": {
                "channels": [
                    {
                        "detected_language": "fr",
                        "alternatives": [
                            {"words": _with_speakers(lambda k, *w: plain_word(*w, speaker=k))}
                        ],
                    }
                ]
            },
        },
        ("deepgram", "fr", ["0", "1"], P),
    ),
    "deepgram stream": (
        [
            {"type": "Results", "is_final": final, "channel": {"alternatives": [{"words": words}]}}
            for final, words in [(False, [plain_word("Yellow", 0, 1)]), (True, _each(plain_word))]
        ]
        + [{"type": "Metadata"}],
        ("deepgram", None, [], P),
    ),
    "elevenlabs": (
        {
            "language_code": "fra",
            "words": [
                {"type": "audio_event", "text": "(laughter)", "start": 0, "end": 0.1},
                *_with_speakers(
                    lambda k, text, start, end: {
                        "type": "word",
                        "text": text,
                        "start": start,
                        "end": end,
                        "logprob": math.log(P),
                        "speaker_id": f"speaker_{k}",
                    }
                ),
            ],
        },
        ("elevenlabs", "fr", ["speaker_0", "speaker_1"], P),
    ),
    "google v1 with diarization": (
        {
            "results": [
                *_by_turn(
                    lambda _, words: {
                        "languageCode": "fr-fr",
                        "alternatives": [{"words": _each(google_word, words)}],
                    }
                ),
                {
                    "alternatives": [
                        {"words": _with_speakers(lambda k, *w: google_word(*w, speakerTag=k + 1))}
                    ]
                },
            ]
        },
        ("google", "fr", ["1", "2"], P),
    ),
    "google v2 batch": (
        {
            "response": {
                "totalBilledDuration": "3s",
                "results": {
                    "gs://calls/a.wav": {
                        "inlineResult": {
                            "transcript": {
                                "results": [
                                    {
                                        "languageCode": "cmn-Hans-CN",
                                        "alternatives": [
                                            {
                                                "confidence": P,
                                                "words": _each(
                                                    lambda text, start, end: {
                                                        "word": text,
                                                        "startOffset": f"{start}s",
                                                        "endOffset": f"{end}s",
                                                    }
                                                ),
                                            }
                                        ],
                                    }
                                ]
                            }
                        }
                    }
                },
            }
        },
        ("google", "zh", [], P),
    ),
    "rev": (
        {
            "monologues": _by_turn(
                lambda k, words: {
                    "speaker": k,
                    "elements": [
                        *_each(
                            lambda text, start, end: {
                                "type": "text",
                                "value": text,
                                "ts": start,
                                "end_ts": end,
                                "confidence": P,
                            },
                            words,
                        ),
                        {"type": "unknown", "value": "<inaudible>"},
                        {"type": "punct", "value": "."},
                    ],
                }
            )
        },
        ("rev", None, ["0", "1"], P),
    ),
    "speechmatics": (
        {
            "format": "2.9",
            "job": {"duration": 3},
            "metadata": {"transcription_config": {"language": "auto"}},
            "results": [
                *_with_speakers(lambda k, *w: speechmatics_word(*w, speaker=f"S{k + 1}")),
                _FULL_STOP,
            ],
        },
        ("speechmatics", "fr", ["S1", "S2"], P),
    ),
    "nemo manifest": (
        {
            "audio_filepath": "/calls/a.wav",
            "offset": 0.1,
            "text": "the reference",
            "pred_text": "Hello café Refund",
            "word": _each(lambda text, a, b: {"word": text, "start": a - 0.1, "end": b - 0.1}),
        },
        ("nemo", None, [], 1),
    ),
    "nemo hypothesis": (
        {"text": "Hello café Refund", "timestamp": {"word": _each(plain_word)}},
        ("nemo", None, [], P),
    ),
    "sherpa-onnx": (
        {
            "lang": "<|fr|>",
            "text": " Hello café Refund",
            "tokens": ["▁Hel", "lo", "▁café", "▁", "Refund"],
            "timestamps": [0.1, 0.3, 0.5, 2.0, 2.1],
            "durations": [0.2, 0.2, 0.5, 0.1, 0.4],
            "ys_log_probs": [math.log(p) for p in (1, P, P, 1, P)],
        },
        ("sherpa-onnx", "fr", [], P),
    ),
    "hugging face": (
        {
            "text": "",
            "chunks": _each(lambda text, *times: {"text": f" {text}", "timestamp": times}),
        },
        ("whisper", None, [], 1),
    ),
    "openai": (
        {
            "language": "french",
            "duration": "3.0",
            "words": _each(plain_word),
            "segments": [{"start": 0, "end": 3, "text": " Hello café. Refund."}],
        },
        ("whisper", "fr", [], P),
    ),
    "whisperx with speakers": (
        {
            "language": "fr",
            "segments": _by_turn(
                lambda k, words: {"speaker": f"SPEAKER_0{k}", "words": _each(plain_word, words)}
            ),
        },
        ("whisper", "fr", ["SPEAKER_00", "SPEAKER_01"], P),
    ),
}

SUBRIP = """1
00:00:00,100 --> 00:00:01,000
<i>Hello,</i>
café.

2
00:00:01,000 --> 00:00:02,000
[door slams] ♪

3
00:00:02,000 --> 00:00:02,500
- Refund.
"""

WEBVTT = """WEBVTT
Language: fr

NOTE this is not said

opening
00:00.100 --> 00:01.000 align:start
<v Agent>Hello,<00:00:00.500><c> caf&eacute;.</c>

closing
00:02.000 --> 00:02.500
<v.loud Caller>Refund.
"""

ROLLING = """WEBVTT
Kind: captions

00:00:00.100 --> 00:00:01.000 align:start position:0%
\x20
Hello<00:00:00.500><c> café</c>

00:00:01.000 --> 00:00:01.010 align:start position:0%
Hello café
\x20

00:00:02.000 --> 00:00:02.500 align:start position:0%
Hello café
Refund
"""

HIGHLIGHTED = """1
00:00:00,100 --> 00:00:00,500
<u>Hello,</u> café. Refund.

2
00:00:00,500 --> 00:00:01,000
Hello, <u>café.</u> Refund.

3
00:00:01,000 --> 00:00:02,000
Hello, café. Refund.

4
00:00:02,000 --> 00:00:02,500
Hello, café. <u>Refund.</u>
"""

WORD_TIMED = {
    name: (json.dumps(value, ensure_ascii=False, indent=1), facts)
    for name, (value, facts) in _JSON.items()
} | {
    "webvtt": (WEBVTT, (None, "fr", ["Agent", "Caller"], 1)),
    "rolling captions": (ROLLING, (None, None, [], 1)),
    "highlighted words": (HIGHLIGHTED, (None, None, [], 1)),
}
"""Each has its text; and the recognizer, language, speakers and confidence that it states."""

SEGMENT_TIMED = {
    "subrip": SUBRIP,
    "tsv": 'start\tend\ttext\n100\t1000\t"Hello, café.\n2000\t2500\tRefund.\n',
    "a spreadsheet's csv": "Text;Start;End\nHello, café.;100;1000\nRefund.;2000;2500\n",
    "whisper.cpp csv": 'start,end,text\n100,1000," Hello, café."\n2000,2500," Refund."\n',
    "whisper": json.dumps(
        {
            "segments": [
                {"start": 0.1, "end": 1, "text": " Hello, café."},
                {"start": "2.0", "end": "2.5", "text": " Refund."},
            ]
        }
    ),
    "hugging face": json.dumps(
        {
            "chunks": [
                {"timestamp": [0.1, 1], "text": " Hello, café."},
                {"timestamp": [2, 2.5], "text": " Refund."},
            ]
        }
    ),
}
