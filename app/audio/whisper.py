"""whisper-base as a source of vectors and of language logits, on windows of a few seconds.

Whisper was trained on 30 s windows, and reads the silence that pads a short clip. Leaving the
padding out is 20 times faster but changes its answers. Here a few padding positions stand for all
of them: attention counts each as many times as the positions that it stands for.
"""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from llvmlite.binding import get_host_cpu_features
from safetensors import SafetensorError
from safetensors.numpy import load_file

from app.arrays import FloatArray, IntArray
from app.audio import voice, whisper_graph
from app.audio.decode import RATE, Samples
from app.audio.mel import HOP, log_mel
from app.errors import ModelError
from app.language.windows import Windows
from app.lattice import FRAMES_PER_S
from app.progress import Progress, silent

REPOSITORY = "openai/whisper-base"
_FILES = ("model.safetensors", "generation_config.json")

N_MELS, WIDTH, POSITIONS = 80, 512, 1500

# In padding, whisper-base turns some fixed positions into sinks for attention, with 30 times the
# usual norm. These are four of the sinks, and evenly spaced positions that never become one.
_SINKS = np.array([1032, 1372, 1445, 1453])
_N_SINKS = 32
_PLAIN = np.array([
    74, 128, 180, 233, 287, 348, 407, 462, 516, 573, 633, 689, 744,
    797, 851, 904, 957, 1012, 1072, 1126, 1180, 1233, 1289, 1342, 1405, 1471,
])  # fmt: skip

_SPOKEN = 0.87
"""The share of a window's frames that a phone recognizer takes for speech."""


class Whisper:
    def __init__(self, folder: Path | None) -> None:
        weights_path, config_path = (folder / name if folder else _fetch(name) for name in _FILES)
        try:
            weights = {
                k.removeprefix("model."): v.astype(np.float32)
                for k, v in load_file(weights_path).items()
            }
            config = json.loads(config_path.read_bytes())
            self._positions = weights["encoder.embed_positions.weight"]
            tokens = config["lang_to_id"]
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            cause = f"it must hold {' and '.join(_FILES)} of {REPOSITORY} ({error})"
            raise ModelError(cause, "PHONOTACT_WHISPER") from None
        if self._positions.shape != (POSITIONS, WIDTH):
            raise ModelError(
                f"this is another size of Whisper than {REPOSITORY}", "PHONOTACT_WHISPER"
            )
        self.languages = tuple(token.strip("<|>") for token in tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if _overflows():
            options.add_session_config_entry("session.x64quantprecision", "1")
        graph = whisper_graph.build(
            weights, config["decoder_start_token_id"], list(tokens.values())
        )
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def windows(self, samples: Samples, window_s: float, progress: Progress = silent) -> Windows:
        """A vector and logits for each window of about `window_s` of speech, pauses left out."""
        level = voice.loudness(samples)
        runs = voice.cut(level, voice.is_speech(level), round(window_s * FRAMES_PER_S))
        runs = [run for run in runs if len(run) > 1]
        vectors = np.empty((len(runs), 3 * WIDTH), np.float32)
        logits = np.empty((len(runs), len(self.languages)), np.float32)
        for k, run in enumerate(progress(runs, "Listening")):
            parts = np.split(run, np.flatnonzero(np.diff(run) > 1) + 1)
            mel = np.concatenate(
                [log_mel(samples[p[0] * HOP : (p[-1] + 1) * HOP], N_MELS) for p in parts]
            )
            vectors[k], logits[k] = self.run(mel, *_padding(len(mel) // 2))
        start_s, end_s, speech_s = np.array(
            [(r[0], r[-1] + 1, _SPOKEN * len(r)) for r in runs]
        ).reshape(-1, 3).T * (HOP / RATE)
        return Windows(vectors, start_s, end_s, speech_s, logits, self.languages)

    def run(
        self, mel: FloatArray, padding: IntArray, counts: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The vector is the mean of the last two encoder layers, and the decoder's first state."""
        n = len(mel) // 2
        frames = np.full((2 * (n + len(padding)), N_MELS), max(mel.max() - 8, -10), np.float32)
        np.maximum(mel[: 2 * n], frames[0, 0], out=frames[: 2 * n])
        inputs = {
            "mel": np.ascontiguousarray(frames.T / 4 + 1)[None],
            "positions": self._positions[np.r_[:n, padding]][None],
            "log_counts": np.log(np.r_[np.ones(n), counts], dtype=np.float32),
        }
        logits, state, before_last, last = self._session.run(None, inputs)
        # A sink among the speech would swamp a plain mean.
        norm = np.linalg.norm(before_last[0, :n], axis=1, keepdims=True)
        return np.concatenate(
            [(before_last[0, :n] / norm).mean(0) * 16, last[0, :n].mean(0), state[0]]
        ), logits[0]


def _overflows() -> bool:
    """Whether products of 8-bit numbers need the safe way, which takes twice as long."""
    has = get_host_cpu_features().get
    return bool(has("sse2") and not (has("avx512vnni") or has("avxvnni")))


def _padding(n: int) -> tuple[IntArray, FloatArray]:
    """The positions that pad `n` of speech, and how many each stands for."""
    plain = _PLAIN[n <= _PLAIN]
    counts = [
        np.full(len(plain), (POSITIONS - n - _N_SINKS) / len(plain)),
        np.full(len(_SINKS), _N_SINKS / len(_SINKS)),
    ]
    return np.concatenate([plain, _SINKS]), np.concatenate(counts)


def _fetch(name: str) -> Path:
    """From the cache. Only the first time does it reach Hugging Face."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # noqa: PLC0415

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, name))
    except Exception as error:  # its HTTP client's errors have no common class
        raise ModelError(
            f"{REPOSITORY} could not be fetched from Hugging Face ({type(error).__name__}). "
            f"Put its {' and '.join(_FILES)} in a folder, and name that in PHONOTACT_WHISPER"
        ) from None
