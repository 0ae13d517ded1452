"""The archive at growing sizes, on either database.

It grows by copies of `std/test`. Each copy renames its own half of the rarer words, so the
vocabulary grows too. A copy's scores are the original's, so the time here is that of storing.
"""

import time
import zlib
from contextlib import closing

import numpy as np

from app.formats import nist
from app.formats.options import ReadOptions
from app.formats.packed import compress, decompress
from app.progress import silent
from app.services.container import Services
from app.services.entries import make_entry
from app.settings import Settings
from benchmarks.harness import Client, duration, memory_mb, show
from tests.commands import running

_RARE = -9.0


def renamed(entry, copy, rare):
    (own,) = entry.channels
    suffix = b"%d" % (copy % 97)

    def rename(word):
        return word + suffix if copy and word in rare and zlib.crc32(word + suffix) % 2 else word

    postings = [(rename(key), rank, hits) for key, rank, hits in own.postings]
    head = compress(b"\n".join(map(rename, decompress(own.head).split(b"\n"))))
    own = own._replace(postings=postings, head=head)
    return entry._replace(name=f"{entry.name}-{copy}", channels=[own])


def size_mb(database):
    pages = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would
        query = pages if database.is_sqlite else "SELECT pg_database_size(current_database())"
        return connection.exec_driver_sql(query).scalar() / 1e6


def main(data, scratch, options):
    terms = nist.read_kwlist((data / "std/test/kwlist.xml").read_bytes()).terms

    def some(prefix):
        return [text for id_, text in terms.items() if id_.startswith(prefix)][:40]

    queries = {
        "word": [{"terms": [t], "match": "words"} for t in some("IVWORD")],
        "the": [{"terms": ["the"]}] * 20,
        "word with sounds": [{"terms": [t]} for t in some("IVWORD")],
        "phrase": [{"terms": [t]} for t in some("IVPHRASE")],
        "of the": [{"terms": ["of the"]}] * 10,
        "phonetic": [{"terms": [t]} for t in some("OOV")[:20]],
    }
    entries = None
    for name, url in options.databases(scratch):
        with closing(Services(Settings(database_url=url))) as services:
            if entries is None:
                found = services.reader(ReadOptions(), silent).terms_folder(data / "std/test")
                entries = [
                    make_entry(services.models, r.part.origin.recording, [r.part], {})
                    for r in found
                ]
                unigrams = services.models.terms.model.dictionary.unigrams.entries
                rare = {word.encode() for word, value in unigrams.items() if value < _RARE}
            rows, n_copies, stored_s, empty_mb = [], 0, 0.0, size_mb(services.database)
            for hours in options.hours:
                for copy in range(n_copies, hours):
                    batch = [renamed(entry, copy, rare) for entry in entries]
                    began = time.perf_counter()
                    services.collections.store("big", batch)
                    stored_s += time.perf_counter() - began
                n_copies, each_mb = hours, (size_mb(services.database) - empty_mb) / hours
                with running(database_url=url) as server:
                    client, path = Client(server.port), "/v1/collections/big/search"
                    client.seconds("POST", path, [own[0] for own in queries.values()] * 2)
                    slow = [
                        np.percentile(client.seconds("POST", path, own), 95)
                        for own in queries.values()
                    ]
                    peak_mb = memory_mb(server.process.pid, "VmHWM")
                rows.append(
                    [
                        hours,
                        duration(stored_s / hours),
                        f"{each_mb:.1f} MB",
                        *map(duration, slow),
                        f"{peak_mb:.0f} MB",
                    ]
                )
        header = ["hours", "storing an hour", "size an hour", *queries, "server"]
        show(f"{name}, with phones. Searches are the top 100, at the 95th percentile", header, rows)
