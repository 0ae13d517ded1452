"""Kaldi's lattice tools and keyword search. Converting our input for them is never timed."""

from pathlib import Path

from benchmarks.harness import Cost, run
from phonotact.formats import write
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import as_words, prune
from phonotact.text.words import word_keys


def total(*costs):
    return Cost(
        sum(c.wall_s for c in costs), sum(c.cpu_s for c in costs), max(c.peak_mb for c in costs)
    )


class Kaldi:
    def __init__(self, programs, scratch):
        self._programs, self.folder = Path(programs), Path(scratch)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.ids = {"<eps>": 0}

    def _run(self, program, *arguments):
        return run(
            self._programs / program, *(a.replace("@", f"{self.folder}/") for a in arguments)
        )

    def load(self, lattices, floor=0.0):
        """`lattices` are SLF texts by name. Writes lats.txt and lats.ark."""
        own = [
            as_words(prune(read(Output(text, file_name=name))[0], floor))
            for name, text in lattices.items()
        ]
        (self.folder / "lats.txt").write_text("".join(write.kaldi(own, 0.01, self.ids)))
        (self.folder / "utter_id").write_text(
            "".join(f"{name} {k}\n" for k, name in enumerate(lattices, 1))
        )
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
        spelt = [
            [str(self.ids.get(word, len(self.ids))) for word in word_keys(term)] for term in terms
        ]
        (self.folder / "terms.int").write_text(
            "".join(f"t{k} {' '.join(ids)}\n" for k, ids in enumerate(spelt))
        )
        self._run("transcripts-to-fsts", "ark:@terms.int", "ark:@terms.fsts")
        options = ["--strict=false", "--negative-tolerance=-1"]
        cost = self._run(
            "kws-search", *options, "ark:@global.idx", "ark:@terms.fsts", "ark,t:@results.txt"
        )
        assert (self.folder / "results.txt").stat().st_size, "Kaldi found nothing"
        return cost
