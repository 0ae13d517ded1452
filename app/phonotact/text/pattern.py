"""What a user typed, and the stored words that count as it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from phonotact.lazy import lazy
from phonotact.text.folding import VARIANT, fold, folds
from phonotact.text.forms import completions, inflections
from phonotact.text.graph import Choice, TermGraph, on_whole_paths
from phonotact.text.numbers import Words, is_quantity
from phonotact.text.spellings import Spelling, spellings, units_of
from phonotact.text.vocabulary import Vocabulary, weight_of
from phonotact.text.words import SIGNS, is_unspaced, word_keys

_KEPT_LANGUAGES = 4
_NO_GRAPH = TermGraph((), (0,))
_STAR = re.compile(r"(?<=[^\s*])\*(?!\S)")
_CAPITALS = re.compile(r"\b[A-Z](\.?[A-Z]){1,3}\b")

SoundsAlike = Callable[[Words, str], bool | None]
"""Whether words in a row sound like the one word with their letters. None if that is not known."""


class _Spelt(NamedTuple):
    spellings: list[Spelling]
    words_of_key: dict[str, list[str]]
    """The spellings' words, by the keys under which a vocabulary may list them."""
    anchors: set[str]
    """The keys of each spelling's longest word. Speech that has none of them lacks the term."""


@dataclass(frozen=True, eq=False)
class Pattern:
    text: str
    sounds_alike: SoundsAlike
    has_forms: bool = False
    """Whether the words' inflected forms count."""
    whole_words: bool = False
    """Whether `acme` does not count in `acme's`, nor `up on` as `upon`."""
    _spelt: dict[tuple[str, ...], _Spelt] = field(default_factory=dict)
    _sounds_right: dict[Spelling, bool] = field(default_factory=dict)

    @lazy
    def words(self) -> Words:
        return word_keys(self.text)

    @lazy
    def units(self) -> Words:
        """The words, parted again between letters and digits."""
        return tuple(unit for word in self.words for unit in units_of(word))

    @lazy
    def length(self) -> float:
        """In spoken words. In a script without spaces, two characters count as one."""
        return max(sum(0.5 if is_unspaced(w) else w not in SIGNS for w in self.words), 1)

    @lazy
    def has_digits(self) -> bool:
        return any(unit[0].isdigit() for unit in self.units)

    @lazy
    def prefixes(self) -> set[int]:
        """The positions after the units that were typed with a `*`."""
        stops = list(accumulate((len(units_of(word)) for word in self.words), initial=0))
        n_words = (len(word_keys(self.text[: star.start()])) for star in _STAR.finditer(self.text))
        return {stops[min(n, len(self.words))] for n in n_words if n}

    def keys(self, languages: tuple[str, ...]) -> Collection[str]:
        """The vocabulary keys that `graph` will look up."""
        return self._spelt_in(languages).words_of_key.keys()

    def graph(self, vocabulary: Vocabulary, languages: tuple[str, ...], n_skips: int) -> TermGraph:
        """The ways to write the term with stored words. Each may lack `n_skips` of the units."""
        spelt = self._spelt_in(languages)
        listed = vocabulary.words_under(spelt.words_of_key.keys())
        is_open = bool(self.prefixes or self.has_forms)
        if listed.keys().isdisjoint(spelt.anchors) and not is_open:
            return _NO_GRAPH
        keys_of: dict[str, list[str]] = {}
        for key in filter(listed.__contains__, spelt.words_of_key):
            for word in spelt.words_of_key[key]:
                keys_of.setdefault(word, []).append(key)

        def slot(word: str, least: float) -> dict[str, Choice]:
            stored = (other for key in keys_of.get(word, ()) for other in listed[key])
            weights = {s: weight_of(word, s, whole_words=self.whole_words) for s in stored}
            return {other: Choice(weight) for other, weight in weights.items() if weight > least}

        usable = {}
        for spelling in spelt.spellings:
            words = spelling.words
            is_present = (is_open and len(words) == 1) or all(map(keys_of.__contains__, words))
            if is_present and self._may_count(spelling):
                # What only looks like a word is listed for the typed one alone.
                least = 0.0 if spelling.weight == 1 else VARIANT / 2
                slots: list[Mapping[str, Choice]] = [slot(word, least) for word in words]
                slots[-1] = self._widened(spelling, slots[-1], vocabulary, languages)
                if all(slots):
                    usable[spelling] = slots
        kept = on_whole_paths(list(usable), len(self.units), n_skips)
        if not kept:
            return _NO_GRAPH
        return TermGraph.of([(spelling, usable[spelling]) for spelling in kept], len(self.units))

    def is_in_larger_number(
        self, before: Words, said: Words, after: Words, languages: tuple[str, ...]
    ) -> bool:
        """Whether the term opens or ends with digits that, as `said`, run on into more words.

        `20` was not said in `twenty five`.
        """
        for first, stop, words, _, only, _ in self._spelt_in(languages).spellings:
            if only is None or not self.units[first][0].isdigit():
                continue
            longer = []
            if first == 0 and said[: len(words)] == words:
                longer += [before[-n:] + words for n in range(1, min(len(before), 2) + 1)]
            if stop == len(self.units) and said[-len(words) :] == words:
                longer += [words + after[:n] for n in range(1, min(len(after), 2) + 1)]
            if any(is_quantity(number, language) for number in longer for language in only):
                return True
        return False

    def _may_count(self, spelling: Spelling) -> bool:
        if spelling.must_sound_alike and spelling not in self._sounds_right:
            units = self.units[spelling.first : spelling.stop]
            parts = max(units, spelling.words, key=len)
            is_one_word = max(map(len, parts)) == 1 or "-".join(parts) in self.text.lower()
            self._sounds_right[spelling] = (is_one_word or not self.whole_words) and (
                self.sounds_alike(parts, "".join(parts)) is not False
            )
        return self._sounds_right.get(spelling, True)

    def _spelt_in(self, languages: tuple[str, ...]) -> _Spelt:
        if (spelt := self._spelt.get(languages)) is None:
            is_capitals = _CAPITALS.search(self.text) is not None
            found = spellings(self.words, languages, is_capitals=is_capitals)
            # Most speech has some single letters, so those are better ruled out by their sound now.
            found = [s for s in found if max(map(len, s.words)) > 1 or self._may_count(s)]
            words_of_key: dict[str, list[str]] = {}
            for word in dict.fromkeys(word for spelling in found for word in spelling.words):
                for key in sorted(folds(word)):
                    words_of_key.setdefault(key, []).append(word)
            anchors = {key for s in found for key in folds(max(s.words, key=len))}
            if len(self._spelt) >= _KEPT_LANGUAGES:  # a pattern outlives its request
                self._spelt.clear()
            spelt = self._spelt[languages] = _Spelt(found, words_of_key, anchors)
        return spelt

    def _widened(
        self,
        spelling: Spelling,
        slot: Mapping[str, Choice],
        vocabulary: Vocabulary,
        languages: Sequence[str],
    ) -> Mapping[str, Choice]:
        """With the words that a `*` or `has_forms` asks for, if the spelling is one typed word."""
        if not (self.has_forms or spelling.stop in self.prefixes):
            return slot
        word, wider = spelling.words[0], dict[str, Choice]()
        if spelling.words != ("".join(self.units[spelling.first : spelling.stop]),):
            return slot
        if self.has_forms and fold(word).isalpha():
            forms = inflections(word, vocabulary, languages)
            wider = {form: Choice(VARIANT, only) for form, only in forms.items()}
        wider |= {w: c for w, c in slot.items() if w not in wider or c.weight >= VARIANT}
        if spelling.stop in self.prefixes:
            wider |= {w: Choice(weight) for w, weight in completions(word, vocabulary).items()}
        return wider
