"""Cursors: where a page ended, as JSON in a form that fits an address or a header."""

import base64
import json
from typing import Any


def encode_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def decode_cursor(cursor: str) -> Any:
    """None if it is no cursor. The caller checks the shape of anything else."""
    try:
        return json.loads(base64.urlsafe_b64decode(cursor))
    except (ValueError, RecursionError):
        return None
