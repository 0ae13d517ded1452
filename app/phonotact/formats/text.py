"""From bytes to text, rows and numbers."""

import codecs
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np
from isal import igzip, isal_zlib

from phonotact import limits, work
from phonotact.arrays import FloatArray
from phonotact.errors import FormatError, LimitError, quoted

GZIP_MAGIC = b"\x1f\x8b"
PARSED_BYTES = 8
"""The memory that a byte of input takes, at most, while it is read."""

NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|\.\d++)([eE][-+]?\d++)?")

_CONTROL_BYTES = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
_UNMARKED_UTF16 = re.compile(rb"\0?(?:[\t\n\r -~]\0){4}(?!\0\0)")
_EXTENSIONS = re.compile(
    r"(\.(gz|slf|lat|htk|ark|txt|ctm|rec|lab|labels|mlf|phn|sau|mesh|wlat|textgrid|eaf|jsonl?|srt|vtt|ass|ssa|sbv|lrc|tsv|csv|mfcc?|plp"
    r"|wav|w64|flac|mp3|og[gav]|opus|m4[abv]|aac|aif[fc]?|amr|awb|sph"
    r"|webm|mp4|mk[av]|mov|3g[p2]|avi|wm[av]|flv|mpe?g)){1,4}$",
    re.IGNORECASE,
)


def inflate(data: bytes) -> bytes:
    """`data`, gunzipped if it is gzip. Stops as soon as it passes the limit."""
    max_bytes = limits.BODY_BYTES
    if data.startswith(GZIP_MAGIC):
        try:
            file, parts, room = igzip.IGzipFile(fileobj=io.BytesIO(data)), [], max_bytes + 1
            while room > 0 and (part := file.read(min(room, 2**20))):
                work.spend(work.INFLATED, len(part))
                work.reserve(PARSED_BYTES * len(part))
                work.checkpoint()
                parts.append(part)
                room -= len(part)
            data = b"".join(parts)
        except (OSError, EOFError, isal_zlib.error) as error:
            raise FormatError(f"the gzip data is damaged or cut short: {error}") from None
    if len(data) > max_bytes:
        raise LimitError(f"the input is over the limit of {limits.BODY_BYTES >> 20} MiB, inflated")
    return data


def decode(data: bytes, charset: str | None = None, errors: str = "strict") -> str:
    """Text in the encoding that a byte-order mark or `charset` states, else UTF-8."""
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if marked else charset or "utf-8"
    try:
        text = data.decode(encoding, errors).removeprefix("\ufeff")
        if charset:
            text.encode(errors=errors)  # UTF-7 and the escape codecs can spell half a character
        return text
    except UnicodeEncodeError as error:
        raise FormatError(
            f"as {encoding}, the text holds half a character. Is that its `charset`?",
            line=error.object.count("\n", 0, error.start) + 1,
        ) from None
    except UnicodeDecodeError as error:
        raise _undecodable(data, error, encoding, is_marked=marked) from None
    except (LookupError, ValueError):
        raise FormatError(f"`charset` {quoted(encoding)} is not a text encoding") from None


def _undecodable(
    data: bytes, error: UnicodeDecodeError, encoding: str, *, is_marked: bool
) -> FormatError:
    """It asks for a `charset` only where one could help."""
    line = data.count(b"\n", 0, error.start) + 1
    if not is_marked and _CONTROL_BYTES.search(data):
        return not_text(data)
    # Text in another encoding hardly ever has a whole character of UTF-8 for each that is not.
    shown = data[: 2**20].decode(errors="replace")
    n_wrong = shown.count("\ufffd")
    n_right = len(shown) - len(shown.encode("ascii", "ignore")) - n_wrong
    if is_marked or (encoding == "utf-8" and n_right > n_wrong):
        return FormatError(f"this {encoding} text is damaged here, or cut short", line=line)
    cause = f"the text is not {encoding}. Give its encoding as `charset`, or save it as UTF-8"
    return FormatError(cause, line=line, needs="charset")


def not_text(data: bytes) -> FormatError:
    """The error for data with control bytes: what it is instead, as far as its opening shows."""
    if _UNMARKED_UTF16.match(data):
        cause = "this is UTF-16 with no byte-order mark. Give `charset`: utf-16-le or utf-16-be"
        return FormatError(cause, line=1, needs="charset")
    at = found.start() if (found := _CONTROL_BYTES.search(data)) else 0
    if line_ends := data.count(b"\n", 0, at) if data[:at].isascii() or at > 200 else 0:
        return FormatError("the file is damaged: binary data follows its text", line=line_ends + 1)
    return FormatError(
        "this is a binary or damaged file: neither a recognizer's output nor audio that can be read"
    )


def recording_id(path: str) -> str:
    """A file's name without its folders and extensions. Other dots belong to the id."""
    return without_extensions(re.split(r"[/\\]", path)[-1])


def without_extensions(name: str) -> str:
    return _EXTENSIONS.sub("", name) or name


def recording_ids(paths: Iterable[str]) -> dict[str, str]:
    """Each path's `recording_id`. Different files that would share one keep more of their paths."""
    by_id: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for path in paths:
        bare = path.partition("?")[0] if "://" in path else path  # a URL's query may hold a key
        parts = tuple(part for part in re.split(r"[/\\]", bare) if part not in ("", "."))
        by_id[recording_id(bare)][path] = parts
    ids = {}
    for id_, group in by_id.items():
        files = set(group.values())
        folders = {parts[:-1] for parts in files}
        levels = zip(*folders, strict=False)
        n_shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        for path, parts in group.items():
            name = id_ if len(folders) == len(files) else parts[-1]
            ids[path] = "/".join([*parts[n_shared:-1], name])
    return ids


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold something, stripped, with their numbers."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line := line.strip().lstrip("\ufeff"):
            yield number, line


def rows(text: str, comment: str | tuple[str, ...] = ()) -> Iterator[tuple[int, list[str]]]:
    """The fields of each line that is neither blank nor a comment, with its number."""
    if "\r" in text or "\ufeff" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    every = enumerate(map(str.split, text.split("\n")), 1)
    return (row for row in every if row[1] and not row[1][0].startswith(comment))


def number(field: str, what: str, line: int | None) -> float:
    """A finite number, or an error that calls it `what`."""
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise not_a_number(field, what, line)
    return value


def numbers(fields: Sequence[str], what: str, lines: Sequence[int]) -> FloatArray:
    """`number` for a whole column."""
    with suppress(ValueError):
        if math.isfinite(sum(values := list(map(float, fields)))):
            return np.array(values)
    return np.array([number(field, what, line) for field, line in zip(fields, lines, strict=True)])


def integer(field: str, what: str, line: int | None) -> int:
    if not (field.isascii() and field.isdigit() and len(field) < 19):
        raise FormatError(f"{what} is {quoted(field)}, not a whole number", line=line)
    return int(field)


def not_a_number(field: str, what: str, line: int | None) -> FormatError:
    hint = ". Write a decimal point, not a comma (export with LC_ALL=C)" if "," in field else ""
    return FormatError(f"{what} is {quoted(field)}, not a finite number{hint}", line=line)


def probability(field: str, line: int, total: float = 1.0) -> float:
    """A share of `total`. Decoders round, so it may pass 1 by a little."""
    value = number(field, "a posterior", line)
    if total <= 0 or not 0 <= value <= 1.05 * total:
        raise FormatError(
            f"the posterior {quoted(field)} is not between 0 and {total:g}", line=line
        )
    return min(value / total, 1.0)
