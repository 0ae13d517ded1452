"""What a user typed, and the stored words that count as it."""

import re
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from phonotact.lazy import lazy
from phonotact.text.digits import DigitRun, digit_runs
from phonotact.text.folding import OTHER_WORD, VARIANT, fold, folds
from phonotact.text.forms import completions, inflections
from phonotact.text.graph import (
    Choice,
    Spelling,
    TermGraph,
    distinct,
    on_whole_paths,
    without_composites,
)
from phonotact.text.numbers import Words, is_quantity
from phonotact.text.spellings import Cut, spellings
from phonotact.text.vocabulary import Vocabulary, weight_of
from phonotact.text.words import SIGNS, is_unspaced, word_keys

_KEPT_LANGUAGES = 4
_NO_GRAPH = TermGraph((), (0,))
_STAR = re.compile(r"(?<=[^\s*])\*(?!\S)")
_SHORTEST_NAME = 3

SoundsAlike = Callable[[Words, str], bool | None]
"""Whether words in a row sound like the one word with their letters. None if that is not known."""


class _Spelt(NamedTuple):
    spellings: list[Spelling]
    runs: list[DigitRun]
    """Their spellings are too many to keep, so only those that some speech holds are made."""
    keys: set[str]
    """Those under which a vocabulary may list the words of `spellings`."""
    anchors: set[str]
    """The keys of each spelling's rarest word. Speech that has none of them lacks the term."""


@dataclass(frozen=True, eq=False)
class Pattern:
    text: str
    sounds_alike: SoundsAlike
    has_forms: bool = False
    """Whether the words' inflected forms count."""
    whole_words: bool = False
    """Whether `acme` does not count in `acme's`, nor `up on` as `upon`."""
    different: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a typed and a written word that differ in accents alone, yet are two words."""
    _spelt: dict[tuple[str, ...], _Spelt] = field(default_factory=dict)
    _sounds_right: dict[Words, bool] = field(default_factory=dict)
    _plain: dict[str, bool] = field(default_factory=dict)

    @lazy
    def words(self) -> Words:
        return word_keys(self.text)

    @property
    def units(self) -> Words:
        """The words, parted again between letters and digits, and a long number's digits."""
        return self._cut.units

    @lazy
    def length(self) -> float:
        """In spoken words. In a script without spaces, two characters count as one."""
        return max(sum(0.5 if is_unspaced(w) else w not in SIGNS for w in self.words), 1)

    @lazy
    def most_words(self) -> float:
        """Its `length` when every letter and digit is said by itself."""
        return max(sum(0.5 if is_unspaced(w) else len(w) for w in self.words if w not in SIGNS), 1)

    @lazy
    def n_digits(self) -> int:
        return sum(map(str.isdecimal, self.text))

    @lazy
    def prefixes(self) -> set[int]:
        """The positions after the units that were typed with a `*`."""
        stops = [self._cut.first_unit[part] for part in self._cut.first_part]
        n_words = (len(word_keys(self.text[: star.start()])) for star in _STAR.finditer(self.text))
        return {stops[min(n, len(self.words))] for n in n_words if n}

    def telling_apart(
        self, pairs: Collection[tuple[str, str]], is_word: Callable[[str], bool]
    ) -> "Pattern":
        """With more `different` pairs, and no compound of parts that are each a word already."""

        def sounds_alike(parts: Words, whole: str) -> bool | None:
            known = self.sounds_alike(parts, whole)
            return False if known is None and parts[1:] and all(map(is_word, parts)) else known

        different = self.different.union(pairs)
        return Pattern(self.text, sounds_alike, self.has_forms, self.whole_words, different)

    def keys(self, languages: tuple[str, ...]) -> Collection[str]:
        """The vocabulary keys that `graph` will look up."""
        spelt = self._spelt_in(languages)
        return spelt.keys.union(*map(DigitRun.keys, spelt.runs)) if spelt.runs else spelt.keys

    def graph(
        self,
        vocabulary: Vocabulary,
        languages: tuple[str, ...],
        n_skips: int,
        *,
        has_stray_letters: bool,
    ) -> TermGraph:
        """The ways to write the term with stored words. Each may lack `n_skips` of the units.

        Where lattices have stray letters, a plain word is not sought letter by letter in them.
        """
        spelt = self._spelt_in(languages)
        listed = vocabulary.words_under(self.keys(languages))
        is_open = bool(self.prefixes or self.has_forms)
        if listed.keys().isdisjoint(spelt.anchors) and not is_open and not spelt.runs:
            return _NO_GRAPH

        def slot(spelling: Spelling, word: str) -> dict[str, Choice]:
            # What only looks like a word is listed for the typed one alone.
            least = 0.0 if spelling.weight == 1 else VARIANT / 2
            stored = (other for key in sorted(folds(word)) for other in listed.get(key, ()))
            weights = {s: weight_of(word, s, whole_words=self.whole_words) for s in stored}
            weights |= {s: OTHER_WORD for s in weights if (word, s) in self.different}
            return {other: Choice(weight) for other, weight in weights.items() if weight > least}

        def is_listed(word: str) -> bool:
            return word in listed or (
                not word.isascii() and any(key in listed for key in folds(word))
            )

        def may_be_in_a_row(spelling: Spelling) -> bool:
            """Much speech has every letter, but few in a row. This spares a search for a phrase."""
            if len(spelling.words) < _SHORTEST_NAME or not is_letter(spelling.words[-1]):
                return True
            if_unknown = not (has_stray_letters and self._is_plain(spelling))
            slots = (slot(spelling, word) for word in spelling.words)
            answers = (vocabulary.may_follow(*pair) for pair in pairwise(slots))
            return all(if_unknown if answer is None else answer for answer in answers)

        usable = {}
        for spelling in self._spellings(languages, listed):
            words = spelling.words
            is_present = (is_open and spelling.is_one_word) or all(map(is_listed, words))
            if is_present and self._may_count(spelling) and may_be_in_a_row(spelling):
                slots: list[Mapping[str, Choice]] = [slot(spelling, word) for word in words]
                slots[-1] = self._widened(spelling, slots[-1], vocabulary, languages)
                if all(slots):
                    usable[spelling] = slots
        kept = on_whole_paths(list(usable), len(self.units), n_skips)
        if not kept:
            return _NO_GRAPH
        kept = without_composites(kept) if spelt.runs else kept
        return TermGraph.of([(s, usable[s]) for s in kept], len(self.units), n_skips)

    def is_in_larger_number(
        self, before: Words, said: Words, after: Words, languages: tuple[str, ...]
    ) -> bool:
        """Whether words that stand for digits of the term run on into another number, as `said`.

        Neither `20` nor the 20 and 5 of `4205` were said in `twenty five`.
        """
        in_words = [
            spelling
            for spelling in self._spellings(languages, set(map(fold, said)))
            if spelling.languages
            and self.units[spelling.first][0].isdigit()
            and _holds(said, spelling.words)
        ]
        meant = {spelling.words for spelling in in_words}
        for spelling in in_words:
            words = spelling.words
            longer = [words + other.words for other in in_words if other.first == spelling.stop]
            longer = [number for number in longer if number not in meant and _holds(said, number)]
            if spelling.first == 0 and said[: len(words)] == words:
                longer += [before[-n:] + words for n in range(1, min(len(before), 2) + 1)]
            if spelling.stop == len(self.units) and said[-len(words) :] == words:
                longer += [words + after[:n] for n in range(1, min(len(after), 2) + 1)]
            if any(
                is_quantity(number, name) for number in longer for name in spelling.languages or ()
            ):
                return True
        return False

    def is_in_longer_name(self, before: Words, said: Words, after: Words) -> bool:
        """Whether the term is spelled out, as `said`, among more letters of the same word.

        `art` was not said in `S M A R T`, nor `john` in `J O H N S O N`. Letters beside it are
        another word if they are enough for one, and make no known word together with it.
        """
        letters = tuple(word for word in said if word != "double")
        if len(letters) <= len(self.words) or not all(map(is_letter, letters)):
            return False
        sides = ["".join(takewhile(is_letter, side)) for side in (before[::-1], after)]
        ahead, behind = ("" if side in ("a", "i") else side for side in sides)  # these are words
        if any(0 < len(side) < _SHORTEST_NAME for side in (ahead, behind)):
            return True
        whole = ahead[::-1] + "".join(self.words) + behind
        return bool(ahead or behind) and self.sounds_alike((whole,), whole) is not None

    @lazy
    def _cut(self) -> Cut:
        return Cut.of(self.words)

    def _spellings(self, languages: tuple[str, ...], keys: Container[str]) -> list[Spelling]:
        """At least those whose words are under these vocabulary keys."""
        spelt = self._spelt_in(languages)
        groups = [spelling for run in spelt.runs for spelling in run.spellings(keys)]
        return distinct(spelt.spellings + groups) if groups else spelt.spellings

    def _may_count(self, spelling: Spelling) -> bool:
        if (parts := spelling.parted) and parts not in self._sounds_right:
            is_one_word = max(map(len, parts)) == 1 or "-".join(parts) in self.text.lower()
            self._sounds_right[parts] = (is_one_word or not self.whole_words) and (
                self.sounds_alike(parts, "".join(parts)) is not False
            )
        return self._sounds_right.get(parts, True)

    def _is_plain(self, spelling: Spelling) -> bool:
        """Whether it is of a word of the lexicon, which is typed like neither a name nor a code."""
        word = "".join(self.units[spelling.first : spelling.stop])
        if word not in self._plain:
            is_lower = self.text.islower() and self.text.replace(" ", "").isalpha()
            self._plain[word] = is_lower and self.sounds_alike(tuple(word), word) is False
        return self._plain[word]

    def _spelt_in(self, languages: tuple[str, ...]) -> _Spelt:
        if (spelt := self._spelt.get(languages)) is None:
            cut = self._cut
            found = spellings(self.text, cut, languages, is_strict=self.whole_words)
            # Most speech has some single letters, so those are better ruled out by their sound now.
            found = [s for s in found if max(map(len, s.words)) > 1 or self._may_count(s)]
            runs = digit_runs(cut.units, languages, {cut.first_unit[part] for part in cut.codes})
            keys = {key for spelling in found for word in spelling.words for key in folds(word)}
            anchors = {key for s in found for key in folds(max(s.words, key=_rarity))}
            if len(self._spelt) >= _KEPT_LANGUAGES:  # a pattern outlives its request
                self._spelt.clear()
            spelt = self._spelt[languages] = _Spelt(found, runs, keys, anchors)
        return spelt

    def _widened(
        self,
        spelling: Spelling,
        slot: Mapping[str, Choice],
        vocabulary: Vocabulary,
        languages: Sequence[str],
    ) -> Mapping[str, Choice]:
        """With the words that a `*` or `has_forms` asks for, if the spelling is one typed word."""
        if not (spelling.is_one_word and (self.has_forms or spelling.stop in self.prefixes)):
            return slot
        word, wider = spelling.words[0], dict[str, Choice]()
        if self.has_forms and fold(word).isalpha():
            forms = inflections(word, vocabulary, languages)
            wider = {form: Choice(VARIANT, only) for form, only in forms.items()}
        wider |= {w: c for w, c in slot.items() if w not in wider or c.weight >= VARIANT}
        if spelling.stop in self.prefixes:
            wider |= {w: Choice(weight) for w, weight in completions(word, vocabulary).items()}
        return wider


def _rarity(word: str) -> float:
    return len(word) - 0.5 * (word in ("a", "i"))


def is_letter(word: str) -> bool:
    return len(word) == 1 and word != word.upper()


def _holds(said: Words, words: Words) -> bool:
    return any(said[at : at + len(words)] == words for at in range(len(said)))
