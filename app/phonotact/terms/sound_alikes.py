"""Runs of a transcript's words that sound like a term, as `cooper netties` does like `Kubernetes`.

A term's pronunciation is aligned with those of whole words, by an edit distance in which similar
phones are near. Only the best path's words and their middles are needed, which an archive has at
hand for each block.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from phonotact.arrays import BoolArray, ByteArray, FloatArray, IntArray, kernel, sigmoid
from phonotact.lattice import EMPTY
from phonotact.lattice.lexicon import Pronunciation, flatten
from phonotact.lattice.spans import Spans
from phonotact.terms.dictionary import Dictionary, Term
from phonotact.terms.hits import NO_HITS, Hits
from phonotact.terms.phonetic_search import MAX_IF_KNOWN, sound_alike_pronunciations
from phonotact.terms.transcript import Transcript
from phonotact.text.words import word_keys

COEFFICIENTS = np.array([-17.68, 1.22, -0.35, -0.2])
INTERCEPT = -8.76
"""Of a logistic regression on `candidates`' features, by `python -m recipes.transcript_scores`."""

_MIN_PROBABILITY = 0.01
_MAX_DISTANCE = 0.45
"""The greatest edit distance of a match, divided by the number of the term's phones."""

_PHONE_S = 0.1
_BREAK_S = 1.5
"""Words whose middles are further apart are not one term."""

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


def sound_alikes(dictionary: Dictionary, transcript: Transcript, terms: Sequence[Term]) -> Hits:
    """Matches labelled with positions in `terms`. A term's do not overlap, and none is a yes."""
    spans, features = candidates(dictionary, transcript, terms)
    if not len(features):
        return NO_HITS
    probability = sigmoid(features @ COEFFICIENTS + INTERCEPT)
    hits = Hits.of(spans, MAX_IF_KNOWN * np.tanh(probability / MAX_IF_KNOWN))
    return hits.take(probability >= _MIN_PROBABILITY).without_overlaps()


def candidates(
    dictionary: Dictionary, transcript: Transcript, terms: Sequence[Term]
) -> tuple[Spans, FloatArray]:
    """The near matches, in O(the transcript's phones * the terms' phones); and their features.

    Those are, shape (n, 4): the distance for each phone, the log of the number of phones, and the
    log frequencies of the term and of the rarest word that was written.
    """
    pairs = [(k, said) for k, term in enumerate(terms) for said in sound_alike_pronunciations(term)]
    phones, frequency = _pronounced(dictionary, transcript.words) if pairs else ([], np.empty(0))
    if not phones:
        return Spans(np.empty(0, np.int64), *np.empty((3, 0))), np.empty((0, 4))
    sought, written = (
        flatten([said.replace(bytes([EMPTY]), b"") for _, said in pairs]),
        flatten(phones),
    )
    middle_s, n_phones = transcript.middle_s, np.diff(written.offsets)
    is_break = np.diff(middle_s, prepend=-np.inf) > _BREAK_S
    costs = _edit_costs(tuple(dictionary.lexicon.phone_set.phones))
    table = _align(*sought, *written, is_break, frequency, costs)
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
    """Each written word's main pronunciation, and its log frequency."""
    keys = {word: word_keys(word) for word in set(written)}
    parts = list({key for word_keys_ in keys.values() for key in word_keys_})
    flat = dictionary.main(parts)
    phones, offsets = flat.phones.tobytes(), flat.offsets.tolist()
    said = {key: phones[offsets[k] : offsets[k + 1]] for k, key in enumerate(parts)}
    frequency = dict(zip(parts, dictionary.log_frequencies(parts).tolist(), strict=True))
    known = {
        word: (
            b"".join(map(said.__getitem__, its)),
            min(map(frequency.__getitem__, its), default=0),
        )
        for word, its in keys.items()
    }
    return [known[word][0] for word in written], np.array([known[w][1] for w in written], float)


@cache
def _edit_costs(phones: tuple[str, ...]) -> FloatArray:
    """Shape (n_phones + 1, n_phones + 1). Row and column `EMPTY` are for adding and losing one."""
    number = {phone.upper(): k for k, phone in enumerate(phones, 1)}
    costs = np.ones((len(phones) + 1, len(phones) + 1))
    for cost, groups in _CONFUSED.items():
        for group in groups.split(","):
            members = [number[phone] for phone in group.split() if phone in number]
            costs[np.ix_(members, members)] = cost
    weak = [number[phone] for phone in _OFTEN_LOST.split() if phone in number]
    costs[EMPTY, weak] = costs[weak, EMPTY] = _LOSS
    np.fill_diagonal(costs, 0)
    return costs


@kernel
def _align(
    sought: ByteArray,
    sought_offsets: IntArray,
    phones: ByteArray,
    offsets: IntArray,
    is_break: BoolArray,
    frequency: FloatArray,
    costs: FloatArray,
) -> FloatArray:
    """Each match's pronunciation, first word, last word, distance and least frequency: (5, n)."""
    found = [(0.0, 0.0, 0.0, 0.0, 0.0)]
    for which in range(len(sought_offsets) - 1):
        said = sought[sought_offsets[which] : sought_offsets[which + 1]]
        n = len(said)
        # The least cost of the first k phones up to here, and the word at which that began.
        cost, first = np.full(n + 1, np.inf), np.zeros(n + 1, np.int64)
        for word in range(len(offsets) - 1):
            if offsets[word] == offsets[word + 1] or is_break[word]:
                cost[:] = np.inf
            lost = 0.0
            for k in range(n + 1):
                lost += costs[said[k - 1], EMPTY] if k else 0.0
                if lost <= cost[k]:
                    cost[k], first[k] = lost, word
            for phone in phones[offsets[word] : offsets[word + 1]]:
                diagonal, diagonal_first, added = cost[0], first[0], costs[EMPTY, phone]
                cost[0] += added
                for k in range(1, n + 1):
                    best, best_first = diagonal + costs[said[k - 1], phone], diagonal_first
                    if cost[k] + added < best:
                        best, best_first = cost[k] + added, first[k]
                    if cost[k - 1] + costs[said[k - 1], EMPTY] < best:
                        best, best_first = cost[k - 1] + costs[said[k - 1], EMPTY], first[k - 1]
                    diagonal, diagonal_first = cost[k], first[k]
                    cost[k], first[k] = best, best_first
            if cost[n] <= _MAX_DISTANCE * n:
                rarest = frequency[first[n] : word + 1].min()
                found.append((float(which), float(first[n]), float(word), cost[n], rarest))
    return np.array(found)[1:].T
