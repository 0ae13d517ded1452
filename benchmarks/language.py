"""The time of a language query from phones: alone, in a batch, and among many references."""

import itertools

import numpy as np

import phonotact as library
from benchmarks.harness import Client, ctm_texts, duration, memory_mb, phonotact, show, texts, timed
from benchmarks.language_peers import PlainScorer
from tests.commands import running

RECOGNIZERS = ("en-us", "but-cz", "but-hu", "but-ru")
N_QUERIES = 300
N_ROUNDS = 5
"""Each kind of request takes its turn in each round, and its best round counts."""

_BATCH = 1000


def queries_of(folder):
    """Each utterance's language, and its CTM by recognizer."""
    outputs = {name: ctm_texts(folder / f"{name}.ctm.gz") for name in RECOGNIZERS}
    languages = dict(line.split() for line in (folder / "utt2lang").read_text().splitlines())
    return [
        (language, {name: ctms[id_] for name, ctms in outputs.items()})
        for id_, language in languages.items()
        if all(id_ in ctms for ctms in outputs.values())
    ]


def latencies(server, title, outputs):
    """A row of the table: the median query, beside `/healthz`, and a query in a batch."""
    client, bodies = Client(server.port), [{"phones": phones} for phones in outputs[:N_QUERIES]]
    kinds = [
        ("POST", "/v1/language", bodies),
        ("GET", "/healthz", [None] * len(bodies)),
        ("POST", "/v1/language/batch", [{"items": bodies}]),
    ]
    rounds = [[np.median(client.seconds(*kind)) for kind in kinds] for _ in range(N_ROUNDS)]
    query_s, health_s, batch_s = np.min(rounds, axis=0)
    cells = duration(query_s), f"{query_s / health_s:.1f}", duration(batch_s / len(bodies))
    return [title, *cells, f"{memory_mb(server.process.pid):.0f} MB"]


def add_references(server, queries, n):
    """The seconds that each takes. They are copies of the queries, under ids of their own."""
    items = (
        {"id": f"r{k}", "language": language, "phones": phones}
        for k, (language, phones) in zip(range(n), itertools.cycle(queries), strict=False)
    )
    bodies = iter(lambda: {"items": list(itertools.islice(items, _BATCH))}, {"items": []})
    return Client(server.port).seconds("POST", "/v1/references", bodies).sum() / n


def beside_plain(model, references, outputs):
    """CPU a query in this process, where neither side pays for HTTP."""
    plain = PlainScorer(references)
    with library.open(model=model) as service:
        ways = {
            "Phonotact": lambda phones: service.identify(phones=phones),
            "The same, `published`": lambda phones: service.identify(
                phones=phones, pipeline="published", expansion="utterances"
            ),
            "Plain scikit-learn": lambda phones: plain.scores([phones]),
        }
        rows = [
            [name, duration(np.median([timed(way, phones) for phones in outputs]))]
            for name, way in ways.items()
        ]
    batch_s = min(timed(plain.scores, outputs) for _ in range(N_ROUNDS)) / len(outputs)
    return [*rows, ["The same in a batch", duration(batch_s)]]


def main(data, scratch, options):
    lid, model = data / "lid", options.model or scratch / "four"
    if not options.model:
        phonotact("train", "language", lid / "train", "--dev", lid / "dev", "--out", model)
    outputs = [phones for _, phones in queries_of(lid / "test-3s")]
    lattices = list(texts(lid / "test-3s/en-us.lattices.tar.xz").values())
    with running(warm_up=False) as server:
        rows = [
            latencies(server, "Starter, a CTM", [phones["en-us"] for phones in outputs]),
            latencies(server, "Starter, a lattice", lattices),
        ]
    settings = {"model": model, "database_url": f"sqlite:///{scratch}/four.db", "warm_up": False}
    with running(**settings) as server:
        rows.append(latencies(server, "Four recognizers' CTMs", outputs))
        languages = Client(server.port).call("GET", "/v1/model")["languages"]
        references = [
            (language, phones)
            for language, phones in queries_of(lid / "dev")
            if language in languages and phones["but-hu"].count("\n") > 25
        ]
        adding_s = add_references(server, references, options.references)
        rows.append(latencies(server, f"With {options.references:,} references", outputs))
    header = ["", "a query", "times /healthz", "in a batch", "memory"]
    show("/v1/language on 3 s of speech", header, rows)
    show("Adding references", ["each"], [[duration(adding_s)]])
    show("In process", ["", "CPU a query"], beside_plain(model, references, outputs[:N_QUERIES]))
