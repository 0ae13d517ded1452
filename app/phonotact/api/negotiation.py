"""Choosing between JSON and another form of an answer, by the `Accept` header."""

from fastapi import Request
from starlette.datastructures import Headers


def prefers(request: Request, media_type: str) -> bool:
    """Whether the client names this type, and ranks it above JSON. A wildcard names neither."""
    entries = ",".join(Headers(scope=request.scope).getlist("accept")).split(",")
    weights = dict(map(_weighted, entries))
    return weights.get(media_type, 0.0) > weights.get("application/json", 0.0)


def _weighted(entry: str) -> tuple[str, float]:
    """`text/csv;q=0.5` is that type with the weight 0.5."""
    media_type, *parameters = (part.strip() for part in entry.lower().split(";"))
    weight = next((p.removeprefix("q=") for p in parameters if p.startswith("q=")), "1")
    try:
        return media_type, float(weight)
    except ValueError:
        return media_type, 0.0
