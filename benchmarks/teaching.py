"""ATWV against the minutes of speech that a language was taught from, with nothing told.

`--tables` chooses the runs, as `kichwa:10` or `jinghpaw:all`. `kichwa/dev:10` scores on dev.
"""

import resource
import subprocess
import sys
import time

from benchmarks.clips import as_wav, recordings
from benchmarks.conversation import ours
from benchmarks.harness import show
from benchmarks.sentences import read_sentences
from phonotact.library import Service
from phonotact.settings import Settings

RUNS = ("kichwa:10", "kichwa:all", "jinghpaw:all")
CODES = {"kichwa": "qu", "jinghpaw": "kac"}


def write_folder(source, out, minutes=float("inf")):
    """The first minutes of a set's sentences, as WAV and WebVTT files. Says how many there were."""

    def clock(time_s):
        return f"{int(time_s // 60):02}:{time_s % 60:06.3f}"

    out.mkdir(parents=True)
    sentences, total_s = read_sentences(source / "sentences.tsv"), 0.0
    for id_, samples in recordings(source):
        cues = ["WEBVTT"]
        for s in sentences[id_]:
            if total_s < 60 * minutes:
                cues.append(f"{clock(s.start_s)} --> {clock(s.end_s)}\n{s.text}")
                total_s += s.end_s - s.start_s
        if not cues[1:]:
            break
        (out / f"{id_}.wav").write_bytes(as_wav(samples))
        (out / f"{id_}.vtt").write_text("\n\n".join(cues) + "\n", "utf-8")
    return total_s / 60


def main(data, scratch, options):
    rows = []
    for number, run in enumerate(options.tables or RUNS):
        name, wanted = run.split(":")
        language, folder, model = name.split("/")[0], scratch / f"{number}", scratch / f"m{number}"
        minutes = write_folder(
            data / language / "train", folder, float(wanted.replace("all", "inf"))
        )
        command = ["train", "recognizer", folder, "--language", CODES[language], "--out", model]
        began, before = time.monotonic(), _children_s()
        subprocess.run([sys.executable, "-m", "phonotact", *command], check=True)
        times = f"{_children_s() - before:.0f}", f"{time.monotonic() - began:.0f}"
        test = data / (name if "/" in name else f"{name}/test")
        f = ours(Service(Settings(model=model)), test, dict(recordings(test))).figures
        found = f"{f.n_right / f.n_said:.1%}"
        rows.append([name, f"{minutes:.0f}", f"{f.atwv:.3f}", found, f.n_false, *times])
    show("Taught", ["", "Minutes", "ATWV", "Found", "False", "CPU, s", "Clock, s"], rows)


def _children_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
