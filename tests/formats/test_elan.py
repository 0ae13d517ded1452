"""ELAN's tiers, as field linguists nest them."""

import pytest

from phonotact.errors import FormatError, InputError
from phonotact.formats import elan
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read


def aligned(id_, start, end, text):
    return (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{id_}" TIME_SLOT_REF1="{start}" '
        f'TIME_SLOT_REF2="{end}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def referring(id_, parent, text, previous=None):
    after = f' PREVIOUS_ANNOTATION="{previous}"' if previous else ""
    return (
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{id_}" ANNOTATION_REF="{parent}"{after}>'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def tier(name, *annotations, parent=None):
    kind, _, speaker = name.partition("@")
    under = f' PARENT_REF="{parent}"' if parent else ""
    opening = f'TIER_ID="{name}" LINGUISTIC_TYPE_REF="{kind}" PARTICIPANT="{speaker}"{under}'
    return f"<TIER {opening}>{''.join(annotations)}</TIER>\n"


def document(*tiers, origin_ms=0):
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="{s}" TIME_VALUE="{s}000"/>' for s in range(9))
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT VERSION="3.0">\n'
        f'<HEADER TIME_UNITS="milliseconds"><MEDIA_DESCRIPTOR TIME_ORIGIN="{origin_ms}"/></HEADER>'
        f'<TIME_ORDER>{slots}<TIME_SLOT TIME_SLOT_ID="x"/><TIME_SLOT TIME_SLOT_ID="y"/>'
        f"</TIME_ORDER>\n{''.join(tiers)}</ANNOTATION_DOCUMENT>"
    )


INTERLINEAR = document(
    tier("mb@A", referring("m2", "t1", "ŋa", "m1"), referring("m1", "t1", "ɛ́"), parent="tx@A"),
    tier("ref@A", aligned("r1", 1, 3, "story.001")),
    tier("tx@A", referring("t1", "r1", "ɛ́ŋa [laughs]"), parent="ref@A"),
    tier("ft@A", referring("f1", "r1", "I came"), parent="ref@A"),
    tier("ref@B", aligned("r2", 4, 5, "story.002")),
    tier("tx@B", referring("t2", "r2", "ñan"), parent="ref@B"),
)


def words(text, **options):
    (lattice,) = read(Output(text.encode(), ReadOptions(**options), "story.eaf"))
    assert lattice.origin.recording == "story"
    times = lattice.start_s.tolist(), lattice.end_s.tolist()
    return list(zip((lattice.symbols[k] for k in lattice.label), *times, strict=True)), lattice


@pytest.mark.parametrize("asked", ["tx", "TX@A, tx@B", "3,6"])
def test_dependent_tiers_take_their_parents_times_and_are_speakers(asked):
    found, lattice = words(INTERLINEAR, tier=asked)
    assert found == [("ɛ́ŋa", 1, 3), ("ñan", 4, 5)]
    assert lattice.origin.speakers == ("A", "B")


def test_subdivisions_follow_their_chain_and_share_the_span():
    assert words(INTERLINEAR, tier="mb")[0] == [("ɛ́", 1, 2), ("ŋa", 2, 3)]


def test_slots_with_no_time_are_spread_and_the_media_offset_counts():
    parts = aligned("b", "x", "y", "b"), aligned("a", 1, "x", "a"), aligned("c", "y", 4, "c")
    text = document(tier("words", *parts), origin_ms=10_000)
    assert words(text)[0] == [("a", 11, 12), ("b", 12, 13), ("c", 13, 14)]


def test_a_tier_is_guessed_only_where_each_speaker_has_one():
    plain = tier("u@A", aligned("a", 1, 2, "yes")), tier("u@B", aligned("b", 3, 4, "no"))
    assert words(document(tier("default"), *plain))[0] == [("yes", 1, 2), ("no", 3, 4)]
    with pytest.raises(InputError, match=r"4 'ft@A' \('I came'\)") as refusal:
        words(INTERLINEAR)
    assert refusal.value.needs == "tier"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (INTERLINEAR[:-30], "not valid XML"),
        (document(tier("a", aligned("a", "x", "y", "a"), aligned("b", "y", "x", "b"))), "no time"),
        (document(tier("a", referring("a", "gone", "a"))), "'gone' is referred to"),
        (document(tier("a", parent="b"), tier("b", parent="a")), "parent tier"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><ANNOTATION_DOCUMENT/>', "entities"),
    ],
)
def test_a_damaged_file_is_refused(text, cause):
    with pytest.raises(FormatError, match=cause):
        elan.tiers(text)
