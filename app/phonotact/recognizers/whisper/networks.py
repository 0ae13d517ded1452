"""Whisper's graphs as sessions. Building one takes seconds, so each is kept on disk."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from platformdirs import user_cache_path

from phonotact.audio import runtime
from phonotact.recognizers.whisper.checkpoint import Checkpoint

GraphName = Literal["encoder", "first_step", "memory", "stage"]
"""The functions of `graph`."""

_GRAPH, _WEIGHTS = "graph.onnx", "weights.bin"
_KEPT_S = 7 * 24 * 3600
"""Another version stays this long, since two installations may share the cache."""


def load(checkpoint: Checkpoint, name: GraphName, *arguments: int) -> Any:
    """In floats on a GPU if there is one, and else in 8 bits."""
    quantized = not runtime.has_gpu()
    session = runtime.session if quantized else runtime.gpu_session

    def build() -> Any:
        from phonotact.recognizers.whisper import graph  # noqa: PLC0415 - ONNX is slow to import

        weights, config = checkpoint.weights, checkpoint.config
        return getattr(graph, name)(weights, config, *arguments, quantized=quantized)

    parts = [name, *arguments] if quantized else [name, *arguments, "floats"]
    folder = _folder(checkpoint) / "-".join(map(str, parts))
    with suppress(Exception):  # missing or damaged. ONNX Runtime's errors have no common class
        return session(folder / _GRAPH)
    try:
        _keep(build, folder)
    except OSError:  # the cache is read-only or full, so each process builds its own
        if quantized:
            return runtime.session(build().SerializeToString())
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return session(_save(build(), Path(scratch)))
    return session(folder / _GRAPH)


def _folder(checkpoint: Checkpoint) -> Path:
    """It is another whenever the checkpoint's files or the code that builds the graph change."""
    code = Path(__file__).with_name("graph.py").read_bytes()
    source, version = (
        hashlib.sha256(data).hexdigest()[:12]
        for data in (os.fsencode(checkpoint.identity), code + checkpoint.stamp.encode())
    )
    return user_cache_path("phonotact") / "networks" / source / version


def _save(model: Any, folder: Path) -> Path:
    """The weights go in a file of their own, which has no limit of size and is mapped when read."""
    import onnx  # noqa: PLC0415 - slow to import

    onnx.save_model(model, folder / _GRAPH, save_as_external_data=True, location=_WEIGHTS)
    return folder / _GRAPH


def _keep(build: Callable[[], Any], folder: Path) -> None:
    """The graph appears last, so that it is never read half made. Old versions are deleted."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as draft:
        _save(build(), Path(draft))
        for file in (_WEIGHTS, _GRAPH):
            with Path(draft, file).open("rb+") as written:
                os.fsync(written.fileno())
            Path(draft, file).replace(folder / file)
    for version in folder.parent.parent.iterdir():
        if version.stat().st_mtime < time.time() - _KEPT_S:
            shutil.rmtree(version, ignore_errors=True)
