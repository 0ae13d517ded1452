"""The size of an install from this checkout, into a new environment."""

import sys
from pathlib import Path

from benchmarks.harness import run, show


def size_mb(folder):
    """As `du -m` counts it."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) / 2048


def main(_data, scratch, _options):
    environment, checkout = scratch / "venv", Path(__file__).parents[1]
    run(sys.executable, "-m", "venv", environment)
    rows = [["The empty environment", f"{size_mb(environment):.0f} MB"]]
    for extras in ("", "[audio]"):
        run(environment / "bin/pip", "install", f"{checkout}{extras}", PYTHONPATH="")
        rows.append([f"With .{extras}", f"{size_mb(environment):.0f} MB"])
    show("Install", ["", "size"], rows)
