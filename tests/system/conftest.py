import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.commands import Server, free_port, wait_for
from tests.conftest import program

KEY = "a-key-for-tests"
TEMPLATE = Path(__file__).parents[2] / "deploy" / "gateway.conf.template"


@pytest.fixture
def deployment(postgres_url, tmp_path):
    """The URL of nginx, with the committed configuration, and the two replicas behind it."""
    nginx, port = program("nginx"), free_port()
    settings = {"api_keys": KEY, "root_path": "/phonotact", "trusted_proxies": "127.0.0.1"}
    replicas = [Server(database_url=postgres_url, **settings) for _ in range(2)]
    site = TEMPLATE.read_text()
    for name, own in [
        ("LISTEN", port),
        ("REPLICA_1", replicas[0].port),
        ("REPLICA_2", replicas[1].port),
    ]:
        site = site.replace(f"${{{name}}}", f"127.0.0.1:{own}")
    folders = " ".join(
        f"{name}_temp_path {tmp_path};"
        for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (config := tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http "
        f"{{ {folders} {site} }}"
    )
    gateway = subprocess.Popen([nginx, "-e", tmp_path / "errors", "-c", config])
    try:
        url = f"http://127.0.0.1:{port}/phonotact/"
        for replica in replicas:
            replica.wait()
        wait_for(lambda: httpx2.get(f"{url}readyz", verify=False).is_success)
        yield url, replicas
    finally:
        gateway.kill()
        gateway.wait()
        for replica in replicas:
            replica.kill()
