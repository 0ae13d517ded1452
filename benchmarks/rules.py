"""What twenty rules add to storing a call from audio, and what they cost over a collection."""

import time

import numpy as np

from benchmarks.clips import as_wav, recordings
from benchmarks.harness import show
from benchmarks.sentences import Truth
from phonotact.archive.entries import make_entry
from phonotact.archive.rules import Rule
from phonotact.arrays import batched
from phonotact.audio.samples import RATE
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput
from phonotact.library import Service
from phonotact.settings import Settings

N_RULES, N_CALLS, N_STORED = 20, 8, 400
SHAPES = ("{} AND NOT {}", "{} NEAR/10 {}", "({} OR {}) AND NOT first:10 {}", "{} OR {} OR {}")


def timed(function, *arguments, **options):
    """In seconds of the clock, so that the database's share counts."""
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def main(data, scratch, options):
    folder, rows = data / "accents/dev", []
    terms = [f'"{term}"' for term in Truth(folder).terms]
    rng = np.random.default_rng(0)
    rules = [SHAPES[k % 4].format(*rng.choice(terms, 3, replace=False)) for k in range(N_RULES)]
    calls = [samples for _, samples in recordings(folder)][:N_CALLS]
    for database, url in options.databases(scratch):
        with Service(Settings(database_url=url)) as service:
            services = service._services
            for k, query in enumerate(rules):
                service.put_rule("ruled", f"r{k}", query)
            service.put_recording("ruled", "warm", audio=(calls[-1], RATE))
            # Recognition is the same with and without rules, so it is timed once.
            ingest, began = services.terms_ingest(), time.perf_counter()
            decoded = [ingest.channels(SpeechInput(audio=Output(as_wav(call)))) for call in calls]
            recognizing_s = time.perf_counter() - began
            plain_s, ruled_s = (
                sum(
                    timed(services.collections.put, name, str(k), c, {})
                    for k, c in enumerate(decoded)
                )
                for name in ("plain", "ruled")
            )
            entries = [make_entry(services.models, "", channels, {}) for channels in decoded]
            copies = [entries[k % N_CALLS]._replace(name=f"c{k}") for k in range(N_STORED)]
            for some in batched(copies, 100):
                services.collections.store("older", some)
            for k, query in enumerate(rules):
                services.rules.put("older", Rule(f"r{k}", query))
            applying_s = timed(services.rules.apply, "older")
            rows.append(
                [
                    database,
                    f"{(recognizing_s + plain_s) / N_CALLS:.2f} s",
                    f"{(ruled_s - plain_s) / (recognizing_s + plain_s):.1%}",
                    f"{N_STORED / applying_s:.0f}",
                    f"{1000 * timed(service.rule_counts, 'older'):.0f} ms",
                    *(
                        f"{1000 * timed(service.query, 'older', text, limit=10):.0f} ms"
                        for text in ("rule:r3", rules[3])
                    ),
                ]
            )
    length_s = sum(map(len, calls)) / RATE / N_CALLS
    columns = ["", "Storing a call", "Rules add", "Older calls a second", f"Counting {N_STORED}"]
    columns += ["Listing by rule", "by its query"]
    show(f"{N_RULES} rules, on calls of {length_s:.0f} s", columns, rows)
