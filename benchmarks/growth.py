"""The archive at growing sizes, on either database.

It grows by copies of `std/test`. Each copy renames its own half of the rarer words, so the
vocabulary grows too. A copy's scores are the original's, so the time here is that of storing.
"""

import time
import zlib
from contextlib import closing

import numpy as np

from benchmarks.harness import Client, dataset_reader, duration, memory_mb, show
from phonotact.archive.entries import make_entry
from phonotact.formats import nist
from phonotact.formats.packed import compress, decompress
from phonotact.services.container import Services
from phonotact.settings import Settings
from tests.commands import running

_RARE = -9.0


def rare_words(dictionary):
    words = [word for word, _ in dictionary.lexicon.items()]
    frequencies = zip(words, dictionary.log_frequencies(words), strict=True)
    return {word.encode() for word, frequency in frequencies if frequency < _RARE}


def renamed(entry, copy, rare):
    (own,) = entry.channels
    suffix = b"%d" % (copy % 97)

    def rename(word):
        return word + suffix if copy and word in rare and zlib.crc32(word + suffix) % 2 else word

    postings = own.postings._replace(keys=list(map(rename, own.postings.keys)))
    head = compress(b"\n".join(map(rename, decompress(own.head).split(b"\n"))))
    own = own._replace(postings=postings, head=head)
    return entry._replace(name=f"{entry.name}-{copy}", channels=[own])


def size_mb(database):
    pages = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    with database.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("VACUUM ANALYZE")  # or autovacuum would, during the searches
        query = pages if database.is_sqlite else "SELECT pg_database_size(current_database())"
        return connection.exec_driver_sql(query).scalar() / 1e6


def searches(data, dictionary):
    """Every term of the keyword list. One with a word that the recognizer lacks is phonetic."""
    texts = nist.read_kwlist((data / "std/test/kwlist.xml").read_bytes()).terms.values()
    known = [text for text in texts if not dictionary.term(text).unknown_words]
    words = [text for text in known if " " not in text]
    return {
        "word": [{"terms": [text], "match": "words"} for text in words],
        "the": [{"terms": ["the"]}] * 20,
        "word with sounds": [{"terms": [text]} for text in words[::4]],
        "phrase": [{"terms": [text]} for text in known if " " in text],
        "of the": [{"terms": ["of the"]}] * 10,
        "phonetic": [{"terms": [text]} for text in texts if text not in known],
    }


def timed_searches(url, queries):
    with running(database_url=url) as server:
        client, path = Client(server.port), "/v1/collections/big/search"
        client.seconds("POST", path, [body for own in queries.values() for body in own[:5]])
        slow_s = [np.percentile(client.seconds("POST", path, own), 95) for own in queries.values()]
        return [*map(duration, slow_s), f"{memory_mb(server.process.pid, 'VmHWM'):.0f} MB"]


def main(data, scratch, options):
    with closing(Services(Settings())) as services:
        found = dataset_reader().terms_folder(data / "std/test")
        entries = [
            make_entry(services.models, r.decoded.origin.recording, [r.decoded], {}) for r in found
        ]
        dictionary = services.models.terms.model.dictionary
    rare, queries = rare_words(dictionary), searches(data, dictionary)
    for name, url in options.databases(scratch):
        with closing(Services(Settings(database_url=url))) as services:
            rows, n_copies, stored_s, empty_mb = [], 0, 0.0, size_mb(services.database)
            for hours in options.hours:
                for copy in range(n_copies, hours):
                    batch = [renamed(entry, copy, rare) for entry in entries]
                    began = time.perf_counter()
                    services.collections.store("big", batch)
                    stored_s += time.perf_counter() - began
                n_copies, each_mb = hours, (size_mb(services.database) - empty_mb) / hours
                stored = duration(stored_s / hours), f"{each_mb:.1f} MB"
                rows.append([hours, *stored, *timed_searches(url, queries)])
        header = ["hours", "storing an hour", "size an hour", *queries, "server"]
        show(f"{name}, with phones. Searches are the top 100, at the 95th percentile", header, rows)
