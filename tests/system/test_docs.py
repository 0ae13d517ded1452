"""The manual's `sh` blocks run and print what it shows, and its tables say what the code does."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from phonotact import limits
from phonotact.settings import Settings
from tests.builders import language_folder
from tests.commands import running
from tests.conftest import program

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE = re.compile(r"```sh\n(.*?)```\n(?:\n```(json|text)\n(.*?)```)?", re.DOTALL)
"""A block of commands; and the kind and the text of its output, if that is shown."""


@pytest.fixture(scope="module")
def _server(tmp_path_factory, whisper):
    url = f"sqlite:///{tmp_path_factory.mktemp('docs')}/a.db"
    with running(database_url=url) as server:
        yield server, url


@pytest.fixture
def run_blocks(_server, mixed, tmp_path):
    """Runs blocks in one shell, against a service with no collections. Gives each one's output."""
    program("curl")
    server, database_url = _server
    with httpx2.Client(base_url=f"{server.url}/v1/collections", verify=False) as client:
        for collection in client.get(f"{server.url}/v1/collections").json()["items"]:
            client.delete(collection["name"])
    (tmp_path / "app").symlink_to(ROOT / "app")
    for seed, name in enumerate(["train", "dev", "test"], 1):
        language_folder(tmp_path / "data" / name, ["xa", "xb"], 8, seed)
    spans = Path(shutil.move(mixed, tmp_path / "data"), "languages.tsv")
    spans.write_text(re.sub("(?i)xx", "en", spans.read_text()))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PHONOTACT_DATABASE_URL": database_url,
    }

    def run(blocks):
        script = "printf '\\0'\n".join(blocks)
        script = script.replace(":8000", f":{server.port}").replace("/tmp/", f"{tmp_path}/")
        command = ["bash", "-eo", "pipefail", "-c", script]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert not ran.returncode, ran.stderr[-2000:]
        return ran.stdout.split("\0")

    return run


def parsed(kind, output):
    """The JSON values in a row; or the words and numbers of each line."""
    if kind == "text":
        return [
            [float(word) if re.fullmatch(r"\d+\.\d+", word) else word for word in line.split()]
            for line in output.splitlines()
        ]
    values = []
    while output := output.strip():
        value, end = json.JSONDecoder().raw_decode(output)
        values.append(value)
        output = output[end:]
    return values


def is_excerpt(shown, real):
    """What is shown may lack fields, rows and the ends of lists, and have `…` for any text."""
    if isinstance(shown, dict):
        return isinstance(real, dict) and all(
            key in real and is_excerpt(value, real[key]) for key, value in shown.items()
        )
    if isinstance(shown, list) and shown:
        if not isinstance(real, list) or len(real) < len(shown):
            return False
        if isinstance(shown[0], dict | list):  # rows whose scores nearly tie may swap
            return all(any(is_excerpt(row, other) for other in real) for row in shown)
        return all(map(is_excerpt, shown, real))
    if isinstance(shown, str) and isinstance(real, str):
        return re.fullmatch(".*".join(map(re.escape, shown.split("…"))), real) is not None
    if isinstance(shown, float):  # Whisper's 8-bit arithmetic differs from processor to processor
        return real == pytest.approx(shown, abs=0.1 if abs(shown) <= 1 else 0.5)
    return shown == real


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_commands_run_and_print_what_the_page_shows(page, run_blocks):
    examples = EXAMPLE.findall(page.read_text())
    outputs = run_blocks([commands for commands, _, _ in examples])
    for (commands, kind, shown), output in zip(examples, outputs, strict=True):
        if kind:
            assert is_excerpt(parsed(kind, shown), parsed(kind, output)), commands + output[:2000]


@pytest.mark.parametrize("shown", ['{"a": [0.5]}', '{"b": "x"}', '{"c": 1}', '{"a": []}', "{} {}"])
def test_a_response_that_differs_is_noticed(shown):
    assert not is_excerpt(parsed("json", shown), parsed("json", '{"a": [0.9], "b": "xy"}'))


def test_the_python_examples_run_and_print_what_the_page_says(whisper, tmp_path):
    (tmp_path / "app").symlink_to(ROOT / "app")
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert not ran.returncode, ran.stderr[-2000:]
    assert ran.stdout.splitlines() == re.findall(r"(?m)^ *# prints: (.*)", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (path := page.parent / target if target else page).exists()
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-")
                for h in re.findall(r"(?m)^#+ (.*)", path.read_text())
            ]


def test_the_settings_table_is_the_classes():
    page = (ROOT / "docs/deployment.md").read_text()
    for name, field in Settings.model_fields.items():
        assert f"| `PHONOTACT_{name.upper()}` | {' '.join(field.description.split())} |" in page


def test_every_limit_is_stated():
    table = (ROOT / "docs/api.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.isupper():
            unit = 2**20 if name.endswith("_BYTES") else 3600 if name.endswith("_S") else 1
            assert re.search(rf" {value / unit:,.10g}[ ;]", table), name
