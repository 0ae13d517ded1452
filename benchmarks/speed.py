"""Every route and command, on small and large inputs, beside a peer or the limit."""

import gzip
import itertools
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np

from benchmarks.harness import (
    Client,
    cpu_s,
    ctm_texts,
    duration,
    memory_mb,
    phonotact,
    show,
    texts,
    timed,
)
from benchmarks.kaldi_peer import Kaldi
from benchmarks.language_peers import empty_request_s, plain_query_s
from phonotact.bundled import EXAMPLES
from phonotact.formats import nist, write
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import join, shift
from tests.commands import running

RECOGNIZERS = ("en-us", "but-cz", "but-hu", "but-ru")


def queries_of(folder):
    outputs = {name: ctm_texts(folder / f"{name}.ctm.gz") for name in RECOGNIZERS}
    languages = dict(line.split() for line in (folder / "utt2lang").read_text().splitlines())
    return [
        (language, {name: own[id_] for name, own in outputs.items()})
        for id_, language in languages.items()
        if all(id_ in own for own in outputs.values())
    ]


class Table(list):
    def add(self, title, seconds, against="", other_s=None, ratio=""):
        print(f"{title}: {duration(seconds)} {ratio}", file=sys.stderr)
        self.append(
            [title, duration(seconds), against, duration(other_s) if other_s else "", ratio]
        )

    def faster(self, title, seconds, peer, peer_s):
        self.add(title, seconds, peer, peer_s, f"{peer_s / seconds:.3g}x faster")

    def times(self, title, seconds, limit, limit_s):
        self.add(title, seconds, limit, limit_s, f"{seconds / limit_s:.3g}x")


def language(data, scratch, table):
    lid, model = data / "lid", scratch / "four"
    training = phonotact("train", "language", lid / "train", "--dev", lid / "dev", "--out", model)
    table.add(f"train language, four recognizers ({training.peak_mb:.0f} MB)", training.wall_s)
    queries = queries_of(lid / "test-3s")
    settings = {"model": model, "database_url": f"sqlite:///{scratch}/language.db"}
    with running(**settings) as server:
        asker = Asker(server, queries)
        title = "/v1/language, 3 s, four recognizers"
        table.times(title, asker.one_s(), "an empty request", empty_request_s())
        plain_s = plain_query_s(asker.known(queries_of(lid / "dev")), queries)
        table.faster("The same in a batch", asker.batch_s(), "plain scikit-learn", plain_s)
        references(server, asker, table)
    began = time.perf_counter()
    with running(**settings):
        table.add("serve: ready with 100,000 references", time.perf_counter() - began)

    settings["database_url"] = f"sqlite:///{scratch}/workers.db"
    one_s, two_s = (cpu_a_query_s(workers, settings, queries) for workers in (1, 2))
    table.times("Server CPU a query, two workers", two_s, "one worker", one_s)
    files = [lid / f"test-3s/{name}.ctm.gz" for name in RECOGNIZERS]
    for title, *arguments in [
        ("identify, 898 recordings", "identify", *files),
        ("evaluate language", "evaluate", "language", lid / "test-3s"),
    ]:
        table.add(title, phonotact(*arguments, "--model", model).wall_s)


class Asker:
    def __init__(self, server, queries):
        self.client, self.queries = Client(server.port), queries
        self._bodies = [{"phones": phones} for _, phones in queries]

    def known(self, queries):
        languages = self.client.call("GET", "/v1/model")["languages"]
        return [query for query in queries if query[0] in languages]

    def one_s(self):
        return np.median(self.client.seconds("POST", "/v1/language", self._bodies))

    def batch_s(self):
        batches = [{"items": self._bodies}] * 7
        return np.median(self.client.seconds("POST", "/v1/language/batch", batches)) / len(
            self._bodies
        )


def references(server, asker, table):
    spoken = [query for query in asker.known(asker.queries) if query[1]["but-hu"].count("\n") > 25]
    items = (
        {"id": f"r{k}", "language": own, "phones": phones}
        for k, (own, phones) in enumerate(itertools.cycle(spoken))
    )

    def add(n):
        body = {"items": list(itertools.islice(items, n))}
        return asker.client.seconds("POST", "/v1/references", [body])[0]

    table.add("POST /v1/references, each of 3,000", add(3000) / 3000)
    one_s, batch_s = asker.one_s(), asker.batch_s()
    for _ in range(10):
        add(9700)
    table.times("A query with 100,000 references", asker.one_s(), "with 3,000", one_s)
    table.times("The same in a batch", asker.batch_s(), "with 3,000", batch_s)
    adding_s, empty_s = np.median([add(1) for _ in range(9)]), empty_request_s()
    table.add(f"Adding one to 100,000 ({memory_mb(server.process.pid):.0f} MB)", adding_s)
    for path in ("references", "references/r7", "clusters", "model"):
        seconds = np.median(asker.client.seconds("GET", f"/v1/{path}", [None] * 9))
        table.times(f"GET /v1/{path}, with 100,000", seconds, "an empty request", empty_s)
    for method, path in [("DELETE", "/v1/references/r7"), ("POST", "/v1/clusters/rebuild")]:
        table.add(f"{method} {path}, with 100,000", asker.client.seconds(method, path, [None])[0])


def cpu_a_query_s(workers, settings, queries):
    with running("--workers", workers, **settings) as server, ThreadPoolExecutor(4) as pool:
        askers = [Asker(server, queries) for _ in range(4)]
        list(pool.map(Asker.one_s, askers))
        before_s = cpu_s(server.process.pid)
        list(pool.map(Asker.one_s, askers))
        return (cpu_s(server.process.pid) - before_s) / (len(askers) * len(queries))


def terms(data, scratch, table, options):
    test, kaldi = data / "std/test", Kaldi(options.kaldi, scratch / "kaldi")
    lattices = texts(test / "words")
    kaldi.load(lattices)
    reading = ReadOptions(
        frame_shift=0.01, symbols="".join(f"{w} {k}\n" for w, k in kaldi.ids.items())
    )
    archive = Output((kaldi.folder / "lats.txt").read_bytes(), reading)
    ours_s = min(timed(read, archive) for _ in range(3))
    table.faster(
        "Kaldi text to posteriors, an hour", ours_s, "lattice-to-post", kaldi.posteriors().cpu_s
    )

    wanted = list(nist.read_kwlist((test / "kwlist.xml").read_bytes()).terms.values())[:400:4]
    some, kaldi_s = dict(itertools.islice(lattices.items(), 0, None, 8)), []
    for name, text in some.items():
        kaldi.load({name: text})
        kaldi_s.append(kaldi.index().wall_s + kaldi.search([*wanted, "the"]).wall_s)
    chunks = [read(Output(text))[0] for text in lattices.values()] * 3
    starts_s = np.cumsum([0, *(chunk.duration_s for chunk in chunks)])
    long = "".join(write.slf([join(list(map(shift, chunks, starts_s)))]))
    with running(database_url=f"sqlite:///{scratch}/terms.db") as server:
        client = Client(server.port)

        def mean_s(method, path, **more):
            bodies = [{"words": text, **more} for text in some.values()]
            return min(client.seconds(method, path, bodies).mean() for _ in range(3))

        one_s = mean_s("POST", "/v1/terms", terms=wanted)
        table.faster(
            "/v1/terms, 30 s, 100 terms", one_s, "Kaldi's index and search", np.mean(kaldi_s)
        )
        table.add("/v1/out-of-language, 30 s", mean_s("POST", "/v1/out-of-language"))
        table.add("PUT a recording, 30 s", mean_s("PUT", "/v1/collections/c/recordings/r"))
        body = gzip.compress(
            b'{"terms": %s, "words": %s}' % tuple(json.dumps(v).encode() for v in (wanted, long)), 1
        )
        began = time.perf_counter()
        assert client.raw("POST", "/v1/terms", body)[0] == 200
        title = (
            f"/v1/terms, 3 hours as one lattice ({memory_mb(server.process.pid, 'VmHWM'):.0f} MB)"
        )
        table.times(title, time.perf_counter() - began, "its pieces", one_s * len(chunks))


def collection(url, table):
    """The routes of a collection of an hour."""
    with running(database_url=url) as server:
        client, root, empty_s = Client(server.port), "/v1/collections", empty_request_s()
        first = client.call("GET", f"{root}/c/recordings")["items"][0]["id"]
        for method, path, body, n in [
            ("GET", root, None, 21),
            ("GET", f"{root}/c/recordings", None, 21),
            ("GET", f"{root}/c/recordings/{first}", None, 21),
            ("POST", f"{root}/c/search", {"terms": ["about"]}, 21),
            ("DELETE", f"{root}/c/recordings/{first}", None, 1),
            ("DELETE", f"{root}/c", None, 1),
        ]:
            seconds = np.median(client.seconds(method, path, [body] * n))
            table.times(f"{method} {path}", seconds, "an empty request", empty_s)


def commands(data, scratch, table):
    test, url = data / "std/test", {"PHONOTACT_DATABASE_URL": f"sqlite:///{scratch}/commands.db"}
    files = [
        f"--{name}={test}/{file}"
        for name, file in [("ecf", "ecf.xml"), ("rttm", "ref.rttm"), ("kwlist", "kwlist.xml")]
    ]
    kwslist = f"--kwslist={scratch}/kwslist.xml"
    for title, *arguments in [
        ("--help", "--help"),
        ("find, 30 s", "find", EXAMPLES / "call.words.slf.gz", "password"),
        ("find, an hour", "find", test / "words", "about"),
        ("find, 26 s of audio", "find", EXAMPLES / "call.mp3", "password"),
        ("convert, an hour", "convert", test / "words", scratch / "all.slf"),
        ("index, an hour", "index", "c", test / "words"),
        ("search, a word", "search", "c", "about"),
        ("search, 478 terms to a kwslist", "search", "c", files[2], kwslist),
        ("score", "score", *files, kwslist),
        ("export, an hour", "export", scratch / "backup.db"),
        ("rescore, an hour", "rescore", "c", "--model", scratch / "four"),
        ("evaluate terms", "evaluate", "terms", test),
    ]:
        table.add(title, phonotact(*arguments, **url).wall_s)
    restored = f"sqlite:///{scratch}/restored.db"
    importing = phonotact("import", scratch / "backup.db", PHONOTACT_DATABASE_URL=restored)
    table.add("import, an hour", importing.wall_s)
    collection(restored, table)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "numba")):
        for title in ("serve: ready on the very first start", "serve: ready"):
            began = time.perf_counter()
            with running(database_url=f"sqlite:///{scratch}/start.db"):
                table.add(title, time.perf_counter() - began)


def main(data, scratch, options):
    table = Table()
    language(data, scratch, table)  # first, as a child's peak memory starts from ours
    terms(data, scratch, table, options)
    commands(data, scratch, table)
    show("Speed", ["", "Phonotact", "against", "which takes", "ratio"], table)
