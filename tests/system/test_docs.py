"""The manual's `sh` blocks run, and its tables say what the code does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from phonotact import limits
from phonotact.settings import Settings
from tests.builders import language_folder
from tests.commands import running
from tests.conftest import program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    return "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: page.name
)
def test_the_commands_run(page, mixed, whisper, tmp_path):
    program("curl")
    (tmp_path / "app").symlink_to(ROOT / "app")
    for seed, name in enumerate(["train", "dev", "test"], 1):
        language_folder(tmp_path / "data" / name, ["xa", "xb"], 8, seed)
    spans = shutil.move(mixed, tmp_path / "data") + "/languages.tsv"
    Path(spans).write_text(re.sub("(?i)xx", "en", Path(spans).read_text()))
    url = f"sqlite:///{tmp_path}/a.db"
    with running(database_url=url) as server:
        script = (
            commands(page)
            .replace(":8000", f":{server.port}")
            .replace("/tmp/", f"{tmp_path}/")
            .replace(".venv/bin/", "")
        )
        own = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PHONOTACT_DATABASE_URL": url,
        }
        ran = subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | own,
            capture_output=True,
            text=True,
        )
    assert not ran.returncode, ran.stderr[-2000:]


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
                h.lower().replace(" ", "-") for h in re.findall(r"(?m)^#+ (.*)", path.read_text())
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
