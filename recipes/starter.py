"""Build the whole starter, the model in `app/starter/model`.

    python -m recipes.starter DATA [--parts PART ...] [--out FOLDER] [--every N]

It needs the extra `recipes`. DATA is the benchmark folder that `docs/results.md` describes. Only
sources whose licences allow it go into the model, and no test set is read. `--every` takes one
recording in N, which checks the recipes in a minute and gives a poor model.
"""

import argparse
import math
from dataclasses import replace
from pathlib import Path

import pocketsphinx

from phonotact.bundled import STARTER
from phonotact.cli.console import progress
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_lexicon
from phonotact.models import saving
from phonotact.training.train_terms import Sources, fit_recordings
from recipes.ctc import build_ctc
from recipes.language import ABOUT, build_language
from recipes.language_data import PHONES, READER, clips
from recipes.transcript_scores import build_transcripts


def unigrams(words):
    """The words of PocketSphinx's language model, which are all that it can write."""
    model = pocketsphinx.NGramModel.readfile(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
    log_frequency = {word: model.prob([word]) * math.log(1.0001) for word in words}
    return {word: value for word, value in log_frequency.items() if value > -100}


def build_terms(data, out, every=1):
    lexicon = parse_file(
        Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")), read_lexicon
    )
    lexicon = dict(list(lexicon.items())[::every])
    sources = Sources(
        recognizers=["pocketsphinx", PHONES],
        lexicon=lexicon,
        unigrams=unigrams(lexicon),
        more_speech=clips(data / "lid/train", [PHONES], 1 / every),
    )
    recordings = READER.terms_folder(data / "std/train", audio="beside" if every == 1 else "unused")
    recordings = recordings[:: min(every, 16)]  # the gate needs a few speakers
    model, report = fit_recordings(recordings, sources, progress)
    # The two gates are level within noise, and the manual promises the soft one.
    by_input = {name: replace(own, gate_mode="soft") for name, own in model.by_input.items()}
    saving.save_terms(out, replace(model, by_input=by_input), ABOUT + report[0])
    return report[:1]


PARTS = {
    "language": build_language,
    "terms": build_terms,
    "transcripts": build_transcripts,
    "ctc": build_ctc,
}
"""In order: each may use those before it."""


def main(arguments=None):
    parser = argparse.ArgumentParser(description="Build the starter.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=STARTER)
    parser.add_argument("--every", type=int, default=1)
    options = parser.parse_args(arguments)
    for part in options.parts:
        print(*PARTS[part](options.data, options.out, options.every), sep="\n", flush=True)


if __name__ == "__main__":
    main()
