"""The route class of `/v1`: it reads JSON or a form, gzipped or not, and ignores nothing."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from phonotact import limits, work
from phonotact.api.admission import Ticket
from phonotact.api.conditions import refuse_unheeded, revalidated
from phonotact.errors import FormatError, InputError, LimitError, blame, quoted
from phonotact.formats.json_size import measure_json
from phonotact.formats.text import GZIP_MAGIC, PARSED_BYTES, inflate
from phonotact.requests.fields import Upload

_SILENCE_S = 60
_MAX_DOTS = 8
_RESERVED_AT_ONCE = 2**20
_QUICK_BYTES = 2**18
"""A body of up to this size is parsed on the event loop, in about a millisecond."""

_VALUE_BYTES, _NUMBER_BYTES = 100, 32
"""About the memory that a parsed JSON value, and a parsed number, takes."""

_AS_JSON = Headers({"content-type": "application/json"})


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


class BodyRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # Left to itself, FastAPI would make a second trip to a thread to check the result's type.
        @wraps(endpoint)
        async def in_thread(**values: Any) -> Any:
            return await Ticket.current().run(partial(endpoint, **values))

        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else in_thread, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = [field.alias for field in self.dependant.query_params]

        async def read(request: Request) -> Response:
            if request.scope["query_string"]:
                _check_parameters(request, parameters)
            refuse_unheeded(request, self.openapi_extra)
            parsed = _Parsed(request.scope)
            parsed.content = await _content(request, Ticket.current())
            if parsed.content and not self.body_field:
                raise InputError("this route takes no body, so nothing was done", "body")
            response = await handle(parsed)
            return revalidated(request, response) if request.method == "GET" else response

        return read


def _check_parameters(request: Request, known: list[str]) -> None:
    """Refuse unknown or repeated query parameters. A misspelt filter would otherwise list all."""
    seen = set()
    for name, _ in request.query_params.multi_items():
        if name not in known:
            takes = f"only {', '.join(known)}" if known else "none in its address"
            raise InputError(f"the parameter {quoted(name)} is unknown. This route takes {takes}")
        if name in seen:
            raise InputError("it is given twice", name)
        seen.add(name)


async def _content(request: Request, ticket: Ticket) -> Any:
    body = await _receive(request, ticket)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip") or (
        encoding != "identity" and body and not body.startswith(GZIP_MAGIC)
    ):
        raise HTTPException(415, "the body must be plain or gzip, as its Content-Encoding says")
    if body.startswith(GZIP_MAGIC):
        body = await ticket.run(partial(inflate, body))
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _form(request.headers, body, ticket)
    return (
        parse_json(body)
        if len(body) < _QUICK_BYTES
        else await ticket.run(partial(_large_json, body))
    )


async def _receive(request: Request, ticket: Ticket) -> bytes:
    declared = request.headers.get("content-length", "")
    chunks, size, reserved, has_more = list[bytes](), 0, 0, True
    try:
        while max(size, int(declared or 0)) <= limits.BODY_BYTES:
            if not has_more:
                return b"".join(chunks)
            async with asyncio.timeout(_SILENCE_S):
                message = await request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message.get("body", b""))
            size, has_more = size + len(chunks[-1]), message.get("more_body", False)
            if size - reserved > _RESERVED_AT_ONCE:
                await ticket.run(partial(ticket.reserve, PARSED_BYTES * (size - reserved)))
                reserved = size
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body stopped arriving") from None
    raise LimitError(f"the body is over the limit of {limits.BODY_BYTES >> 20} MiB")


def _large_json(body: bytes) -> Any:
    size = measure_json(body)
    n_values = size.n_containers + size.n_strings
    if n_values > limits.JSON_VALUES or size.n_others > limits.JSON_NUMBERS:
        raise LimitError(
            f"it has over {limits.JSON_VALUES:,} strings, lists and objects, "
            f"or over {limits.JSON_NUMBERS:,} numbers",
            "body",
        )
    work.reserve(_VALUE_BYTES * n_values + _NUMBER_BYTES * size.n_others)
    return parse_json(body)


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys") if body else None
    except ValueError as error:
        raise FormatError(
            f"this is not valid JSON: {error}. Send files with curl -F", "body"
        ) from None


async def _form(headers: Headers, body: bytes, ticket: Ticket) -> dict[str, Any]:
    async def stream() -> AsyncGenerator[bytes, None]:
        yield body

    max_parts = limits.TERMS + limits.BATCH_ITEMS
    parser = MultiPartParser(
        headers,
        stream(),
        max_files=max_parts,
        max_fields=max_parts,
        max_part_size=limits.BODY_BYTES,
    )
    parser.spool_max_size = limits.BODY_BYTES  # keep calls off the disk
    try:
        form = await parser.parse()
        for name, value in form.multi_items():  # some charsets can spell half a character
            (name if isinstance(value, UploadFile) else name + value).encode()
    except (MultiPartException, ValueError) as error:
        raise FormatError(f"this is not a valid form: {error}", "body") from None
    tree: dict[str, Any] = {}
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            if (data := await value.read()).startswith(GZIP_MAGIC):
                with blame(name[:100]):
                    data = await ticket.run(partial(inflate, data))
            place_field(tree, name, Upload(data, value.filename))
        else:
            place_field(tree, name, value)
    await form.close()
    return tree


def place_field(tree: dict[str, Any], name: str, value: Upload | str) -> None:
    """Dots nest, and a repeated name makes a list.

    `words` beside `words.format` is `words.data`.
    """
    *path, last = name.split(".")
    if len(path) > _MAX_DOTS:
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
