"""The one way to ONNX Runtime and Hugging Face. Both report their use unless told not to."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

# Each library reads its variable once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows's own tracing ignores the variable

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"


def session(graph: bytes | Path) -> Any:
    """An `InferenceSession` on the CPU. Each run takes one thread, and threads may share it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    return onnxruntime.InferenceSession(graph, options, [_CPU])


def gpu_session(graph: Path) -> Any:
    """From a file with its weights beside it, since protobuf holds at most 2 GB."""
    return onnxruntime.InferenceSession(graph, providers=[_GPU, _CPU])


@cache
def has_gpu() -> bool:
    if _GPU not in onnxruntime.get_available_providers():
        return False
    # A build for GPUs lists the provider whether or not one is fitted, so try a small graph.
    return _GPU in gpu_session(Path(__file__).with_name("silero_vad.onnx")).get_providers()


def fetch(repository: str, revision: str, name: str) -> Path:
    """A model's file, from the cache. Only the first time does this reach Hugging Face."""
    from huggingface_hub.constants import HF_HUB_CACHE  # noqa: PLC0415

    # The cache's layout is documented, and a look there spares the import of an HTTP client.
    snapshots = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    if (pinned := snapshots / revision / name).is_file():
        return pinned
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # noqa: PLC0415

    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return Path(cached)
    return Path(hf_hub_download(repository, name, revision=revision))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
