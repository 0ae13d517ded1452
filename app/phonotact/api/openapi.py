"""The OpenAPI document: FastAPI's, with problems, the key, forms, and examples ready to send."""

from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from phonotact.api.examples import EXAMPLE_NAME, Body, walkthrough
from phonotact.api.forms import FORMS, Schema
from phonotact.api.problems import MEDIA_TYPE, OPENAI_PATHS, OpenAiError, Problem
from phonotact.requests.stream import StreamRequest
from phonotact.services.live.events import LiveEvent

DESCRIPTION = """
Says which language was spoken and where terms were said, from audio or a recognizer's output.

**To send a file of your own**, open a route and choose `multipart/form-data` beside *Request body*.
A form takes any field of the JSON, with dots for nesting:
`curl -F words=@lat.1.gz -F words.symbols=@words.txt`.

The examples run from top to bottom, and delete what they stored. Their speech is a Spanish prompt,
and a call in English with Spanish from 7 s to 19 s, in which "anaconda" is never said. For a job's
id, store a recording with `Prefer: respond-async`.

Times are seconds. A body may be gzipped.
"""

_LIVE = """
WebSocket `/v1/stream` listens to a call while it goes on. Send one text frame with a
`StreamRequest`, then binary frames of audio, then `{"type": "end"}`. A switch has those options in
the address instead. `/v1/stream/twilio` takes Media Streams, and `/v1/stream/vosk` Vosk's clients.

The service sends JSON objects whose `type` is `ready`, `language`, `words`, `hit`, `rule`, `error`
or `end`, and then closes. *Schemas*, below, has `StreamRequest` and each `LiveEvent`. An `error`
has the fields of a `Problem`.
"""

_REFUSALS = {
    "401": "There is no valid API key.",
    "403": "The key lacks the right, or another site's page sent this.",
    "4XX": "The request cannot be answered.",
}
_NOT_FOUND = {"404": "What the address names does not exist."}
_UNAVAILABLE = {"503": "Overloaded, or the database is away."}
_UNMET = {"412": "`If-Match` or `If-None-Match` does not hold."}
_OWN_PROBLEMS = {
    "put_recording": _UNMET,
    "update_recording": _UNMET | {"409": "A job is storing this recording."},
    "delete_recording": _UNMET,
    "delete_rule": {"409": "Another rule names it."},
    "delete_audio": {"409": "A job is storing this recording."},
    "put_collection": {"409": "`keep_days` would delete recordings at once. It says how many."},
}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        document, examples = generate(), walkthrough()
        components = document["components"]
        for stock in ("HTTPValidationError", "ValidationError"):
            del components["schemas"][stock]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        error = OpenAiError.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= error.pop("$defs") | {"OpenAiError": error}
        _add_live_calls(document)
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                name = operation["operationId"]
                operation["x-step"] = list(examples).index(name)  # `/docs` lists them by this
                _add_problems(path, operation)
                _add_example(operation, examples[name])
                if name in FORMS:
                    _add_form(operation["requestBody"], FORMS[name])
        return document

    app.openapi = complete  # type: ignore[method-assign]


def _add_live_calls(document: dict[str, Any]) -> None:
    """OpenAPI has no WebSocket, so they get a section of prose, and schemas."""
    schemas, template = document["components"]["schemas"], "#/components/schemas/Live{model}"
    for name, schema in {
        "StreamRequest": StreamRequest.model_json_schema(ref_template=template),
        "LiveEvent": TypeAdapter(LiveEvent).json_schema(
            ref_template=template, mode="serialization"
        ),
    }.items():
        parts = {f"Live{part}": about for part, about in schema.pop("$defs").items()}
        schemas |= {key: about | {"title": key} for key, about in (parts | {name: schema}).items()}
    document["info"]["description"] += f"\n\n### Live calls\n{_LIVE}"


def _add_problems(path: str, operation: dict[str, Any]) -> None:
    problems = _UNAVAILABLE | _OWN_PROBLEMS.get(operation["operationId"], {})
    if path.startswith("/v1"):
        operation["security"] = [{"key": []}, {}]
        problems |= _REFUSALS | (_NOT_FOUND if "{" in path else {})
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    if OPENAI_PATHS.fullmatch(path):
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/OpenAiError"}}}
    operation["responses"].pop("422", None)
    for status, description in sorted(problems.items()):
        operation["responses"][status] = {"description": description, "content": content}


def _add_example(operation: dict[str, Any], body: Body | None) -> None:
    if body is None:
        return
    if body:
        operation["requestBody"]["content"]["application/json"]["example"] = body
    for parameter in operation.get("parameters", ()):
        if parameter.get("required"):
            parameter["example"] = EXAMPLE_NAME


def _add_form(body: dict[str, Any], fields: dict[str, Schema]) -> None:
    body["content"]["multipart/form-data"] = {"schema": {"type": "object", "properties": fields}}
    # For a required body of two types, openapi-python-client writes code that cannot be imported.
    del body["required"]
