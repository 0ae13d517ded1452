"""What suggests that a word is a digit: its text, its alternatives and its sound."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from phonotact import work
from phonotact.arrays import BoolArray, FloatArray, IntArray
from phonotact.decoded.channel import DecodedChannel
from phonotact.decoded.ctc import LAG_S, LEAD_S, between_boundaries, letter_units
from phonotact.lattice import EMPTY, FINE_FRAMES_PER_S, Lattice, edit
from phonotact.lattice.posteriors import best_arcs
from phonotact.terms.ctc.targets import word_targets
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.matchers.spotting import spot
from phonotact.text.classes import fillers
from phonotact.text.dictation import digits_said, languages_dictated, number_languages
from phonotact.text.digits import digit_names
from phonotact.text.languages import language_code

SUSPECT = 0.5
"""What a word counts for if it only sounds like a digit."""

_LIKELY, _POSSIBLE = 0.2, 0.01
"""An alternative with the first posterior counts in full, and one with the second is a suspect."""

_COST_PER_UNIT = 3
"""The head hears a digit's name within this cost in 9 digits of 10, and in 1 other word of 10."""
_MIN_LETTERS = 3
_DIGIT_S = 0.25
"""About the least time that a digit takes."""

_SOUND_ALIKES = "won wan to too tree free for fore fife sex sick sicks ate nein hero owe"
"""What recognizers write for English digits."""

_JOINERS = """
and then dash hyphen slash point dot space ok okay yes yeah yep right huh sorry
y sí si vale guion et oui tiret und ja strich e sim и да
"""
"""These, like fillers, come between the groups of a number, from either speaker."""


class Words(NamedTuple):
    """A channel's best words, with any digits that only the head heard, in order of time."""

    start_s: FloatArray
    end_s: FloatArray
    digits: FloatArray
    """The digits that it says."""
    other_digits: FloatArray
    """Those that a likely alternative says, or that the head heard."""
    is_suspect: BoolArray
    is_joiner: BoolArray
    speaker: IntArray

    def take(self, rows: IntArray | BoolArray) -> "Words":
        return Words(*(column[rows] for column in self))  # type: ignore[arg-type]


def words_of(channel: DecodedChannel, dictionary: Dictionary) -> Words:
    assert channel.words is not None
    lattice = edit.as_words(channel.words)
    arcs = best_arcs(lattice)
    arcs = arcs[lattice.label[arcs] != EMPTY]
    texts = [lattice.symbols[label] for label in lattice.label[arcs].tolist()]
    # Speakers of many languages read digits out in English.
    languages = {"en", *_stated_or_heard(channel), *languages_dictated(texts)}
    sound_alikes, joiners = {*_SOUND_ALIKES.split()}, {*_JOINERS.split(), *fillers(None)}
    words = Words(
        start_s=lattice.start_s[arcs],
        end_s=lattice.end_s[arcs],
        digits=_digits(texts, languages),
        other_digits=np.zeros(len(arcs)),
        is_suspect=np.array([text in sound_alikes for text in texts], np.bool_),
        is_joiner=np.array([text in joiners for text in texts], np.bool_),
        speaker=lattice.arc_speakers[arcs],
    )
    words = words.take(words.start_s.argsort(kind="stable"))
    if len(arcs) and lattice.has_choices:
        words = _with_alternatives(
            words, lattice, np.delete(np.arange(lattice.n_arcs), arcs), languages
        )
    return (
        _with_heard(words, _heard_s(channel, languages, dictionary))
        if channel.posteriors
        else words
    )


def _stated_or_heard(channel: DecodedChannel) -> set[str]:
    origin = channel.words.origin if channel.words else channel.origin
    stated = map(language_code, [origin.language, *(turn.name for turn in origin.languages)])
    heard = channel.timeline.likeliest if channel.timeline else ()
    return {language for language in (*stated, *heard) if language in number_languages()}


def _digits(texts: list[str], languages: Collection[str]) -> FloatArray:
    in_figures: list[float] = [sum(map(str.isdecimal, text)) for text in texts]
    in_words = (digits_said(texts, language) for language in work.paced(languages))
    return np.asarray(np.max([in_figures, *in_words], axis=0), np.float64)


def _with_alternatives(
    words: Words, lattice: Lattice, arcs: IntArray, languages: Collection[str]
) -> Words:
    """Each alternative that is a number speaks for the word nearest to its middle."""
    apart = [text for symbol in lattice.symbols for text in (symbol, "")]
    n_digits = _digits(apart, languages)[::2]
    arcs = arcs[n_digits[lattice.label[arcs]] > 0]
    word = _nearest(words, (lattice.start_s[arcs] + lattice.end_s[arcs]) / 2)
    mass, most = np.zeros((2, len(words.digits)))
    np.add.at(mass, word, lattice.posterior[arcs])
    np.maximum.at(
        most, word, n_digits[lattice.label[arcs]] * (lattice.posterior[arcs] >= _POSSIBLE)
    )
    return words._replace(
        other_digits=most * (mass >= _LIKELY), is_suspect=words.is_suspect | (mass >= _POSSIBLE)
    )


def _heard_s(
    channel: DecodedChannel, languages: Collection[str], dictionary: Dictionary
) -> FloatArray:
    """The times at which the head heard a digit's name: in English, or in the language there."""
    posteriors, timeline = channel.posteriors, channel.timeline
    assert posteriors is not None
    sought = [
        (posteriors.letters, u, language) for language in languages for u in _spelt_names(language)
    ]
    if posteriors.phones.shape[1] > 2:
        said = word_targets(list(digit_names("en")), dictionary)
        sought += [(posteriors.phones, p, "en") for target in said for p in target.phones if p[1:]]
    found = []
    for costs, units, language in work.paced(sought):
        max_cost = _COST_PER_UNIT * len(units)
        rows = spot(costs, posteriors.frame, between_boundaries([units]), max_cost)[:, :2]
        time_s = posteriors.frame[rows].mean(axis=1) / FINE_FRAMES_PER_S
        if timeline and language != "en":
            time_s = time_s[timeline.probability_at(language, time_s) >= _LIKELY]
        found.append(time_s)
    middle_s = np.sort(np.concatenate(found))
    return np.asarray(middle_s[np.diff(middle_s, prepend=-np.inf) > _DIGIT_S])


def _with_heard(words: Words, middle_s: FloatArray) -> Words:
    """The word at each of these times has a digit as a likely alternative.

    Where there is no word, one is added.
    """
    is_heard = np.zeros(len(words.digits), np.bool_)
    if len(is_heard):
        word = _nearest(words, middle_s)
        is_inside = (words.start_s[word] - LEAD_S <= middle_s) & (
            middle_s <= words.end_s[word] + LAG_S
        )
        is_heard[word[is_inside]] = True
        # A decoder drops a digit that is repeated, and the one word then spans both.
        n_earlier = np.arange(len(word)) - word.searchsorted(word)
        middle_s = middle_s[~is_inside | (n_earlier >= np.maximum(words.digits[word], 1))]
    n = len(middle_s)
    unwritten = Words(
        start_s=middle_s - _DIGIT_S / 2,
        end_s=middle_s + _DIGIT_S / 2,
        digits=np.zeros(n),
        other_digits=np.ones(n),
        is_suspect=np.ones(n, np.bool_),
        is_joiner=np.zeros(n, np.bool_),
        speaker=np.zeros(n, np.int32),
    )
    written = words._replace(
        other_digits=np.maximum(words.other_digits, is_heard),
        is_suspect=words.is_suspect | is_heard,
    )
    both = Words._make(map(np.concatenate, zip(written, unwritten, strict=True)))
    return both.take(both.start_s.argsort(kind="stable"))


@cache
def _spelt_names(language: str) -> list[bytes]:
    return [
        units for units in map(letter_units, digit_names(language)) if len(units) >= _MIN_LETTERS
    ]


def _nearest(words: Words, time_s: FloatArray) -> IntArray:
    between_s = np.maximum.accumulate(words.end_s[:-1] + words.start_s[1:]) / 2
    return np.asarray(between_s.searchsorted(time_s))
