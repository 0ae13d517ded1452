import os
import subprocess
import sys

import pytest

from phonotact.errors import ModelError
from phonotact.settings import Settings
from tests.builders import EXAMPLES

pytestmark = pytest.mark.usefixtures("whisper")

IDENTIFY = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("network:", event, file=sys.stderr)
        raise OSError(event)

sys.addaudithook(refuse)
from phonotact.cli.main import main
main()
"""


def test_with_the_weights_at_hand_nothing_is_sent_or_written(tmp_path):
    # ONNX Runtime sends from C++, unseen by the hook, but first queues its events under HOME.
    from huggingface_hub.constants import HF_HUB_CACHE

    kept = ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR", "PHONOTACT_DATABASE_URL", "PHONOTACT_WHISPER")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    command = [sys.executable, "-c", IDENTIFY, "identify", EXAMPLES / "spanish.mp3", "--json"]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert '"es"' in ran.stdout, ran.stderr
    assert "network:" not in ran.stderr
    assert list(tmp_path.rglob("*")) == []


def test_a_folder_must_hold_the_known_files(tmp_path):
    from phonotact.recognizers.whisper.checkpoint import BASE, Checkpoint
    from phonotact.recognizers.whisper.embedder import Embedder

    find = Checkpoint(BASE, Settings().whisper).path
    with pytest.raises(ModelError, match=r"PHONOTACT_WHISPER: .* has no model\.safetensors"):
        Embedder(tmp_path)
    weights, config = tmp_path / "model.safetensors", tmp_path / "generation_config.json"
    config.symlink_to(find(config.name).resolve())
    content = bytearray(find(weights.name).read_bytes())
    content[-4] ^= 1  # still loads
    for damaged in (content, b"junk"):
        weights.write_bytes(damaged)
        with pytest.raises(ModelError, match=r"model\.safetensors is damaged.*SHA-256"):
            Embedder(tmp_path)
