"""An example for each route, in an order in which all succeed: each finds what the last stored."""

import base64
from typing import Any

from phonotact.bundled import EXAMPLES
from phonotact.recognizers.registry import has_audio_extra

EXAMPLE_NAME = "docs-example"
"""A name that nobody's data has, since the examples replace and delete what they name."""

Body = dict[str, Any]


def walkthrough() -> dict[str, Body | None]:
    """By operation, the body to send, which is empty if it takes none.

    None stands where no example can succeed: a job's id is random, and audio needs the extra.
    """
    spanish = {"phones": {"en-us": _file("spanish.phones.slf.gz")}}
    among = {"candidates": ["de", "en", "es", "fr"]}
    call = {"words": _file("call.words.slf.gz"), "phones": _file("call.phones.slf.gz")}
    transcript = {"data": (EXAMPLES / "call.words.ctm").read_text("utf-8")}
    audio = {"audio": _file("call.mp3")} if has_audio_extra() else None
    stored = {"keep_audio": True, **audio} if audio else call
    as_openai: Body = {"model": "whisper-1", "file": _file("calls/call-1.mp3")}
    sales = {"filter": {"queue": "sales"}}
    word: Body = {"text": "Hello", "start": 0.1, "end": 0.5, "language": "en", "confidence": 0.9}
    word |= dict.fromkeys(["speaker", "recording", "channel"])
    return {
        "identify_language": among | spanish,
        "identify_languages": {"items": [among | spanish, {"priors": {"es": 0.5}} | spanish]},
        "find": {"terms": ["conference", "nobody is available", "anaconda"]} | call,
        "find_foreign_speech": call,
        "transcribe": as_openai if audio else None,
        "list_recognizers": {},
        "inspect_file": {"file": transcript},
        "make_playable": audio and {"audio": _file("spanish.mp3")},
        "write_document": {"words": [word]},
        "add_references": {"items": [{"id": EXAMPLE_NAME, "language": "it", **spanish}]},
        "relabel_reference": {"language": "es"},
        "restore_references": {"items": [{"id": EXAMPLE_NAME, "language": "it"}]},
        "get_reference": {},
        "list_references": {},
        "list_reference_languages": {},
        "delete_reference": {},
        "list_clusters": {},
        "rebuild_clusters": {},
        "put_collection": {"keep_days": 90, "channels": {"1": "agent", "2": "caller"}},
        "put_rule": {"query": 'password AND NOT "may be recorded"'},
        "put_recording": {"metadata": {"queue": "sales"}} | stored,
        "update_recording": {"metadata": {"started": "2026-03-31T09:30", "agent": "a17"}},
        "get_recording": {},
        "get_transcript": {},
        "get_audio": audio and {},
        "search": {"terms": ["password", "nobody is available"]} | sales,
        "query": {"query": 'password AND NOT "may be recorded"', "group_by": "started"},
        "get_rule": {},
        "list_rules": {},
        "count_rules": {},
        "list_events": {},
        "delete_rule": {},
        "get_facets": {},
        "list_recordings": {},
        "get_collection": {},
        "list_collections": {},
        "delete_audio": {},
        "delete_recordings": sales | {"dry_run": True},
        "delete_recording": {},
        "delete_collection": {},
        "list_jobs": {},
        "get_job": None,
        "cancel_job": None,
        "get_model": {},
        "is_alive": {},
        "is_ready": {},
        "get_metrics": {},
    }


def _file(name: str) -> Body:
    return {"encoding": "base64", "data": base64.b64encode((EXAMPLES / name).read_bytes()).decode()}
