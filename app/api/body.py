"""The route class of `/v1`: it checks the caller, then reads JSON or a form, gzipped or not."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Any, NamedTuple

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from app import limits
from app.api.admission import SMALL_BYTES, Ticket
from app.errors import FormatError, InputError, LimitError, quoted
from app.formats.text import GZIP_MAGIC

WRITES = {"x-writes": True}
"""As `openapi_extra`, this marks a route that a read-only key may not call."""

_SILENCE_S = 60
_MOST_DOTS = 8
_AS_JSON = Headers({"content-type": "application/json"})


class Upload(NamedTuple):
    """A file of a form, where JSON would have a string."""

    data: bytes
    name: str | None


class _Parsed(Request):
    """What FastAPI sees: a JSON request whose body has been read."""

    content: Any = None

    @property
    def headers(self) -> Headers:
        return _AS_JSON

    async def body(self) -> bytes:
        return b"" if self.content is None else b"{}"

    async def json(self) -> Any:
        return self.content


class GuardedRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # Left to itself, FastAPI would make a second trip to a thread to check the result's type.
        @wraps(endpoint)
        async def in_thread(**values: Any) -> Any:
            return await to_thread.run_sync(partial(endpoint, **values))

        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else in_thread, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, writes = super().get_route_handler(), "x-writes" in (self.openapi_extra or {})

        async def guarded(request: Request) -> Response:
            request.app.state.access.check(request.headers, writes=writes)
            with request.app.state.admission.admit() as ticket:
                parsed = _Parsed(request.scope)
                parsed.state.ticket = ticket
                if self.body_field:
                    parsed.content = await _content(request, ticket)
                return await handle(parsed)

        return guarded


async def _content(request: Request, ticket: Ticket) -> Any:
    body = await _receive(request, ticket)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip") or (
        encoding != "identity" and not body.startswith(GZIP_MAGIC)
    ):
        raise HTTPException(415, "the body must be plain or gzip, as its Content-Encoding says")
    if body.startswith(GZIP_MAGIC):
        body = await to_thread.run_sync(ticket.inflate, body)
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _form(request.headers, body)
    return _json(body) if len(body) < SMALL_BYTES else await to_thread.run_sync(_json, body)


async def _receive(request: Request, ticket: Ticket) -> bytes:
    declared = request.headers.get("content-length", "")
    stream, chunks, size = request.stream(), list[bytes](), 0
    try:
        while max(size, int(declared or 0)) <= limits.BODY_BYTES:
            async with asyncio.timeout(_SILENCE_S):
                chunk = await anext(stream, b"")
            if not chunk:
                return b"".join(chunks)
            chunks.append(chunk)
            size += len(chunk)
            if size > SMALL_BYTES and not ticket.is_large:
                await to_thread.run_sync(ticket.expect, size)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body stopped arriving") from None
    raise LimitError(f"the body is over the limit of {limits.BODY_BYTES >> 20} MiB")


def _json(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys") if body else None
    except ValueError as error:
        raise FormatError(
            f"this is not valid JSON: {error}. Send files with curl -F", "body"
        ) from None


async def _form(headers: Headers, body: bytes) -> dict[str, Any]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    most = limits.TERMS + limits.BATCH_ITEMS
    parser = MultiPartParser(
        headers, stream(), max_files=most, max_fields=most, max_part_size=limits.BODY_BYTES
    )
    parser.spool_max_size = limits.BODY_BYTES  # keep calls off the disk
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise FormatError(f"this is not a valid form: {error}", "body") from None
    tree: dict[str, Any] = {}
    for name, value in form.multi_items():
        _place(
            tree,
            name,
            Upload(await value.read(), value.filename) if isinstance(value, UploadFile) else value,
        )
    await form.close()
    return tree


def _place(tree: dict[str, Any], name: str, value: Upload | str) -> None:
    """Dots nest, and a repeated name makes a list.

    `words` beside `words.format` is `words.data`.
    """
    *path, last = name.split(".")
    if len(path) > _MOST_DOTS:
        raise InputError(f"the form's field {quoted(name)} is nested too deeply", "body")
    for step in path:
        if not isinstance(tree.setdefault(step, {}), dict):
            tree[step] = {"data": tree[step]}
        tree = tree[step]
    if isinstance(tree.get(last), dict):
        tree, last = tree[last], "data"
    if last not in tree:
        tree[last] = value
    elif isinstance(tree[last], list):
        tree[last].append(value)
    else:
        tree[last] = [tree[last], value]
