"""`If-Match` and `If-None-Match`. A recording's routes act on them, and every GET does."""

import re
from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import Headers

from phonotact.errors import InputError, PreconditionError
from phonotact.ingest.digest import digest
from phonotact.services.preconditions import ANY, UNCONDITIONAL, Precondition

_TAG = re.compile(r'(?:W/)?"[^"]*"')

CONDITIONS = [
    {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}
    for name, description in {
        "If-Match": "The recording's `ETag`. The answer is 412 if it has changed since.",
        "If-None-Match": "With `*`, the answer is 412 if there is a recording of this id already.",
    }.items()
]
"""The OpenAPI parameters of a route that writes only if `precondition_of` its request holds."""


def precondition_of(request: Request) -> Precondition:
    headers = Headers(scope=request.scope)
    return Precondition(
        if_match=_tags(headers, "If-Match"), if_none_match=_tags(headers, "If-None-Match")
    )


def refuse_unheeded(request: Request, openapi_extra: Mapping[str, Any] | None) -> None:
    """A route that cannot test a condition must not write as though it held."""
    if request.method == "GET" or precondition_of(request) == UNCONDITIONAL:
        return
    if CONDITIONS[0] not in (openapi_extra or {}).get("parameters", ()):
        raise PreconditionError(
            "only a recording can be changed on a condition, so nothing was done. "
            "Leave out If-Match and If-None-Match"
        )


def revalidated(request: Request, response: Response) -> Response:
    """The answer to a GET, with an `ETag`; or 304 if the client has it already."""
    if "etag" not in response.headers:  # it is weak, since no write can be made to depend on it
        response.headers["ETag"] = f'W/"{digest(response.body)}"'
    precondition, etag = precondition_of(request), response.headers["etag"]
    if not precondition.matches(etag):
        raise PreconditionError("If-Match does not have the present ETag, or that is weak")
    if precondition.matches_none(etag):
        return response
    kept = {"etag", "cache-control"} & {*response.headers}
    return Response(status_code=304, headers={name: response.headers[name] for name in kept})


def _tags(headers: Headers, name: str) -> tuple[str, ...] | None:
    if name not in headers:
        return None
    if (listed := ",".join(headers.getlist(name)).strip()) == ANY:
        return (ANY,)
    if not (tags := _TAG.findall(listed)) or _TAG.sub("", listed).strip(", \t"):
        raise InputError('expected `*`, or ETags with their quotes, such as "3f2a"', name)
    return tuple(tags)
