"""Our features and ONNX graph against the output that recipes/whisper_reference.py recorded."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phonotact.audio.mel import log_mel

N_MELS, POSITIONS = 80, 1500


@pytest.fixture(scope="module")
def reference():
    with np.load(Path(__file__).with_name("whisper_reference.npz")) as arrays:
        return dict(arrays)


def encode(embedder, samples):
    """The embedding and the language logits, with every position of the 30 s of padding."""
    mel = log_mel(samples, N_MELS)
    padding = np.arange(len(mel) // 2, POSITIONS)
    (found,) = embedder.embed(*embedder.encoder.run(mel, padding, np.ones(len(padding))))
    return found.vector, found.logits


@pytest.fixture(scope="module")
def encoded(whisper, reference):
    return encode(whisper, reference["samples"])


def test_mel_features_equal_whispers(reference):
    mel = log_mel(reference["samples"], N_MELS)
    # Whisper keeps 80 dB of range, and scales that to about -1 to 1.
    scaled = (np.maximum(mel, mel.max() - 8) + 4) / 4
    assert_allclose(scaled, reference["features"], atol=2e-4)


@pytest.mark.parametrize(
    ("part", "name", "scale", "tolerance"),
    [
        (0, "before_last_layer", 16, 0.02),
        (1, "last_layer", 1, 0.035),
        (2, "decoder_state", 1, 0.07),
    ],
)
def test_the_embedding_equals_whispers_states(encoded, reference, part, name, scale, tolerance):
    embedding, _ = encoded
    expected = scale * reference[name]
    error = np.linalg.norm(np.split(embedding, 3)[part] - expected) / np.linalg.norm(expected)
    assert error < tolerance  # about twice the error that 8-bit products cause


def test_language_logits_equal_whispers(whisper, encoded, reference):
    _, logits = encoded
    assert list(whisper.languages) == reference["languages"].tolist()
    assert whisper.languages[logits.argmax()] == "es"
    assert_allclose(logits, reference["logits"], atol=0.8)
