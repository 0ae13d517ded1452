"""What the released fixtures were made from. Changing it means making them again."""

import base64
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
