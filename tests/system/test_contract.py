"""The OpenAPI document against the running service, and the package as users install it."""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest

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
    with running(database_url=f"sqlite:///{tmp_path_factory.mktemp('contract')}/a.db") as own:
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
    """Each example is sent hundreds of times, so short CTM files stand for audio and lattices.

    Forms are left out, since a route sees a form as the JSON that it spells.
    """
    short = {"words": ctm("your password"), "phones": example("spanish.phones.ctm").decode()}

    def shortened(value):
        if isinstance(value, list):
            return [shortened(item) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {k: short.get(k) or shortened(v) for k, v in value.items() if "audio" not in k}
        return kept | {"words": short["words"]} if "keep_audio" in value else kept

    for path in document["paths"].values():
        for operation in path.values():
            if content := operation.get("requestBody", {}).get("content"):
                content.pop("multipart/form-data", None)
                body = content["application/json"]
                body["example"] = shortened(body.get("example", {}))
    return document


def test_no_request_gets_a_500_or_a_response_outside_its_schema(server, tmp_path):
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


def test_a_wheel_serves_outside_the_checkout(tmp_path, monkeypatch):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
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
