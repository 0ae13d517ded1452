"""Make what a user of a release would have stored, and record the release's answers about it.

    python -m recipes.released RELEASE_COMMAND tests/released/VERSION

RELEASE_COMMAND is the `phonotact` program of that release, installed with its `audio` extra. It is
used only as a user would use it. `tests/released/test_released.py` holds later code to the result.
Each release stores all that the first did, and those after it also what 0.1.0 had no way to store.
"""

import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from tests.builders import EXAMPLES, ctm, embed, language_folder, mixed_folder, speak
from tests.commands import free_port, wait_for
from tests.released.inputs import TRANSCRIPTS, WITH_SPEAKERS, asked

CALL = {"words": "@call.words.slf.gz", "phones": "@call.phones.slf.gz"}
MINE = {"words": {"data": "@call.words.slf.gz", "recognizer": "mine"}}
TERMS = ["conference", "password", "your password", "nobody is available", "the"]
KEPT_BUNDLED = 10


def toy(language, seed):
    phones = {name: ctm(speak(language, 60, seed), step=0.08) for name in ("one", "two")}
    return {"phones": phones, "vectors": {"xvector": embed(language, seed)}}


def search(collection, terms, **options):
    return "POST", f"/v1/collections/{collection}/search", {"terms": terms, **options}


def put(collection, id_, headers=None, **body):
    return "PUT", f"/v1/collections/{collection}/recordings/{id_}", body, headers


def passing(collection, **wanted):
    return "GET", f"/v1/collections/{collection}/recordings?filter={json.dumps(wanted)}", None


def add(*items):
    return "POST", "/v1/references", {"items": items}


# By model folder, where "" is the starter: what is stored, and then what is asked.
WRITES = {
    "own": [
        add(
            *({"id": f"toy-{k}", "language": "xa", "speaker": "s", **toy("xa", k)} for k in (1, 2))
        ),
        ("PUT", "/v1/collections/own/recordings/call", MINE),
    ],
    "": [
        add(
            {"id": "phones", "language": "es", "phones": "@spanish.phones.slf.gz"},
            {"id": "audio/é", "language": "es", "speaker": "caller", "audio": "@spanish.mp3"},
        ),
        (
            "PUT",
            "/v1/collections/lattices/recordings/s3://b/call",
            CALL | {"metadata": {"queue": "sales", "price": "7.50", "tags": ["vip", 3, True]}},
        ),
        ("PUT", "/v1/collections/lattices/recordings/heard", {"audio": "@call.mp3"}),
    ],
}
QUESTIONS = {
    "": [
        ("GET", "/v1/references/phones", None),
        ("GET", "/v1/references/audio/é", None),
        ("GET", "/v1/collections", None),
        ("GET", "/v1/collections/lattices/recordings", None),
        ("GET", "/v1/collections/transcripts/recordings", None),
        search("lattices", TERMS, match="words"),
        search("lattices", TERMS[:1], match="words", filter={"price": "7.50", "tags": 3}),
        search("transcripts", ["refund", "café", "東京", "we'll"], match="words"),
        search("transcripts", ["refund"], match="words", filter={"day": "monday"}),
    ],
    "own": [
        ("GET", "/v1/references?language=xa", None),
        *(
            ("POST", "/v1/language", toy("xb", 99) | method)
            for method in (
                {},
                {"expansion": "reweight"},
                {"pipeline": "published", "expansion": "clusters"},
            )
        ),
        ("POST", "/v1/terms", MINE | {"terms": [*TERMS, "pasword"]}),
        ("POST", "/v1/out-of-language", MINE | {"detector": "published"}),
        search("own", [*TERMS, "pasword"]),
    ],
    "audio": [("POST", "/v1/language", {"audio": "@spanish.mp3", "candidates": ["en", "es"]})],
}

# What 0.1.0 could not store.
ASYNC = {"Prefer": "respond-async"}
INDEXED_BY = {"call-1": "whisper-base", "call-2": "whisper-ctc", "call-3": "pocketsphinx"}
LATER_WRITES = [
    put(
        "calls", "call-4", audio="@calls/call-4.mp3", keep_audio=True, metadata={"legal_hold": True}
    ),
    put("calls", "gated", audio="@call.mp3", words="@call.words.ctm"),
    put(
        "turns",
        "cues",
        words=WITH_SPEAKERS["cues"],
        language="en-US",
        metadata={"started": "2026-03-02T23:30-05:00", "amount": 7.5, "case": 9007199254740993},
    ),
    put(
        "turns",
        "words",
        words=WITH_SPEAKERS["words"],
        metadata={"started": "2026-03-03", "amount": ["12", 300], "case": "007"},
    ),
    # That release took these values for plain text.
    put(
        "turns",
        "stereo",
        words=TRANSCRIPTS["stereo.ctm"],
        metadata={"ended": "2026-03-02 09:30:00 UTC", "total": "1,300.25", "due": "03/04/2026"},
    ),
]
ENDED_JOBS = [
    put("jobs", "done", ASYNC, words=ctm("thank you"), metadata={"queue": "sales"}),
    put("jobs", "broken", ASYNC, words=ctm("thank you") + "call 1 x"),
]
OPEN_JOBS = [
    put("jobs", "text", ASYNC, words=ctm("a giraffe"), metadata={"started": "2026-03-04"}),
    put("jobs", "audio", ASYNC, audio="@calls/call-5.mp3", keep_audio=True),
]
LATER_QUESTIONS = [
    *(("GET", f"/v1/collections/{name}/recordings", None) for name in ("calls", "turns")),
    *(("GET", f"/v1/collections/calls/audio?recording=call-{k}", None) for k in (1, 4)),
    ("GET", "/v1/collections/calls/transcript?recording=call-4", None),
    *(("GET", f"/v1/collections/turns/transcript?recording={id_}", None) for id_ in WITH_SPEAKERS),
    passing("calls", day={"lte": "2026-03-02"}, queue="support"),
    passing("calls", language="es"),
    passing("turns", started={"gte": "2026-03-03"}),
    passing("turns", started={"gte": "2026-03-03T02:00Z"}),
    passing("turns", amount={"gt": 7.5}),
    passing("turns", case=9007199254740993),
    passing("turns", due="03/04/2026"),
    search("turns", ["refund", "want a refund"], match="words"),
    search("calls", ["password", "thank you", "contraseña"], match="words"),
    search("calls", ["pasword", "konference"], match="sounds"),
    ("POST", "/v1/collections/turns/query", {"query": "speaker:Caller want"}),
]


def train(release, scratch, out):
    for seed, name in enumerate(["train", "dev"], 1):
        language_folder(scratch / name, ["xa", "xb", "xc"], 12, seed, vectors=True)
    release("train", "language", scratch / "train", "--dev", scratch / "dev", "--out", out / "own")
    mixed = mixed_folder(scratch / "mixed")
    options = ["--language", "xx", "--recognizer", "mine", "--lexicon", mixed / "lexicon.txt"]
    release("train", "terms", mixed, "--out", out / "own", *options)
    (audio := scratch / "audio").mkdir()
    cuts = [(f"{language}{k}", language, k) for language in ("en", "es") for k in range(5)]
    (audio / "segments").write_text("".join(f"{id_} {own} {k} {k + 2.5}\n" for id_, own, k in cuts))
    (audio / "utt2lang").write_text("".join(f"{id_} {own}\n" for id_, own, _ in cuts))
    (audio / "wav.scp").write_text(f"en {EXAMPLES}/call.mp3\nes {EXAMPLES}/spanish.mp3\n")
    release("train", "language", audio, "--out", out / "audio")


@contextmanager
def serving(command, model, environment, *, run_jobs=False):
    port, environment = free_port(), environment | {"PHONOTACT_RUN_JOBS": str(run_jobs)}
    arguments = [command, "serve", "--port", str(port), *(["--model", model] if model else [])]
    with (
        subprocess.Popen(arguments, env=environment, stderr=subprocess.DEVNULL) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as client,
    ):

        def is_up():
            try:
                return client.get("/readyz").is_success
            except httpx2.TransportError:
                return False

        try:
            wait_for(is_up)
            yield partial(asked, client)
        finally:
            server.terminate()


def store_later_kinds(release, command, scratch, environment):
    """Gives the questions about them."""
    for name, recognizer in INDEXED_BY.items():
        file = shutil.copy(EXAMPLES / f"calls/{name}.mp3", scratch)
        options = ["--keep-audio", "--metadata-file", EXAMPLES / "calls.csv", "--workers", "1"]
        release("index", "calls", file, *options, PHONOTACT_RECOGNIZER=recognizer)
    with serving(command, "", environment, run_jobs=True) as ask:
        for request in LATER_WRITES:
            ask(*request)
        jobs = [f"/v1/jobs/{ask(*request)['id']}" for request in ENDED_JOBS]
        wait_for(lambda: all(ask("GET", job)["ended"] for job in jobs))
    with serving(command, "", environment) as ask:
        jobs += [f"/v1/jobs/{ask(*request)['id']}" for request in OPEN_JOBS]
    return [*LATER_QUESTIONS, *(("GET", job, None) for job in jobs)]


def main(command, out, scratch):
    database = scratch / "phonotact.db"
    environment = os.environ | {"PHONOTACT_DATABASE_URL": f"sqlite:///{database}"}
    environment |= {"PHONOTACT_WARM_UP": "false"}

    def release(*arguments, **settings):
        subprocess.run([command, *arguments], env=environment | settings, check=True)

    train(release, scratch, out)
    for name, text in TRANSCRIPTS.items():
        (scratch / name).write_text(text, "utf-8")
        release("index", "transcripts", scratch / name, "--metadata", "day=monday")
    for model, writes in WRITES.items():
        with serving(command, model and out / model, environment) as ask:
            for request in writes:
                ask(*request)
            # The starter's own references would be nearly all of the file.
            listed = [] if model else ask("GET", "/v1/references?limit=10000")["items"]
            for item in [item for item in listed if item["bundled"]][KEPT_BUNDLED:]:
                ask("DELETE", f"/v1/references/{item['id']}")
    later = [] if out.name == "0.1.0" else store_later_kinds(release, command, scratch, environment)
    answers = []
    for model, questions in QUESTIONS.items():
        with serving(command, model and out / model, environment) as ask:
            answers += [
                {"model": model, "request": request, "response": ask(*request)}
                for request in questions + ([] if model else later)
            ]
    release("export", scratch / "backup.db")
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (scratch / "answers.json").write_text(json.dumps(answers))
    for name in ("phonotact.db", "backup.db", "answers.json"):
        (out / f"{name}.xz").write_bytes(lzma.compress((scratch / name).read_bytes()))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(sys.argv[1], Path(sys.argv[2]).resolve(), Path(folder))
