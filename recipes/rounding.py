"""Weights that 16 bits can hold, which compress to about half the size."""

from dataclasses import fields, is_dataclass, replace

import numpy as np


def rounded(part):
    """A network or a part of a model, with its arrays of 32 bits rounded."""
    if isinstance(part, np.ndarray) and part.dtype == np.float32:
        return part.astype(np.float16).astype(np.float32)
    if isinstance(part, list):
        return list(map(rounded, part))
    if isinstance(part, dict):
        return {name: rounded(value) for name, value in part.items()}
    if isinstance(part, tuple) and hasattr(part, "_fields"):
        return part._make(map(rounded, part))
    if is_dataclass(part):
        return replace(part, **{f.name: rounded(getattr(part, f.name)) for f in fields(part)})
    return part
