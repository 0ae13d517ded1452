"""Terms from audio in two languages, on a few recordings of the benchmark."""

import runpy
from dataclasses import asdict

import phonotact
from benchmarks.clips import recordings


def test_most_terms_are_found_with_no_language_given(whisper, shared):
    folder = shared / "data/mixed/test"
    truth = runpy.run_path(str(shared / "tools/score_sentences.py"))["Sentences"](folder)
    hits, n_said = [], 0
    for id_, samples in recordings(folder, every=12):
        found = phonotact.find(list(truth.language), audio=(samples, 16_000)).hits
        hits += [asdict(hit) | {"recording": id_} for hit in found]
        n_said += sum(place[0] == id_ for places in truth.truth.values() for place in places)
    figures = truth.figures(hits)
    assert figures["right"] >= 0.6 * n_said
    assert figures["false"] <= 4
