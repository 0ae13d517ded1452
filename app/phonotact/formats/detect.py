"""Tell the formats apart by content. File names mislead: three of them end in `.lat`."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from itertools import islice
from typing import NamedTuple

from phonotact.errors import FormatError, InputError
from phonotact.formats import kaldi_binary
from phonotact.formats.htk_labels import MLF
from phonotact.formats.options import Format
from phonotact.formats.strings import has_keys
from phonotact.formats.text import GZIP_MAGIC, NUMBER, recording_id, rows
from phonotact.formats.transcripts.audacity import are_labels
from phonotact.formats.transcripts.segment_tables import is_table
from phonotact.formats.transcripts.subtitles import are_subtitles

_OPENING = 2**16
_AUDIO_HEADER = re.compile(
    rb"(RIFF|RIFX|RF64)....WAVE|riff\x2e\x91|FORM....AIF|\.snd\0|#!AMR|fLaC|OggS|ID3[\x02-\x04]"
    rb"|NIST_1A|\x1aE\xdf\xa3|....ftyp",
    re.DOTALL,
)
_MPEG_FRAME = re.compile(rb"\0*+\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]")
_TEXT = re.compile(rb"(?=.{0,63}[ \t])[\t\n\r -~]{64}|[\t\n\r -~]*\n\Z", re.DOTALL)
_CONTROL_BYTES = re.compile(rb"[\0-\x08]")
_MEDIA_EXTENSION = re.compile(
    r"\.(ts|m2ts|mts|asf|vob|e?ac3|dts|caf|wv|tta|ape|r[am]|dss|voc|mxf|mp2|au|snd)$", re.IGNORECASE
)
"""Rarer ones, and those that may be part of a name. Only an audio file's last one is dropped."""
_LAST_EXTENSION = re.compile(r"\.(\w+)(\.gz)?$", re.IGNORECASE)
_CTM_LINE = re.compile(r"[\w.-]{1,100}+ \w{1,100}+ \d++\.\d++ \d++\.\d++ [^\s;]++ ?+[\d.]*+\r?\n")
"""The commonest input, told from its first line."""
_ELAN = re.compile(r"\s*+(?:<[?!][^>]*+>\s*+)*+<ANNOTATION_DOCUMENT\b")
_JSON_FIELD = re.compile(r'[\[{ ]*"\w+" ?:')
_SLF_FIELD = re.compile(r"[A-Za-z]+=\S")
_OTHER_FILES = {
    kind: re.compile(magic, re.DOTALL)
    for kind, magic in {
        "a PDF": rb"%PDF-",
        "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0",
        "an office document": rb"\xd0\xcf\x11\xe0|\{\\rtf"
        rb"|PK\x03\x04.{26}(\[Content_Types|mimetype|_rels/|docProps/|word/|xl/)",
        "a ZIP archive": rb"PK(\x03\x04|\x05\x06)",
        "a tar archive": rb".{257}ustar[ \0][ 0]",
        "a 7z, RAR, xz, bzip2 or Zstandard archive": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY"
        rb"|\x28\xb5\x2f\xfd",
        "a SQLite database": rb"SQLite format 3\0",
    }.items()
}


class Encoding(NamedTuple):
    """FFmpeg's name for a format, and the sample rate in Hz if the format leaves that open."""

    name: str
    rate: int | None


_HEADERLESS = {
    **dict.fromkeys(["ul", "ulaw", "mulaw", "pcmu"], Encoding("mulaw", 8000)),
    **dict.fromkeys(["al", "alaw", "pcma"], Encoding("alaw", 8000)),
    "gsm": Encoding("gsm", 8000),
    "g722": Encoding("g722", None),
    "sln": Encoding("s16le", 8000),
    "sln16": Encoding("s16le", 16_000),
}


def is_common_audio(data: bytes, file_name: str | None = None) -> bool:
    """Audio that is known without FFmpeg, which is an extra, and even if its header is damaged."""
    return bool(
        _AUDIO_HEADER.match(data) or _MPEG_FRAME.match(data) or headerless_encoding(data, file_name)
    )


def is_unknown_binary(data: bytes) -> bool:
    """Whether it is neither text nor a binary file of a kind that is read or refused by name."""
    return bool(
        _CONTROL_BYTES.search(data, 0, _OPENING)
        and not data.startswith((GZIP_MAGIC, b"\x93NUMPY", BOM_UTF16_LE, BOM_UTF16_BE))
        and kaldi_binary.MAGIC not in data[:1024]
        and not any(magic.match(data) for magic in _OTHER_FILES.values())
    )


def headerless_encoding(data: bytes, file_name: str | None) -> Encoding | None:
    """Telephone audio is often bare samples, which only the file's extension describes."""
    extension = _LAST_EXTENSION.search(file_name or "")
    encoding = _HEADERLESS.get(extension[1].lower()) if extension else None
    return None if not encoding or _AUDIO_HEADER.match(data) or _TEXT.match(data) else encoding


def audio_id(data: bytes, file_name: str) -> str:
    """`recording_id`, which here also drops the extension of headerless and rarer audio."""
    name = recording_id(file_name)
    if file_name.endswith(name) and (extension := _MEDIA_EXTENSION.search(name)):
        return name[: extension.start()] or name
    return (headerless_encoding(data, file_name) and name.rpartition(".")[0]) or name


def detect(text: str) -> Format:
    if _CTM_LINE.match(text):
        return "ctm"
    if text[:_OPENING].lstrip()[: len(MLF)].upper() == MLF:
        return "htk"
    if _ELAN.match(text[:_OPENING]):
        return "elan"
    if are_subtitles(text[:_OPENING]):
        return "subtitles"
    if are_labels(text[:_OPENING]):
        return "labels"
    if is_table(text):
        return "tsv"
    opening = [fields for _, fields in islice(rows(text[:_OPENING], comment=(";;", "#")), 20)]
    if not opening:
        return "ctm"
    first, second = opening[0], opening[min(1, len(opening) - 1)]
    line = " ".join(first[:8])
    _refuse_known(line)
    if re.match(r'\{\s*("|\}|$)|\[\s*([{\[\]]|$)', line):
        return "json"
    if any(_JSON_FIELD.match(" ".join(fields[:4])) for fields in opening[1:4]):
        raise FormatError("this holds JSON, with other text before it. Remove that", line=1)
    if "ootextfile" in line.lower():
        return "textgrid"
    if _SLF_FIELD.match(line):
        return "slf"
    if any(fields[0].lower() == "numaligns" for fields in opening[:2]):
        return "mesh"
    if any(fields[1:2] == ["["] for fields in opening):
        return "sausage"
    if re.search(r" \([\d.,]+\)", line):
        return "allosaurus"
    if len(opening) > 1 and len(first) < 3 and _is_kaldi(opening[1:]):
        return "kaldi"
    if any(_is_ctm(fields) for fields in (first, second)):
        return "ctm"
    if len(first) > 1 and NUMBER.fullmatch(first[0]) and not first[0].isdigit():
        return "allosaurus"
    if len(first) <= 7 and first[0].isdigit() and second[0].isdigit() and _is_htk(first, second):
        return "htk"
    return "text" if has_keys(opening) else "phones"


def refuse_other_files(data: bytes) -> None:
    """Name the common kinds of file that hold no speech."""
    for kind, magic in _OTHER_FILES.items():
        if magic.match(data):
            raise FormatError(f"this is {kind}, not audio or a recognizer's output")


def _refuse_known(line: str) -> None:
    if re.fullmatch(r"frames \d+", line, re.IGNORECASE):
        raise InputError(
            "this is Sphinx's native lattice, which holds no posteriors and no language-model "
            "scores, so its alternatives cannot be ranked. Export with write_htk(), after "
            "get_prob(), or with -outlatfmt htk"
        )
    if re.match(r"<(\?xml|!doctype|html|kw|ecf|termlist|stdlist)", line, re.IGNORECASE):
        raise FormatError("this is XML or HTML, not a recognizer's output", line=1)
    if line == "<eps> 0":
        raise InputError("this is a symbol table. Give it as `symbols`, beside the lattice")
    if re.match(r"\S+ [\d.]+ [\d.]+ ;", line):
        raise InputError("these are the times of Kaldi sausages. Give them as `times`")
    if line.startswith("version 2"):
        raise InputError("this is an SRILM word lattice. Export it with lattice-tool -write-htk")


def _is_kaldi(body: list[list[str]]) -> bool:
    arcs = [fields for fields in body if len(fields) > 2]
    if not arcs:
        return body[0] == ["0"]
    return (
        arcs[0][0].isdigit() and arcs[0][1].isdigit() and len(arcs[0][1]) < 5 and len(arcs[0]) <= 5
    )


def _is_ctm(fields: list[str]) -> bool:
    if not 4 <= len(fields) <= 8:
        return False
    times = [t for t in fields[2:4] if NUMBER.fullmatch(t) or t.lower() in ("*", "nan", "inf")]
    return len(times) == 2 or (
        len(fields) > 4 and any("." in t for t in times) and NUMBER.fullmatch(fields[2]) is not None
    )


def _is_htk(first: list[str], second: list[str]) -> bool:
    if len(first) > 2 and first[1].isdigit():
        return len(first[1]) > 1 or len(second[0]) > 1
    return first is not second and len(second[0]) > 3 and len(first) > 1
