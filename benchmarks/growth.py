"""Searches and queries of an archive at growing sizes, on either database.

`--tables` chooses among `audio`, `transcripts` and `lattices`, and `--hours` the sizes. With
`--database URL`, the collections stay there for the next run.
"""

import random
import sqlite3
import time
from contextlib import closing

import numpy as np

from benchmarks.archives import CALLS_A_WEEK, Originals, day_of, grow
from benchmarks.harness import Client, duration, memory_mb, show
from phonotact.formats import nist
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.terms.options import DECISION, SearchOptions, TermQuery
from tests.commands import running

_QUERIES = [
    '{a} AND {b} AND NOT "{phrase}"',
    '({a} OR {common}) AND NOT "{phrase}"',
    "{a} NEAR {common} AND NOT {b}",
    'NOT first:30 "{phrase}" AND NOT {a} AND {common}',
]
_COMMON = ["said", "little", "people", "very", "time", "know", "good", "never", "about", "would"]
_N_NEEDLE_TERMS = 150


class Terms:
    """The keyword list. One with a word that the recognizer lacks is found only by sound."""

    def __init__(self, data, dictionary):
        texts = nist.read_kwlist((data / "std/test/kwlist.xml").read_bytes()).terms.values()
        known = [text for text in texts if not dictionary.term(text).unknown_words]
        self.words = [text for text in known if " " not in text]
        self.phrases = [text for text in known if " " in text]
        self.unknown = [text for text in texts if text not in known]

    def searches(self):
        return {
            "word": [{"terms": [text]} for text in self.words],
            "the": [{"terms": ["the"]}] * 20,
            "phrase": [{"terms": [text]} for text in self.phrases],
            "of the": [{"terms": ["of the"]}] * 10,
            "unknown": [{"terms": [text]} for text in self.unknown[::6]],
        }

    def queries(self, n_recordings):
        """On the week before the last."""
        first = max(n_recordings // CALLS_A_WEEK - 2, 0) * CALLS_A_WEEK
        week = {"day": {"gte": day_of(first), "lt": day_of(first + CALLS_A_WEEK)}}
        pick = random.Random(0).choice
        texts = [
            form.format(
                a=pick(self.words), b=pick(self.words), phrase=pick(self.phrases), common=common
            )
            for common in _COMMON
            for form in _QUERIES
        ]
        unknown = [f'NOT "{text}"' for text in self.unknown[::12]]
        kinds = [("query", texts, "both"), ("as words", texts, "words")]
        return {
            name: [{"query": q, "filter": week, "group_by": "day", "match": match} for q in some]
            for name, some, match in [*kinds, ("NOT unknown", unknown, "both")]
        }


def spread(times_s):
    return " / ".join(map(duration, np.percentile(times_s, [50, 95])))


def timed_requests(url, name, terms, n_recordings):
    routes = {"search": terms.searches(), "query": terms.queries(n_recordings)}
    with running(database_url=url) as server:
        client, found = Client(server.port), {}
        for route, kinds in routes.items():
            path = f"/v1/collections/{name}/{route}"
            # Once untimed, so that the pages which they read are in the system's cache.
            client.seconds("POST", path, [body for some in kinds.values() for body in some])
            found |= {kind: spread(client.seconds("POST", path, kinds[kind])) for kind in kinds}
        return found | {"server": f"{memory_mb(server.process.pid, 'VmHWM'):.0f} MB"}


def timed_fts5(path, originals, hours, terms):
    """The 100 best calls, each with a snippet. It runs in this process, and gives no times."""
    texts = [
        "".join(word["word"] for word in call["words"]).lower().encode().split()
        for call in originals.calls.values()
    ]
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA mmap_size = 2000000000")
        database.execute("CREATE VIRTUAL TABLE calls USING fts5(text)")
        for copy in range(hours):
            renamed = (b" ".join(originals.renamed(word, copy) for word in text) for text in texts)
            database.executemany("INSERT INTO calls VALUES (?)", ([t.decode()] for t in renamed))
        database.execute("INSERT INTO calls (calls) VALUES ('optimize')")
        database.commit()

        def seconds(term):
            began = time.perf_counter()
            best = "SELECT rowid, snippet(calls, 0, '', '', '', 9) FROM calls(?) ORDER BY rank"
            database.execute(f"{best} LIMIT 100", [f'"{term}"']).fetchall()
            return time.perf_counter() - began

        kinds = {"FTS5 word": terms.words, "FTS5 phrase": terms.phrases}
        return {kind: spread(list(map(seconds, some))) for kind, some in kinds.items()}


def yes_hits(services, name, texts, limit):
    """(term, recording, start) of each yes by sound. With no `limit`, every block is searched."""
    options = SearchOptions(match="sounds", min_score=DECISION)
    results = (services.search.page(name, [TermQuery(text)], options, {}, limit) for text in texts)
    return [(hit.term, hit.recording, hit.start) for result in results for hit in result.hits]


def recall_by_sound(services, originals, name, hours, terms, needle_terms):
    """The share of an exhaustive search's yes hits that a search finds.

    Copies sound alike, so an exhaustive search of one hour tells what all of them hold.
    """
    hour, _ = grow(services, originals, "audio", 1)
    shares, limit = {}, 100 * hours
    wanted = set(yes_hits(services, hour, needle_terms, None))
    found = wanted & set(yes_hits(services, name, needle_terms, limit))
    for age in ("old", "new"):
        n_found, n = (sum(id_.startswith(age) for _, id_, _ in hits) for hits in (found, wanted))
        shares[f"said once, {age}"] = f"{n_found / n:.0%} of {n}"
    texts = terms.unknown[::3]
    n_found, n = (
        sum("/" not in id_ for _, id_, _ in yes_hits(services, collection, texts, its_limit))
        for collection, its_limit in [(name, limit), (hour, None)]
    )
    return shares | {"said in each copy": f"{n_found / (hours * n):.0%} of {hours * n:,}"}


def needle_terms(path):
    texts = [line.split("\t")[0] for line in path.read_text().splitlines()[1:]]
    return random.Random(0).sample(texts, _N_NEEDLE_TERMS)


def size_mb(database):
    pages = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    with database.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("VACUUM ANALYZE")  # or autovacuum would, during the searches
        query = pages if database.is_sqlite else "SELECT pg_database_size(current_database())"
        return connection.exec_driver_sql(query).scalar() / 1e6


def main(data, scratch, options):
    originals = Originals(data, scratch)
    terms = Terms(data, originals.models.terms.model.dictionary)
    for database, url in options.databases(scratch):
        with closing(Services(Settings(database_url=url))) as services:
            for form in options.tables or ["audio"]:
                columns = []
                for hours in options.hours:
                    before_mb = size_mb(services.database)
                    name, is_new = grow(services, originals, form, hours)
                    each_mb = (size_mb(services.database) - before_mb) / hours
                    column = {"size an hour": f"{each_mb:.1f} MB" if is_new else ""}
                    n_recordings = hours * len(getattr(originals, form))
                    column |= timed_requests(url, name, terms, n_recordings)
                    if form == "transcripts":
                        path = scratch / f"fts5-{database}-{hours}.db"
                        column |= timed_fts5(path, originals, hours, terms)
                    if form == "audio" and hours == options.hours[-1]:
                        sought = needle_terms(data / "mixed/test/terms.tsv")
                        column |= recall_by_sound(services, originals, name, hours, terms, sought)
                    columns.append(column)
                show(
                    f"{database}, {form}. Times are the median / the 95th percentile",
                    ["hours", *map(str, options.hours)],
                    [[row, *(column.get(row, "") for column in columns)] for row in columns[-1]],
                )
