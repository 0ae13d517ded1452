import json
import os
import subprocess
import sys
from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_with_the_weights_at_hand_nothing_is_sent_and_only_graphs_are_written(tmp_path):
    # ONNX Runtime sends from C++, unseen by the hook, but first queues its events under HOME.
    from huggingface_hub.constants import HF_HUB_CACHE

    kept = ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR", "PHONOTACT_DATABASE_URL", "PHONOTACT_WHISPER")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    command = [sys.executable, "-c", IDENTIFY, "identify", EXAMPLES / "spanish.mp3", "--json"]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert '"es"' in ran.stdout, ran.stderr
    assert "network:" not in ran.stderr
    written = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"graph.onnx", "weights.bin"}


def test_find_imports_no_database_and_no_signal_processing(sqlite_url, monkeypatch):
    monkeypatch.setenv(
        "PHONOTACT_DATABASE_URL", sqlite_url
    )  # one that exists is read for references
    # Each would add about a tenth to the time that the command takes on a short call.
    command = [sys.executable, "-X", "importtime", "-m", "phonotact", "find"]
    ran = subprocess.run(
        [*command, EXAMPLES / "spanish.mp3", "conferencia"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0 and "onnxruntime" in imported
    assert not imported & {"sqlalchemy", "scipy.fft", "scipy.ndimage", "scipy.signal"}


def test_a_folder_must_hold_the_known_files(tmp_path, cache):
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


def test_a_kept_graph_is_used_until_it_is_damaged_or_its_weights_change(whisper, cache):
    from phonotact.recognizers.whisper import networks

    checkpoint, encoded = copy(whisper.checkpoint), np.eye(3, 512, dtype=np.float32)

    def run():
        return networks.load(checkpoint, "memory").run(None, {"encoded": encoded})[0]

    cache.touch()  # a file, so that nothing can be kept
    expected = run()
    cache.unlink()
    assert_array_equal(run(), expected)
    (kept,) = cache.rglob("weights.bin")
    first = kept.stat().st_mtime_ns
    assert_array_equal(run(), expected)
    assert kept.stat().st_mtime_ns == first
    kept.write_bytes(b"cut short")
    assert_array_equal(run(), expected)
    vars(checkpoint)["stamp"] = "of other weights"
    run()
    assert len(list(cache.rglob("weights.bin"))) == 2  # another installation may be using it
    os.utime(kept.parents[1], (0, 0))
    vars(checkpoint)["stamp"] = "of a third"
    run()
    assert len(list(cache.rglob("weights.bin"))) == 2 and not kept.exists()


def test_8_bit_products_are_exact_at_full_scale():
    # Without VNNI, sums of neighbours saturate in 16 bits unless the levels leave them room.
    from phonotact.audio import runtime
    from phonotact.recognizers.whisper import graph

    weight = np.random.default_rng(0).uniform(-1, 1, (64, 512)).astype(np.float32)
    builder = graph._Builder({}, quantized=True)
    product = builder.affine("x", weight, np.zeros(64, np.float32))
    session = runtime.session(builder.model(graph._floats("x"), [product]).SerializeToString())
    (found,) = session.run(None, {"x": np.ones((8, 512), np.float32)})
    levels, scale = graph.quantize(weight)
    assert_allclose(found[0], levels.sum(axis=1) * scale, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Duplicate provider")
def test_a_gpu_gets_floats_with_their_weights_outside_the_graph(whisper, cache, monkeypatch):
    # The CPU stands in for the GPU. A graph that held a large Whisper's floats would pass 2 GB.
    from phonotact.audio import runtime
    from phonotact.recognizers.whisper import networks

    monkeypatch.setattr(runtime, "_GPU", runtime._CPU)
    monkeypatch.setattr(runtime, "has_gpu", runtime.has_gpu.__wrapped__)
    weight = whisper.checkpoint.weights["decoder.layers.0.encoder_attn.k_proj.weight"]

    def check():
        session = networks.load(whisper.checkpoint, "memory")
        keys = session.run(None, {"encoded": np.eye(3, 512, dtype=np.float32)})[0][:, :512]
        assert_allclose(keys, weight.T[:3], atol=1e-6)

    cache.touch()  # a file, so that nothing can be kept
    check()
    cache.unlink()
    check()
    sizes = {path.name: path.stat().st_size for path in cache.rglob("*.*")}
    assert sizes["graph.onnx"] < 10_000 < 12 * weight.nbytes <= sizes["weights.bin"]


def save_as_transformers(original, folder, *, dtype, without):
    """A few of the weights in two shards, with the files that a fine-tuning leaves."""
    from safetensors.numpy import save_file

    weights = original.weights
    names = [name for name in weights if name.endswith(".v_proj.weight") and ".0." in name]
    arrays = {f"model.{name}": weights[name].astype(dtype) for name in names}
    shards = [arrays, {"proj_out.weight": np.eye(4, dtype=dtype)}]
    for number, shard in enumerate(shards):
        save_file(shard, folder / f"model-{number}.safetensors")
    config = original.config
    special = config["lang_to_id"] | {
        "<|startoftranscript|>": config["decoder_start_token_id"],
        "<|transcribe|>": config["task_to_id"]["transcribe"],
        "<|notimestamps|>": config["no_timestamps_token_id"],
    }
    files = {
        "model.safetensors.index.json": {
            "weight_map": {n: f"model-{k}.safetensors" for k in (0, 1) for n in shards[k]}
        },
        "generation_config.json": config | {"eos_token_id": [50257]} | dict.fromkeys(without),
        "tokenizer.json": {
            "added_tokens": [{"id": id_, "content": text} for text, id_ in special.items()],
            "model": {"vocab": json.loads(original.path("vocab.json").read_bytes())},
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return arrays


@pytest.mark.parametrize(
    ("dtype", "without", "known_as"),
    [("float16", ["suppress_tokens"], "whisper-base"), ("bfloat16", ["lang_to_id"], None)],
)
def test_a_folder_is_read_as_transformers_saves_it(whisper, tmp_path, dtype, without, known_as):
    from phonotact.recognizers.whisper.checkpoint import Checkpoint, token_bytes

    original, saved = whisper.checkpoint, Checkpoint(None, tmp_path)
    arrays = save_as_transformers(original, tmp_path, dtype=dtype, without=without)
    for name, array in arrays.items():
        assert_array_equal(saved.weights[name[6:]], array.astype(np.float32), strict=True)
    assert_array_equal(saved.weights["decoder.embed_tokens.weight"], np.eye(4))
    assert saved.original == known_as  # rounded to bfloat16, they are other weights
    assert saved.token_texts() == original.token_texts()
    assert (saved.config["eos_token_id"], saved.language_tokens) == (
        50257,
        original.language_tokens,
    )
    ours, openais = (
        {*each.config["suppress_tokens"]} & {*range(50257)} for each in (saved, original)
    )
    assert ours >= openais
    suppressed = token_bytes("".join(map(saved.token_texts().__getitem__, ours)))
    assert not any(map(str.isalnum, suppressed.decode(errors="ignore")))
    (tmp_path / "model-1.safetensors").unlink()
    with pytest.raises(ModelError, match=r"has no model-1\.safetensors"):
        _ = Checkpoint(None, tmp_path).weights


@pytest.mark.parametrize("n_speech", [1, 150, 1000, 1440, 1500])
def test_padding_stands_for_the_rest_of_the_window(n_speech):
    from phonotact.recognizers.whisper.padding import PADDINGS, WHOLE_WINDOW

    for padding in PADDINGS.values():
        positions, counts = padding.after(n_speech)
        assert n_speech + counts.sum() == pytest.approx(1500)
        assert len({*positions}) == len(counts) and (counts >= 1).all()
        assert (positions >= n_speech).all()
    assert_array_equal(WHOLE_WINDOW.after(n_speech)[0], np.arange(n_speech, 1500))
