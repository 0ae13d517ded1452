"""Kaldi's lattice tools and keyword search. Converting our input for them is never timed."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import Cost, run
from phonotact.evaluation.twv import Detection, decide_by_term
from phonotact.formats import nist, write
from phonotact.lattice import EMPTY
from phonotact.lattice.edit import as_words
from phonotact.text.words import word_keys

FRAME_S = 0.01
_DUPLICATE_S = 0.6
"""Kaldi's recipes keep only the best of a term's hits that begin this close together."""


def total(*costs):
    return Cost(
        sum(c.wall_s for c in costs), sum(c.cpu_s for c in costs), max(c.peak_mb for c in costs)
    )


class Kaldi:
    """In the arguments of its programs, `@` stands for the scratch folder."""

    def __init__(self, programs, scratch):
        assert programs, "give --kaldi, the folder of Kaldi's programs"
        self._programs, self.folder = Path(programs), Path(scratch)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.ids, self._names = {"<eps>": 0}, []

    def _run(self, program, *arguments):
        return run(
            self._programs / program, *(a.replace("@", f"{self.folder}/") for a in arguments)
        )

    def _write(self, name, rows):
        (self.folder / name).write_text("".join(f"{' '.join(map(str, row))}\n" for row in rows))

    def load(self, lattices):
        """Writes lats.txt and lats.ark."""
        self._names = [lattice.origin.recording for lattice in lattices]
        text = write.kaldi(list(map(as_words, lattices)), FRAME_S, self.ids)
        (self.folder / "lats.txt").write_text("".join(text))
        self._write("utter_id", ((name, k) for k, name in enumerate(self._names, 1)))
        # Pruning by an endless beam drops the dead ends that the other tools do not expect.
        self._run("lattice-prune", "--beam=1000", "ark:@lats.txt", "ark:@lats.ark")
        self._run("lattice-copy", "ark:@lats.ark", "ark,t:@lats.txt")

    def posteriors(self):
        return self._run("lattice-to-post", "ark:@lats.txt", "ark:/dev/null")

    def index(self):
        options = ["--max-states-scale=4", "--allow-partial=true", "--max-silence-frames=50"]
        return total(
            self._run(
                "lattice-to-kws-index", *options, "ark:@utter_id", "ark:@lats.ark", "ark:@each.idx"
            ),
            self._run("kws-index-union", "--skip-optimization", "ark:@each.idx", "ark:@global.idx"),
        )

    @property
    def index_mb(self):
        return (self.folder / "global.idx").stat().st_size / 1e6

    def search(self, terms):
        """`terms` has each text by its id. `detections` then has the hits."""
        unknown = len(self.ids)
        spelt = (
            [id_, *(self.ids.get(w, unknown) for w in word_keys(t))] for id_, t in terms.items()
        )
        self._write("terms.int", spelt)
        self._run("transcripts-to-fsts", "ark:@terms.int", "ark:@terms.fsts")
        return self._search()

    def search_proxies(self, terms, dictionary, edit_cost):
        """For each term, search for the strings of the index's words that sound most like it.

        Kaldi is given our pronunciations. Any insertion, deletion or substitution of a phone
        costs `edit_cost` nats. The beams are those of Kaldi's Babel recipe.
        """
        said = [dictionary.term(text).pronunciations for text in terms.values()]
        self._lexicon("L2", dict(enumerate(said, 1)), "olabel", inverted=True)
        known = {id_: dictionary.lexicon[word] for word, id_ in self.ids.items()}
        self._lexicon("L1", known, "ilabel")
        phones = range(dictionary.lexicon.phone_set.size)
        edits = [(0, 0, a, b, edit_cost * (a != b)) for a, b in product(phones, phones) if a or b]
        self._compile("E", edits, "ilabel")
        self._run("fstcompose", "@L2.fst", "@E.fst", "@L2xE.fst")
        self._write("terms.int", ((id_, k) for k, id_ in enumerate(terms, 1)))
        beams = "--phone-beam=5", "--phone-nbest=50", "--proxy-beam=5", "--proxy-nbest=500"
        files = "@L2xE.fst", "@L1.fst", "ark:@terms.int", "ark:@terms.fsts"
        return total(self._run("generate-proxy-keywords", *beams, *files), self._search())

    def _lexicon(self, name, pronunciations, sort_by, *, inverted=False):
        """A transducer from phones to any string of these words' ids, as a prefix tree."""
        state, arcs = {b"": 0}, []
        for word, variants in pronunciations.items():
            for phones in (variant.replace(bytes([EMPTY]), b"") for variant in variants):
                for end in range(1, len(phones) + 1):
                    if phones[:end] not in state:
                        state[phones[:end]] = len(state)
                        arcs.append((state[phones[: end - 1]], len(state) - 1, phones[end - 1], 0))
                arcs.append((state[phones], 0, 0, word))
        self._compile(name, [(a, b, o, i) for a, b, i, o in arcs] if inverted else arcs, sort_by)

    def _compile(self, name, arcs, sort_by):
        self._write(f"{name}.txt", [*arcs, [0]])
        self._run("fstcompile", f"@{name}.txt", f"@{name}.fst")
        self._run("fstarcsort", f"--sort_type={sort_by}", f"@{name}.fst", f"@{name}.fst")

    def _search(self):
        options = ["--strict=false", "--negative-tolerance=-1"]
        cost = self._run(
            "kws-search", *options, "ark:@global.idx", "ark:@terms.fsts", "ark,t:@results.txt"
        )
        assert (self.folder / "results.txt").stat().st_size, "Kaldi found nothing"
        return cost

    def detections(self, speech_s, scale=1.0):
        """The last search's hits by term, decided by each term's own threshold.

        `scale` multiplies the expected count of a term, as Kaldi's `Ntrue-scale` does.
        """
        rows = [line.split() for line in (self.folder / "results.txt").read_text().splitlines()]
        starts, hits = defaultdict(list), []
        for id_, number, first, last, cost in sorted(rows, key=lambda row: float(row[4])):
            start_s, better = int(first) * FRAME_S, starts[id_, number]
            if all(abs(start_s - other_s) >= _DUPLICATE_S for other_s in better):
                better.append(start_s)
                channel = nist.channel_of(self._names[int(number) - 1], None)
                posterior = min(np.exp(-float(cost)), 1.0)
                hits.append(
                    (id_, Detection(channel, start_s, int(last) * FRAME_S, posterior, True))
                )
        return decide_by_term(hits, speech_s / scale)
