"""Every route and command, on small and large inputs, beside a peer or the limit."""

import gzip
import itertools
import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
from fastapi import FastAPI

from app.api.openapi import EXAMPLES
from app.formats import nist, write
from app.formats.options import ReadOptions
from app.formats.read import Output, read
from app.lattice.edit import join, shift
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
from tests.commands import free_port, running, wait_for

RECOGNIZERS = ("en-us", "but-cz", "but-hu", "but-ru")

bare = FastAPI()


@bare.post("/")
def nothing() -> dict[str, int]:
    return {}


def empty_request_s():
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.speed:bare",
        "--port",
        str(port),
        "--log-level",
        "error",
    ]
    with subprocess.Popen(command) as process:

        def answers():
            try:
                return Client(port).raw("POST", "/")
            except OSError:
                return None

        wait_for(answers)
        seconds = np.median(Client(port).seconds("POST", "/", [{}] * 2000))
        process.terminate()
    return seconds


def queries_of(folder):
    outputs = {name: ctm_texts(folder / f"{name}.ctm.gz") for name in RECOGNIZERS}
    languages = dict(line.split() for line in (folder / "utt2lang").read_text().splitlines())
    return [
        (language, {name: own[id_] for name, own in outputs.items()})
        for id_, language in languages.items()
        if all(id_ in own for own in outputs.values())
    ]


def plain_query_s(train, queries):
    """The published method as one would first write it, with the baseline's sizes."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.mixture import GaussianMixture
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    def bigrams(phones):
        said = {
            name: [line.split()[4] for line in text.splitlines()] for name, text in phones.items()
        }
        return Counter(
            f"{name} {a} {b}" for name, own in said.items() for a, b in itertools.pairwise(own)
        )

    bag, label = DictVectorizer(), np.array([language for language, _ in train])
    x = normalize(bag.fit_transform([bigrams(phones) for _, phones in train])).toarray()
    languages = sorted(set(label))
    svms = [
        LinearSVC().fit(x[own], label[own])
        for pair in itertools.combinations(languages, 2)
        for own in [np.isin(label, pair)]
    ]
    bank = np.column_stack([svm.decision_function(x) for svm in svms])
    mixtures = [
        [
            GaussianMixture(n, covariance_type="diag", max_iter=1000, tol=1).fit(
                bank[(label == own) == side]
            )
            for n, side in [(4, True), (32, False)]
        ]
        for own in languages
    ]
    unit = normalize(bank)

    def score(phones):
        counts = normalize(bag.transform([bigrams(phones)]))
        y = np.column_stack([svm.decision_function(counts) for svm in svms])
        y = (y + bank[np.argsort(-unit @ y[0])[:40]].mean(axis=0)) / 2
        return [own.score_samples(y) - others.score_samples(y) for own, others in mixtures]

    return np.median([timed(score, phones) for _, phones in queries[:30]])


class Table(list):
    def add(self, title, seconds, against="", other_s=None, faster=True):
        ratio = (
            ""
            if other_s is None
            else f"{other_s / seconds:.3g}x faster"
            if faster
            else f"{seconds / other_s:.3g}x"
        )
        print(f"{title}: {duration(seconds)} {ratio}", file=sys.stderr)
        self.append(
            [title, duration(seconds), against, duration(other_s) if other_s else "", ratio]
        )


def language(data, scratch, table):
    lid, model = data / "lid", scratch / "four"
    training = phonotact("train", "language", lid / "train", "--dev", lid / "dev", "--out", model)
    table.add(f"train language, four recognizers ({training.peak_mb:.0f} MB)", training.wall_s)
    queries, empty_s = queries_of(lid / "test-3s"), empty_request_s()
    bodies = [{"phones": phones} for _, phones in queries]
    settings = {"model": model, "database_url": f"sqlite:///{scratch}/language.db"}
    with running(**settings) as server:
        client = Client(server.port)
        known = client.call("GET", "/v1/model")["languages"]

        def query_s():
            return np.median(client.seconds("POST", "/v1/language", bodies))

        def batch_s():
            return min(client.seconds("POST", "/v1/language/batch", [{"items": bodies}] * 3)) / len(
                bodies
            )

        table.add(
            "/v1/language, 3 s, four recognizers", query_s(), "an empty request", empty_s, False
        )
        plain_s = plain_query_s([q for q in queries_of(lid / "dev") if q[0] in known], queries)
        table.add("The same in a batch", batch_s(), "plain scikit-learn", plain_s)
        labelled = itertools.cycle(
            [q for q in queries if q[0] in known and q[1]["but-hu"].count("\n") > 25]
        )
        items = (
            {"id": f"r{k}", "language": own, "phones": phones}
            for k, (own, phones) in enumerate(labelled)
        )

        def add(n):
            return client.seconds(
                "POST", "/v1/references", [{"items": list(itertools.islice(items, n))}]
            )[0]

        table.add("POST /v1/references, each of 3,000", add(3000) / 3000)
        few_s = batch_s()
        for _ in range(10):
            add(9700)
        table.add("A batch query with 100,000 references", batch_s(), "with 3,000", few_s, False)
        adding_s = np.median([add(1) for _ in range(9)])
        table.add(f"Adding one to 100,000 ({memory_mb(server.process.pid):.0f} MB)", adding_s)
        for path in ("references", "clusters", "model"):
            seconds = np.median(client.seconds("GET", f"/v1/{path}", [None] * 9))
            table.add(f"GET /v1/{path}, with 100,000", seconds, "an empty request", empty_s, False)

    settings["database_url"], each_s = f"sqlite:///{scratch}/workers.db", []
    for workers in (1, 2):
        with running("--workers", workers, **settings) as server, ThreadPoolExecutor(4) as pool:

            def load(port=server.port, pool=pool):
                list(
                    pool.map(
                        lambda _: Client(port).seconds("POST", "/v1/language", bodies), range(4)
                    )
                )

            load()
            before_s = cpu_s(server.process.pid)
            load()
            each_s.append((cpu_s(server.process.pid) - before_s) / (4 * len(bodies)))
    table.add("Server CPU a query, two workers", each_s[1], "one worker", each_s[0], False)
    table.add(
        "identify, 898 recordings",
        phonotact(
            "identify", *(lid / f"test-3s/{n}.ctm.gz" for n in RECOGNIZERS), "--model", model
        ).wall_s,
    )
    table.add(
        "evaluate language",
        phonotact("evaluate", "language", lid / "test-3s", "--model", model).wall_s,
    )


def terms(data, scratch, table, options):
    test, kaldi = data / "std/test", Kaldi(options.kaldi, scratch / "kaldi")
    lattices = texts(test / "words")
    kaldi.load(lattices)
    reading = ReadOptions(
        frame_shift=0.01, symbols="".join(f"{w} {k}\n" for w, k in kaldi.ids.items())
    )
    archive = Output((kaldi.folder / "lats.txt").read_bytes(), reading)
    ours_s = min(timed(read, archive) for _ in range(3))
    table.add(
        "Kaldi text to posteriors, an hour", ours_s, "lattice-to-post", kaldi.posteriors().cpu_s
    )

    wanted = list(nist.read_kwlist((test / "kwlist.xml").read_bytes()).terms.values())[:400:4]
    some, kaldi_s = dict(itertools.islice(lattices.items(), 0, None, 8)), []
    for name, text in some.items():
        kaldi.load({name: text})
        kaldi_s.append(kaldi.index().wall_s + kaldi.search([*wanted, "the"]).wall_s)
    pieces = [read(Output(text))[0] for text in lattices.values()] * 3
    starts_s = np.cumsum([0, *(piece.duration_s for piece in pieces)])
    long = "".join(write.slf([join(list(map(shift, pieces, starts_s)))]))
    with running(database_url=f"sqlite:///{scratch}/terms.db") as server:
        client = Client(server.port)

        def mean_s(method, path, **more):
            bodies = [{"words": text, **more} for text in some.values()]
            return min(client.seconds(method, path, bodies).mean() for _ in range(3))

        one_s = mean_s("POST", "/v1/terms", terms=wanted)
        table.add("/v1/terms, 30 s, 100 terms", one_s, "Kaldi's index and search", np.mean(kaldi_s))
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
        table.add(title, time.perf_counter() - began, "its pieces", one_s * len(pieces), False)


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
        ("evaluate terms", "evaluate", "terms", test),
    ]:
        table.add(title, phonotact(*arguments, **url).wall_s)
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
