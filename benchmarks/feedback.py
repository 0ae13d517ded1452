"""When do references help?"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import dataset_reader, show
from phonotact.evaluation.language import metrics
from phonotact.formats.tables import read_map
from phonotact.language.feedback import PUBLISHED_EXPANSIONS
from phonotact.language.identify import LidOptions, identify
from phonotact.language.inputs import WINDOW_S
from phonotact.language.training.fit import Options
from phonotact.models import folder, saving
from phonotact.progress import silent
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.training.evaluate_language import evaluate_utterances
from phonotact.training.train_language import fit_utterances

ROCCHIO = [
    {"beta": 0.075, "gamma": 0.025},
    {"beta": 0.3, "gamma": 0.1},
    {"beta": 0.75, "gamma": 0.25},
]


def trained(path, train, dev, options):
    model, references, _ = fit_utterances(train, dev, options, silent)
    saving.save_language(path, model, references, "")
    return folder.load(path).language


def main(data, scratch, _options):
    reader, sources = dataset_reader(), {}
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
    for title, segment_s in [("3 s pieces", WINDOW_S), ("whole clips", 1000.0)]:
        part = trained(scratch / title, train, dev, Options(segment_s=segment_s))
        services = Services(
            Settings(model=part.folder, database_url=f"sqlite:///{scratch}/{segment_s}.db")
        )
        rows.append([title, *published(part.model, services.reference_cache.current(), dev, test)])
        services.close()
    show(
        "EER % of the published pipeline, with weights tuned on dev",
        ["trained on", *PUBLISHED_EXPANSIONS],
        rows,
    )


def published(model, corpus, dev, test):
    def eer(utterances, options):
        known = [
            u
            for u in utterances
            if u.language in model.languages
            and len(u.decoded.phones) == len(model.recognizers.phones)
        ]
        llr = [
            identify(
                model,
                corpus,
                model.prepare(u.decoded.phones, {}),
                replace(options, speaker=u.speaker),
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
        ROCCHIO, key=lambda settings: eer(dev, LidOptions("published", "reweight", settings))
    )
    return [
        f"{eer(test, LidOptions('published', expansion, settings)):.1f} "
        f"{list(settings.values()) or ''}"
        for expansion, settings in zip(
            PUBLISHED_EXPANSIONS, [{}, tuned, tuned, rocchio], strict=True
        )
    ]
