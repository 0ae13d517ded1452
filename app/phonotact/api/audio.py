"""The routes that play and delete a recording's kept audio."""

import re
from itertools import chain

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from phonotact.api.body import BodyRoute
from phonotact.api.context import AppServices
from phonotact.requests.fields import Name
from phonotact.services.kept_audio import find_audio, read_audio

OGG = "audio/ogg"
_FILE = {"schema": {"type": "string", "format": "binary"}}
# Generators of clients know only the second type as a file.
OGG_CONTENT = {"content": {OGG: _FILE, "application/octet-stream": _FILE}}
_ONE_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)

router = APIRouter(route_class=BodyRoute, prefix="/v1/collections", tags=["Collections"])


@router.get(
    "/{name}/audio",
    response_class=Response,
    responses={
        200: OGG_CONTENT,
        206: {"description": "The bytes that `Range` names.", **OGG_CONTENT},
    },
)
def get_audio(
    name: Name,
    recording: Name,
    services: AppServices,
    request: Request,
) -> Response:
    """The copy that `keep_audio` stored, as Opus in Ogg. Its times are those of the hits."""
    copy, asked = find_audio(services.database, name, recording), Headers(scope=request.scope)
    tag = f'"{copy.digest}"'
    headers = {"Accept-Ranges": "bytes", "ETag": tag, "Cache-Control": "no-store"}
    part = _range(asked.get("range", ""), copy.size) if asked.get("if-range", tag) == tag else None
    if part:
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{copy.size}"
    wanted = part or range(copy.size)
    headers["Content-Length"] = str(len(wanted))
    content = read_audio(services.database, copy, wanted)
    # The first bytes are read now, while a fault can still be told in a problem document.
    return StreamingResponse(chain([next(content)], content), 206 if part else 200, headers, OGG)


@router.delete("/{name}/audio", status_code=204)
def delete_audio(name: Name, recording: Name, services: AppServices) -> None:
    """Delete the kept audio, and leave the rest of the recording."""
    services.collections.delete_audio(name, recording)


def _range(header: str, size: int) -> range | None:
    """None for all but one well-formed range. RFC 9110 lets the answer to those be the whole."""
    match = _ONE_RANGE.fullmatch(header)
    first, last = match.groups() if match else ("", "")
    if not (first or last) or (first and last and int(first) > int(last)):
        return None
    if first:
        part = range(int(first), min(int(last or size) + 1, size))
    else:
        part = range(max(size - int(last), 0), size)
    if not part:
        detail = f"the range is outside the audio's {size:,} bytes"
        raise HTTPException(416, detail, {"Content-Range": f"bytes */{size}"})
    return part
