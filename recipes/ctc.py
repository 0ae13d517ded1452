"""Build the starter's CTC part: the head, and the scorers of hits.

    uv run --extra audio --with torch python -m recipes.ctc DATA

DATA is the benchmark folder that `docs/results.md` describes. It takes about 20 minutes of one
core. The scorers learn from speakers that the head has not heard.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotact.bundled import STARTER
from phonotact.decoded.channel import DecodedChannel
from phonotact.lattice import Origin
from phonotact.models import folder, saving
from phonotact.network import fit_binary
from phonotact.recognizers.whisper import hypotheses, transcriber
from phonotact.terms.chains import Chains
from phonotact.terms.ctc.channel import score_channel
from phonotact.terms.ctc.model import CtcModel
from phonotact.terms.ctc.search import ctc_candidates
from phonotact.terms.hits import Hits
from phonotact.terms.options import TermQuery
from phonotact.terms.phrases import Phrase, phrase_spans
from phonotact.terms.results import make_terms
from phonotact.terms.search import prefer_words, word_matches
from phonotact.terms.training.queries import Queries
from recipes import ctc_data
from recipes.ctc_data import HELD_OUT_READERS, cached, sentences_in, span_of

ABOUT = (
    "A CTC head on whisper-base, for romanised letters and English phones, and the scorers of hits "
    "from audio. Its targets in languages other than English are model-labelled."
)
SETS = ("std/train", "mixed/dev")


@cached
def head_of(data):
    from recipes.ctc_head import train

    examples = [*ctc_data.model_labelled(data), *ctc_data.read_english(data)]
    return train(examples, folder.load(None).terms.model.dictionary)


@cached
def held_out(data, name):
    """For each recording, the chunks that the head has not heard, with the decoder's hypotheses.

    Foreign speech in `std/train` has no transcript. What was taken for English is kept, since it
    is where false hits come from.
    """
    (decoder, _), sentences, head = (
        ctc_data.whisper().writing,
        ctc_data.sentences_of(data, name),
        head_of(data),
    )

    def is_kept(chunk, recording):
        inside = sentences_in(chunk, sentences[recording])
        is_foreign = all(sentence.language != "en" for sentence in inside)
        is_held_out = any(sentence.speaker in HELD_OUT_READERS for sentence in inside)
        return name == "mixed/dev" or is_held_out or (is_foreign and chunk.language == "en")

    found = {}
    for recording, every in ctc_data.chunks_of(data, name, "nothing").items():
        if chunks := [chunk for chunk in every if is_kept(chunk, recording)]:
            limits = [transcriber.max_tokens(transcriber.head_costs(head, c)) for c in chunks]
            outcomes = decoder.search(
                [c.encoded for c in chunks], [c.language for c in chunks], limits
            )
            found[recording] = chunks, outcomes
    return found


def recognized(data):
    """Each recording as the recognizer gives it, and the words that were said in its chunks."""
    head, (decoder, _) = head_of(data), ctc_data.whisper().writing
    for name in SETS:
        said = ctc_data.words_of(data, name)
        for recording, (chunks, outcomes) in held_out(data, name).items():
            costs = [transcriber.head_costs(head, chunk) for chunk in chunks]
            words = [
                hypotheses.choose_words(outcome, decoder.spell, heard.letters, heard.frame)
                for outcome, heard in zip(outcomes, costs, strict=True)
            ]
            posteriors = replace(transcriber.joined_costs(costs), has_decoder=True)
            lattice = hypotheses.to_lattice(words, Origin())
            spans = [span_of(chunk) for chunk in chunks]
            inside = [
                w for w in said[recording] if any(a < w.end_s and w.start_s < b for a, b in spans)
            ]
            yield DecodedChannel(Origin(), lattice, posteriors=posteriors), inside


class Trainer:
    """Fits the scorers one after another, each on the hits that a search would give it."""

    def __init__(self, data):
        self.starter = folder.load(None).terms.model
        self.model = CtcModel(head_of(data), None, None, None, None)
        self.channels, said = zip(*recognized(data), strict=True)
        written = [word for channel in self.scored(True) for word in channel.lattice.symbols]
        self.queries = Queries.draw(said, written, self.starter.dictionary, seed=0)

    def scored(self, has_decoder):
        model = self.model.terms_model(self.starter, has_decoder=has_decoder)
        return [
            score_channel(
                model, replace(c, posteriors=replace(c.posteriors, has_decoder=has_decoder))
            )
            for c in self.channels
        ]

    def fit(self, name, hits_in, *, has_decoder=True, **options):
        """`hits_in` gives a channel's hits of the terms, and their features."""
        channels, rows = self.scored(has_decoder), []
        terms = make_terms(channels[0].model, [TermQuery(t.text) for t in self.queries.terms])
        for number, channel in enumerate(channels):
            hits, features = hits_in(channel, terms)
            if hits.n:
                # As in the term-weighted value, a term counts once, however often it is said.
                weight = 1 / self.queries.n_true[hits.label].clip(1, 30)
                rows.append((features, self.queries.mark(number, hits), weight))
        features, is_real, weight = map(np.concatenate, zip(*rows, strict=True))
        self.model = replace(self.model, **{name: fit_binary(features, is_real, weight, **options)})
        print(f"{name}: {is_real.sum():,} of {len(is_real):,} hits are real", flush=True)

    def words(self, channel, _terms):
        number, spans = self.queries.word_numbers, channel.word_spans
        term = np.array([number.get(word, -1) for word in channel.lattice.symbols])[spans.label]
        hits = Hits.of(spans._replace(label=term), spans.posterior)
        return hits.take(term >= 0), channel.word_features()[term >= 0] if hits.n else None


def phrases(channel, terms):
    source, found, features = channel.source(None), [], [np.empty((0, 3))]
    for number, term in enumerate(terms):
        if len(term.words) > 1 and all(word in source.words.labels for word in term.words):
            phrase = Phrase.exactly(term.words)
            spans, chains = phrase_spans(source.words, phrase), Chains.of(phrase, source.word)
            chain = chains.covering(spans, chains.total)
            spans, chain = spans.take(chain >= 0), chain[chain >= 0]
            found.append(Hits.of(spans, spans.posterior).labelled(number))
            features.append(chains.features()[chain])
    return Hits.join(found), np.concatenate(features)


def beside_words(channel, terms):
    """The matches by sound that no match as words overrules."""
    hits, features = ctc_candidates(channel.evidence, terms, "both")
    source, labels = channel.source(None), np.unique(hits.label).tolist()
    rows = prefer_words(
        Hits.join([word_matches(source, terms[k]).labelled(k) for k in labels]), hits
    )[1]
    return hits.take(rows), features[rows]


def alone(channel, terms):
    return ctc_candidates(channel.evidence, terms, "both")


def main(data):
    trainer = Trainer(data)
    trainer.fit("words", trainer.words, penalty=10.0)
    trainer.fit("phrases", phrases)
    trainer.fit("phonetic", beside_words, penalty=3.0)
    trainer.fit("alone", alone, has_decoder=False, hidden=24)
    saving.save_ctc(STARTER, trainer.model, ABOUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
