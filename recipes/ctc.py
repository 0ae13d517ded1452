"""Build the starter's CTC part: the head, and the scorers of hits.

    uv run --extra audio --with torch python -m recipes.ctc DATA

DATA is the benchmark folder that `docs/results.md` describes. It takes about 20 minutes of one
core. The scorers learn from speakers that the head has not heard.
"""

import sys
from dataclasses import replace
from pathlib import Path

from phonotact.bundled import STARTER
from phonotact.decoded.channel import DecodedChannel
from phonotact.lattice import Origin
from phonotact.models import folder, saving
from phonotact.recognizers.whisper import hypotheses, transcriber
from phonotact.terms.training.ctc import fit_ctc_model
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


def main(data):
    channels, said = zip(*recognized(data), strict=True)
    model = fit_ctc_model(head_of(data), channels, said, folder.load(None).terms.model)
    saving.save_ctc(STARTER, model, ABOUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
