"""whisper-base as a source of vectors and of language logits, on windows of a few seconds.

Whisper was trained on 30 s windows, and reads the silence that pads a short clip. Leaving the
padding out is 20 times faster but changes its answers. Here a few padding positions stand for all
of them: attention counts each as many times as the positions that it stands for.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from phonotact import work
from phonotact.arrays import FloatArray, IntArray
from phonotact.audio import runtime, voice
from phonotact.audio.mel import HOP, log_mel
from phonotact.audio.samples import RATE, Samples
from phonotact.decoded.embeddings import Embeddings
from phonotact.errors import ModelError
from phonotact.progress import Progress, silent
from phonotact.recognizers.whisper import graph as whisper_graph
from phonotact.recognizers.whisper import pooling

REPOSITORY = "openai/whisper-base"
_REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"
_SHA256 = {
    "model.safetensors": "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    "generation_config.json": "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
}

FINGERPRINT = _SHA256["model.safetensors"][:12]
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
        paths = [_find(folder, name) for name in _SHA256]
        # Hashing runs beside the loading, which takes longer. Its error replaces any other.
        with ThreadPoolExecutor(1) as pool:
            check = pool.submit(_check, paths)
            try:
                self._load(*paths)
            finally:
                check.result()

    def _load(self, weights_path: Path, config_path: Path) -> None:
        weights = {
            name.removeprefix("model."): array.astype(np.float32)
            for name, array in load_file(weights_path).items()
        }
        config = json.loads(config_path.read_bytes())
        tokens = config["lang_to_id"]
        self._positions = weights["encoder.embed_positions.weight"]
        self.languages = tuple(token.strip("<|>") for token in tokens)
        self._session = runtime.session(
            whisper_graph.build(weights, config["decoder_start_token_id"], list(tokens.values()))
        )

    def windows(self, samples: Samples, window_s: float, progress: Progress = silent) -> Embeddings:
        """A vector and logits for each window of about `window_s` of speech, pauses left out."""
        runs = [run for run in voice.detect(samples).windows(window_s) if len(run) > 1]
        vectors = np.empty((len(runs), pooling.VECTOR_WIDTH), np.float32)
        middle = np.empty((len(runs), pooling.MIDDLE_WIDTH), np.float32)
        logits = np.empty((len(runs), len(self.languages)), np.float32)
        for k, run in enumerate(work.paced(progress(runs, "Embedding"))):
            parts = np.split(run, np.flatnonzero(np.diff(run) > 1) + 1)
            mel = np.concatenate(
                [log_mel(samples[p[0] * HOP : (p[-1] + 1) * HOP], N_MELS) for p in parts]
            )
            found, logits[k] = self.run(mel, *_padding(len(mel) // 2))
            vectors[k], middle[k] = pooling.vector(found), pooling.middle(found)
        in_frames = np.array([(run[0], run[-1] + 1, _SPOKEN * len(run)) for run in runs])
        start_s, end_s, speech_s = in_frames.reshape(-1, 3).T * (HOP / RATE)
        return Embeddings(vectors, start_s, end_s, speech_s, logits, self.languages, middle=middle)

    def run(
        self, mel: FloatArray, padding: IntArray, counts: FloatArray
    ) -> tuple[pooling.Activations, FloatArray]:
        """The activations and the language logits of `mel` (n_fine_frames, N_MELS).

        `padding` lists the positions of silence to append, and `counts` how many each stands for.
        """
        n = len(mel) // 2
        frames = np.full((2 * (n + len(padding)), N_MELS), max(mel.max() - 8, -10), np.float32)
        np.maximum(mel[: 2 * n], frames[0, 0], out=frames[: 2 * n])
        inputs = {
            "mel": np.ascontiguousarray(frames.T / 4 + 1)[None],
            "positions": self._positions[np.r_[:n, padding]][None],
            "log_counts": np.log(np.r_[np.ones(n), counts], dtype=np.float32),
        }
        logits, *layers, state = self._session.run(None, inputs)
        return pooling.Activations._make([*(layer[0, :n] for layer in layers), state[0]]), logits[0]


def _padding(n: int) -> tuple[IntArray, FloatArray]:
    """The positions that pad `n` of speech, and how many each stands for."""
    plain = _PLAIN[n <= _PLAIN]
    counts = [
        np.full(len(plain), (POSITIONS - n - _N_SINKS) / len(plain)),
        np.full(len(_SINKS), _N_SINKS / len(_SINKS)),
    ]
    return np.concatenate([plain, _SINKS]), np.concatenate(counts)


def _find(folder: Path | None, name: str) -> Path:
    files = " and ".join(_SHA256)
    if folder:
        if not (folder / name).is_file():
            cause = f"{folder} has no {name}. It must hold {files} of {REPOSITORY}"
            raise ModelError(cause, "PHONOTACT_WHISPER")
        return folder / name
    try:
        return runtime.fetch(REPOSITORY, _REVISION, name)
    except Exception as error:  # its HTTP client's errors have no common class
        raise ModelError(
            f"{REPOSITORY} could not be fetched from Hugging Face ({type(error).__name__}). "
            f"Put its {files} in a folder, and name that in PHONOTACT_WHISPER"
        ) from None


def _check(paths: list[Path]) -> None:
    for path in paths:
        try:
            digest = runtime.sha256(path)
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}") from None
        if digest != _SHA256[path.name]:
            raise ModelError(
                f"{path} is damaged, or is not that of {REPOSITORY} at revision {_REVISION[:7]}: "
                "its SHA-256 differs. Delete it and fetch it again"
            )
