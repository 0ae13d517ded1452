"""The OpenAPI document against the running service, and the package as users install it."""

import base64
import gzip
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import numpy as np
import pytest

from tests.api.test_audio import encode, samples, sphere
from tests.builders import ctm, example
from tests.commands import running

ROOT, SCRIPTS = Path(__file__).parents[2], Path(sys.executable).parent

GENERATED_CLIENT = """
import sys
from phonotact_client import Client
from phonotact_client.api.language import identify_language
from phonotact_client.api.terms import find
from phonotact_client.models import LanguageRequest, OutputFile, TermsRequest

client, phones, words = Client(sys.argv[1]), *sys.argv[2:]
print(identify_language.sync(client=client, body=LanguageRequest(phones=phones)).language)
request = TermsRequest(words=OutputFile(data=words, recognizer="pocketsphinx"), terms=["password"])
print(find.sync(client=client, body=request).hits[0].context)
"""


def run(*command, **options):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not ran.returncode, ran.stdout[-6000:] + ran.stderr[-2000:]
    return ran.stdout


@pytest.fixture(scope="module")
def server(tmp_path_factory, own_environment):
    """Warm, since the fuzzer waits only 10 s for an answer, and kernels take longer to compile."""
    url = f"sqlite:///{tmp_path_factory.mktemp('contract')}/a.db"
    with running(database_url=url, warm_up=True) as own:
        yield own


def test_a_generated_client_runs_the_example(server, tmp_path):
    path = {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    run(
        SCRIPTS / "openapi-python-client",
        "generate",
        "--url",
        f"{server.url}/openapi.json",
        "--meta",
        "none",
        "--fail-on-warning",
        cwd=tmp_path,
        env=os.environ | path,
    )
    texts = (
        gzip.decompress(example("spanish.phones.slf.gz")).decode(),
        example("call.words.ctm").decode(),
    )
    language, context = run(
        sys.executable, "-c", GENERATED_CLIENT, server.url, *texts, cwd=tmp_path
    ).splitlines()
    assert (language, "your password" in context) == ("es", True)


def quick_to_fuzz(document):
    """Each example is sent hundreds of times, so its files are cut short."""
    speech = base64.b64encode(encode([samples("spanish.mp3")[:16_000]], "mp3", "mp3")).decode()
    texts = {"words": ctm("your password"), "phones": example("spanish.phones.ctm").decode()}
    in_json = texts | {"audio": {"encoding": "base64", "data": speech}}
    # A form's example is text, so its audio is a buzz whose bytes are all ASCII.
    buzz = sphere(np.tile(np.repeat(np.int16([0x2121, 0x5151]), 40), 20)).decode("ascii")
    in_form = texts | {"audio": buzz, "file": buzz}

    def shortened(value):
        if isinstance(value, list):
            return [shortened(item) for item in value]
        if isinstance(value, dict):
            return {name: in_json.get(name) or shortened(own) for name, own in value.items()}
        return value

    for path in document["paths"].values():
        for operation in path.values():
            content = operation.get("requestBody", {}).get("content", {})
            if body := content.get("application/json"):
                body["example"] = shortened(body.get("example", {}))
                if operation["operationId"] == "transcribe":
                    body["example"]["file"] = in_json["audio"]
            if form := content.get("multipart/form-data"):
                fields = form["schema"]["properties"]
                for name, field in fields.items():
                    if file := in_form.get(name.rpartition(".")[2]):
                        field["example"] = file
                form["example"] = {k: v["example"] for k, v in fields.items() if v.get("example")}
    return document


def test_no_request_gets_a_500_or_a_response_outside_its_schema(whisper, server, tmp_path):
    document = tmp_path / "openapi.json"
    document.write_text(json.dumps(quick_to_fuzz(httpx2.get(f"{server.url}/openapi.json").json())))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--max-examples",
        25,
        "--seed",
        0,
        "--generation-database",
        "none",
        "--suppress-health-check",
        "all",
    ]
    run(
        SCRIPTS / "schemathesis",
        "run",
        document,
        "--url",
        server.url,
        *options,
        "--phases",
        "examples,coverage,fuzzing",
        cwd=tmp_path,
    )
    assert '"route": "/v1/playable-audio", "status": 200' in server.log  # audio got through


def test_a_wheel_serves_outside_the_checkout(tmp_path, monkeypatch):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        # Every install carries the starter, with its CTC head and its references from audio.
        assert sum(own.file_size for own in wheel.filelist if "starter" in own.filename) < 20e6
        names = {name for name in wheel.namelist() if "dist-info" not in name}
        assert {name.partition("/")[0] for name in names} == {"phonotact"}
        assert {"phonotact/py.typed", "phonotact/migrations/env.py"} <= names
        wheel.extractall(site := tmp_path / "site")
    monkeypatch.chdir(site)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    where = "from phonotact import bundled; print(bundled.STARTER)"
    assert run(sys.executable, "-c", where).startswith(str(site))
    with (
        running(database_url=f"sqlite:///{tmp_path}/a.db") as server,
        httpx2.Client(base_url=server.url, timeout=90) as client,
    ):
        assert all(
            client.get(path).is_success for path in ("/", "/web/main.js", "/docs", "/openapi.json")
        )
        phones = client.get("/examples/spanish.phones.slf.gz").content
        assert client.post("/v1/language", files={"phones": phones}).json()["language"] == "es"
