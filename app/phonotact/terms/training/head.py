"""Training the CTC head on Whisper's frozen encoder, with JAX and Optax."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from phonotact.arrays import ByteArray, FloatArray
from phonotact.decoded.ctc import N_LETTER_UNITS, between_boundaries
from phonotact.progress import Progress, silent
from phonotact.terms.ctc.head import PHONE_LANGUAGE, Block, CtcHead
from phonotact.terms.ctc.targets import word_targets
from phonotact.terms.dictionary import Dictionary

Tree = Any
"""Arrays in nested tuples and lists, as JAX takes them."""

WIDTH, HIDDEN, N_TAPS, N_BLOCKS = 192, 320, 9, 4
RATE, WEIGHT_DECAY = 4e-3, 0.05
DROPPED_ROWS, DROPPED_INPUTS, DROPPED_UNITS = 0.06, 0.12, 0.05

LENGTHS, BATCH_ROWS = (128, 192, 256, 384, 512, 768), 1536
"""Examples are padded to one of a few lengths, since JAX compiles a step for each shape."""
MAX_UNITS_A_ROW = 0.45


class Example(NamedTuple):
    encoded: np.ndarray
    """Shape (n_rows, the encoder's width), in 16 bits."""
    letters: ByteArray
    phones: ByteArray
    """Empty unless the speech is English, and the dictionary has all its words."""


def example_of(
    encoded: FloatArray, words: Sequence[str], language: str, dictionary: Dictionary
) -> Example | None:
    """None if the words have digits, or if there are too many rows or letters."""
    targets = word_targets(words, dictionary)
    if not targets or not all(target.letters for target in targets) or len(encoded) > LENGTHS[-1]:
        return None
    letters = between_boundaries([target.letters for target in targets])
    phones = letters[:0]
    if language == PHONE_LANGUAGE and all(target.phones for target in targets):
        phones = between_boundaries([target.phones[0] for target in targets])
    is_spoken = max(len(letters), len(phones)) <= MAX_UNITS_A_ROW * len(encoded)
    return Example(encoded.astype(np.float16), letters, phones) if is_spoken else None


def train(
    examples: Sequence[Example], n_phone_units: int, epochs: int, progress: Progress = silent
) -> CtcHead:
    rng, key = np.random.default_rng(0), jax.random.key(0)
    rows = np.concatenate([example.encoded[::20] for example in examples]).astype(np.float32)
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    plan = [batch for _ in range(epochs) for batch in _batches(examples, rng)]
    n_steps = len(plan)
    rate = optax.warmup_cosine_decay_schedule(RATE / 100, RATE, n_steps // 20, n_steps, RATE / 100)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.98, weight_decay=WEIGHT_DECAY)
    )

    def loss(weights: Tree, key: Array, batch: Tree) -> Array:
        encoded, is_padding, letters, phones = batch
        logits = _logits(weights, (encoded - mean) / deviation * (1 - is_padding[..., None]), key)
        total = _ctc(logits[..., :N_LETTER_UNITS], is_padding, letters)
        return (total + _ctc(logits[..., N_LETTER_UNITS:], is_padding, phones)) / BATCH_ROWS

    @jax.jit
    def step(weights: Tree, state: Tree, key: Array, batch: Tree) -> Tree:
        key, now = jax.random.split(key)
        updates, state = optimiser.update(jax.grad(loss)(weights, now, batch), state, weights)
        return optax.apply_updates(weights, updates), state, key

    weights = _initial(len(mean), N_LETTER_UNITS + n_phone_units, rng)
    state = optimiser.init(weights)
    for length, batch in progress(plan, "Training the head"):
        padded = _padded(batch, length)  # while the last step runs
        weights, state, key = step(jax.block_until_ready(weights), state, key, padded)
    (weight, bias), blocks, output = jax.tree.map(np.asarray, weights)
    weight = weight / deviation[:, None]
    return CtcHead(weight, bias - mean @ weight, [Block(*block) for block in blocks], *output)


def _logits(weights: Tree, x: Array, key: Array) -> Array:
    """As `CtcHead.logits`, on a batch, with whole rows and channels dropped at random."""
    keys = iter(jax.random.split(key, 2 + N_BLOCKS))
    (weight, bias), blocks, (output_weight, output_bias) = weights

    def dropped(values: Array, share: float) -> Array:
        kept = jax.random.bernoulli(next(keys), 1 - share, (len(values), 1, values.shape[2]))
        return values * kept / (1 - share)

    x *= jax.random.bernoulli(next(keys), 1 - DROPPED_ROWS, (*x.shape[:2], 1))
    x = dropped(x, DROPPED_INPUTS) @ weight + bias
    for taps, hidden_weight, hidden_bias, back_weight, back_bias in blocks:
        padded = jnp.pad(jax.nn.standardize(x), [(0, 0), (N_TAPS // 2,) * 2, (0, 0)])
        mixed = sum(taps[k] * padded[:, k : k + x.shape[1]] for k in range(N_TAPS))
        hidden = dropped(jax.nn.relu(mixed @ hidden_weight + hidden_bias), DROPPED_UNITS)
        x += hidden @ back_weight + back_bias
    return jnp.asarray(jax.nn.standardize(x) @ output_weight + output_bias)


def _ctc(logits: Array, is_padding: Array, units: Array) -> Array:
    """`units` is padded with blanks. An example that has none counts for nothing."""
    losses = optax.ctc_loss(logits, is_padding, units, (units == 0).astype(np.float32))
    return jnp.sum(losses * (units[:, 0] > 0))


def _initial(n_inputs: int, n_units: int, rng: np.random.Generator) -> Tree:
    def layer(n_in: int, n_out: int) -> Tree:
        return rng.normal(0, (3 * n_in) ** -0.5, (n_in, n_out)), np.zeros(n_out)

    def taps() -> Tree:
        return rng.normal(0, 0.2, (N_TAPS, WIDTH)) + 0.5 * np.eye(N_TAPS)[N_TAPS // 2][:, None]

    blocks = [(taps(), *layer(WIDTH, HIDDEN), *layer(HIDDEN, WIDTH)) for _ in range(N_BLOCKS)]
    return jax.tree.map(jnp.float32, (layer(n_inputs, WIDTH), blocks, layer(WIDTH, n_units)))


def _batches(
    examples: Sequence[Example], rng: np.random.Generator
) -> list[tuple[int, list[Example]]]:
    """One epoch's, in random order, each with the length that it is padded to."""
    by_length = defaultdict(list)
    for k in rng.permutation(len(examples)):
        by_length[LENGTHS[np.searchsorted(LENGTHS, len(examples[k].encoded))]].append(examples[k])
    batches = [
        (length, group[first : first + BATCH_ROWS // length])
        for length, group in by_length.items()
        for first in range(0, len(group), BATCH_ROWS // length)
    ]
    return [batches[k] for k in rng.permutation(len(batches))]


def _padded(batch: Sequence[Example], length: int) -> Tree:
    shape = BATCH_ROWS // length, length
    encoded, is_padding = np.zeros((*shape, batch[0].encoded.shape[1]), np.float16), np.ones(shape)
    letters, phones = np.zeros((2, shape[0], int(MAX_UNITS_A_ROW * length)), np.int32)
    for k, example in enumerate(batch):
        encoded[k, : len(example.encoded)] = example.encoded
        is_padding[k, : len(example.encoded)] = 0
        letters[k, : len(example.letters)] = example.letters
        phones[k, : len(example.phones)] = example.phones
    return encoded, is_padding, letters, phones
