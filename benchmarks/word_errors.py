"""Word error rate and CPU time of transcripts, beside faster-whisper with the same weights.

It needs `jiwer` and `whisper-normalizer`. The truth and both sides go through one of Whisper's
normalisers: the English one, or the basic one where a set has several languages. We are told
nothing. The peer is told English on `std`, and where a set is mixed, that it is. `--tables` chooses
among the sets, and a set named as `turns/dev` is taken in place of its test set.
"""

import time
from collections import defaultdict
from typing import NamedTuple

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from benchmarks.clips import recordings
from benchmarks.faster_whisper_peer import Peer
from benchmarks.harness import show
from benchmarks.sentences import Sentence, read_sentences, rows_of
from phonotact.audio.samples import RATE
from phonotact.library import Service
from phonotact.services.sentences import running_text, sentences
from phonotact.settings import Settings

SETS = ("std", "turns", "accents", "meetings")


class Written(NamedTuple):
    texts: dict[str, str]
    cpu_s: float


def truth_of(folder):
    """Each recording's sentences. In `std`, only the English ones have a text."""
    if (folder / "sentences.tsv").exists():
        return read_sentences(folder / "sentences.tsv")
    words, truth = defaultdict(list), defaultdict(list)
    for kind, id_, _, start, length, word, *_ in map(
        str.split, (folder / "ref.rttm").read_text("utf-8").splitlines()
    ):
        if kind == "LEXEME":
            words[id_].append((float(start) + float(length) / 2, word))
    for id_, start, end, language, speaker, _ in rows_of(folder / "languages.tsv"):
        said = [word for at_s, word in sorted(words[id_]) if float(start) <= at_s <= float(end)]
        truth[id_].append(Sentence(float(start), float(end), language, speaker, " ".join(said)))
    return truth


def is_scored(said, start_s, end_s):
    """Whether the sentence that is nearest to a word's middle has a text."""
    at_s = (start_s + end_s) / 2
    return bool(min(said, key=lambda s: max(s.start_s - at_s, at_s - s.end_s)).text)


def ours(service, audio, truth):
    service.transcribe((next(iter(audio.values()))[: 10 * RATE], RATE))  # loading is not counted
    began_s = time.process_time()
    found = {id_: service.transcribe((samples, RATE)) for id_, samples in audio.items()}
    cpu_s, texts = time.process_time() - began_s, {}
    for id_, transcript in found.items():
        words = [w for w in transcript.words if is_scored(truth[id_], w.start, w.end)]
        texts[id_] = "".join(running_text(sentences(words)))
    return Written(texts, cpu_s)


def peers(peer, audio, truth, **options):
    found = peer.transcripts(audio.items(), **options)
    texts = {
        id_: "".join(
            w["word"] for w in each["words"] if is_scored(truth[id_], w["start"], w["end"])
        )
        for id_, each in found.items()
    }
    return Written(texts, sum(each["cpu_s"] for each in found.values()))


def errors(truth, texts, normalise):
    """Each recording is aligned as a whole, with its sentences in the order of their starts."""
    said = [" ".join(sentence.text for sentence in sorted(truth[id_])) for id_ in texts]
    return jiwer.process_words(list(map(normalise, said)), list(map(normalise, texts.values())))


def main(data, _scratch, options):
    service = Service(Settings(recognizer=options.recognizer, threads=1))
    peer, rows = Peer(options.recognizer), []
    for name in options.tables or SETS:
        folder = data / (name if "/" in name else f"{name}/test")
        truth, audio = truth_of(folder), dict(recordings(folder, every=options.every))
        is_mixed = any(s.text and s.language != "en" for said in truth.values() for s in said)
        normalise = (
            BasicTextNormalizer(preserve_marks=True) if is_mixed else EnglishTextNormalizer()
        )
        written = {options.recognizer: ours(service, audio, truth)}
        if not options.no_peer:
            told = {"language": "en"} if name.startswith("std") else {}
            told = {"multilingual": True} if is_mixed else told
            written["faster-whisper"] = peers(peer, audio, truth, **told)
        minutes = sum(map(len, audio.values())) / RATE / 60
        for system, (texts, cpu_s) in written.items():
            found = errors(truth, texts, normalise)
            counts = found.substitutions, found.deletions, found.insertions
            n_said = found.hits + found.substitutions + found.deletions
            rows.append(
                [name, system, n_said, f"{found.wer:.1%}", *counts, f"{cpu_s / minutes:.2f}"]
            )
    header = ["", "", "Words", "WER", "Substituted", "Deleted", "Inserted", "CPU s a minute"]
    show("Word errors", header, rows)
