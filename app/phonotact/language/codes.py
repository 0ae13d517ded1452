"""Language codes as people write them, and the languages that they mean."""

import re
from collections import Counter
from collections.abc import Iterable

from phonotact.text.languages import SYNONYMS, code_of_name

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?")
"""A BCP 47 language, with a script, a region or both: `zh-Hans`, `en_US`, `es-419`."""


def code_of(label: str) -> str:
    """`en` for `EN` and `en-US`, `he` for `iw`. A label that is no language tag stays as it is."""
    tag = _TAG.fullmatch(label.casefold())
    return SYNONYMS.get(tag[1], tag[1]) if tag else label


def resolve(label: str, known: Iterable[str]) -> str | None:
    """The known language that a label means: the same but for letter case, or else by its code."""
    known = list(known)
    if label in known:
        return label
    folded, code = label.casefold(), code_of(label)
    same = [name for name in known if name.casefold().replace("_", "-") == folded.replace("_", "-")]
    # `en-GB` means `en`, and `en` means a lone `en-US`; but `en-GB` does not mean `en-US`.
    related = [name for name in known if code_of(name) == code]
    same += [name for name in related if not _is_variety(name)]
    same += related if len(related) == 1 and not _is_variety(label) else []
    return same[0] if same else None


def resolve_name(label: str, known: Iterable[str]) -> str | None:
    """As `resolve`, where either may be a name: `Bangla` is `bn`, and `kab` is a known `Kabyle`."""
    code = code_of_name(label) or code_of(label)
    return next((name for name in known if (code_of_name(name) or name) == code), None)


def unify(labels: Iterable[str]) -> dict[str, str]:
    """One spelling for each of a data set's labels.

    A language takes its code, unless the labels tell its varieties apart, as `en-US` and `en-GB`.
    """
    spellings: dict[str, str] = {}
    first = {
        label: spellings.setdefault(label.casefold().replace("_", "-"), label) for label in labels
    }
    varieties = Counter(code_of(label) for label in spellings.values() if _is_variety(label))
    return {
        label: spelling
        if _is_variety(label) and varieties[code_of(label)] > 1
        else code_of(spelling)
        for label, spelling in first.items()
    }


def _is_variety(label: str) -> bool:
    return "-" in label or "_" in label
