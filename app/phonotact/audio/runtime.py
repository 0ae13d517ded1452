"""The one way to ONNX Runtime and Hugging Face. Both report their use unless told not to."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_features

# Each library reads its variable once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows's own tracing ignores the variable

_GPU = "CUDAExecutionProvider"


def session(graph: bytes) -> Any:
    """An `InferenceSession` on one thread of the CPU."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    if _overflows():
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def network(build: Callable[..., bytes], *arguments: Any) -> Any:
    """A session of a large graph: in floats on a GPU if there is one, and else in 8 bits.

    `build` takes the arguments and `quantized`, and gives the graph.
    """
    if _GPU in onnxruntime.get_available_providers():
        graph, providers = build(*arguments, quantized=False), [_GPU, "CPUExecutionProvider"]
        on_gpu = onnxruntime.InferenceSession(graph, providers=providers)
        if _GPU in on_gpu.get_providers():  # a build for GPUs lists it whether or not one is fitted
            return on_gpu
    return session(build(*arguments, quantized=True))


def fetch(repository: str, revision: str, name: str) -> Path:
    """A model's file, from the cache. Only the first time does this reach Hugging Face."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # noqa: PLC0415

    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return Path(cached)
    return Path(hf_hub_download(repository, name, revision=revision))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _overflows() -> bool:
    """Whether products of 8-bit numbers need the safe way, which takes twice as long."""
    has = get_host_cpu_features().get
    return bool(has("sse2") and not (has("avx512vnni") or has("avxvnni")))
