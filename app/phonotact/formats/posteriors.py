"""A CTC model's log probabilities, as wav2vec 2.0, NeMo and k2 give them, in `.npy` or `.npz`.

Whatever its symbols, letters or pieces of words in any script, they are spelt out as romanised
letters, so that one search serves them all.
"""

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phonotact import limits, work
from phonotact.arrays import ByteArray, FloatArray, IntArray, log_sum_exp
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import (
    BLANK,
    BOUNDARY,
    LAG_S,
    LEAD_S,
    MAX_COST,
    N_LETTER_UNITS,
    CtcPosteriors,
    letter_units,
    to_costs,
)
from phonotact.errors import FormatError, InputError, LimitError, blame
from phonotact.formats.confusion_network import Token, from_tokens
from phonotact.formats.read import Output
from phonotact.formats.text import inflate, recording_id
from phonotact.lattice import FINE_FRAMES_PER_S, Origin
from phonotact.text.words import UNSPACED

_NPY, _NPZ = b"\x93NUMPY", b"PK\x03\x04"
_SPECIAL = re.compile(r"<[^<>]+>|\[[^\[\]]+\]|#\d+")
_SPACES = {"|": " ", "<space>": " ", "<sp>": " "}
_MAX_SYMBOL_UNITS = 24
_NOTE = (
    "Scores from `posteriors` are calibrated on Phonotact's own CTC model, and are only a guide "
    "for yours."
)


def are_posteriors(data: bytes, file_name: str) -> bool:
    return data.startswith(_NPY) or (data.startswith(_NPZ) and file_name.endswith(".npz"))


def read_posteriors(output: Output) -> DecodedChannel:
    """The posteriors, and as words, the text of their best path."""
    options = output.options
    if isinstance(output.data, str):
        raise InputError('send posteriors as a file, or as {"data": ..., "encoding": "base64"}')
    if options.symbols is None or options.frame_shift is None:
        raise InputError(
            "an array does not say what its columns and rows are. Give `symbols`, the model's "
            "vocab.json or tokens.txt, and `frame_shift`: 0.02 for wav2vec 2.0, 0.04 for most",
            needs="symbols" if options.symbols is None else "frame_shift",
        )
    scores = _log_scores(_array(inflate(output.data)))
    if options.offset + len(scores) * options.frame_shift > limits.RECORDING_S:
        raise LimitError(f"the frames last over {limits.RECORDING_S / 3600:g} hours")
    with blame("symbols"):
        texts = _texts(_symbols(options.symbols), scores.shape[1])
    time_s = options.offset + options.frame_shift * np.arange(len(scores))
    name = output.file_name and recording_id(re.sub(r"\.np[yz]$", "", output.file_name))
    origin = Origin(name, recognizer=options.recognizer, language=options.language)
    words = from_tokens(_best_words(scores, texts, time_s), replace(origin, notes=(_NOTE,)))
    source_row, letters = _spelt_out(scores, texts)
    frame = np.rint(time_s[source_row] * FINE_FRAMES_PER_S).astype(np.int32)
    no_phones = np.full((len(frame), 2), MAX_COST, np.uint8)
    return DecodedChannel(
        origin, words, posteriors=CtcPosteriors.compact(frame, letters, no_phones)
    )


def _array(data: bytes) -> np.ndarray:
    """NumPy's own loader would allocate whatever size the header claims."""
    try:
        if data.startswith(_NPZ):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if len(members := archive.infolist()) != 1:
                    raise FormatError(f"this .npz holds {len(members)} arrays, and must hold one")
                work.spend(work.INFLATED, members[0].file_size)
                if members[0].file_size > limits.BODY_BYTES:
                    raise LimitError(f"the array is over {limits.BODY_BYTES >> 20} MiB, inflated")
                data = archive.read(members[0])
        file, npy = io.BytesIO(data), np.lib.format
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if dtype.kind != "f":
            raise FormatError(f"the array holds {dtype.name}, and log probabilities are floats")
        values = np.frombuffer(data, dtype, math.prod(shape), file.tell())
        return values.reshape(shape, order="F" if is_fortran else "C")
    except (
        ValueError,
        OverflowError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FormatError(f"this is not a whole .npy or .npz file ({error})") from None


def _log_scores(array: np.ndarray) -> FloatArray:
    """Log probabilities or logits, shape (n_frames, n_symbols)."""
    array = array[0] if array.ndim == 3 and len(array) == 1 else array
    if array.ndim != 2 or array.shape[1] < 2:
        raise FormatError(f"the array has shape {array.shape}, and must be (frames, symbols)")
    work.reserve(16 * array.size)
    if not (is_sound := np.abs(array.max(axis=1)) < 1e4).all():
        raise FormatError(f"frame {is_sound.argmin()} holds NaN, or its best score is not finite")
    scores = np.maximum(array, -1e4).astype(np.float32)
    is_linear = (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01)
    return np.asarray(np.log(np.maximum(scores, 1e-30))) if is_linear else scores


def _symbols(text: str) -> list[str]:
    """From a JSON list or map, or from a line for each symbol, with or without its number."""
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        lines = text.removesuffix("\n").replace("\r", "").split("\n")
        pairs = [re.fullmatch(r"(.+?)[ \t]+(\d{1,9})", line) for line in lines]
        numbered = {pair[1]: int(pair[2]) for pair in pairs if pair}
        # SentencePiece's .vocab has a score after a tab.
        listed = numbered if all(pairs) else [line.partition("\t")[0] for line in lines]
    if isinstance(listed, dict) and all(type(number) is int for number in listed.values()):
        if sorted(listed.values()) != list(range(len(listed))):
            raise FormatError("the symbols must be numbered from 0, each number once")
        return sorted(listed, key=listed.__getitem__)
    if not isinstance(listed, list) or not all(isinstance(symbol, str) for symbol in listed):
        raise FormatError("expected a list of symbols, or a map from each to its column")
    return listed


def _texts(symbols: Sequence[str], n_columns: int) -> list[str]:
    """What each column writes, with a space where a word ends. A blank writes nothing."""
    texts = [
        _SPACES.get(symbol) or ("" if _SPECIAL.fullmatch(symbol) else symbol.replace("\u2581", " "))
        for symbol in symbols
    ]
    if len(texts) == n_columns - 1:  # NeMo's blank is last, and is not listed
        texts.append("")
    if len(texts) < n_columns or any(texts[n_columns:]):  # k2 also lists #0, #1 and so on
        raise InputError(
            f"there are {len(symbols):,} symbols for the array's {n_columns:,} columns"
        )
    texts = [UNSPACED.sub(r" \1 ", text) for text in texts[:n_columns]]
    if all(texts) or not any(" " in text for text in texts):
        raise InputError(
            "there must be a blank, such as <pad> or <blk>, and a mark between words: |, a space "
            "or \u2581. The symbols are letters or pieces of words, not phones"
        )
    return texts


def _best_words(scores: FloatArray, texts: Sequence[str], time_s: FloatArray) -> list[Token]:
    """A word's confidence is the probability of its least sure symbol."""
    best, probability = scores.argmax(axis=1), np.exp(scores.max(axis=1) - log_sum_exp(scores))
    first = np.flatnonzero(np.diff(best, prepend=-1))
    peaks = np.maximum.reduceat(probability, first) if len(first) else probability
    words, is_open = list[Token](), False
    for symbol, at_s, peak in zip(
        *(c.tolist() for c in (best[first], time_s[first], peaks)), strict=True
    ):
        for k, part in enumerate(texts[symbol].split(" ")):
            is_open &= k == 0
            if part and is_open:
                last = words.pop()
                spelling, sureness = (
                    last.spelling[: limits.TERM_CHARACTERS] + part,
                    min(last.posterior, peak),
                )
                words.append(Token(spelling, last.start_s, at_s + LAG_S, sureness))
            elif part:
                words.append(Token(part, max(at_s - LEAD_S, 0), at_s + LAG_S, peak))
                is_open = True
    return words


def _spelt_out(scores: FloatArray, texts: Sequence[str]) -> tuple[IntArray, ByteArray]:
    """Rows of letters' costs, and the frame that each comes from.

    A frame of pieces of words becomes a row for each letter, with a row of blank after each.
    """
    spellings = [
        bytes([BOUNDARY]).join(map(letter_units, text.split(" ")))[:_MAX_SYMBOL_UNITS]
        for text in texts
    ]
    lengths = np.array([len(units) for units in spellings])
    units = np.full((len(texts), 2 * _MAX_SYMBOL_UNITS), BLANK, np.uint8)
    for row, spelling in zip(units, spellings, strict=True):
        row[: 2 * len(spelling) : 2] = list(spelling)
    costs, best = to_costs(scores), scores.argmax(axis=1)
    # A piece that is held over several frames is spelt once.
    is_held = (np.diff(best, prepend=-1) == 0) & (lengths[best] > 1)
    frame, symbol = np.nonzero((costs < MAX_COST) & ~is_held[:, None])
    longest = np.zeros(len(scores), np.int64)
    np.maximum.at(longest, frame, lengths[symbol])
    n_rows = np.where(longest > 1, 2 * longest, ~is_held)
    work.reserve(4 * N_LETTER_UNITS * int(n_rows.sum()))
    first_row = np.cumsum(n_rows) - n_rows
    letters = np.full((int(n_rows.sum()), N_LETTER_UNITS), MAX_COST, np.uint8)
    for k in work.paced(range(int(n_rows.max(initial=0)))):
        frame, symbol = frame[is_in := n_rows[frame] > k], symbol[is_in]
        np.minimum.at(letters, (first_row[frame] + k, units[symbol, k]), costs[frame, symbol])
    return np.arange(len(scores)).repeat(n_rows), letters
