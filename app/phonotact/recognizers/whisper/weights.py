"""Whisper's weights, from the safetensors files that Transformers saves."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import ml_dtypes
import numpy as np
from safetensors import safe_open

from phonotact.arrays import FloatArray

EMBEDDING, OUTPUT = "decoder.embed_tokens.weight", "proj_out.weight"

_WRAPPERS = re.compile(r"^((model|module|_orig_mod)\.)+")
"""What the model's class, distributed training and compilation put before a weight's name."""
_FLOATS = (np.float64, np.float32, np.float16, ml_dtypes.bfloat16)


class Weights(Mapping[str, FloatArray]):
    """In float32. Each is read when it is asked for, so that the files are never all in memory."""

    def __init__(self, shards: Iterable[Path]) -> None:
        self._places: dict[str, tuple[Any, str]] = {}
        for shard in shards:
            file = cast(Any, safe_open(shard, "numpy"))
            names = file.keys()
            self._places |= {_WRAPPERS.sub("", name): (file, name) for name in names}
        # The two are one array unless training untied them, and then either name may be saved.
        if tied := self._places.get(EMBEDDING) or self._places.get(OUTPUT):
            self._places = {EMBEDDING: tied, OUTPUT: tied} | self._places

    def __getitem__(self, name: str) -> FloatArray:
        file, saved_name = self._places[name]
        array = file.get_tensor(saved_name)
        if array.dtype not in _FLOATS:
            raise TypeError(f"{saved_name} is {array.dtype}")
        return np.asarray(array, np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
