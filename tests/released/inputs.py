"""What the released fixtures were made from. Changing it means making them again."""

import base64
import hashlib
import json

from tests.builders import ctm, example

_WORDS = "We'll e-mail the refund for the Café in 東京 today."
_TIMED = [
    {"word": f" {word}", "start": k / 2, "end": k / 2 + 0.5, "probability": 0.9}
    for k, word in enumerate(_WORDS.split())
]
TRANSCRIPTS = {
    "whisper.json": json.dumps({"language": "en", "segments": [{"words": _TIMED}]}),
    "stereo.ctm": ctm("i want a refund", "stereo", "A", confidence=0.8)
    + ctm("no refund on a sunday", "stereo", "B", start=40),
}
_TURNS = [("Agent", "how can I help"), ("Caller", "I want a refund"), ("Agent", "no refund today")]
WITH_SPEAKERS = {
    "cues": "WEBVTT\n\n"
    + "".join(
        f"00:0{3 * k}.000 --> 00:0{3 * k + 2}.000\n<v {speaker}>{text}\n\n"
        for k, (speaker, text) in enumerate(_TURNS)
    ),
    "words": json.dumps(
        {
            "language": "en",
            "segments": [
                {
                    "words": [
                        {"word": word, "start": at, "end": at + 0.4, "score": 0.9, "speaker": name}
                        for n, word in enumerate(text.split())
                        for at in [3 * k + n / 2]
                    ]
                }
                for k, (name, text) in enumerate(_TURNS)
            ],
        }
    ),
}


def with_examples(value):
    """The body of a request, with each `@NAME` replaced by that example file."""
    if isinstance(value, str) and value.startswith("@"):
        return {"data": base64.b64encode(example(value[1:])).decode(), "encoding": "base64"}
    if isinstance(value, list | tuple):
        return [with_examples(item) for item in value]
    if not isinstance(value, dict):
        return value
    filled = {key: with_examples(item) for key, item in value.items()}
    return filled | filled["data"] if isinstance(filled.get("data"), dict) else filled


def asked(client, method, path, body=None, headers=None):
    """The answer's JSON, or a digest of the file that it is."""
    response = client.request(method, path, json=with_examples(body), headers=headers)
    assert response.is_success, response.text
    if response.content and response.headers["content-type"] == "application/json":
        return response.json()
    return hashlib.sha256(response.content).hexdigest()
