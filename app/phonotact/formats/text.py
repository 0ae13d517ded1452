"""From bytes to text, rows and numbers."""

import codecs
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from isal import igzip, isal_zlib

from phonotact import limits, work
from phonotact.arrays import FloatArray
from phonotact.errors import FormatError, LimitError, quoted

GZIP_MAGIC = b"\x1f\x8b"
PARSED_BYTES = 8
"""The memory that a byte of input takes, at most, while it is read."""

NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|\.\d++)([eE][-+]?\d++)?")

_EXTENSIONS = re.compile(
    r"(\.(gz|slf|lat|htk|ark|txt|ctm|rec|lab|mlf|phn|sau|mesh|wlat|textgrid|jsonl?|srt|vtt|tsv|csv|mfcc?|plp"
    r"|wav|flac|mp3|ogg|opus|m4a|webm|sph)){1,4}$",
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
        raise FormatError(
            f"the text is not {encoding}. Give its encoding as `charset`, or save it as UTF-8",
            line=data.count(b"\n", 0, error.start) + 1,
            needs="charset",
        ) from None
    except (LookupError, ValueError):
        raise FormatError(f"`charset` {quoted(encoding)} is not a text encoding") from None


def recording_id(path: str) -> str:
    """A file's name without its folders and extensions. Other dots belong to the id."""
    name = re.split(r"[/\\]", path)[-1]
    return _EXTENSIONS.sub("", name) or name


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
