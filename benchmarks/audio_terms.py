"""Finding terms in audio, through a collection, beside faster-whisper and a word match.

`--recognizer` chooses another Whisper for our side. `--tables` chooses among the tables.
"""

import pickle
from dataclasses import replace

from benchmarks.clips import as_wav, recordings
from benchmarks.faster_whisper_peer import CACHE, Peer, as_file, word_matches
from benchmarks.harness import show
from phonotact.evaluation.twv import Detection
from phonotact.formats.confusion_network import from_tokens
from phonotact.formats.read import Output, read
from phonotact.ingest.digest import digest
from phonotact.ingest.speech import SpeechInput
from phonotact.services.container import Services
from phonotact.settings import Settings
from phonotact.terms.options import SearchOptions, TermQuery
from phonotact.training.scoring import read_truth, score


class Bench:
    def __init__(self, data, scratch, recognizer, *, has_peer=True):
        self.has_peer = has_peer
        self.data, self.scratch, self.recognizer, self.peer = data, scratch, recognizer, Peer()
        self.path = scratch / "terms.db"
        self.services = Services(self.settings(recognizer))
        test = data / "std/test"
        self.excerpts, self.keywords, self.occurrences = read_truth(
            test / "ecf.xml", test / "ref.rttm", test / "kwlist.xml", None
        )

    def settings(self, recognizer):
        return Settings(database_url=f"sqlite:///{self.path}", recognizer=recognizer)

    def recognized(self, name, audio):
        """Each mono recording's decoded channel."""
        return {id_: channel for id_, (channel,) in self.channels(name, audio).items()}

    def channels(self, name, audio):
        """Each recording's decoded channels, with no language given.

        They are kept on disk under a digest of what the first gives, which any change to the
        recognizer's arithmetic alters.
        """
        models, ingest = self.services.models, self.services.terms_ingest()
        found = ((id_, ingest.channels(SpeechInput(audio=Output(as_wav(s))))) for id_, s in audio)
        id_, channels = next(found)
        first = channels[0]
        probe = digest(first.words.posterior, first.words.start_s, first.timeline.probability)
        key = "-".join([name, self.recognizer, models.language.id, models.ctc.id, probe[:12]])
        if not (path := CACHE / f"{key}.channels.pickle").exists():
            path.write_bytes(pickle.dumps({id_: channels, **dict(found)}))
        return pickle.loads(path.read_bytes())

    def store(self, name, channels):
        for id_, channel in channels.items():
            self.services.collections.put(name, id_, [channel], {})

    def keyword_search(self, name, channels, language):
        """What `phonotact search --kwlist --kwslist` writes, by term id."""
        self.store(name, channels)
        queries = [TermQuery(text, language=language) for text in self.keywords.terms.values()]
        found, _ = self.services.search.keyword_results(
            name, queries, SearchOptions(min_score=0.003), {}
        )
        return {id_: found[text].detections for id_, text in self.keywords.terms.items()}

    def atwv(self, detections):
        groups = (
            {id_: said for id_, said in self.occurrences.items() if id_.startswith(group)}
            for group in ("IV", "OOV")
        )
        return [f"{score(self.excerpts, said, detections).atwv:.3f}" for said in groups]

    def ours_on_std(self):
        return self.recognized("std", recordings(self.data / "std/test"))

    def peers_on_std(self):
        return self.peer.transcripts(recordings(self.data / "std/test"), language="en")


def std(bench):
    ours = bench.ours_on_std()
    rows = [[bench.recognizer, *bench.atwv(bench.keyword_search("std", ours, "en"))]]
    hours = sum(channel.duration_s for channel in ours.values()) / 3600
    bench.services.database.clear_log()
    megabytes = bench.path.stat().st_size / 1e6 / hours
    if bench.recognizer == "whisper-base":
        # The same encoder and head, so there is no need to run them again.
        alone = {
            id_: replace(
                c,
                words=from_tokens([], c.words.origin),
                posteriors=replace(c.posteriors, has_decoder=False),
            )
            for id_, c in ours.items()
        }
        rows.append(["whisper-ctc", *bench.atwv(bench.keyword_search("alone", alone, "en"))])
    if bench.recognizer == "whisper-base" and bench.has_peer:
        by_text = {text: [] for text in bench.keywords.terms.values()}
        for text, recording, *span in word_matches(bench.peers_on_std(), by_text):
            by_text[text].append(Detection((recording, "1"), *span, 1.0, True))
        matched = {id_: by_text[text] for id_, text in bench.keywords.terms.items()}
        rows.append(["faster-whisper and a word match", *bench.atwv(matched)])
    show("ATWV on std/test", ["", "IV", "OOV"], rows)
    print(f"The database takes {megabytes:.1f} MB an hour.")


def gate(bench):
    """The peer's transcripts, told English, with and without the timeline of their audio."""
    foreign = [
        (recording, float(start), float(end))
        for recording, start, end, language, *_ in map(
            str.split, (bench.data / "std/test/languages.tsv").read_text().splitlines()[1:]
        )
        if language != "en"
    ]
    words = {
        id_: bench.services.terms_ingest().as_words(read(Output(as_file(transcript))))[0]
        for id_, transcript in bench.peers_on_std().items()
    }
    heard = {
        id_: replace(words[id_], timeline=c.timeline) for id_, c in bench.ours_on_std().items()
    }
    rows = []
    for name, channels in [("Alone", words), ("With their audio", heard)]:
        found = bench.keyword_search(name, channels, None)
        yes = [hit for hits in found.values() for hit in hits if hit.decision]
        n_foreign = sum(
            any(
                hit.channel[0] == id_ and a <= (hit.start_s + hit.end_s) / 2 <= b
                for id_, a, b in foreign
            )
            for hit in yes
        )
        rows.append([name, n_foreign, *bench.atwv(found)])
    show(
        "faster-whisper's transcripts of std/test", ["", "Yes in foreign speech", "IV", "OOV"], rows
    )


TABLES = {table.__name__: table for table in (std, gate)}


def main(data, scratch, options):
    bench = Bench(data, scratch, options.recognizer, has_peer=not options.no_peer)
    for name in options.tables or TABLES:
        TABLES[name](bench)
