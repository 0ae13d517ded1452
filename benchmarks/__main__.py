"""python -m benchmarks DATA SUITE...: see docs/performance.md."""

import argparse
import importlib
import multiprocessing
import os
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

SUITES = [
    "language",
    "features",
    "archive",
    "install",
    "audio",
    "training",
    "growth",
    "feedback",
    "references",
    "durability",
    "jobs",
    "rules",
    "webhook",
    "redaction",
    "soak",
    "live_load",
    "load",
    "transcripts",
    "audio_terms",
    "conversation",
    "teaching",
    "word_errors",
    "audio_speed",
    "live",
]


class Options(argparse.Namespace):
    def databases(self, scratch):
        """(name, URL) of each database to run on: `--database`, or else new and empty ones."""
        from tests.databases import postgres_database

        if self.database:
            yield "SQLite" if self.database.startswith("sqlite") else "PostgreSQL", self.database
            return
        if self.only != "postgres":
            yield "SQLite", f"sqlite:///{scratch}/{uuid.uuid4().hex}.db"
        if self.postgres and self.only != "sqlite":
            with postgres_database(self.postgres) as url:
                yield "PostgreSQL", url


def run(suite, options):
    with TemporaryDirectory() as scratch:
        os.environ["PHONOTACT_DATABASE_URL"] = f"sqlite:///{scratch}/default.db"
        importlib.import_module(f"benchmarks.{suite}").main(options.data, Path(scratch), options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmark's data folder")
    parser.add_argument("suites", nargs="+", help=", ".join(SUITES))
    parser.add_argument("--kaldi", default=os.environ.get("KALDI_BIN"), help="Kaldi's programs")
    parser.add_argument("--postgres", help="a server on which databases may be made")
    parser.add_argument("--database", help="for growth: a URL where its collections are kept")
    parser.add_argument("--only", choices=["sqlite", "postgres"])
    parser.add_argument("--hours", type=int, nargs="+", default=[1, 10, 100], help="for growth")
    parser.add_argument("--model", type=Path, help="for language: one trained on lid/train")
    parser.add_argument("--references", type=int, default=10_000, help="for language")
    parser.add_argument("--minutes", type=float, default=10, help="for soak and live_load")
    parser.add_argument("--recognizer", default="whisper-base", help="for the last five suites")
    parser.add_argument("--no-peer", action="store_true", help="for archive and the audio suites")
    parser.add_argument("--split", default="test", help="for live: dev is for tuning")
    parser.add_argument("--every", type=int, default=1, help="for word_errors: every Nth recording")
    parser.add_argument(
        "--tables",
        nargs="+",
        help="audio_terms: std gate; conversation and word_errors: their sets; teaching: its runs; "
        "audio_speed: commands doors cpu hour; live: posted peer language",
    )
    options = parser.parse_args(namespace=Options())
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    from benchmarks.harness import hardware

    print(hardware())
    sys.stdout.flush()
    for suite in options.suites:
        # Each in a process of its own, since a child's peak memory starts from its parent's.
        process = multiprocessing.get_context("fork").Process(target=run, args=[suite, options])
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"The suite {suite} failed.")


if __name__ == "__main__":
    main()
