"""A request as bytes: a line of JSON with its fields, and then its files, all compressed.

Queued jobs outlive an upgrade, so this is a stored format.
"""

import json
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import BaseModel

from phonotact.compression import compress_apart, decompress
from phonotact.requests.fields import ACCEPTED, Upload, checked
from phonotact.requests.terms import RecordingRequest


def pack(request: RecordingRequest) -> bytes:
    """The same fields give the same bytes, in whatever order they were sent."""
    files: list[tuple[list[str], Upload]] = []

    def plain(value: object, path: list[str]) -> object:
        if isinstance(value, Upload):
            files.append((path, value))
            return None
        if isinstance(value, BaseModel):
            value = {name: each for name, each in value if name in value.model_fields_set}
        if isinstance(value, list):  # no list holds a file
            return [plain(item, path) for item in value]
        if isinstance(value, dict):
            return {name: plain(value[name], [*path, name]) for name in sorted(value)}
        return value

    fields = plain(request, [])
    places = [{"path": path, "name": file.name, "size": len(file.data)} for path, file in files]
    head = json.dumps({"fields": fields, "files": places}).encode()
    return compress_apart([head + b"\n", *(file.data for _, file in files)])


def unpack(packed: bytes) -> RecordingRequest:
    data = decompress(packed)
    start = data.index(b"\n") + 1
    head: dict[str, Any] = json.loads(data[:start])
    for file in head["files"]:
        *parents, name = file["path"]
        content = data[start : (start := start + file["size"])]
        reduce(getitem, parents, head["fields"])[name] = Upload(content, file["name"])
    return checked(RecordingRequest, head["fields"], ACCEPTED)
