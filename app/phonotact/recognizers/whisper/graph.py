"""Whisper as ONNX graphs for speech of any length, built from its weights.

Ready exports are fixed at 30 s and hide the inner layers. In these graphs each position of the
encoder has a count, and attention weighs it as that many, so a few positions can stand for all
the padding.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from phonotact.arrays import FloatArray, IntArray
from phonotact.recognizers.whisper.attention import HEAD_SIZE, SCALE

_RUNTIME = "com.microsoft"

_SUPPRESSED = -1e4

Weights = Mapping[str, FloatArray]
Config = Mapping[str, Any]
"""The checkpoint's `generation_config.json`."""


def quantize(weight: FloatArray) -> tuple[IntArray, FloatArray]:
    """8-bit levels of `weight` (n_outputs, n_inputs), and the scale of each output's.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, and each input is up
    to 255. So no two neighbours' levels may add up to over 128. That costs a fraction of a bit,
    where widening the products first would cost a quarter more time.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    peak = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
    scale = peak / 127 + np.float32(1e-12)
    return np.rint(weight / scale[:, None]).astype(np.int8), scale


class _Builder:
    def __init__(self, weights: Weights, *, quantized: bool) -> None:
        self.weights, self.quantized = weights, quantized
        self.nodes: list[Any] = []
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        self._model = ModelProto(ir_version=8, opset_import=opsets)
        """It takes each constant at once, so that a large model's are never held twice."""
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
        constants = self._model.graph.initializer
        name = f"c{len(constants)}"
        constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def parameters(self, name: str) -> tuple[FloatArray, FloatArray]:
        """A layer's weight and bias, in float32. Key projections have no bias, so get zeros."""
        weight = self.weights[f"{name}.weight"]
        bias = self.weights.get(f"{name}.bias", np.zeros(len(weight)))
        return weight, bias.astype(np.float32)

    def affine(self, x: str, weight: FloatArray, bias: FloatArray, *, by_row: bool = False) -> Any:
        """`x @ weight.T + bias`. In 8 bits, `by_row` gives each row of `x` a scale of its own."""
        if not self.quantized:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        levels, scale = quantize(weight)
        levels = levels.T
        if not by_row:
            return self.op("DynamicQuantizeMatMul", x, levels, scale, "", bias, domain=_RUNTIME)
        peak = self.op("Max", self.op("ReduceMax", x, axes=[-1]), np.ones(1, np.float32))
        product = self.op(
            "DynamicQuantizeMatMul", self.op("Div", x, peak), levels, scale, domain=_RUNTIME
        )
        return self.op("Add", self.op("Mul", product, peak), bias)

    def linear(self, x: str, name: str, *, by_row: bool = False) -> Any:
        return self.affine(x, *self.parameters(name), by_row=by_row)

    def norm(self, x: str, name: str) -> Any:
        return self.op("LayerNormalization", x, *self.parameters(name), axis=-1)

    def side_by_side(self, x: str, *names: str) -> Any:
        """Each of these linear layers, in one product."""
        weight, bias = map(np.concatenate, zip(*map(self.parameters, names), strict=True))
        return self.affine(x, weight, bias)

    def project(self, x: str, norm: str, *names: str) -> Any:
        """Layer normalisation, and then each of these linear layers."""
        joint = self.side_by_side(self.norm(x, norm), *names)
        return self.op("Split", joint, axis=-1, n_outputs=len(names)) if names[1:] else joint

    def gelu(self, x: str) -> Any:
        return self.op("Gelu", x, domain=_RUNTIME)

    def feed_forward(self, x: str, layer: str) -> Any:
        hidden = self.gelu(self.project(x, f"{layer}.final_layer_norm", f"{layer}.fc1"))
        self.hidden[layer] = hidden
        # Attention sinks hold huge values here, which would leave other rows no precision.
        return self.op("Add", x, self.linear(hidden, f"{layer}.fc2", by_row=True))

    def layers(self, stack: str) -> list[str]:
        count = sum(name.startswith(stack) and name.endswith("fc1.bias") for name in self.weights)
        return [f"{stack}.layers.{k}" for k in range(count)]

    @property
    def width(self) -> int:
        return len(self.weights["encoder.layer_norm.weight"])

    def heads(self, x: str) -> Any:
        """From (n, width) to (n_heads, n, HEAD_SIZE)."""
        split = self.op("Reshape", x, [-1, self.width // HEAD_SIZE, HEAD_SIZE])
        return self.op("Transpose", split, perm=[1, 0, 2])

    def joined(self, heads: str) -> Any:
        """From (n_heads, n, HEAD_SIZE) to (n, width)."""
        return self.op("Reshape", self.op("Transpose", heads, perm=[1, 0, 2]), [-1, self.width])

    def attend(self, queries: str, keys: str, values: str, bias: str) -> Any:
        """Of queries (n_heads, n, size), keys (n_heads, size, m), values (n_heads, m, size)."""
        scores = self.op("FusedMatMul", queries, keys, domain=_RUNTIME, alpha=float(SCALE))
        return self.op("MatMul", self.op("Softmax", self.op("Add", scores, bias), axis=-1), values)

    def attend_by_head(self, projected: str, bias: str) -> Any:
        """Of queries, keys and values side by side. One head's scores at a time stay in cache."""
        n = self.width // HEAD_SIZE
        parts, heads = self.op("Split", projected, axis=-1, n_outputs=3 * n), []
        for query, key, value in zip(parts[:n], parts[n : 2 * n], parts[2 * n :], strict=True):
            scores = self.op("Gemm", query, key, bias, transB=1, alpha=float(SCALE))
            heads.append(self.op("MatMul", self.op("Softmax", scores, axis=-1), value))
        return self.op("Concat", *heads, axis=1)

    def embed(self, table: str, rows: str, dtype: type = np.float32) -> Any:
        """Rows of an embedding. Only those are ever read from a graph that is on disk."""
        found = self.op("Gather", self.weights[f"{table}.weight"].astype(dtype), rows)
        return self.op("Cast", found, to=TensorProto.FLOAT)

    def model(self, inputs: Sequence[Any], outputs: Sequence[str]) -> ModelProto:
        graph = helper.make_graph(self.nodes, "whisper", inputs, _floats(*outputs))
        self._model.graph.MergeFrom(graph)
        return self._model


def _floats(*names: str, shape: Sequence[int | None] | None = None) -> list[Any]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]


def _integers(*names: str) -> list[Any]:
    return [helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in names]


def encoder(weights: Weights, _config: Config, *, quantized: bool) -> ModelProto:
    """From `mel` (2 * n, n_mels), `positions` (n,) and `log_counts` (n,), a row a position: the
    second layer's output, the third's feed-forward units, the fourth's output, and the last two's.
    """
    graph, x = _Builder(weights, quantized=quantized), "mel"
    for name, stride in [("encoder.conv1", 1), ("encoder.conv2", 2)]:
        # A convolution as a product with three shifted copies, which can then be in 8 bits.
        weight, bias = graph.parameters(name)
        padded = graph.op("Pad", x, [1, 0, 1, 0])
        shifted = [
            graph.op("Slice", padded, [k], [k - 2 or 2**31], [0], [stride]) for k in range(3)
        ]
        weight = weight.transpose(0, 2, 1).reshape(len(weight), -1)
        x = graph.gelu(graph.affine(graph.op("Concat", *shifted, axis=1), weight, bias))
    x, outputs = graph.op("Add", x, graph.embed("encoder.embed_positions", "positions")), []
    for layer in graph.layers("encoder"):
        attention = f"{layer}.self_attn"
        normed = graph.norm(x, f"{attention}_layer_norm")
        projected = graph.side_by_side(normed, *(f"{attention}.{part}_proj" for part in "qkv"))
        attended = graph.attend_by_head(projected, "log_counts")
        x = graph.op("Add", x, graph.linear(attended, f"{attention}.out_proj"))
        outputs.append(x := graph.feed_forward(x, layer))
    inner = (
        outputs[1],
        graph.hidden["encoder.layers.2"],
        outputs[3],
        outputs[-2],
    )
    encoded = graph.norm(x, "encoder.layer_norm")
    mel = _floats("mel", shape=[None, weights["encoder.conv1.weight"].shape[1]])
    return graph.model([*mel, *_integers("positions"), *_floats("log_counts")], [*inner, encoded])


def first_step(weights: Weights, config: Config, *, quantized: bool) -> ModelProto:
    """The decoder's first step, at which it names the language.

    From `encoded` (n, width), it gives the languages' logits and its state for each row of
    `log_counts` (m, n).
    """
    start, tokens = config["decoder_start_token_id"], list(config["lang_to_id"].values())
    graph = _Builder(weights, quantized=quantized)
    embedded = weights["decoder.embed_tokens.weight"]
    first = embedded[start] + weights["decoder.embed_positions.weight"][0]
    x = graph.op("Identity", first[None])
    frames_by_column = graph.op("Transpose", "encoded")
    for layer in graph.layers("decoder"):
        # A lone token attends only to itself.
        value = graph.project(x, f"{layer}.self_attn_layer_norm", f"{layer}.self_attn.v_proj")
        x = graph.op("Add", x, graph.linear(value, f"{layer}.self_attn.out_proj"))

        # With few queries, it is cheaper to take them back through the key projection, and the
        # attended frames forward through the value projection, than to project every frame.
        cross = f"{layer}.encoder_attn"
        (key, _), (value, bias) = (graph.parameters(f"{cross}.{part}_proj") for part in "kv")
        key, value = (weight.reshape(-1, HEAD_SIZE, graph.width) for weight in (key, value))
        query = graph.heads(graph.project(x, f"{cross}_layer_norm", f"{cross}.q_proj"))
        probes = graph.op("MatMul", query, key)
        pooled = graph.attend(probes, frames_by_column, "encoded", "log_counts")
        attended = graph.joined(graph.op("MatMul", pooled, value.transpose(0, 2, 1)))
        attended = graph.linear(graph.op("Add", attended, bias), f"{cross}.out_proj")
        x = graph.feed_forward(graph.op("Add", x, attended), layer)
    state = graph.norm(x, "decoder.layer_norm")
    logits = graph.op("MatMul", state, embedded[tokens].T)
    return graph.model(_floats("encoded", "log_counts"), [logits, state])


def memory(weights: Weights, _config: Config, *, quantized: bool) -> ModelProto:
    """From `encoded` (n, width) to each decoder layer's keys and values, (n, 2 * width)."""
    graph = _Builder(weights, quantized=quantized)
    outputs = [
        graph.side_by_side("encoded", *(f"{layer}.encoder_attn.{part}_proj" for part in "kv"))
        for layer in graph.layers("decoder")
    ]
    return graph.model(_floats("encoded"), outputs)


def stage(weights: Weights, config: Config, number: int, *, quantized: bool) -> ModelProto:
    """The decoder from one attention to the next, on n tokens. Attention itself is not in it.

    Stage 0 takes `tokens` and `positions` (n,), and the others the residual `x` and what was
    `attended`, each (n, width). A stage gives the new `x` and the queries; and before a layer's
    self-attention, the keys and values too. The last, after two stages a layer, gives the next
    tokens' logits for the rows `asked`.
    """
    graph = _Builder(weights, quantized=quantized)
    layers, inputs = graph.layers("decoder"), _floats("x", "attended")
    k, is_before_cross_attention = divmod(number, 2)
    if is_before_cross_attention:
        x = graph.op("Add", "x", graph.linear("attended", f"{layers[k]}.self_attn.out_proj"))
        cross = f"{layers[k]}.encoder_attn"
        return graph.model(inputs, [x, graph.project(x, f"{cross}_layer_norm", f"{cross}.q_proj")])
    if k == 0:
        inputs = _integers("tokens", "positions")
        tokens = graph.embed("decoder.embed_tokens", "tokens", np.float16)
        x = graph.op("Add", tokens, graph.embed("decoder.embed_positions", "positions"))
    else:
        x = graph.op("Add", "x", graph.linear("attended", f"{layers[k - 1]}.encoder_attn.out_proj"))
        x = graph.feed_forward(x, layers[k - 1])
    if k == len(layers):
        logits = _logits(graph, config, graph.op("Gather", x, "asked"))
        return graph.model(inputs + _integers("asked"), [logits])
    attention = f"{layers[k]}.self_attn"
    projections = (f"{attention}.{part}_proj" for part in "qkv")
    query, *entries = graph.project(x, f"{attention}_layer_norm", *projections)
    return graph.model(inputs, [x, query, graph.op("Concat", *entries, axis=1)])


def _logits(graph: _Builder, config: Config, x: str) -> Any:
    # No token beyond the end token is written, nor the brackets and notes that describe sounds.
    token_bias = np.zeros(config["eos_token_id"] + 1, np.float32)
    token_bias[[k for k in config["suppress_tokens"] if k < len(token_bias)]] = _SUPPRESSED
    embedding = graph.weights["proj_out.weight"][: len(token_bias)]
    return graph.affine(graph.norm(x, "decoder.layer_norm"), embedding, token_bias)
