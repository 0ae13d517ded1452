"""The topology of docker-compose.yml, as real processes."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from phonotact.settings import Settings
from tests.builders import ctm
from tests.commands import running, wait_for
from tests.conftest import program
from tests.system.conftest import KEY

ROOT = Path(__file__).parents[2]
PHONES = {"phones": "DH IH S IH Z AH T EH S T AH V DH AH G EY T W EY"}


def compose(**variables):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command,
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def test_compose_has_no_default_secret_and_exposes_only_the_gateway():
    assert "POSTGRES_PASSWORD" in compose(PHONOTACT_API_KEYS="k").stderr
    assert "PHONOTACT_API_KEYS" in compose(POSTGRES_PASSWORD="p").stderr
    services = json.loads(compose(PHONOTACT_API_KEYS="k", POSTGRES_PASSWORD="p").stdout)["services"]
    assert [name for name, own in services.items() if own.get("ports")] == ["gateway"]
    for k in (1, 2):
        replica = services[f"replica-{k}"]
        address = replica["networks"]["default"]["ipv4_address"]
        assert (replica["read_only"], services["gateway"]["environment"][f"REPLICA_{k}"]) == (
            True,
            f"{address}:8000",
        )
        assert (
            replica["environment"]["PHONOTACT_TRUSTED_PROXIES"]
            == services["gateway"]["networks"]["default"]["ipv4_address"]
        )


def test_compose_passes_on_each_setting_that_is_set():
    names = {f"PHONOTACT_{name.upper()}" for name in Settings.model_fields}
    fixed = "DATABASE_URL", "GATEWAY_AUTHENTICATES", "ROOT_PATH", "RUN_JOBS", "TRUSTED_PROXIES"
    names -= {f"PHONOTACT_{name}" for name in fixed}
    given = dict.fromkeys([*names, "HF_ENDPOINT", "HTTPS_PROXY", "no_proxy"], "given")
    config = compose(POSTGRES_PASSWORD="p", PIP_INDEX_URL="given", **given)
    services = json.loads(config.stdout)["services"]
    for service in map(services.get, ["replica-1", "replica-2", "worker"]):
        assert given.items() <= service["environment"].items()
        assert service["environment"].get("HF_TOKEN") is None  # empty is not the same as unset
        assert {service["build"]["args"][n] for n in ("PIP_INDEX_URL", "HTTPS_PROXY")} == {"given"}
    assert int(services["database"]["shm_size"]) >= 2**28


def test_replicas_share_references_and_queries_outlive_one_of_them(deployment):
    url, replicas = deployment
    with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}) as client:
        assert client.post(
            "v1/references", json={"items": [{"id": "shared", "language": "en", **PHONES}]}
        ).is_success
        for replica in replicas:
            assert (
                client.post(f"{replica.url}/v1/language", json=PHONES).json()["feedback"][0]["id"]
                == "shared"
            )
        assert client.get("metrics").status_code == 404
        with ThreadPoolExecutor(4) as pool:
            answers = [pool.submit(client.post, "v1/language", json=PHONES) for _ in range(200)]
            answers[50].result()
            replicas[0].kill()
        assert {answer.result().status_code for answer in answers} == {200}


def test_workers_add_up_their_metrics_and_log_nothing_private(postgres_url):
    url = postgres_url.replace("postgres@", "postgres:hunter2@")
    with running("--workers", 2, database_url=url, api_keys=KEY) as server:
        headers = {
            "Authorization": f"Bearer {KEY}",
            "X-Forwarded-For": "192.0.2.1",
            "X-Request-ID": "mine-1",
        }
        for k in range(20):
            body = {"words": ctm("confidential") + "broken" * (k % 2)}
            response = httpx2.put(
                f"{server.url}/v1/collections/c/recordings/secret",
                json=body,
                headers=headers,
                verify=False,
            )
        assert response.headers["x-request-id"] == "mine-1"
        counted = 'route="/v1/collections/{name}/recordings/{id}",status="422"} 10.0'
        wait_for(lambda: counted in httpx2.get(f"{server.url}/metrics", verify=False).text, 5)
        lines = [json.loads(line) for line in server.log.splitlines()]
    assert {line["client"] for line in lines if line.get("request_id") == "mine-1"} == {"127.0.0.1"}
    assert not any(private in str(lines) for private in (KEY, "hunter2", "confidential", "secret"))


def test_shutdown_finishes_an_open_request(sqlite_url):
    body = json.dumps(PHONES).encode()
    with (
        running(database_url=sqlite_url) as server,
        socket.create_connection(("127.0.0.1", server.port)) as line,
    ):
        line.sendall(
            b"POST /v1/language HTTP/1.1\r\nHost: localhost\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert b"100" in line.recv(100)
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "Shutting down" in server.log)
        line.sendall(body)
        assert line.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(60) in (0, -signal.SIGTERM)


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@/none?host=/nowhere", "mysql://me:hunter2@/x", "me:hunter2"]
)
def test_a_database_that_cannot_be_used_is_one_line_without_its_password(url, monkeypatch):
    from tests.commands import phonotact

    monkeypatch.setenv("PHONOTACT_DATABASE_URL", url)
    error = phonotact("serve", status=1).err
    assert (error.count("\n"), "hunter2" in error) == (1, False)
