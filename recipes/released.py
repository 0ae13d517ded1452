"""Make what a user of a release would have stored, and record the release's answers about it.

    python -m recipes.released RELEASE_COMMAND tests/released/VERSION

RELEASE_COMMAND is the `phonotact` program of that release, installed with its `audio` extra. It is
used only as a user would use it. `tests/released/test_released.py` holds later code to the result.
"""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from tests.builders import EXAMPLES, ctm, embed, language_folder, mixed_folder, speak
from tests.commands import free_port, wait_for
from tests.released.inputs import TRANSCRIPTS, with_examples

CALL = {"words": "@call.words.slf.gz", "phones": "@call.phones.slf.gz"}
MINE = {"words": {"data": "@call.words.slf.gz", "recognizer": "mine"}}
TERMS = ["conference", "password", "your password", "nobody is available", "the"]
KEPT_BUNDLED = 10


def toy(language, seed):
    phones = {name: ctm(speak(language, 60, seed), step=0.08) for name in ("one", "two")}
    return {"phones": phones, "vectors": {"xvector": embed(language, seed)}}


def search(collection, terms, **options):
    return "POST", f"/v1/collections/{collection}/search", {"terms": terms, **options}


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
def serving(command, model, environment):
    port = free_port()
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

        def ask(method, path, body=None):
            response = client.request(method, path, json=with_examples(body)).raise_for_status()
            return response.json() if response.content else None

        try:
            wait_for(is_up)
            yield ask
        finally:
            server.terminate()


def main(command, out, scratch):
    database = scratch / "phonotact.db"
    environment = os.environ | {"PHONOTACT_DATABASE_URL": f"sqlite:///{database}"}

    def release(*arguments):
        subprocess.run([command, *arguments], env=environment, check=True)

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
    answers = []
    for model, questions in QUESTIONS.items():
        with serving(command, model and out / model, environment) as ask:
            answers += [
                {"model": model, "request": request, "response": ask(*request)}
                for request in questions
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
