"""Indexing and searching the hour of `std/test`, beside Kaldi on the same lattices."""

from typing import NamedTuple

from benchmarks.harness import Client, duration, lattices_of, phonotact, show
from benchmarks.kaldi_peer import Kaldi
from phonotact.bundled import STARTER
from phonotact.evaluation.twv import duration_s
from phonotact.formats import nist, write
from phonotact.lattice.edit import prune
from phonotact.models import folder
from phonotact.training.scoring import read_truth, score
from tests.commands import running

FLOOR = 1e-3
SCALES = (0.5, 1, 1.5, 2, 3)
EDIT_COSTS = (1, 2, 4)
"""Kaldi is given the best of each on the test set itself."""


class Row(NamedTuple):
    index_s: float
    start_up_s: float
    index_mb: float
    search_s: float
    """As a command, which has to load its index first."""
    loaded_search_s: float
    memory_mb: float
    atwv_known: float
    atwv_unknown: float

    def cells(self):
        return [
            duration(self.index_s),
            duration(self.index_s - self.start_up_s),
            f"{self.index_mb:.1f} MB",
            duration(self.search_s),
            duration(self.loaded_search_s),
            f"{self.memory_mb:.0f} MB",
            f"{self.atwv_known:.3f}",
            f"{self.atwv_unknown:.3f}",
        ]


class Truth:
    def __init__(self, test):
        self.kwlist = test / "kwlist.xml"
        self._excerpts, keywords, self._occurrences = read_truth(
            test / "ecf.xml", test / "ref.rttm", self.kwlist, None
        )
        self.terms, self.speech_s = keywords.terms, duration_s(self._excerpts)

    def atwv(self, detections, group):
        said = {id_: own for id_, own in self._occurrences.items() if id_.startswith(group)}
        return score(self._excerpts, said, detections).atwv


def of_kaldi(kaldi, lattices, truth):
    def best_atwv(group):
        return max(truth.atwv(kaldi.detections(truth.speech_s, s), group) for s in SCALES)

    kaldi.load(lattices)
    indexing, loading = kaldi.index(), kaldi.search({"one": "about"})
    searching = kaldi.search(truth.terms)
    known, unknown = best_atwv("IV"), []
    dictionary = folder.load(STARTER).terms.model.dictionary
    outside = {id_: text for id_, text in truth.terms.items() if id_.startswith("OOV")}
    for edit_cost in EDIT_COSTS:
        kaldi.search_proxies(outside, dictionary, edit_cost)
        unknown.append(best_atwv("OOV"))
    return Row(
        index_s=indexing.cpu_s,
        start_up_s=0.0,
        index_mb=kaldi.index_mb,
        search_s=searching.cpu_s,
        loaded_search_s=max(searching.cpu_s - loading.cpu_s, 0.0),
        memory_mb=searching.peak_mb,
        atwv_known=known,
        atwv_unknown=max(unknown),
    )


def of_phonotact(database, truth, words, *more):
    url, kwslist = f"sqlite:///{database}", database.with_suffix(".xml")
    phonotact("index", "warm", min(words.iterdir()), "--replace")  # it may compile
    start_up = phonotact("index", database.stem, min(words.iterdir()), "--workers", 1)
    indexing = phonotact("index", "c", words, "--workers", 1, *more, PHONOTACT_DATABASE_URL=url)
    size_mb = database.stat().st_size / 1e6
    terms = list(truth.terms.values())
    searching = phonotact("search", "c", *terms, "--match", "words", PHONOTACT_DATABASE_URL=url)
    with running(database_url=url, warm_up=False) as server:
        bodies = [{"terms": each, "match": "words"} for each in (["about", "of the"], terms)]
        seconds = Client(server.port).cpu_seconds(
            server, "POST", "/v1/collections/c/search", bodies
        )
    files = "--kwlist", truth.kwlist, "--kwslist", kwslist
    phonotact("search", "c", *files, PHONOTACT_DATABASE_URL=url)
    found = nist.read_kwslist(kwslist.read_bytes())
    return Row(
        index_s=indexing.cpu_s,
        start_up_s=start_up.cpu_s,
        index_mb=size_mb,
        search_s=searching.cpu_s,
        loaded_search_s=seconds[-1],
        memory_mb=searching.peak_mb,
        atwv_known=truth.atwv(found, "IV"),
        atwv_unknown=truth.atwv(found, "OOV"),
    )


def main(data, scratch, options):
    test, truth = data / "std/test", Truth(data / "std/test")
    (scratch / "pruned").mkdir()
    # Before the lattices are in memory here, since a child's peak starts from its parent's.
    rows = {
        "Phonotact": of_phonotact(scratch / "words.db", truth, test / "words"),
        "Phonotact, with phones": of_phonotact(
            scratch / "phones.db", truth, test / "words", "--phones", test / "phones"
        ),
    }
    whole = lattices_of(test / "words")
    pruned = [prune(lattice, FLOOR) for lattice in whole]
    for lattice in pruned:
        path = scratch / "pruned" / f"{lattice.origin.recording}.slf"
        path.write_text("".join(write.slf([lattice])))
    rows["Phonotact, pruned"] = of_phonotact(scratch / "pruned.db", truth, scratch / "pruned")
    for name, lattices in [("Kaldi, pruned", pruned), ("Kaldi", whole)] * (not options.no_peer):
        rows[name] = of_kaldi(Kaldi(options.kaldi, scratch / "kaldi"), lattices, truth)
    header = ["", "CPU to index", "less start-up", "index", f"CPU for {len(truth.terms)} terms"]
    header += ["less loading", "memory", "ATWV in the vocabulary", "outside it"]
    show("One hour", header, [[name, *rows[name].cells()] for name in sorted(rows)])
