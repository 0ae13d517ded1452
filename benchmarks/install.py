"""The size of the plain install from this checkout, into a new environment."""

import sys
from pathlib import Path

from benchmarks.harness import run, show


def size_mb(folder):
    """As `du -m` counts it."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) / 2048


def main(_data, scratch, _options):
    environment, checkout = scratch / "venv", Path(__file__).parents[1]
    # With a prefix for it, the bytecode would be written elsewhere and not be counted.
    clean = {"PYTHONPATH": "", "PYTHONPYCACHEPREFIX": ""}
    run(sys.executable, "-m", "venv", environment, **clean)
    empty_mb = size_mb(environment)
    run(environment / "bin/pip", "install", checkout, **clean)
    whole_mb = size_mb(environment)
    sizes = [f"{whole_mb - empty_mb:.0f} MB", f"{whole_mb:.0f} MB"]
    show("The plain install", ["it adds", "the whole environment"], [sizes])
