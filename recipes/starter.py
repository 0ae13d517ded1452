"""Build the bundled model in `app/starter/model`.

    uv run --extra sphinx python -m recipes.starter DATA [language] [terms]

DATA is the benchmark folder that `docs/results.md` describes. Only PocketSphinx's output and
Whisper's vectors, for sources whose licences allow it, go into the model. No test set is read.
"""

import math
import sys
from pathlib import Path

import pocketsphinx

from phonotact.bundled import STARTER
from phonotact.cli.console import progress
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_lexicon
from phonotact.models import saving
from phonotact.training.train_terms import Sources, fit_recordings
from recipes.language import ABOUT, build_language
from recipes.language_data import PHONES, READER, clips


def unigrams(words):
    """The words of PocketSphinx's language model, which are all that it can write."""
    model = pocketsphinx.NGramModel.readfile(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
    log_frequency = {word: model.prob([word]) * math.log(1.0001) for word in words}
    return {word: value for word, value in log_frequency.items() if value > -100}


def build_terms(data):
    lexicon = parse_file(
        Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")), read_lexicon
    )
    sources = Sources(
        recognizers=["pocketsphinx", PHONES],
        lexicon=lexicon,
        unigrams=unigrams(lexicon),
        more_speech=clips(data / "lid/train", [PHONES]),
    )
    recordings = READER.terms_folder(data / "std/train", audio="beside")
    model, report = fit_recordings(recordings, sources, progress)
    saving.save_terms(STARTER, model, ABOUT + report[0])
    return report


if __name__ == "__main__":
    builders = {"language": lambda data: build_language(data, STARTER), "terms": build_terms}
    for part in sys.argv[2:] or builders:
        print(*builders[part](Path(sys.argv[1])), sep="\n")
