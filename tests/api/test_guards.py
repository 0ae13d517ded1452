import asyncio
import base64
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from phonotact import limits
from phonotact.api import admission
from phonotact.api.app import create_app
from phonotact.settings import Settings
from tests.builders import ctm
from tests.commands import phonotact, wait_for
from tests.conftest import serving

BOMB = gzip.compress(b" " * 2**20) * 500


def operations(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            yield (
                method,
                path.format(name="docs-example", id="docs-example", rule="docs-example"),
                operation,
            )


def test_the_documented_examples_succeed_in_order_and_are_right(sqlite_url, whisper):
    answers = {}
    with serving(database_url=sqlite_url) as client:
        for method, path, operation in sorted(operations(client), key=lambda o: o[2]["x-step"]):
            if "/jobs/" in path:  # a job's id is random
                continue
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            needed = [p for p in operation.get("parameters", []) if p.get("required")]
            query = {p["name"]: p["example"] for p in needed if p["in"] == "query"}
            sent = client.request(method, path, params=query, json=body.get("example"))
            assert sent.is_success, path
            if sent.content and sent.headers["content-type"] == "application/json":
                answers[operation["operationId"]] = sent.json()
            if path.startswith("/v1"):
                assert {"401", "403"} <= operation["responses"].keys()
                assert ("404" in operation["responses"]) == ("docs-example" in path)
        assert client.get("/v1/collections").json()["items"] == []
        assert client.get("/v1/references?only=added").json()["items"] == []

    named = [answers["identify_language"], *answers["identify_languages"]["results"]]
    assert [answer["language"] for answer in named] == ["es"] * 3
    foreign = answers["find_foreign_speech"]["segments"]
    assert 7 <= foreign[0]["start"] < foreign[-1]["end"] < 19.5
    assert sum(span["end"] - span["start"] for span in foreign) > 8
    for route, said in (("find", "conference"), ("search", "password")):
        found = {hit["term"] for hit in answers[route]["hits"] if hit["decision"]}
        assert found == {said, "nobody is available"}
    assert answers["query"]["groups"] == [{"value": "2026-03-31", "count": 1, "filtered": 1}]


def test_every_v1_route_needs_a_key_and_a_read_key_cannot_write(sqlite_url):
    with serving(database_url=sqlite_url, api_keys="old, new", read_api_keys="viewer") as client:
        for method, path, _ in operations(client):
            wrong, viewer, writer = (
                client.request(method, path, headers={"Authorization": f"Bearer {key}"}).status_code
                for key in ("ne", "viewer", "new")
            )
            writes = method in ("put", "patch", "delete") or (
                method == "post" and path.endswith(("references", "rebuild", "delete"))
            )
            assert (
                (wrong == 401)
                == path.startswith("/v1")
                == (client.request(method, path).status_code == 401)
            )
            assert (viewer == 403, writer in (401, 403)) == (writes, False), path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "rebound.example:8000"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_without_keys_only_its_own_page_may_call(starter, headers, status):
    assert starter.get("/v1/references", headers=headers).status_code == status


def test_it_will_not_listen_beyond_loopback_without_keys():
    assert "PHONOTACT_API_KEYS" in phonotact("serve", "--host", "0.0.0.0", status=1).err


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"content": BOMB, "headers": {"Content-Encoding": "gzip"}}, 413),
        ({"files": {"words": ("a.gz", BOMB)}, "data": {"terms": "a"}}, 413),
        (
            {
                "json": {
                    "words": {"data": base64.b64encode(BOMB).decode(), "encoding": "base64"},
                    "terms": ["a"],
                }
            },
            413,
        ),
        ({"content": b"{}", "headers": {"Content-Length": str(limits.BODY_BYTES + 1)}}, 413),
        ({"json": {"words": ctm("a", start=1e6), "terms": ["a"]}}, 413),
        (
            {
                "json": {
                    "words": "".join(ctm("a", f"r{k}", start=4e4) for k in range(9)),
                    "terms": ["a"],
                }
            },
            413,
        ),
        ({"json": {"words": ctm("a"), "terms": ["a " * 40]}}, 413),
        ({"json": {"words": ctm("a"), "terms": ["a"] * (limits.TERMS + 1)}}, 422),
        ({"content": b"[" * 10**6}, 422),
        ({"content": b"\xff"}, 422),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 422),
        ({"content": b"{}", "headers": {"Content-Encoding": "br"}}, 415),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_input_past_a_limit_is_refused(starter, request_, status):
    response = starter.post("/v1/terms", **request_)
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )


def test_large_jobs_wait_or_get_503_while_short_ones_go_on(sqlite_url, monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAITING", 1)
    release, running = threading.Event(), []

    def slow(*_, **__):
        running.append(1)
        release.wait(60)
        raise ValueError("a private transcript")

    monkeypatch.setattr("phonotact.requests.answers.out_of_language", slow)
    with serving(database_url=sqlite_url) as client, ThreadPoolExecutor(4) as pool:
        jobs = []
        for n_running in (1, 2, 2, 2):
            jobs.append(
                pool.submit(
                    client.post, "/v1/out-of-language", json={"words": ctm("a", start=4000)}
                )
            )
            wait_for(lambda n=n_running: len(running) == n)
        refused = wait_for(lambda: [job.result() for job in jobs if job.done()])
        assert [(own.status_code, own.headers["retry-after"]) for own in refused] == [(503, "2")]
        assert client.get("/readyz").is_success
        assert client.post("/v1/language", json={"phones": "AH"}).is_success
        release.set()
        assert jobs[0].result().status_code == 500
        assert "private" not in jobs[0].result().text


def test_metrics_count_by_route_template(starter):
    starter.get("/v1/references/a-private-id")
    metrics = starter.get("/metrics").text
    assert 'route="/v1/references/{id}",status="404"' in metrics
    assert "a-private-id" not in metrics


def test_no_protocol_but_http_reaches_a_route_that_is_not_a_live_calls(sqlite_url):
    async def echo(socket):
        await socket.accept()

    app = create_app(Settings(database_url=sqlite_url))
    for path in ("/v1/stream/new", "/healthz"):
        app.router.add_websocket_route(path, echo)
        with pytest.raises(WebSocketDisconnect) as closed, TestClient(app).websocket_connect(path):
            pass
        assert closed.value.code == 1008
    with pytest.raises(RuntimeError, match="'webtransport' is not served"):
        asyncio.run(app({"type": "webtransport", "path": "/v1/stream"}, None, None))
