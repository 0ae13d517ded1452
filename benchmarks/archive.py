"""Indexing and searching one hour, beside Kaldi."""

from unittest.mock import patch

import numpy as np

from benchmarks.harness import Client, duration, memory_mb, phonotact, show, texts
from benchmarks.kaldi_peer import Kaldi
from phonotact.formats import nist
from phonotact.formats.read import Output, read
from phonotact.ingest.speech import Ingest
from phonotact.services.container import Services
from phonotact.services.search import decide
from phonotact.services.terms import find_terms
from phonotact.settings import Settings
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.training.scoring import read_truth, score
from tests.commands import running


def main(data, scratch, options):
    test = data / "std/test"
    lattices = texts(test / "words")
    terms = nist.read_kwlist((test / "kwlist.xml").read_bytes()).terms
    rows, peers = [], []
    for name, floor in [("Kaldi", 0.0), ("Kaldi, pruned at 1e-3", 1e-3)]:
        kaldi = Kaldi(options.kaldi, scratch / "kaldi")
        kaldi.load(lattices, floor)
        indexing, searching = kaldi.index(), kaldi.search(terms.values())
        peers.append((indexing.cpu_s, indexing.cpu_s, kaldi.index_mb, searching.wall_s))
        rows.append(
            [
                name,
                duration(indexing.cpu_s),
                "-",
                f"{kaldi.index_mb:.0f} MB",
                duration(searching.wall_s),
                f"{searching.peak_mb:.0f} MB",
                "-",
            ]
        )

    for name, more in [("Phonotact", []), ("Phonotact with phones", ["--phones", test / "phones"])]:
        path = scratch / f"{len(more)}.db"
        url = {"PHONOTACT_DATABASE_URL": f"sqlite:///{path}"}
        phonotact("index", "warm", min((test / "words").iterdir()))
        indexing = phonotact("index", "test", test / "words", "--workers", 1, *more, **url)
        start_s = phonotact("index", "one", min((test / "words").iterdir())).cpu_s
        size_mb = path.stat().st_size / 1e6
        with running(database_url=f"sqlite:///{path}") as server:
            bodies = [
                [{"terms": list(terms.values()), "match": match}] * 6 for match in ("words", "both")
            ]
            words_s, both_s = (
                np.median(Client(server.port).seconds("POST", "/v1/collections/test/search", b))
                for b in bodies
            )
            peak_mb = memory_mb(server.process.pid, "VmHWM")
        ours = zip(
            [
                duration(indexing.cpu_s),
                duration(indexing.cpu_s - start_s),
                f"{size_mb:.1f} MB",
                duration(words_s),
            ],
            (indexing.cpu_s, indexing.cpu_s - start_s, size_mb, words_s),
            peers[0],
            strict=True,
        )
        rows.append(
            [
                name,
                *(f"{text} ({theirs / own:.0f}x)" for text, own, theirs in ours),
                f"{peak_mb:.0f} MB",
                duration(both_s),
            ]
        )
    show(
        "One hour",
        [
            "",
            "CPU to index",
            "less start-up",
            "index",
            f"{len(terms)} terms as words",
            "memory",
            "with sounds",
        ],
        rows,
    )
    show(
        "ATWV, without phones",
        ["terms", "index", "whole lattices"],
        accuracy(test, scratch, lattices),
    )


def accuracy(test, scratch, lattices):
    excerpts, keywords, occurrences = read_truth(
        test / "ecf.xml", test / "ref.rttm", test / "kwlist.xml", None
    )
    url, out = {"PHONOTACT_DATABASE_URL": f"sqlite:///{scratch}/0.db"}, scratch / "kwslist.xml"
    phonotact("search", "test", "--kwlist", test / "kwlist.xml", "--kwslist", out, **url)
    parts = Ingest.as_words(
        (read(Output(text, file_name=name))[0] for name, text in lattices.items())
    )
    asked = [TermQuery(text, is_strict=True) for text in keywords.terms.values()]
    with patch("phonotact.terms.features._MATTERS", 0.0), patch("phonotact.gate.inputs.FLOOR", 0.0):
        hits = find_terms(
            Services(Settings()).models, parts, asked, SearchOptions(min_score=0)
        ).hits
    by_text = decide(hits, sum(part.duration_s for part in parts))
    systems = (
        nist.read_kwslist(out.read_bytes()),
        {id_: by_text.get(text, []) for id_, text in keywords.terms.items()},
    )
    rows = []
    for group in ("IV", "OOV"):
        said = {id_: own for id_, own in occurrences.items() if id_.startswith(group)}
        rows.append([group, *(f"{score(excerpts, said, own).atwv:.4f}" for own in systems)])
    return rows
