"""NIST's keyword-search files: ECF, RTTM, kwlist and kwslist, and their forms of 2006."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from phonotact.errors import FormatError, quoted
from phonotact.evaluation.twv import Channel, Detection, Excerpt, Word
from phonotact.formats.text import decode, inflate, number, recording_id, rows
from phonotact.formats.xml import attribute, root_of

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CHANNEL_NUMBERS = {"a": "1", "b": "2"}


class KeywordList(NamedTuple):
    terms: dict[str, str]
    """Texts by their ids."""
    language: str
    ignores_case: bool


def channel_of(recording: str, channel: str | None) -> Channel:
    """NIST numbers channels. CTM files often letter them."""
    return recording, _CHANNEL_NUMBERS.get((channel or "1").lower(), channel or "1")


def stated_encoding(data: bytes) -> str | None:
    declared = _DECLARED.match(data[:200])
    return declared[1].decode() if declared else None


def read_ecf(data: bytes) -> list[Excerpt]:
    excerpts = []
    for element in _root(data, "ecf").iter("excerpt"):
        path = attribute(element, "audio_filename")
        channel = channel_of(recording_id(path), attribute(element, "channel"))
        halved = element.get("source_type") == "splitcts"
        excerpts.append(Excerpt(channel, *_span(element), halved))
    return excerpts


def read_kwlist(data: bytes) -> KeywordList:
    root, terms = _root(data, "kwlist", "termlist"), dict[str, str]()
    for element in root:
        if element.tag in ("kw", "term"):
            name = attribute(element, f"{element.tag}id")
            text = (element.findtext(f"{element.tag}text") or "").strip()
            if not text or name in terms:
                raise FormatError(f"the term {quoted(name)} has no text, or is listed twice")
            terms[name] = text
    return KeywordList(terms, root.get("language", ""), root.get("compareNormalize") != "")


def read_kwslist(data: bytes) -> dict[str, list[Detection]]:
    found: dict[str, list[Detection]] = {}
    for group in _root(data, "kwslist", "stdlist"):
        hits = found.setdefault(attribute(group, "termid" if "term" in group.tag else "kwid"), [])
        for hit in group:
            decision = attribute(hit, "decision").upper()
            if decision not in ("YES", "NO"):
                raise FormatError(f"a decision is {quoted(decision)}, not YES or NO")
            channel = channel_of(attribute(hit, "file"), attribute(hit, "channel"))
            score = number(attribute(hit, "score"), "a hit's score", None)
            hits.append(Detection(channel, *_span(hit), score, decision == "YES"))
    return found


def read_rttm(text: str) -> Iterator[Word]:
    for line, fields in rows(text, comment=";;"):
        if len(fields) not in (9, 10):
            raise FormatError(f"an RTTM line has 9 or 10 fields, not {len(fields)}", line=line)
        if fields[0].upper() == "LEXEME":
            start_s = number(fields[3].rstrip("*"), "the start", line)
            end_s = start_s + number(fields[4].rstrip("*"), "the duration", line)
            can_begin = fields[6].lower() not in ("frag", "fp")
            yield Word(channel_of(*fields[1:3]), fields[7], start_s, end_s, fields[5], can_begin)


class Searched(NamedTuple):
    detections: Sequence[Detection]
    seconds: float
    n_unknown_words: int


def write_kwslist(results: Mapping[str, Searched], kwlist_name: str, language: str) -> bytes:
    root = Element("kwslist", kwlist_filename=kwlist_name, language=language, system_id="phonotact")
    for name, (detections, seconds, n_unknown) in results.items():
        group = SubElement(
            root,
            "detected_kwlist",
            kwid=name,
            search_time=f"{seconds:.6f}",
            oov_count=str(n_unknown),
        )
        for (recording, channel), start_s, end_s, score, decision in detections:
            if not channel.isdecimal():
                raise FormatError(f"a kwslist needs numbered channels, not {quoted(channel)}")
            place = {"file": recording, "channel": channel}
            times = {"tbeg": f"{start_s:.3f}", "dur": f"{end_s - start_s:.3f}"}
            SubElement(
                group,
                "kw",
                place | times,
                score=f"{score:.8f}",
                decision="YES" if decision else "NO",
            )
    for element in root.iter():
        element.attrib = {name: _NOT_XML.sub("\ufffd", text) for name, text in element.items()}
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))


def _root(data: bytes, *names: str) -> Element:
    data = inflate(data)
    return root_of(decode(data, stated_encoding(data)), *names)


def _span(element: Element) -> tuple[float, float]:
    start_s, length_s = (
        number(attribute(element, name), f"`{name}`", None) for name in ("tbeg", "dur")
    )
    return start_s, start_s + length_s
