"""The stored words that begin as a typed word does, or that are its inflected forms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from phonotact import limits
from phonotact.errors import LimitError, quoted
from phonotact.text.clitics import hosts
from phonotact.text.folding import VARIANT, fold
from phonotact.text.irregular import IRREGULAR_FORMS
from phonotact.text.vocabulary import Vocabulary

_MIN_STEM = 3
_MAX_SCANNED = 50_000


def completions(prefix: str, vocabulary: Vocabulary) -> dict[str, float]:
    """The words that begin so, each with its weight."""
    folded = fold(prefix)
    listed = vocabulary.keys_from(folded, limits.PREFIX_WORDS)
    words = {word for group in listed.values() for word in group}
    if len(words) > limits.PREFIX_WORDS:
        raise LimitError(
            f"over {limits.PREFIX_WORDS:,} words begin with {quoted(prefix)}. Give more letters"
        )

    def weight(word: str) -> float:
        held = {word: VARIANT, **hosts(word)}.items()
        shares = [share for host, share in held if fold(host).startswith(folded)]
        return 1.0 if word.startswith(prefix) else max(shares, default=VARIANT)

    return {word: weight(word) for word in sorted(words)}


def inflections(
    word: str, vocabulary: Vocabulary, languages: Sequence[str]
) -> dict[str, frozenset[str]]:
    """The words that are forms of this one, each with the languages in which it is.

    Regular forms are those with the same Snowball stem. English has its irregular ones too.
    """
    found = _with_stem(word, vocabulary, languages)
    for headword, *others in _irregular_groups(word) if "en" in languages else ():
        listed = vocabulary.words_under(others)
        irregular = [form for form in others if form in listed.get(form, ())]
        for written in (*_with_stem(headword, vocabulary, ["en"]), *irregular):
            found.setdefault(written, set()).add("en")
    return {written: frozenset(found[written]) for written in sorted(found)}


def _irregular_groups(word: str) -> list[tuple[str, ...]]:
    """Those that hold the word, or of whose headword it is a regular form, as `pays` is."""
    its_stem = _english_stem(word)
    return [group for group, stem in _irregular_stems() if word in group or stem == its_stem]


@cache
def _irregular_stems() -> list[tuple[tuple[str, ...], str]]:
    return [(group, _english_stem(group[0])) for group in IRREGULAR_FORMS]


def _english_stem(word: str) -> str:
    stem = _stemmer("en")
    assert stem is not None
    return stem(word)


def _with_stem(word: str, vocabulary: Vocabulary, languages: Sequence[str]) -> dict[str, set[str]]:
    """The words with this one's stem, each with the languages in which it has it."""
    stemmers = {name: stem for name in languages if (stem := _stemmer(name))}
    stems = {name: stem(word) for name, stem in stemmers.items()}
    # A stem's last letter may be one that its forms lack, as in `polici`.
    shared = fold(word)
    while len(shared) > _MIN_STEM and not all(s[:-1].startswith(shared) for s in stems.values()):
        shared = shared[:-1]
    listed = vocabulary.keys_from(shared, _MAX_SCANNED)
    found = defaultdict(set)
    for written in {written for group in listed.values() for written in group}:
        bare = [written, *(host for host, share in hosts(written).items() if share >= VARIANT)]
        for name, stem in stemmers.items():
            if stems[name] in map(stem, bare):
                found[written].add(name)
    return found


def _stemmer(language: str) -> Callable[[str], str] | None:
    """A new one each time, since threads cannot share it."""
    import Stemmer  # noqa: PLC0415 - only a search for forms needs it

    try:
        stemmer = Stemmer.Stemmer(language)
    except (KeyError, UnicodeError):
        return None
    return lambda word: fold(stemmer.stemWord(word))
