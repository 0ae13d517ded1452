"""Search in Whisper's transcripts of `std/test`, beside SQLite's FTS5."""

import json
import sqlite3
import time

from benchmarks.clips import recordings
from benchmarks.faster_whisper_peer import Peer, as_file
from benchmarks.harness import duration, phonotact, show
from phonotact.evaluation.twv import Detection
from phonotact.formats import nist
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.training.scoring import read_truth, score


def write_transcripts(data, split, folder):
    """faster-whisper's, told English, with a file for each recording of `std/SPLIT`."""
    transcripts = Peer().transcripts(recordings(data / "std" / split), language="en")
    folder.mkdir(parents=True, exist_ok=True)
    for recording, transcript in transcripts.items():
        (folder / f"{recording}.json").write_text(as_file(transcript))


class FullText:
    """A row for each recording, with FTS5's default tokenizer. It marks its own matches."""

    def __init__(self, folder):
        self._database, self._words = sqlite3.connect(":memory:"), {}
        self._database.execute("CREATE VIRTUAL TABLE said USING fts5(recording UNINDEXED, text)")
        for path in sorted(folder.glob("*.json")):
            transcript = json.loads(path.read_text())
            words = [word for part in transcript["segments"] for word in part["words"]]
            self._words[path.stem] = [word for word in words for _ in word["word"]]  # by character
            text = "".join(word["word"] for word in words)
            self._database.execute("INSERT INTO said VALUES (?, ?)", (path.stem, text))

    def find(self, term):
        query = "SELECT recording, highlight(said, 1, char(1), char(2)) FROM said(?)"
        for recording, marked in self._database.execute(query, [f'"{term}"']):
            words, at = self._words[recording], 0
            for part in marked.split("\2")[:-1]:
                first, at = at + part.index("\1"), at + len(part) - 1
                times = words[first]["start"], words[at - 1]["end"]
                yield Detection(nist.channel_of(recording, None), *times, 1.0, True)


def main(data, scratch, _options):
    write_transcripts(data, "test", scratch / "transcripts")
    compare(data / "std/test", scratch / "transcripts", scratch)


def compare(test, folder, scratch):
    excerpts, keywords, occurrences = read_truth(
        test / "ecf.xml", test / "ref.rttm", test / "kwlist.xml", None
    )
    peer, began = FullText(folder), time.process_time()
    theirs = {id_: list(peer.find(text)) for id_, text in keywords.terms.items()}
    peer_s = time.process_time() - began

    phonotact("index", "test", folder, "--workers", 1)
    phonotact("search", "test", "--kwlist", test / "kwlist.xml", "--kwslist", scratch / "out.xml")
    ours = nist.read_kwslist((scratch / "out.xml").read_bytes())
    search, queries = Services(Settings()).search, list(map(TermQuery, keywords.terms.values()))
    search.page("test", queries, SearchOptions(match="words"), {}, 10_000)
    began = time.process_time()
    hits = search.page("test", queries, SearchOptions(match="words"), {}, 10_000).hits
    ours_s = time.process_time() - began

    def is_listed(text, found):
        return any(
            (hit.term, hit.recording) == (text, found.channel[0])
            and hit.start <= found.end_s + 0.001
            and found.start_s <= hit.end + 0.001
            for hit in hits
        )

    listed = [is_listed(keywords.terms[id_], one) for id_, found in theirs.items() for one in found]
    rows = [["FTS5"], ["Phonotact"]]
    for group in ("IV", "OOV"):
        said = {id_: spans for id_, spans in occurrences.items() if id_.startswith(group)}
        for row, system in zip(rows, (theirs, ours), strict=True):
            row.append(f"{score(excerpts, said, system).atwv:.3f}")
    rows[0] += [str(len(listed)), duration(peer_s)]
    rows[1] += [str(sum(listed)), duration(ours_s)]
    header = [
        "",
        "ATWV, IV",
        "ATWV, OOV",
        "FTS5's matches listed",
        f"{len(queries)} terms as words",
    ]
    show("Whisper's transcripts", header, rows)
