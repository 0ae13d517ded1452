"""The CPU time of each feature through HTTP, Python and the command line, on `std/train`."""

import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import phonotact as library
from benchmarks.harness import Client, duration, lattices_of, phonotact, show, timed
from phonotact.formats import nist, write
from phonotact.lattice.edit import join, shift
from phonotact.lattice.posteriors import best_arcs
from tests.commands import running

LENGTHS = {"30 s": 1, "10 min": 20}
"""How many recordings are joined into one."""

N_REPEATS = 3


class Feature(NamedTuple):
    title: str
    route: str
    """The HTTP method and the path."""
    method: str
    """Of the Python API."""
    fields: dict
    command: tuple = ()
    names: tuple = ()
    """The arguments that are in the route's path."""


class Recording(NamedTuple):
    words: Path
    phones: Path
    ctm: Path
    whisper: Path
    """The best path, in the form of Whisper's JSON."""

    @classmethod
    def joined(cls, words, phones, folder):
        folder.mkdir()
        starts_s = np.cumsum([0, *(lattice.duration_s for lattice in words)])
        words, phones = (join(list(map(shift, parts, starts_s))) for parts in (words, phones))
        best = words.select(best_arcs(words))
        said = [
            {"word": f" {best.symbols[label]}", "start": start_s, "end": end_s, "probability": 0.9}
            for label, start_s, end_s in zip(best.label, best.start_s, best.end_s, strict=True)
            if label
        ]
        texts = {
            "words.slf": "".join(write.slf([words])),
            "phones.slf": "".join(write.slf([phones])),
            "words.ctm": "".join(write.ctm([best])),
            "words.json": json.dumps({"language": "en", "segments": [{"words": said}]}),
        }
        for name, text in texts.items():
            (folder / name).write_text(text)
        return cls(*(folder / name for name in texts))


def on_recording(recording, terms):
    words, phones, ctm, whisper = recording

    def find(title, path, *flags, **fields):
        fields = {"terms": terms, "words": path, **fields}
        return Feature(title, "POST /v1/terms", "find", fields, ("find", path, *terms, *flags))

    def identify(title, *flags, **fields):
        fields, command = {"phones": phones, **fields}, ("identify", phones, *flags)
        return Feature(title, "POST /v1/language", "identify", fields, command)

    def store(title, path):
        route, command = "PUT /v1/collections/x/recordings/r", ("index", "y", path, "--replace")
        return Feature(title, route, "put_recording", {"words": path}, command, ("x", "r"))

    return [
        identify("Language from a phone lattice"),
        identify("The same with a timeline", "--timeline", timeline=True),
        Feature("Foreign speech", "POST /v1/out-of-language", "out_of_language", {"words": words}),
        find(f"{len(terms)} terms in a lattice", words),
        find("The same with phones", words, "--phones", phones, phones=phones),
        find("The same in a CTM", ctm),
        find("The same in Whisper's JSON", whisper),
        find("The same with `forms`", whisper, "--forms", forms=True),
        store("Storing a lattice", words),
        store("Storing Whisper's JSON", whisper),
    ]


def on_collection(first, terms):
    root = "/v1/collections/c"

    def search(title, terms, match):
        fields, command = {"terms": terms, "match": match}, ("search", "c", *terms)
        command += ("--match", match)
        return Feature(title, f"POST {root}/search", "search", fields, command, ("c",))

    query = 'about NEAR/30 little AND NOT "of the"'
    return [
        search("A word", ["about"], "words"),
        search("A prefix", ["con*"], "words"),
        search(f"{len(terms)} terms as words", terms, "words"),
        search("The same as sounds too", terms, "both"),
        Feature(
            "A query",
            f"POST {root}/query",
            "query",
            {"query": query},
            ("query", "c", query),
            ("c",),
        ),
        Feature(
            "A transcript",
            f"GET {root}/transcript?recording={first}",
            "transcript",
            {},
            (),
            ("c", first),
        ),
    ]


class Doors:
    def __init__(self, server, service):
        self._server, self._service = server, service

    def cells(self, feature):
        """The least of a few tries through HTTP and Python, and one of the command."""
        body = {k: v.read_text() if isinstance(v, Path) else v for k, v in feature.fields.items()}
        request = *feature.route.split(), [body or None] * N_REPEATS
        call = partial(getattr(self._service, feature.method), *feature.names, **feature.fields)
        return [
            duration(Client(self._server.port).cpu_seconds(self._server, *request).min()),
            duration(min(timed(call) for _ in range(N_REPEATS))),
            duration(phonotact(*feature.command).cpu_s) if feature.command else "",
        ]


def upkeep(train, scratch):
    """The commands that have no route."""
    backup, restored = scratch / "backup.db", f"sqlite:///{scratch}/restored.db"
    costs = {
        "--help": phonotact("--help"),
        "index": phonotact("index", "c", train / "words", "--workers", 1),
        "convert": phonotact("convert", train / "words", scratch / "all.slf"),
        "export": phonotact("export", backup),
        "import": phonotact("import", backup, PHONOTACT_DATABASE_URL=restored),
    }
    return [[name, duration(cost.cpu_s), f"{cost.peak_mb:.0f} MB"] for name, cost in costs.items()]


def main(data, scratch, _options):
    train, header = data / "std/train", ["HTTP", "Python", "command"]
    # First, since a child's peak memory starts from its parent's.
    show("Commands on the whole of std/train", ["", "CPU", "memory"], upkeep(train, scratch))
    terms = list(nist.read_kwlist((data / "std/test/kwlist.xml").read_bytes()).terms.values())
    words, phones = lattices_of(train / "words"), lattices_of(train / "phones")
    with running(warm_up=False) as server, library.open() as service:
        doors, rows = Doors(server, service), {}
        for length, n in LENGTHS.items():
            recording = Recording.joined(words[:n], phones[:n], scratch / length)
            for feature in on_recording(recording, terms[:400:4]):
                rows.setdefault(feature.title, [feature.title]).extend(doors.cells(feature))
        columns = [f"{length}, {door}" for length in LENGTHS for door in header]
        show("One recording", ["", *columns], list(rows.values()))
        features = on_collection(words[0].origin.recording, terms)
        show("A collection", ["", *header], [[f.title, *doors.cells(f)] for f in features])
