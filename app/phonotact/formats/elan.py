"""ELAN's annotation files. An annotation lies between two time slots, or refers to another."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from phonotact import work
from phonotact.errors import FormatError, InputError, quoted
from phonotact.formats.confusion_network import Token
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import number
from phonotact.formats.tiers import Tier, choose
from phonotact.formats.transcripts.assemble import assemble
from phonotact.formats.transcripts.cues import spoken_words
from phonotact.formats.transcripts.segments import Segment, Word
from phonotact.formats.xml import attribute, root_of
from phonotact.lattice import Lattice

_Span = tuple[float, float]


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    """One channel. Where several tiers are chosen, each is a speaker."""
    chosen, segments = choose(tiers(text), options), []
    for tier in chosen:
        speaker = tier.speaker or (tier.name if chosen[1:] else None)
        for token in tier.tokens:
            labels = token.spelling.split()
            labels = labels if options.units == "phones" else spoken_words(token.spelling)
            span = token.start_s, token.end_s
            words = [Word(label, *(() if labels[1:] else span)) for label in labels]
            segments.append(Segment(words, *span, speaker, has_whole_words=True))
    return assemble(segments, None, may_loop=False)


def tiers(text: str) -> list[Tier]:
    """In the file's order, on the clock of its first media file."""
    root = root_of(text, "ANNOTATION_DOCUMENT")
    time_s, elements = _aligned_slots(root), root.findall("TIER")
    spans: dict[str, _Span] = {}
    for tier in work.paced(_parents_first(elements)):
        spans |= _aligned_spans(tier, time_s) | _referred_spans(tier, spans)
    found = []
    for position, tier in enumerate(elements, 1):
        tokens = [
            Token((each.findtext("ANNOTATION_VALUE") or "").strip(), *spans[id_])
            for each in tier.iterfind("ANNOTATION/*")
            if (id_ := attribute(each, "ANNOTATION_ID")) in spans
        ]
        tokens.sort(key=lambda token: token.start_s)
        speaker, kind = tier.get("PARTICIPANT", "").strip(), tier.get("LINGUISTIC_TYPE_REF")
        found.append(Tier(position, attribute(tier, "TIER_ID"), tokens, speaker or None, kind))
    return found


def _aligned_slots(root: Element) -> dict[str, float]:
    header, media = root.find("HEADER"), root.find("HEADER/MEDIA_DESCRIPTOR")
    if header is not None and (unit := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
        raise InputError(f"its times are in {quoted(unit)}. Save it again with ELAN")
    origin_ms = 0.0 if media is None else number(media.get("TIME_ORIGIN", "0"), "the origin", None)
    return {
        attribute(slot, "TIME_SLOT_ID"): (origin_ms + number(value, "a time", None)) / 1000
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }


def _parents_first(elements: list[Element]) -> list[Element]:
    children = defaultdict(list)
    for tier in elements:
        children[tier.get("PARENT_REF")].append(tier)
    ordered = children.pop(None, [])
    for tier in ordered:  # it grows
        ordered += children.pop(attribute(tier, "TIER_ID"), [])
    if children:
        raise FormatError(f"the parent tier {quoted(next(iter(children)))} is missing")
    return ordered


def _aligned_spans(tier: Element, time_s: dict[str, float]) -> dict[str, _Span]:
    """Slots that have no time are spread evenly between those that have, and join `time_s`."""
    slots = {
        attribute(each, "ANNOTATION_ID"): [attribute(each, f"TIME_SLOT_REF{k}") for k in "12"]
        for each in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
    }
    following = {start: end for start, end in slots.values() if start not in time_s}
    for start, end in slots.values():
        untimed = []
        while start in time_s and end in following:
            untimed.append(end)
            end = following.pop(end)
        for k, slot in enumerate(untimed if end in time_s else (), 1):
            time_s[slot] = time_s[start] + (time_s[end] - time_s[start]) * k / (len(untimed) + 1)
    for id_, ends in slots.items():
        if not all(slot in time_s for slot in ends):
            raise FormatError(f"the annotation {quoted(id_)} has a time slot with no time")
    return {id_: (time_s[start], time_s[end]) for id_, (start, end) in slots.items()}


def _referred_spans(tier: Element, spans: dict[str, _Span]) -> dict[str, _Span]:
    """Annotations that refer to the same one share its span evenly, as ELAN shows them."""
    siblings = defaultdict(list)
    for each in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        siblings[attribute(each, "ANNOTATION_REF")].append(each)
    found = {}
    for parent, group in siblings.items():
        if parent not in spans:
            raise FormatError(f"the annotation {quoted(parent)} is referred to, but is missing")
        start_s, each_s = spans[parent][0], (spans[parent][1] - spans[parent][0]) / len(group)
        for k, id_ in enumerate(_in_order(group)):
            found[id_] = start_s + k * each_s, start_s + (k + 1) * each_s
    return found


def _in_order(siblings: list[Element]) -> list[str]:
    """Their ids, each after the one that it names as previous; or else in the file's order."""
    ids = [attribute(each, "ANNOTATION_ID") for each in siblings]
    after = {each.get("PREVIOUS_ANNOTATION"): id_ for each, id_ in zip(siblings, ids, strict=True)}
    chain, last = [], None
    while last := after.pop(last, None):
        chain.append(last)
    return chain if len(chain) == len(ids) else ids
