"""Record Whisper's own output for a short clip, which the tests compare ours with.

    uv run --extra audio --with torch --with transformers python recipes/whisper_reference.py

The clip is the start of the example `spanish.mp3`, spoken by Allison Smith (CC BY-SA 3.0). Its
samples are stored too, so that the comparison does not depend on an MP3 decoder.
"""

from pathlib import Path

import numpy as np
import torch
from transformers import GenerationConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from phonotact.audio.decode import decode
from phonotact.audio.samples import RATE
from phonotact.bundled import EXAMPLES

REPOSITORY, REVISION = "openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb"
OUT = Path(__file__).parents[1] / "tests/audio/whisper_reference.npz"


def clip():
    """2.9 s of speech and 0.1 s of zeros, so that its last frames are like Whisper's padding."""
    (samples,) = decode((EXAMPLES / "spanish.mp3").read_bytes()).channels
    return np.pad(samples[: round(2.9 * RATE)], (0, RATE // 10))


@torch.no_grad()
def reference(samples):
    """Whisper's features, states and logits. The encoder's are averaged over the clip."""
    extractor = WhisperFeatureExtractor.from_pretrained(REPOSITORY, revision=REVISION)
    model = WhisperForConditionalGeneration.from_pretrained(REPOSITORY, revision=REVISION).eval()
    config = GenerationConfig.from_pretrained(REPOSITORY, revision=REVISION)
    features = extractor(samples / 32768, sampling_rate=RATE, return_tensors="pt").input_features
    start = torch.tensor([[config.decoder_start_token_id]])
    output = model(features, decoder_input_ids=start, output_hidden_states=True)
    n_fine_frames = len(samples) // extractor.hop_length
    before_last, last = (
        layer[0, : n_fine_frames // 2] for layer in output.encoder_hidden_states[-2:]
    )
    return {
        "features": features[0, :, :n_fine_frames].T.numpy(),
        "before_last_layer": torch.nn.functional.normalize(before_last, dim=1).mean(0).numpy(),
        "last_layer": last.mean(0).numpy(),
        "decoder_state": output.decoder_hidden_states[-1][0, 0].numpy(),
        "languages": np.array([token.strip("<|>") for token in config.lang_to_id]),
        "logits": output.logits[0, 0, list(config.lang_to_id.values())].numpy(),
    }


if __name__ == "__main__":
    samples = clip()
    np.savez_compressed(OUT, samples=samples, **reference(samples))
