"""When do references help?"""

from dataclasses import replace

import numpy as np

from app.evaluation.language import metrics
from app.formats.options import ReadOptions
from app.formats.tables import read_map
from app.language.feedback import PUBLISHED_EXPANSIONS
from app.language.identify import Question, identify
from app.language.speech import PIECE_S
from app.language.training.fit import Options
from app.models import folder
from app.progress import silent
from app.services.container import Services
from app.services.evaluate_language import evaluate_utterances
from app.services.train_language import fit_utterances
from app.settings import Settings
from benchmarks.harness import show

ROCCHIO = [
    {"beta": 0.075, "gamma": 0.025},
    {"beta": 0.3, "gamma": 0.1},
    {"beta": 0.75, "gamma": 0.25},
]


def trained(path, train, dev, options):
    model, references, _ = fit_utterances(train, dev, options, silent)
    folder.save_language(path, model, references, "")
    return folder.load(path).language


def main(data, scratch, _options):
    reader, sources = Services(Settings()).reader(ReadOptions(), silent), {}
    splits = ("train", "dev", "test-3s")
    train, dev, test = (
        reader.language_folder(data / "lid" / name, best_paths=True) for name in splits
    )
    for name in splits:
        sources |= read_map((data / "lid" / name / "utt2source").read_text())

    def of(utterances, is_new):
        return [u for u in utterances if (sources[u.id] == "voxlingua") == is_new]

    part = trained(scratch / "without", of(train, False), of(dev, False), Options())
    systems = evaluate_utterances(part, of(test, True), of(train + dev, True), silent).systems
    rows = [
        [s.expansion, f"{100 * s.value.eer:.1f}", f"{s.value.cllr:.3f}"]
        for s in systems
        if s.pipeline == "discriminant"
    ]
    show(
        "Trained without VoxLingua107, with its train and dev clips as references",
        ["", "EER %", "Cllr"],
        rows,
    )

    rows = []
    for title, segment_s in [("3 s pieces", PIECE_S), ("whole clips", 1000.0)]:
        part = trained(scratch / title, train, dev, Options(segment_s=segment_s))
        services = Services(
            Settings(model=part.folder, database_url=f"sqlite:///{scratch}/{segment_s}.db")
        )
        rows.append([title, *published(part.model, services.corpus.current(), dev, test)])
        services.close()
    show(
        "EER % of the published pipeline, with weights tuned on dev",
        ["trained on", *PUBLISHED_EXPANSIONS],
        rows,
    )


def published(model, corpus, dev, test):
    def eer(utterances, question):
        known = [
            u
            for u in utterances
            if u.language in model.languages
            and len(u.heard.lattices) == len(model.recognizers.phones)
        ]
        llr = [
            identify(
                model,
                corpus,
                model.hear(u.heard.lattices, {}),
                replace(question, speaker=u.speaker),
            ).llr[0]
            for u in known
        ]
        return (
            100
            * metrics(
                np.array(llr), np.array([model.languages.index(u.language) for u in known])
            ).eer
        )

    # Training tunes `weight` on held-out speakers, and leaves Rocchio's published constants.
    tuned = {"weight": model.feedback["published"].weight}
    rocchio = min(
        ROCCHIO, key=lambda settings: eer(dev, Question("published", "reweight", settings))
    )
    return [
        f"{eer(test, Question('published', expansion, settings)):.1f} "
        f"{list(settings.values()) or ''}"
        for expansion, settings in zip(
            PUBLISHED_EXPANSIONS, [{}, tuned, tuned, rocchio], strict=True
        )
    ]
