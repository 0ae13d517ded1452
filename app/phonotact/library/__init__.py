"""The Python door. It takes what the HTTP API takes, and calls the same services."""

from phonotact.library.files import write
from phonotact.library.service import (
    Service,
    find,
    identify,
    listen,
    open,
    out_of_language,
    transcribe,
)

__all__ = [
    "Service",
    "find",
    "identify",
    "listen",
    "open",
    "out_of_language",
    "transcribe",
    "write",
]
