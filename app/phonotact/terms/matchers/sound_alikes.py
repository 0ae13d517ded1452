"""Runs of a transcript's words that sound like a term, as `cooper netties` does like `Kubernetes`.

A term's pronunciation is aligned with those of whole words, by an edit distance in which similar
phones are near. Only the best path's words and their middles are needed, which an archive has at
hand for each block.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray, kernel
from phonotact.lattice import EMPTY
from phonotact.lattice.labels import label_keys
from phonotact.lattice.lexicon import Pronunciation, flatten
from phonotact.lattice.spans import Spans
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.hits import Hits
from phonotact.terms.matchers.matcher import Candidates, Excerpt, Joined, Matcher, slots
from phonotact.terms.matchers.sought import MAX_IF_KNOWN, sound_alike_pronunciations
from phonotact.terms.options import Match
from phonotact.terms.transcript import Transcript

_MIN_PROBABILITY = 0.01
_STEP, _MAX_STEPS = 0.05, 9
"""The unit of edit distance, and the most of them that a match has for each phone of the term."""

_WORD_BITS, _NEVER = 32, 1 << 60

_PHONE_S = 0.1
_BREAK_S = 1.5
"""Words whose middles are further apart are not one term."""

_APART_S = 100.0
"""Longer than any word."""

_USUAL_LOG_FREQUENCY = -11.0

# ARPAbet phones that are confused, by the cost of one for the other. Any other change costs 1.
_CONFUSED = {
    0.65: "P T K, B D G, F TH S, V DH Z, S SH CH, Z ZH JH, T TH CH, D DH JH, B V W, L R W, M NG, "
    "P F, G JH",
    0.6: "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW",
    0.35: "AH IH, AH EH, AH UH, AH AA, AH AE, AH ER, IH IY, IH EH, EH AE, EH EY, AA AO, AA AE, "
    "AO OW, UH UW, IY EY, ER R, IY Y, UW W, P B, T D, K G, F V, S Z, TH DH, SH ZH, "
    "CH JH, M N, N NG",
}
_OFTEN_LOST, _LOSS = "AH IH ER HH Y W R T D", 0.6


@dataclass(frozen=True)
class SoundAlikeMatcher(Matcher[Transcript]):
    reads = "transcript"
    blocks_at_once = 1000

    dictionary: Dictionary

    def candidates(self, speech: Transcript, terms: Sequence[Term], match: Match) -> Candidates:
        # One speaker's words are put after another's, each on a clock that starts `apart_s` later.
        apart_s = np.ceil(speech.middle_s.max(initial=0)) + _APART_S
        speakers, place = np.unique(speech.speaker, return_inverse=True)
        if speakers.any():
            moved = speech._replace(middle_s=speech.middle_s + place * apart_s)
            speech = moved.take(place.argsort(kind="stable"))
        spans, features = _near_matches(self.dictionary, speech, terms)
        place = (spans.end_s // apart_s).astype(np.int64)
        start_s, end_s = np.maximum([spans.start_s, spans.end_s] - place * apart_s, 0)
        spans = spans._replace(start_s=start_s, end_s=end_s)
        return Candidates(Hits.of(spans, -features[:, 0], speaker=speakers[place]), features)

    def join(self, excerpts: Sequence[Excerpt]) -> Joined:
        parts, (begin_s, shift_s) = [excerpt.data for excerpt in excerpts], slots(excerpts)
        shifts_s = shift_s.repeat([len(part.words) for part in parts])
        whole = Transcript(
            words=list(chain.from_iterable(part.words for part in parts)),
            middle_s=np.concatenate([part.middle_s for part in parts]) + shifts_s,
            speaker=np.concatenate([part.speaker for part in parts]),
            names={},
        )
        return Joined(whole, begin_s, shift_s)

    def scores(self, found: Candidates, *_: object) -> FloatArray:
        """Squeezed under `MAX_IF_KNOWN`, so that none is a yes and their order is kept."""
        probability = self.scorer.probability(found.features)
        score = MAX_IF_KNOWN * np.tanh(probability / MAX_IF_KNOWN)
        return np.where(probability >= _MIN_PROBABILITY, score, 0.0)

    def anchor_s(self, hits: Hits) -> FloatArray:
        """The match's middle: its estimated end may lie in a block that was never stored."""
        return (hits.start_s + hits.end_s) / 2


def _near_matches(
    dictionary: Dictionary, transcript: Transcript, terms: Sequence[Term]
) -> tuple[Spans, FloatArray]:
    """The near matches, in O(the transcript's phones * the terms' phones); and their features.

    Those are, shape (n, 4): the distance for each phone, the log of the number of phones, and the
    log frequencies of the term and of the rarest word that was written.
    """
    pairs = [(k, said) for k, term in enumerate(terms) for said in sound_alike_pronunciations(term)]
    if not pairs or not transcript.words:
        return Spans(np.empty(0, np.int64), *np.empty((3, 0))), np.empty((0, 4))
    numbers = defaultdict[str, int](count().__next__)
    word = np.fromiter(map(numbers.__getitem__, transcript.words), np.int64, len(transcript.words))
    phones, frequency = _pronounced(dictionary, list(numbers))
    sought = flatten([said.replace(bytes([EMPTY]), b"") for _, said in pairs])
    written = flatten(phones)
    middle_s, n_phones = transcript.middle_s, np.diff(written.offsets)[word]
    is_break = (np.diff(middle_s, prepend=-np.inf) > _BREAK_S) | (n_phones == 0)
    costs = _edit_costs(tuple(dictionary.lexicon.phone_set.phones))
    table = _align(*sought, *written, word, is_break, frequency[word], costs << _WORD_BITS)
    which, first, last = table[:3].astype(np.int64)
    label, length = np.array([k for k, _ in pairs])[which], np.diff(sought.offsets)[which]
    frequencies = np.array([[term.log_frequency for term in terms]]).T[label], table[4, :, None]
    if not len(dictionary.unigrams.values):
        frequencies = (np.full((len(label), 1), _USUAL_LOG_FREQUENCY),) * 2
    features = np.column_stack([table[3] / length, np.log(length), *frequencies])

    # Neighbours share the time between their middles by their numbers of phones.
    size = np.maximum(n_phones, 1)
    rate_s = np.minimum(np.diff(middle_s) / (size[1:] + size[:-1]), _PHONE_S / 2)
    before_s, after_s = (
        size * np.append(_PHONE_S / 2, rate_s),
        size * np.append(rate_s, _PHONE_S / 2),
    )
    start_s, end_s = np.maximum(middle_s - before_s, 0)[first], (middle_s + after_s)[last]
    return Spans(label, start_s, end_s, np.zeros(len(label))), features


def _pronounced(
    dictionary: Dictionary, written: Sequence[str]
) -> tuple[list[Pronunciation], FloatArray]:
    """The main pronunciation and the log frequency of each of these different words."""
    keys = {word: label_keys(word) for word in written}
    parts = list({key for word_keys_ in keys.values() for key in word_keys_})
    flat = dictionary.main(parts)
    phones, offsets = flat.phones.tobytes(), flat.offsets.tolist()
    said = {key: phones[offsets[k] : offsets[k + 1]] for k, key in enumerate(parts)}
    frequency = dict(zip(parts, dictionary.log_frequencies(parts).tolist(), strict=True))
    least = [min(map(frequency.__getitem__, its), default=0) for its in keys.values()]
    return [b"".join(map(said.__getitem__, its)) for its in keys.values()], np.array(least, float)


@cache
def _edit_costs(phones: tuple[str, ...]) -> IntArray:
    """In `_STEP`s, shape (n_phones + 1, n_phones + 1). `EMPTY` is for adding or losing a phone."""
    number = {phone.upper(): k for k, phone in enumerate(phones, 1)}
    costs = np.ones((len(phones) + 1, len(phones) + 1))
    for cost, groups in _CONFUSED.items():
        for group in groups.split(","):
            members = [number[phone] for phone in group.split() if phone in number]
            costs[np.ix_(members, members)] = cost
    weak = [number[phone] for phone in _OFTEN_LOST.split() if phone in number]
    costs[EMPTY, weak] = costs[weak, EMPTY] = _LOSS
    np.fill_diagonal(costs, 0)
    return np.rint(costs / _STEP).astype(np.int64)


@kernel
def _align(
    sought: ByteArray,
    sought_offsets: IntArray,
    phones: ByteArray,
    offsets: IntArray,
    words: IntArray,
    is_break: BoolArray,
    frequency: FloatArray,
    costs: IntArray,
) -> FloatArray:
    """Each match's pronunciation, first word, last word, distance and least frequency: (5, n).

    `words` are the transcript's, as numbers of the pronunciations in `phones` and `offsets`.
    """
    # `best[k]` is for the first k phones up to here. Its high bits hold the least cost, and its low
    # ones count back from the last word to the first of that path, so one minimum carries both.
    found, last = [(0.0, 0.0, 0.0, 0.0, 0.0)], len(words) - 1
    for which in range(len(sought_offsets) - 1):
        said = sought[sought_offsets[which] : sought_offsets[which + 1]]
        n, changed, lost = len(said), np.ascontiguousarray(costs[said].T), costs[said, EMPTY]
        best, all_lost = np.full(n + 1, _NEVER), np.zeros(n + 1, np.int64)
        all_lost[1:] = lost.cumsum()
        for place, word in enumerate(words):
            for k in range(n + 1):
                best[k] = min(_NEVER if is_break[place] else best[k], all_lost[k] + last - place)
            for position in range(offsets[word], offsets[word + 1]):
                phone = phones[position]
                diagonal, added = best[0], costs[EMPTY, phone]
                best[0] = above = diagonal + added
                for k in range(n):
                    left = best[k + 1]
                    above = min(min(diagonal + changed[phone, k], left + added), above + lost[k])
                    diagonal, best[k + 1] = left, above
            steps = best[n] >> _WORD_BITS
            if steps <= _MAX_STEPS * n:
                first = last - (best[n] & (1 << _WORD_BITS) - 1)
                rarest = frequency[first : place + 1].min()
                found.append((float(which), float(first), float(place), steps * _STEP, rarest))
    return np.array(found)[1:].T
