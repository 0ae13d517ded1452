"""Training the CTC head on Whisper's frozen encoder, with JAX and Optax."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from itertools import accumulate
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
WEIGHT_DECAY = 0.05

LENGTHS, BATCH_ROWS = (128, 192, 256, 384, 512, 768), 1536
"""Examples are padded to one of a few lengths, since JAX compiles a step for each shape."""


class Options(NamedTuple):
    rate: float
    dropped_rows: float
    dropped_inputs: float
    dropped_units: float
    rows_dropped_together: int = 1
    lengths: tuple[int, ...] = LENGTHS
    max_units_a_row: float = 0.45


FROM_SCRATCH = Options(rate=4e-3, dropped_rows=0.06, dropped_inputs=0.12, dropped_units=0.05)
ADAPTING = Options(
    rate=1e-2,
    dropped_rows=0.2,
    dropped_inputs=0.3,
    dropped_units=0.15,
    rows_dropped_together=4,
    lengths=LENGTHS[-3:],
    max_units_a_row=0.65,
)
"""Minutes of speech are soon learned by heart, so much more is dropped. A spelling may have two
letters for most sounds, and its speech is also played faster."""


class Example(NamedTuple):
    encoded: np.ndarray
    """Shape (n_rows, the encoder's width), in 16 bits."""
    letters: ByteArray
    phones: ByteArray
    """Empty unless the speech is English, and the dictionary has all its words."""


_Batch = tuple[int, list[Example]]
"""Examples, after the length that they are padded to."""


def example_of(
    encoded: FloatArray, words: Sequence[str], language: str, dictionary: Dictionary
) -> Example | None:
    """None if the words have digits, or if there are too many rows or letters."""
    targets = word_targets(words, dictionary)
    if not targets or not all(target.letters for target in targets):
        return None
    letters = between_boundaries([target.letters for target in targets])
    phones = letters[:0]
    if language == PHONE_LANGUAGE and all(target.phones for target in targets):
        phones = between_boundaries([target.phones[0] for target in targets])
    return fitting_example(encoded, letters, phones, FROM_SCRATCH)


def fitting_example(
    encoded: FloatArray, letters: ByteArray, phones: ByteArray, options: Options
) -> Example | None:
    """None if there are too many rows, or too few for the units."""
    is_spoken = max(len(letters), len(phones)) <= options.max_units_a_row * len(encoded)
    fits = is_spoken and len(encoded) <= LENGTHS[-1]
    return Example(encoded.astype(np.float16, copy=False), letters, phones) if fits else None


def train(
    examples: Sequence[Example], n_phone_units: int, epochs: int, progress: Progress = silent
) -> CtcHead:
    """A new head, of romanised letters and phones."""
    rng, (mean, deviation) = np.random.default_rng(0), _moments(examples)
    plan = [batch for _ in range(epochs) for batch in _batches(examples, LENGTHS, rng)]
    weights = _initial(len(mean), N_LETTER_UNITS + n_phone_units, rng)
    (head,) = _fit(weights, mean, deviation, [plan], FROM_SCRATCH, N_LETTER_UNITS, progress)
    return head


class Stage(NamedTuple):
    examples: Sequence[Example]
    n_rows: float
    """How many to learn from, with their repeats."""


def adapt(
    head: CtcHead, stages: Sequence[Stage], rng: np.random.Generator, progress: Progress = silent
) -> Iterator[CtcHead]:
    """A head whose units are all letters, after each further stage of training."""
    # Waiting for a step that ran on another thread has stalled, on a machine with one free core.
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]
    (mean, deviation), plans = _moments(stages[0].examples), []
    for examples, n_rows in stages:
        plan, n_steps = list[_Batch](), max(round(n_rows / BATCH_ROWS), 2)
        while len(plan) < n_steps:
            plan += _batches(examples, ADAPTING.lengths, rng)
        plans.append(plan[:n_steps])
    first = head.input_weight * deviation[:, None], head.input_bias + mean @ head.input_weight
    blocks = [astuple(block) for block in head.blocks]
    weights = jax.tree.map(jnp.float32, (first, blocks, (head.output_weight, head.output_bias)))
    return _fit(weights, mean, deviation, plans, ADAPTING, len(head.output_bias), progress)


def _moments(examples: Sequence[Example]) -> tuple[FloatArray, FloatArray]:
    rows = np.concatenate([example.encoded[::20] for example in examples]).astype(np.float32)
    return rows.mean(axis=0), rows.std(axis=0)


def _fit(
    weights: Tree,
    mean: FloatArray,
    deviation: FloatArray,
    plans: Sequence[Sequence[_Batch]],
    options: Options,
    n_letter_units: int,
    progress: Progress,
) -> Iterator[CtcHead]:
    """The head after each plan, over which the rate rises and falls. `weights` are for input that
    has been standardised."""
    peak, lengths = options.rate, list(map(len, plans))
    rates = [
        optax.warmup_cosine_decay_schedule(peak / 100, peak, n // 20, n, peak / 100)
        for n in lengths
    ]
    rate = optax.join_schedules(rates, list(accumulate(lengths[:-1])))
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.98, weight_decay=WEIGHT_DECAY)
    )

    def loss(weights: Tree, key: Array, batch: Tree) -> Array:
        encoded, is_padding, letters, phones = batch
        standard = (encoded - mean) / deviation * (1 - is_padding[..., None])
        logits = _logits(weights, standard, key, options)
        total = _ctc(logits[..., :n_letter_units], is_padding, letters)
        if logits.shape[-1] > n_letter_units:
            total += _ctc(logits[..., n_letter_units:], is_padding, phones)
        return total / BATCH_ROWS

    @jax.jit
    def step(weights: Tree, state: Tree, key: Array, batch: Tree) -> Tree:
        key, now = jax.random.split(key)
        updates, state = optimiser.update(jax.grad(loss)(weights, now, batch), state, weights)
        return optax.apply_updates(weights, updates), state, key

    state, key = optimiser.init(weights), jax.random.key(0)
    for plan in plans:
        for length, batch in progress(plan, "Training the head"):
            padded = _padded(batch, length, options)  # while the last step runs
            key.block_until_ready()
            weights, state, key = step(weights, state, key, padded)
        (weight, bias), blocks, output = jax.tree.map(np.asarray, weights)
        weight = weight / deviation[:, None]
        yield CtcHead(weight, bias - mean @ weight, [Block(*block) for block in blocks], *output)


def _logits(weights: Tree, x: Array, key: Array, options: Options) -> Array:
    """As `CtcHead.logits`, on a batch, with whole rows and channels dropped at random."""
    (weight, bias), blocks, (output_weight, output_bias) = weights
    keys, together = iter(jax.random.split(key, 2 + len(blocks))), options.rows_dropped_together

    def dropped(values: Array, share: float) -> Array:
        kept = jax.random.bernoulli(next(keys), 1 - share, (len(values), 1, values.shape[2]))
        return values * kept / (1 - share)

    runs = len(x), x.shape[1] // together, 1
    x *= jax.random.bernoulli(next(keys), 1 - options.dropped_rows, runs).repeat(together, axis=1)
    x = dropped(x, options.dropped_inputs) @ weight + bias
    for taps, hidden_weight, hidden_bias, back_weight, back_bias in blocks:
        padded = jnp.pad(jax.nn.standardize(x), [(0, 0), (N_TAPS // 2,) * 2, (0, 0)])
        mixed = sum(taps[k] * padded[:, k : k + x.shape[1]] for k in range(N_TAPS))
        hidden = dropped(jax.nn.relu(mixed @ hidden_weight + hidden_bias), options.dropped_units)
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
    examples: Sequence[Example], lengths: Sequence[int], rng: np.random.Generator
) -> list[_Batch]:
    """One epoch's, in random order."""
    by_length = defaultdict(list)
    for k in rng.permutation(len(examples)):
        by_length[lengths[bisect_left(lengths, len(examples[k].encoded))]].append(examples[k])
    batches = [
        (length, group[first : first + BATCH_ROWS // length])
        for length, group in by_length.items()
        for first in range(0, len(group), BATCH_ROWS // length)
    ]
    return [batches[k] for k in rng.permutation(len(batches))]


def _padded(batch: Sequence[Example], length: int, options: Options) -> Tree:
    shape = BATCH_ROWS // length, length
    encoded, is_padding = np.zeros((*shape, batch[0].encoded.shape[1]), np.float16), np.ones(shape)
    letters, phones = np.zeros((2, shape[0], int(options.max_units_a_row * length)), np.int32)
    for k, example in enumerate(batch):
        encoded[k, : len(example.encoded)] = example.encoded
        is_padding[k, : len(example.encoded)] = 0
        letters[k, : len(example.letters)] = example.letters
        phones[k, : len(example.phones)] = example.phones
    return encoded, is_padding, letters, phones
