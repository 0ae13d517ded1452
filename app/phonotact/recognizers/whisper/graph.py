"""Whisper's encoder and the first step of its decoder, as an ONNX graph for windows of any length.

Ready exports are fixed at 30 s and hide the inner layers, so the graph is built from the weights.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from phonotact.arrays import FloatArray

HEAD_SIZE = 64
_RUNTIME = "com.microsoft"


class _Builder:
    def __init__(self, weights: Mapping[str, FloatArray]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.hidden: dict[str, str] = {}
        """The feed-forward units of each layer."""

    def op(
        self, kind: str, *inputs: Any, domain: str = "", n_outputs: int = 1, **attributes: Any
    ) -> Any:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"v{len(self.nodes)}.{k}" for k in range(n_outputs)]
        self.nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs[0] if n_outputs == 1 else outputs

    def _constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def affine(self, x: str, weight: FloatArray, bias: FloatArray) -> Any:
        """In 8 bits. Each row of `x` has its own scale, since a few frames hold huge values."""
        scale = np.abs(weight).max(axis=1) / 127 + np.float32(1e-12)
        levels = np.rint(weight.T / scale).astype(np.int8)
        peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
        product = self.op(
            "DynamicQuantizeMatMul", self.op("Div", x, peak), levels, scale, domain=_RUNTIME
        )
        return self.op("Add", self.op("Mul", product, peak), bias)

    def linear(self, x: str, name: str) -> Any:
        return self.affine(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, x: str, name: str) -> Any:
        return self.op(
            "LayerNormalization",
            x,
            self.weights[f"{name}.weight"],
            self.weights[f"{name}.bias"],
            axis=-1,
        )

    def gelu(self, x: str) -> Any:
        return self.op("Gelu", x, domain=_RUNTIME)

    def feed_forward(self, x: str, layer: str) -> Any:
        hidden = self.gelu(self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        self.hidden[layer] = hidden
        return self.op("Add", x, self.linear(hidden, f"{layer}.fc2"))

    def layers(self, stack: str) -> list[str]:
        count = sum(name.startswith(stack) and name.endswith("fc1.bias") for name in self.weights)
        return [f"{stack}.layers.{k}" for k in range(count)]


def build(
    weights: Mapping[str, FloatArray],
    start_token: int,
    language_tokens: Sequence[int],
    *,
    counted: bool = True,
) -> bytes:
    """The graph takes `mel` (1, n_mels, 2 * n) and `positions` (1, n, width).

    If `counted`, it also takes `log_counts` (n,): the log of how many positions each stands for.
    It gives the languages' logits, and then the fields of `pooling.Activations`.
    """
    graph = _Builder(weights)
    counts = "log_counts" if counted else ""  # ONNX writes an absent input as ""
    layers = _encoder(graph, counts)
    state = _decoder(graph, layers[-1], start_token, counts)
    logits = graph.op("MatMul", state, weights["decoder.embed_tokens.weight"][language_tokens].T)
    pooled = [layers[1], graph.hidden["encoder.layers.2"], *layers[-2:], state]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (filter(None, ["mel", "positions", counts]), [logits, *pooled])
    )
    whole = helper.make_graph(graph.nodes, "whisper", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(whole, opset_imports=opsets, ir_version=8).SerializeToString())


def _encoder(graph: _Builder, counts: str) -> list[str]:
    weights, x = graph.weights, "mel"
    for name, stride in [("encoder.conv1", 1), ("encoder.conv2", 2)]:
        filters, offsets = weights[f"{name}.weight"], weights[f"{name}.bias"]
        x = graph.gelu(graph.op("Conv", x, filters, offsets, pads=[1, 1], strides=[stride]))
    x = graph.op("Add", graph.op("Transpose", x, perm=[0, 2, 1]), "positions")
    bias = ""
    if counts:
        length = graph.op("Shape", counts)
        bias = graph.op("Expand", counts, graph.op("Concat", [1, 1], length, length, axis=0))
    outputs = []
    for layer in graph.layers("encoder"):
        query, value = (weights[f"{layer}.self_attn.{part}_proj.bias"] for part in "qv")
        joint = np.concatenate([weights[f"{layer}.self_attn.{part}_proj.weight"] for part in "qkv"])
        normal = graph.norm(x, f"{layer}.self_attn_layer_norm")
        projected = graph.affine(normal, joint, np.concatenate([query, 0 * query, value]))
        parts = graph.op("Split", projected, axis=2, n_outputs=3)
        attended = graph.op(
            "MultiHeadAttention",
            *parts,
            "",
            "",
            bias,
            domain=_RUNTIME,
            num_heads=len(query) // HEAD_SIZE,
        )
        x = graph.feed_forward(
            graph.op("Add", x, graph.linear(attended, f"{layer}.self_attn.out_proj")), layer
        )
        outputs.append(x)
    return [*outputs[:-1], graph.norm(x, "encoder.layer_norm")]


def _decoder(graph: _Builder, encoded: str, start_token: int, counts: str) -> Any:
    weights = graph.weights
    x = (
        weights["decoder.embed_tokens.weight"][start_token]
        + weights["decoder.embed_positions.weight"][0]
    )
    width, x = len(x), graph.op("Identity", x[None])
    frames = graph.op("Reshape", encoded, [-1, width])
    for layer in graph.layers("decoder"):
        # A lone token attends only to itself, so self-attention is its two last projections.
        out, value = (f"{layer}.self_attn.{part}_proj" for part in ("out", "v"))
        through = weights[f"{out}.weight"] @ weights[f"{value}.weight"]
        bias = weights[f"{out}.weight"] @ weights[f"{value}.bias"] + weights[f"{out}.bias"]
        x = graph.op(
            "Add", x, graph.affine(graph.norm(x, f"{layer}.self_attn_layer_norm"), through, bias)
        )

        # With one query, it is cheaper to take it back through the key projection, and the
        # attended frames forward through the value projection, than to project every frame.
        cross = f"{layer}.encoder_attn"
        key, values = (
            weights[f"{cross}.{part}_proj.weight"].reshape(-1, HEAD_SIZE, width) for part in "kv"
        )
        query = graph.linear(graph.norm(x, f"{cross}_layer_norm"), f"{cross}.q_proj")
        probes = graph.op(
            "MatMul",
            graph.op("Reshape", query, [-1, 1, HEAD_SIZE]),
            key * np.float32(HEAD_SIZE**-0.5),
        )
        scores = graph.op(
            "Gemm", graph.op("Reshape", probes, [-1, width]), frames, counts, transB=1
        )
        attention = graph.op("Softmax", scores, axis=-1)
        pooled = graph.op("Reshape", graph.op("MatMul", attention, frames), [-1, 1, width])
        heads = graph.op(
            "Reshape", graph.op("MatMul", pooled, values.transpose(0, 2, 1)), [1, width]
        )
        attended = graph.op("Add", heads, weights[f"{cross}.v_proj.bias"])
        x = graph.feed_forward(
            graph.op("Add", x, graph.linear(attended, f"{cross}.out_proj")), layer
        )
    return graph.norm(x, "decoder.layer_norm")
