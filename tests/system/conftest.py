import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.commands import Server, free_port, wait_for
from tests.conftest import program

KEY = "a-key-for-tests"
TEMPLATE = Path(__file__).parents[2] / "deploy" / "gateway.conf.template"


@contextmanager
def gateway(folder, replica_ports, changes=()):
    """The URL of nginx with the committed configuration. All that it logs goes to `folder/log`."""
    nginx, port = program("nginx"), free_port()
    site = TEMPLATE.read_text()
    for name, number in zip(
        ["LISTEN", "REPLICA_1", "REPLICA_2"], [port, *replica_ports], strict=True
    ):
        site = site.replace(f"${{{name}}}", f"127.0.0.1:{number}")
    for old, new in changes:
        assert old in site
        site = site.replace(old, new)
    folders = " ".join(
        f"{name}_temp_path {folder};"
        for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (config := folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; error_log stderr notice; events {{}} "
        f"http {{ {folders} {site} }}"
    )
    with (folder / "log").open("a") as log:
        process = subprocess.Popen([nginx, "-e", "stderr", "-c", config], stderr=log)
    try:
        wait_for(lambda: process.poll() is not None or (folder / "pid").exists())
        assert process.poll() is None, (folder / "log").read_text()
        yield f"http://127.0.0.1:{port}/phonotact/"
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def deployment(postgres_url, tmp_path):
    """The URL of the gateway, and the two replicas behind it."""
    settings = {"api_keys": KEY, "root_path": "/phonotact", "trusted_proxies": "127.0.0.1"}
    replicas = [Server(database_url=postgres_url, **settings) for _ in range(2)]
    try:
        with gateway(tmp_path, [replica.wait().port for replica in replicas]) as url:
            yield url, replicas
    finally:
        for replica in replicas:
            replica.kill()
