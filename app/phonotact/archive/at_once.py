"""Every hit of some terms in a collection, from one reading of their words' postings."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from phonotact import work
from phonotact.archive.chain_reader import end_to_end
from phonotact.archive.source import CollectionSource
from phonotact.arrays import group_offsets, ranges
from phonotact.terms.chains import Chains
from phonotact.terms.dictionary import Term
from phonotact.terms.gating import HitGate
from phonotact.terms.hits import MIN_WORD_SCORE, NO_HITS, Hits
from phonotact.terms.matchers.sought import is_sought_by_sound
from phonotact.terms.options import SearchOptions
from phonotact.terms.search import Variants, with_sounds


def find_at_once(source: CollectionSource, terms: Sequence[Term], gate: HitGate) -> Hits:
    """As `terms.search.find`, without the hits that are under `min_score` before the gate."""
    options = gate.options
    as_words = NO_HITS if options.match == "sounds" else _as_words(source, terms, options)
    hits = with_sounds(as_words, source, terms, gate)
    return hits.take(hits.score >= options.min_score)


def _as_words(source: CollectionSource, terms: Sequence[Term], options: SearchOptions) -> Hits:
    variants = [source.variants(term) for term in work.paced(terms)]
    phrases = {label: each.phrase for label, each in enumerate(variants) if each.phrase}
    # In a large collection, a phrase's rarer words spare most of the reading of its others.
    is_read_whole = len(phrases) > 1 and source.is_small
    in_phrases = {e.word for p in phrases.values() if is_read_whole for e in p.graph.edges}
    words = sorted(in_phrases.union(*(each.words for each in variants)))
    hits = source.words(words)
    found, hits_of = [_single_words(hits, words, variants)], cache(end_to_end(hits).by_word(words))
    for label, phrase in work.paced(phrases.items()):
        # However weak a match as words is, it displaces one by sound.
        is_sought = is_sought_by_sound(terms[label], options.match)
        floor = min(options.min_score, MIN_WORD_SCORE) if is_sought else options.min_score
        chains = Chains.of(phrase, hits_of) if is_read_whole else None
        found.append(source.phrases.every(phrase, floor, chains).labelled(label))
    return Hits.join(found).without_overlaps()


def _single_words(hits: Hits, words: Sequence[str], variants: Sequence[Variants]) -> Hits:
    """From the `words`' hits, sorted by word, those of each term's one-word spellings."""
    number = {word: k for k, word in enumerate(words)}
    label = np.repeat(np.arange(len(variants)), [len(each.words) for each in variants])
    word = np.array([number[word] for each in variants for word in each.words], np.int64)
    weight = np.array([weight for each in variants for weight in each.words.values()])
    offsets = group_offsets(hits.label, len(words))
    rows, spelling = ranges(offsets[word], offsets[word + 1])
    hits = hits.take(rows)
    return hits._replace(label=label[spelling]).scored(weight[spelling] * hits.score)
