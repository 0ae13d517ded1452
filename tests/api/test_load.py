"""Load is judged by work, and work stops when its client goes. `benchmarks/load.py` times it."""

import gzip
import io
import json
import socket
import subprocess
import sys
import threading
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import Mock

import httpx2
import pytest
import uvicorn

from phonotact import work
from phonotact.api import admission
from phonotact.api.app import create_app
from phonotact.archive import phrases
from phonotact.formats.json_size import measure_json
from phonotact.services import collections
from phonotact.settings import Settings
from phonotact.terms.hits import NO_HITS
from tests.builders import ctm, slf
from tests.commands import free_port, phonotact, wait_for
from tests.conftest import serving

RECORDING = "/v1/collections/calls/recordings/a"


@contextmanager
def real_server(**settings):
    """In this process, so that a test can hold up its work, but on a socket that can be closed."""
    config = uvicorn.Config(create_app(Settings(**settings)), port=free_port(), log_config=None)
    server = uvicorn.Server(config)
    (thread := threading.Thread(target=server.run)).start()
    try:
        wait_for(lambda: server.started)
        with httpx2.Client(base_url=f"http://127.0.0.1:{config.port}", timeout=90) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def send(client, method, path, body):
    content = json.dumps(body)
    line = socket.create_connection(("127.0.0.1", client.base_url.port))
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    line.sendall((head + content).encode())
    return line


def silence(seconds, rate):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(bytes(2 * rate * seconds))
    return file.getvalue()


def test_a_put_whose_client_has_left_stores_nothing(database_url, monkeypatch):
    tickets, make_entry = [], collections.make_entry

    def slow(*arguments):
        entry = make_entry(*arguments)
        tickets.append(work.account())
        wait_for(lambda: tickets[0].is_abandoned)
        return entry

    monkeypatch.setattr(collections, "make_entry", slow)
    with real_server() as client:
        with send(client, "PUT", RECORDING, {"words": ctm("secret")}):
            wait_for(lambda: tickets)
        wait_for(lambda: 'status="499"' in client.get("/metrics").text)
        assert client.get(RECORDING).status_code == 404


def test_long_searches_take_turns_let_short_ones_pass_and_stop_with_their_clients(
    database_url, monkeypatch
):
    running = set()

    def endless(*_):
        running.add(me := threading.get_ident())
        try:
            while True:
                work.checkpoint()
                threading.Event().wait(0.005)
        finally:
            running.remove(me)

    monkeypatch.setattr("phonotact.archive.phonetic.PhoneticSearch.matches", endless)
    with real_server() as client:
        client.put(RECORDING, json={"words": ctm("refund")})
        path = "/v1/collections/calls/search"
        lines = [send(client, "POST", path, {"terms": ["passwerd"]}) for _ in range(44)]
        wait_for(lambda: len(running) == 8)
        assert client.get("/readyz").is_success
        assert client.post(path, json={"terms": ["refund"], "match": "words"}).json()["hits"]
        for line in lines:
            line.close()
        wait_for(lambda: 'status="499"} 44.0' in client.get("/metrics").text)
        assert not running


def test_replacements_that_wait_for_a_search_leave_it_its_turns(sqlite_url, monkeypatch):
    """SQLite's log is cleared only once the search ends. More wait than there are connections."""
    ids, make_entry = range(40), collections.make_entry
    has_begun, may_end = threading.Event(), threading.Event()

    def search_slowly(*_):
        has_begun.set()
        while not may_end.wait(0.005):
            work.checkpoint()
        return NO_HITS

    def make_in_a_turn(*arguments):
        work.checkpoint()
        return make_entry(*arguments)

    def put(id_, text):
        return client.put(f"{RECORDING}{id_}", json={"words": ctm(text)}).status_code

    def n_replaced():
        return len(client.post(path, json={"terms": ["new"], "match": "words"}).json()["hits"])

    monkeypatch.setattr("phonotact.archive.phonetic.PhoneticSearch.matches", search_slowly)
    monkeypatch.setattr(collections, "make_entry", make_in_a_turn)
    monkeypatch.setattr(admission, "_TURN_S", 0)
    path = "/v1/collections/calls/search"
    with serving(database_url=sqlite_url) as client, ThreadPoolExecutor(len(ids) + 1) as pool:
        assert {put(id_, "old") for id_ in ids} == {200}
        search = pool.submit(client.post, path, json={"terms": ["passwerd"]})
        wait_for(has_begun.is_set)
        puts = [pool.submit(put, id_, "new") for id_ in ids]
        try:
            wait_for(lambda: n_replaced() == len(ids))
            assert not any(each.done() for each in puts)
        finally:
            may_end.set()
        assert search.result().is_success and {each.result() for each in puts} == {200}


def test_audio_is_large_by_its_length_not_by_its_bytes(whisper, sqlite_url, monkeypatch):
    monkeypatch.setattr(admission, "LARGE_SLOTS", 0)
    monkeypatch.setattr(admission, "MAX_WAITING", 0)
    short, long = silence(9, 48_000), gzip.compress(silence(900, 2000))
    assert len(long) < len(short) / 100
    with serving(database_url=sqlite_url) as client, ThreadPoolExecutor(24) as pool:

        def status(audio):
            return client.post("/v1/language", files={"audio": audio}).status_code

        assert set(pool.map(status, [short] * 24)) == {200}
        assert status(long) == 503


def test_a_batch_is_held_to_the_limits_as_a_whole_before_any_is_scored(starter, monkeypatch):
    monkeypatch.setattr("phonotact.language.model.Analysis.__init__", None)
    hours = [{"phones": ctm("AH", start=5 * 3600)}] * 3
    tiny = "".join(ctm("AH", f"r{k}") for k in range(1000))
    swollen = {"phones": tiny, "expansion": "utterances", "settings": {"n_utterances": 1000}}
    for path, body, cause in [
        ("/v1/language/batch", {"items": hours}, "12 hours"),
        ("/v1/language/batch", {"items": [{"phones": tiny}] * 21}, "channels"),
        ("/v1/language", swollen, "feedback"),
    ]:
        problem = starter.post(path, json=body).json()
        assert (problem["status"], cause in problem["detail"]) == (413, True)


def test_swollen_json_is_refused_before_it_is_parsed(starter, monkeypatch):
    monkeypatch.setattr("phonotact.api.body.from_json", None)
    swollen = gzip.compress(b"[" + b"{}," * 2_100_000 + b"{}]")
    assert starter.post("/v1/terms", content=swollen).status_code == 413
    as_file = starter.post("/v1/terms", files={"words": swollen}, data={"terms": "a"})
    assert (as_file.status_code, as_file.json()["field"]) == (413, "words")


def test_a_stored_lattice_is_searched_once_however_many_chains_it_has(sqlite_url, monkeypatch):
    arcs = [(n, n + 1, word, 1) for n in range(400) for word in ("the", "")]
    searched = Mock(wraps=phrases.hypotheses)
    monkeypatch.setattr(phrases, "hypotheses", searched)
    with serving(database_url=sqlite_url) as client:
        client.put(RECORDING, json={"words": slf([n / 100 for n in range(401)], arcs)})
        body = {"terms": ["the " * 32], "match": "words"}
        assert client.post("/v1/collections/calls/search", json=body).json()["hits"]
    assert searched.call_count == 1


def test_json_is_measured_outside_its_strings():
    assert measure_json(rb'{"a\"[": [1, -2.5e3, null, [], {}], "b": "{,\\"}') == (4, 3, 3)


def test_it_is_ready_only_once_it_is_warm(sqlite_url, monkeypatch):
    monkeypatch.setattr("phonotact.api.app.warm_up", lambda _: release.wait(60))
    release = threading.Event()
    with real_server(database_url=sqlite_url, warm_up=True) as client:
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        release.set()
        wait_for(lambda: client.get("/readyz").is_success)


def test_warming_up_leaves_no_kernel_for_a_request_to_compile(whisper, sqlite_url):
    script = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from phonotact.bundled import EXAMPLES as E
from phonotact.warm_up import warm_up
import phonotact

def compiled():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

service = phonotact.open(sys.argv[1])
warm_up(service._services)
before = compiled()
words, phones = E / "call.words.slf.gz", E / "call.phones.slf.gz"
service.identify(phones=E / "spanish.phones.ctm")
service.identify(phones=phones, timeline=True)
service.identify(audio=E / "spanish.mp3")
service.find(["pound key", "anakonda"], words=words, phones=phones)
service.out_of_language(words=words, frames=True)
service.put_recording("calls", "a", words=words, phones=phones)
service.search("calls", ["the", "pound key", "anakonda"])
print(compiled() - before)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, sqlite_url], text=True) == "set()\n"
    )


def test_it_does_not_start_without_the_weights_that_it_was_told_of(whisper, tmp_path, monkeypatch):
    monkeypatch.setenv("PHONOTACT_WHISPER", str(tmp_path))
    assert "PHONOTACT_WHISPER" in phonotact("serve", status=1).err


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_new_route_is_closed_until_it_is_listed(sqlite_url, method):
    with serving(database_url=sqlite_url, api_keys="writer", read_api_keys="reader") as client:
        client.app.add_api_route("/new", lambda: None, methods=[method])
        statuses = [
            client.request(method, "/new", headers={"Authorization": f"Bearer {key}"}).status_code
            for key in ("none", "reader", "writer")
        ]
    assert statuses == [401, 200 if method == "GET" else 403, 200]
