"""Terms in speech as people talk it, with default settings and nothing told, beside faster-whisper.

`--recognizer` chooses another Whisper for both sides. `--tables` chooses among the sets, and a set
named as `turns/dev` is taken in place of its test set.
"""

from typing import NamedTuple

from benchmarks.clips import recordings
from benchmarks.faster_whisper_peer import Peer, word_matches
from benchmarks.harness import show
from benchmarks.sentences import Figures, Truth
from phonotact.audio.samples import RATE
from phonotact.library import Service
from phonotact.settings import Settings

SETS = ("turns", "accents", "meetings", "cards", "mixed", "mixed-g711")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Measured(NamedTuple):
    figures: Figures
    english: float
    """The share of the transcript's words that are named English."""


def ours(service, folder, audio):
    """All the folder's terms are sought in each of its recordings in `audio`."""
    truth, yes, languages = Truth(folder, list(audio)), [], []
    for id_, samples in audio.items():
        found = service.find(list(truth.terms), audio=(samples, RATE), transcript=True)
        yes += [(hit.term, id_, hit.start, hit.end) for hit in found.hits if hit.decision]
        languages += [word.language for word in found.transcript]
    return Measured(truth.figures(yes), languages.count("en") / max(len(languages), 1))


def peers(peer, folder, audio):
    """It names a language for each 30 s where the folder has several, and else for each file."""
    truth = Truth(folder)
    is_mixed = len(set(truth.terms.values())) > 1
    written = peer.transcripts(audio.items(), **{"multilingual": True} if is_mixed else {})
    if set(truth.terms) == set(DIGITS):  # a figure counts as its name, as it does for us
        names = {ord(str(digit)): f" {name} " for digit, name in enumerate(DIGITS)}
        for word in (word for transcript in written.values() for word in transcript["words"]):
            word["word"] = word["word"].translate(names)
    counts = [(each["language"] == "en", len(each["words"])) for each in written.values()]
    english = sum(n for is_english, n in counts if is_english) / sum(n for _, n in counts)
    return Measured(truth.figures(word_matches(written, truth.terms)), english)


def main(data, _scratch, options):
    service, rows = Service(Settings(recognizer=options.recognizer)), []
    peer = None if options.recognizer == "whisper-ctc" else Peer(options.recognizer)
    for name in options.tables or SETS:
        plain = name.removesuffix("-g711")
        folder = data / (plain if "/" in plain else f"{plain}/test")
        audio = dict(recordings(folder, through_g711=plain != name))
        measured = {options.recognizer: ours(service, folder, audio)}
        if peer and not options.no_peer:
            measured["faster-whisper"] = peers(peer, folder, audio)
        rows += [
            [name, system, f"{f.atwv:.3f}", f"{f.n_right / f.n_said:.1%}", f.n_false, f"{en:.1%}"]
            for system, (f, en) in measured.items()
        ]
    show("Nothing told", ["", "", "ATWV", "Found", "False", "Words named English"], rows)
