"""Live calls: their hits, delay and CPU beside the same audio posted, and beside faster-whisper.

A call is timed as if it had a core to itself and came at the pace of speech: work begins when its
audio has come and the work before it is done, and takes the CPU time that it really took.
`live_load` has the delay on a full server. `--tables` chooses among the tables.
"""

import random
import time
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchmarks import conversation
from benchmarks.clips import labelled, prompts, recordings
from benchmarks.faster_whisper_peer import Peer, word_matches
from benchmarks.harness import show
from benchmarks.sentences import Truth
from phonotact.audio.degrade import telephone
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE
from phonotact.audio.voice import TICK, detect
from phonotact.library import Service
from phonotact.settings import Settings

SETS = ("mixed", "turns", "accents")
COMMON_WORDS = ["the", "and", "that", "was", "you", "with", "of the"]
BLOCK = RATE // 50
FIRST_S = 1.5
PEER_EVERY = 6
"""The peer takes about as long as the audio, so the two are compared on part of each set."""


class Told(NamedTuple):
    hits: list
    """Each as (term, recording, start, end)."""
    delays_s: list
    cpu_s: float
    audio_s: float

    @classmethod
    def joined(cls, calls):
        hits, delays_s, cpu_s, audio_s = zip(*calls, strict=True)
        return cls(list(chain(*hits)), list(chain(*delays_s)), sum(cpu_s), sum(audio_s))

    @property
    def delay(self):
        return "{:.2f} s / {:.2f} s".format(*np.percentile(self.delays_s, [50, 95]))


class Clock:
    """The time in a call, for one worker."""

    def __init__(self):
        self._offset_s = -time.process_time()

    @property
    def now_s(self):
        return time.process_time() + self._offset_s

    def wait_until(self, time_s):
        self._offset_s += max(time_s - self.now_s, 0)


def spoken(samples, clock):
    for first in range(0, len(samples), BLOCK):
        clock.wait_until((first + BLOCK) / RATE)
        yield samples[first : first + BLOCK]


def ours(service, terms, id_, samples):
    hits, delays_s, began_s, clock = [], [], time.process_time(), Clock()
    for event in service.listen(spoken(samples, clock), terms, sample_rate=RATE):
        if event.type == "hit":
            hits.append((event.term, id_, event.start, event.end))
            delays_s.append(clock.now_s - event.end)
    return Told(hits, delays_s, time.process_time() - began_s, len(samples) / RATE)


def peers(peer, terms, id_, samples):
    began_s, words = time.process_time(), []
    for agreed in peer.streamed(samples, clock := Clock()):
        words += [word | {"told": clock.now_s} for word in agreed]
    told_s = {word["end"]: word["told"] for word in words}
    hits = list(word_matches({id_: {"words": words}}, terms))
    delays_s = [told_s[end] - end for *_, end in hits]
    return Told(hits, delays_s, time.process_time() - began_s, len(samples) / RATE)


def calls(system, listener, terms, audio):
    return Told.joined(system(listener, list(terms), *each) for each in audio.items())


def monologue(data):
    """Five minutes of read speech, with every pause cut out."""
    samples = np.concatenate([s for _, s in recordings(data / "std/test", every=8)])
    is_speech = detect(samples).is_speech.repeat(HOP)
    return samples[: len(is_speech)][is_speech[: len(samples)]][: 300 * RATE]


def posted(service, data, options):
    rows = []
    for name in SETS:
        folder = data / name / options.split
        audio, truth = dict(recordings(folder)), Truth(folder)
        began_s = time.process_time()
        whole = conversation.ours(service, folder, audio).figures
        whole_s, live = time.process_time() - began_s, calls(ours, service, truth.terms, audio)
        figures = f"{truth.figures(live.hits).atwv:.3f}", f"{whole.atwv:.3f}"
        ratios = f"{live.cpu_s / whole_s:.2f}", f"{live.audio_s / live.cpu_s:.1f}"
        rows.append([name, *figures, live.delay, *ratios])
    samples, began_s = monologue(data), time.process_time()
    service.find(COMMON_WORDS, audio=(samples, RATE))
    whole_s, live = time.process_time() - began_s, ours(service, COMMON_WORDS, "", samples)
    ratios = f"{live.cpu_s / whole_s:.2f}", f"{live.audio_s / live.cpu_s:.1f}"
    rows.append(["A monologue", "", "", live.delay, *ratios])
    header = ["", "ATWV", "Posted", "Delay: median / 95%", "CPU, times posted", "Times real time"]
    show("Live, beside the same audio posted", header, rows)


def peer(service, data, options):
    rows, systems = [], {"Phonotact": (ours, service), "faster-whisper": (peers, Peer())}
    for name in SETS:
        audio = dict(recordings(folder := data / name / options.split, every=PEER_EVERY))
        truth = Truth(folder, list(audio))
        for system, its in systems.items():
            told = calls(*its, truth.terms, audio)
            atwv, channels = truth.figures(told.hits).atwv, told.audio_s / told.cpu_s
            rows.append([name, system, f"{atwv:.3f}", told.delay, f"{channels:.1f}"])
    header = ["", "", "ATWV", "Delay: median / 95%", "Times real time"]
    show(f"One recording in {PEER_EVERY}, beside the usual streaming loop", header, rows)


def first_language(service, samples, candidates):
    """What has been told once `FIRST_S` of speech has come, to the next step; or None."""
    speech = np.flatnonzero(detect(samples).is_speech)
    if len(speech) * HOP < FIRST_S * RATE:
        return None
    last, language, n_sent = speech[round(FIRST_S * RATE / HOP) - 1] * HOP, "none", 0

    def blocks():
        nonlocal n_sent
        for n_sent in range(0, len(samples), TICK):
            yield samples[n_sent : n_sent + TICK]

    for event in service.listen(blocks(), sample_rate=RATE, candidates=candidates):
        if n_sent > last:
            break
        language = event.language if event.type == "language" else language
    return language


def language(service, data, options):
    trials = "lid/test-3s" if options.split == "test" else f"lid/{options.split}"
    through_g711 = [(own, telephone(s[: 4 * RATE])) for own, s in labelled(data / trials)[::2]]
    rows = []
    for name, clips in [(f"{trials}, through G.711", through_g711), ("Prompts", prompts())]:
        languages, rng = sorted({own for own, _ in clips}), random.Random(0)
        pairs = [[own, rng.choice([x for x in languages if x != own])] for own, _ in clips]
        told = [
            (pair[0], first_language(service, samples, sorted(pair)))
            for pair, (_, samples) in zip(pairs, clips, strict=True)
        ]
        told = [(own, named) for own, named in told if named]
        right, silent = np.mean([(own == named, named == "none") for own, named in told], axis=0)
        rows.append([name, len(told), f"{right:.1%}", f"{silent:.1%}"])
    title = f"The language, of two candidates, after {FIRST_S} s of speech"
    show(title, ["", "Clips", "Right", "Not told yet"], rows)


TABLES = {table.__name__: table for table in (posted, peer, language)}


def main(data, _scratch, options):
    with Service(Settings(recognizer=options.recognizer, threads=1)) as service:
        _, samples = next(recordings(data / "turns/dev"))
        ours(service, COMMON_WORDS, "", samples), service.find(COMMON_WORDS, audio=(samples, RATE))
        for name in options.tables or TABLES:
            TABLES[name](service, data, options)
