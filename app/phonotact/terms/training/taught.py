"""A taught language's `Speller`: its head's start, its letter model, and the scorer of its hits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phonotact.decoded.alphabet import Alphabet
from phonotact.decoded.ctc import BLANK, BOUNDARY, MAX_GAP_FRAMES, between_boundaries, letter_units
from phonotact.decoded.taught import TaughtRows
from phonotact.evaluation.text import Words, are_real, drawn_terms, likely_terms
from phonotact.network import Network, fit_binary
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.taught.features import Matches, near_matches
from phonotact.terms.taught.letter_model import LetterModel
from phonotact.terms.taught.model import Speller, Written
from phonotact.terms.training.scorers import UNFITTED

_NEW_LETTER_BIAS = -2.0
"""Of a letter that has no Roman one, such as a tone mark."""

_MAX_TERMS = 1500
_UNSAID_WEIGHT = 0.5
"""Of a term that is not in the speech at all, beside one that is. People ask for what they expect.

ATWV is level from 0.3 to 0.55, in a language of short words and in one of long words.
"""
_USUAL_S = 140.0
"""The speech at which that was chosen. Less has fewer terms, and less time for each to be false,
so they weigh more."""
_ENDING_LETTERS = 3


def starting_head(head: CtcHead, alphabet: Alphabet, n_inputs: int) -> CtcHead:
    """A head of romanised letters, made to write each letter where it wrote that one's first.

    It takes `n_inputs`, of which its own are the last. It starts by passing over the others.
    """
    roman = [letter_units(letter) for letter in alphabet.letters]
    source = [BLANK, BOUNDARY, *(units[0] if units else BLANK for units in roman)]
    is_known = np.array([True, True, *map(bool, roman)])
    n_alike = np.bincount(source, is_known)[source]
    bias = np.where(is_known, head.output_bias[source] - np.log(n_alike), _NEW_LETTER_BIAS)
    return replace(
        head,
        input_weight=np.pad(head.input_weight, [(n_inputs - len(head.input_weight), 0), (0, 0)]),
        output_weight=head.output_weight[:, source] * is_known,
        output_bias=bias,
    )


def speller_of(
    alphabet: Alphabet, head: CtcHead, text: Sequence[Words], scorer: Network = UNFITTED
) -> Speller:
    """`text` holds sentences. Words that the alphabet cannot spell are passed over."""
    counts = Counter(word for words in text for word in words)
    spelt = {word: units for word, _ in counts.most_common() if (units := alphabet.units(word))}
    sentences = (alphabet.spell([word for word in words if word in spelt]) for words in text)
    commonest = {alphabet.text(units): word for word, units in reversed(spelt.items())}
    return Speller(
        alphabet,
        head,
        LetterModel.of(between_boundaries(list(filter(None, sentences))), alphabet.n_units),
        scorer,
        odd_words={read: word for read, word in commonest.items() if read != word},
        words=sorted(spelt),
    )


def fit_scorer(
    speller: Speller,
    heard: Sequence[TaughtRows],
    said: Sequence[Words],
    known: Sequence[Words],
    rng: np.random.Generator,
    speech_s: float,
) -> Network:
    """From segments that the speller was not trained on, each with what was `said` in it.
    They are copies of `speech_s` of speech.

    It learns from each written word, and from near matches of terms. Those are from these segments,
    and from the `known` sentences, since most terms that people look for are not in a given one.

    Minutes of speech hold few terms that differ only in their endings, and an archive holds many.
    So some are coined. They shape the scorer, and the natural terms alone then calibrate it.
    """
    first_frames = np.cumsum([0, *(part.frame[-1] + 2 * MAX_GAP_FRAMES for part in heard)])
    parts = (part.shifted(first) for part, first in zip(heard, first_frames, strict=False))
    rows = TaughtRows.join(speller.alphabet, list(parts))
    occurrences = Counter(
        (k, term)
        for k, words in enumerate(said)
        for term in [*(t for t in likely_terms(words) if t[1:]), *((word,) for word in words)]
    )
    own = drawn_terms((t for words in said for t in likely_terms(words)), _MAX_TERMS, rng)
    others = drawn_terms((t for words in known for t in likely_terms(words)), _MAX_TERMS, rng)
    coined = set(_with_other_endings(own, rng)) - {*own, *others}
    terms = [*dict.fromkeys(own + others), *sorted(coined)]
    spellings = list(map(speller.alphabet.spell, terms))
    sought, written = near_matches(rows, spellings), Written.of(rows)

    words = [(speller.word(units),) for units in written.spellings]
    each_word = written.matches._replace(label=written.matches.label + len(terms))
    is_short = np.array([not any(likely_terms(word)) for word in words], np.bool_)
    matches = Matches(*np.hstack([sought, np.array(each_word)[:, is_short]]))
    terms, spellings = terms + words, spellings + written.spellings
    features = speller.features(rows, matches, spellings)

    best_first = np.argsort(features[:, :2].sum(axis=1), kind="stable")
    segment = first_frames.searchsorted(rows.frame[matches.first[best_first]], "right") - 1
    found = [terms[k] for k in matches.label[best_first].tolist()]
    is_real = np.array(are_real(zip(segment.tolist(), found, strict=True), occurrences), np.bool_)
    n_said = Counter(term for _, term in occurrences.elements())
    weight = np.array([1 / max(n_said[term], 1) ** 0.5 for term in found])
    scorer = fit_binary(features := features[best_first], is_real, weight)

    unsaid_weight = _UNSAID_WEIGHT * max(_USUAL_S / speech_s, 1) ** 1.5
    is_natural = np.array([term not in coined for term in found], np.bool_)
    is_unsaid = np.array([term not in n_said for term in found], np.bool_)
    weight[is_unsaid & (matches.label[best_first] < len(terms) - len(words))] *= unsaid_weight
    rescaled = fit_binary(
        scorer.logits(features[is_natural]), is_real[is_natural], weight[is_natural], penalty=0.01
    )
    return Network([scorer.weights[0] @ rescaled.weights[0]], [rescaled.logits(scorer.biases[0])])


def _with_other_endings(terms: Sequence[Words], rng: np.random.Generator) -> Iterator[Words]:
    """Each of the longer ones, with its end cut short, added to, or both."""
    longer = [term for term in terms if len(term[-1]) > _ENDING_LETTERS + 1]
    for *before, last in longer:
        other = longer[rng.integers(len(longer))][-1]
        n_cut, n_added = rng.integers(_ENDING_LETTERS + 1, size=2)
        yield (*before, last[: len(last) - n_cut] + other[len(other) - n_added :])
