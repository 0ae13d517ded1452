"""A recording as a file for ELAN, Praat or Audacity."""

# ruff: noqa: PLC0415 - each library loads when its format is asked for

import mimetypes
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from phonotact.responses.annotations import Annotation, Document, one_line
from phonotact.services.sentences import languages_of, sentences

_ROUNDING_MS = 20
"""Recognizers let neighbouring words overlap by a frame or two."""


class Tier(NamedTuple):
    name: str
    voice: str
    annotations: list[Annotation]
    """In order of time, and with no overlap, which neither ELAN nor Praat allows."""


def as_elan(document: Document) -> str:
    from pympi import Elan

    file = Elan.Eaf(author="Phonotact")
    file.header = {"TIME_UNITS": "milliseconds"}
    file.remove_tier("default")
    if media := document.media:
        relative = f"./{one_line(media.name)}"
        url = media.as_uri() if media.is_absolute() else f"file:{quote(relative)}"
        kind = mimetypes.guess_type(relative)[0] or ""
        known = kind in ("audio/x-wav", "video/mp4", "video/mpeg")
        file.add_linked_file(
            url, relative, kind if known else f"{kind.partition('/')[0] or 'audio'}/*"
        )
    for tier in _tiers(document):
        file.add_tier(tier.name, part=tier.voice or None)
        for each in tier.annotations:
            file.add_annotation(tier.name, each.start_ms, each.end_ms, each.text)
    file.properties = [("lastUsedAnnotationId", file.maxaid)]
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(file)}'


def as_textgrid(document: Document) -> str:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    tiers = _tiers(document)
    last_ms = max((each.end_ms for tier in tiers for each in tier.annotations), default=1)
    span = {"xmin": 0.0, "xmax": max(document.duration_s, last_ms / 1000)}
    interval_tiers = [
        {
            "class": "IntervalTier",
            "name": tier.name,
            "entries": [(a.start_ms / 1000, a.end_ms / 1000, a.text) for a in tier.annotations],
            **span,
        }
        for tier in tiers
    ]
    grid = {"tiers": interval_tiers, **span}
    return str(getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True))


def as_audacity_labels(document: Document) -> str:
    """One track, with a label for each sentence and each hit."""
    labels = [
        *map(Annotation.of_words, sentences(document.words)),
        *map(Annotation.of_hit, document.hits),
    ]
    return "".join(
        f"{each.start_ms / 1000:.6f}\t{each.end_ms / 1000:.6f}\t{each.attributed}\n"
        for each in sorted(labels)
    )


def _tiers(document: Document) -> list[Tier]:
    """For each voice, those kinds that it has. There is always one tier, since Praat needs it."""
    utterances = list(map(Annotation.of_words, sentences(document.words)))
    is_mixed = len(languages_of(document.words)) > 1
    kinds = {
        "utterances": utterances,
        "words": [Annotation.of_words([word]) for word in document.words],
        "language": [each._replace(text=each.language) for each in utterances * is_mixed],
        "hits": sorted(map(Annotation.of_hit, document.hits)),
    }
    by_voice = defaultdict[str, dict[str, list[Annotation]]](lambda: defaultdict(list))
    for kind, annotations in kinds.items():
        for each in annotations:
            by_voice[each.voice][kind].append(each)
    tiers = [
        Tier(f"{voice} - {kind}".removeprefix(" - ") + f" {number}" * (number > 1), voice, lane)
        for voice, of_voice in by_voice.items()
        for kind, annotations in of_voice.items()
        for number, lane in enumerate(_lanes(annotations), 1)
    ]
    return tiers or [Tier("utterances", "", [])]


def _lanes(annotations: Iterable[Annotation]) -> list[list[Annotation]]:
    """Each goes to the first lane that has room for it."""
    lanes: list[list[Annotation]] = []
    for each in sorted(annotations, key=lambda each: each.start_ms):
        lane = next((one for one in lanes if one[-1].end_ms <= each.start_ms + _ROUNDING_MS), None)
        if lane is None:
            lanes.append([each])
        else:
            start_ms = max(each.start_ms, lane[-1].end_ms)
            lane.append(each._replace(start_ms=start_ms, end_ms=max(each.end_ms, start_ms + 1)))
    return lanes
