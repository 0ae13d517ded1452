"""Phonotact: which language was spoken, and where were terms said?

>>> phonotact.identify(audio=Path("call.wav")).language
>>> phonotact.transcribe(Path("call.wav")).text
>>> phonotact.find(["refund"], words=Path("call.json")).hits

Arguments and results have the names of the HTTP API. `open` adds references and collections.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phonotact.errors import InputError, LimitError, NotFoundError, PhonotactError

if TYPE_CHECKING:
    from phonotact.library import (
        Service,
        find,
        identify,
        listen,
        open,
        out_of_language,
        transcribe,
        write,
    )

__all__ = [
    "InputError",
    "LimitError",
    "NotFoundError",
    "PhonotactError",
    "Service",
    "find",
    "identify",
    "listen",
    "open",
    "out_of_language",
    "transcribe",
    "write",
]


def __getattr__(name: str) -> Any:
    """NumPy and the rest load on first use, so that `phonotact --help` does not wait for them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("phonotact.library"), name)
