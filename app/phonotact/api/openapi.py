"""The OpenAPI document: FastAPI's, with problem responses, the key, and examples ready to send."""

from typing import Any

from fastapi import FastAPI

from phonotact.api.problems import MEDIA_TYPE, Problem
from phonotact.bundled import EXAMPLES

DESCRIPTION = """
Says which language was spoken and where terms were said, from a speech recognizer's output.

Times are seconds. A body may be gzipped. Every route that takes a recognizer's output also takes
a multipart form with dotted names: `curl -F words=@lat.1.gz -F words.symbols=@words.txt`.
"""

_EXAMPLE_NAME = "docs-example"
"""A name that nobody's data has, since the examples replace and delete what they name."""


def _examples() -> dict[str, Any]:
    phones, words = (
        (EXAMPLES / name).read_text("utf-8") for name in ("spanish.phones.ctm", "call.words.ctm")
    )
    language = {"phones": {"en-us": phones}}
    among = {"candidates": ["de", "en", "es", "fr"]}
    heard = {"words": {"data": words, "recognizer": "pocketsphinx"}}
    terms = {"terms": ["conference", "nobody is available", "anaconda"]}
    return {
        "identify_language": language | {"expansion": "utterances"} | among,
        "identify_languages": {"items": [language | among, language | {"priors": {"es": 0.5}}]},
        "add_references": {"items": [{"id": _EXAMPLE_NAME, "language": "es", **language}]},
        "find": heard | terms,
        "find_foreign_speech": heard,
        "put_recording": heard | {"metadata": {"queue": "sales"}},
        "update_recording": {"metadata": {"started": "2026-03-31T09:30", "agent": "a17"}},
        "query": {"query": 'password AND NOT "may be recorded"', "group_by": "queue"},
        "delete_recordings": {"filter": {"queue": "sales"}, "dry_run": True},
        "search": terms | {"filter": {"queue": "sales"}},
    }


def install(app: FastAPI) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        document, examples = generate(), _examples()
        components = document["components"]
        for stock in ("HTTPValidationError", "ValidationError"):
            del components["schemas"][stock]
        components["schemas"]["Problem"] = Problem.model_json_schema()
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        problem = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                responses = operation["responses"]
                responses.pop("422", None)
                responses["503"] = {
                    "description": "Overloaded, or the database is away.",
                    **problem,
                }
                if path.startswith("/v1"):
                    responses["4XX"] = {"description": "The request cannot be answered.", **problem}
                    operation["security"] = [{"key": []}, {}]
                if "requestBody" in operation:
                    operation["requestBody"]["content"]["application/json"]["example"] = examples[
                        operation["operationId"]
                    ]
                for parameter in operation.get("parameters", ()):
                    if parameter.get("required"):
                        parameter["example"] = _EXAMPLE_NAME
        return document

    app.openapi = complete  # type: ignore[method-assign]
