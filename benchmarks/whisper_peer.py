"""Whisper's own language detection, and the sets of audio on which it is compared.

The peer is the full 30 s window in 8 bits under ONNX Runtime, on one core. That is the fastest
runtime that we could install: CTranslate2 in 8 bits took twice as long.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from safetensors.numpy import load_file

from phonotact.audio.decode import RATE, decode
from phonotact.audio.degrade import telephone
from phonotact.audio.mel import log_mel
from phonotact.audio.runtime import onnxruntime
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_map
from phonotact.recognizers.whisper import graph as whisper_graph
from recipes.examples import PROMPTS, prompt

PROMPTS_A_LANGUAGE = 40


def labelled(folder, ids=None):
    """(language, samples) for each clip, or for those with these ids."""
    language = parse_file(folder / "utt2lang", read_map)
    with tarfile.open(folder / "audio.tar") as tar:
        return [
            (language[Path(m.name).stem], decode(tar.extractfile(m).read()).channels[0])
            for m in tar
            if ids is None or Path(m.name).stem in ids
        ]


def prompts():
    """Real telephone recordings: GSM prompts of 2 to 10 s, in five languages."""
    clips = []
    for language in ("en", "es", "fr", "it", "ru"):
        paths = sorted(PROMPTS.glob(f"{language}_*_*/*.gsm"))
        assert paths, f"install asterisk-core-sounds-{language}-gsm"
        paths = [path for path in paths if 2 <= path.stat().st_size / 1650 <= 10]
        chosen = np.random.default_rng(0).permutation(len(paths))[:PROMPTS_A_LANGUAGE]
        clips += [(language, prompt(paths[k])) for k in chosen]
    return clips


def sets(data):
    trials = labelled(data / "lid/test-3s")
    through_codec = [(language, telephone(samples)) for language, samples in trials]
    return {"test-3s": trials, "telephone": through_codec, "prompts": prompts()}


class Peer:
    def __init__(self, size):
        self.size = size
        stored = load_file(hf_hub_download(f"openai/whisper-{size}", "model.safetensors"))
        weights = {k.removeprefix("model."): v.astype(np.float32) for k, v in stored.items()}
        config = json.loads(
            Path(hf_hub_download(f"openai/whisper-{size}", "generation_config.json")).read_bytes()
        )
        self.languages = [token.strip("<|>") for token in config["lang_to_id"]]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        tokens = config["decoder_start_token_id"], list(config["lang_to_id"].values())
        self._encoder, self._first_step = (
            onnxruntime.InferenceSession(graph, options)
            for graph in (
                whisper_graph.encoder(weights, quantized=True, counted=False),
                whisper_graph.first_step(weights, *tokens, quantized=True),
            )
        )
        self._positions = weights["encoder.embed_positions.weight"]

    def logits(self, samples):
        mel = log_mel(np.pad(samples, (0, 30 * RATE))[: 30 * RATE], 80)
        inputs = {"mel": np.maximum(mel, mel.max() - 8) / 4 + 1, "positions": self._positions}
        *_, encoded = self._encoder.run(None, inputs)
        inputs = {"encoded": encoded, "log_counts": np.zeros(len(encoded), np.float32)}
        return self._first_step.run(None, inputs)[0][0]

    def cached_logits(self, name, clips):
        """A row a clip. A set takes minutes, so it is kept."""
        cache = user_cache_path("phonotact", ensure_exists=True) / f"whisper-{self.size}-{name}.npy"
        if not cache.exists():
            np.save(cache, [self.logits(samples) for _, samples in clips])
        return np.load(cache)
