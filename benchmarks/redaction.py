"""What `redact: ["numbers"]` leaves of real digits, and how much other speech it takes.

`--tables dev` measures the sets that it was tuned on.
"""

import csv
from collections import defaultdict

import numpy as np

from benchmarks.clips import recordings
from benchmarks.conversation import DIGITS
from benchmarks.harness import show
from phonotact.archive import layout
from phonotact.archive import recordings as archive
from phonotact.audio.decode import decode
from phonotact.audio.degrade import telephone
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE
from phonotact.library import Service
from phonotact.settings import Settings
from phonotact.terms.ctc.packing import whole_posteriors

HEARD_SHARE = 0.01
"""A digit counts as heard if this much of its energy is left."""
SILENCED_SHARE = 0.001
"""A frame of 10 ms counts as silenced if no more than this of its energy is left."""
CARDS_IN_TALK = 12


def sentences(folder):
    """(id, samples, [(start, end), ...]) for each recording."""
    spans = defaultdict(list)
    with (folder / "sentences.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            spans[row["recording"]].append((float(row["start"]), float(row["end"])))
    return [(id_, samples, spans[id_]) for id_, samples in recordings(folder)]


def cut(samples, span):
    return samples[round(span[0] * RATE) : round(span[1] * RATE)].astype(np.float64)


def in_talk(cards, talk, n_digits):
    """Each group of digits between two sentences, brisk or slow, in noise, through G.711."""
    rng = np.random.default_rng(n_digits)
    spoken = [cut(samples, span) for _, samples, spans in talk for span in spans]
    groups = (
        (k, id_, samples, group)
        for k, (id_, samples, spans) in enumerate(cards[:CARDS_IN_TALK])
        for group in np.reshape(spans, (-1, n_digits, 2))
    )
    for k, id_, samples, group in groups:
        before, after = (spoken[j] for j in rng.integers(len(spoken), size=2))
        parts, placed = [], []
        for part in (before, *(cut(samples, span) for span in group), after):
            start_s = sum(map(len, parts)) / RATE
            placed.append((start_s, start_s + len(part) / RATE))
            pause_s = rng.uniform(0.02, 0.3 if k % 4 < 2 else 1.0)
            parts += [2000 * part / part.std(), np.zeros(round(pause_s * RATE))]
        call = np.concatenate(parts)
        call += rng.normal(0, 200, len(call))  # 20 dB under the speech
        yield id_, telephone(call.clip(-32767, 32767).astype(np.int16)), placed[1:-1]


def digits_left(service, calls):
    """The numbers of digits that were said, that can be heard, and that left a stored trace."""
    counts = np.zeros(3, int)
    for id_, samples, spans in calls:
        service.put_recording("cards", id_, audio=(samples, RATE))
        (kept,) = decode(service.audio("cards", id_)).channels
        hits = service.search("cards", DIGITS, recordings=[id_], min_score=0).hits
        with service._services.database.read() as connection:
            (channel,) = archive.load(connection, archive.find_collection(connection, "cards"), id_)
        lattice = layout.read_lattice(channel.head, channel.lattice)
        trace_s = np.r_[
            [(hit.start + hit.end) / 2 for hit in hits],
            (lattice.start_s + lattice.end_s)[lattice.label > 0] / 2,
            letter_times(whole_posteriors(channel.sounds, has_decoder=True)),
        ]
        for span in spans:
            left, whole = (np.square(cut(each, span)).sum() for each in (kept, samples))
            has_trace = ((span[0] <= trace_s) & (trace_s <= span[1])).any()
            counts += 1, left >= HEARD_SHARE * whole, has_trace
    return counts


def letter_times(posteriors):
    """Those of the rows whose best unit is a letter."""
    return posteriors.frame[posteriors.letters.argmin(axis=1) > 1] / 100


def silenced_share(service, calls):
    """Of the time inside the transcribers' sentences, with whatever real numbers they hold."""
    lost = total = 0
    for id_, samples, spans in calls:
        service.put_recording("cards", id_, audio=(samples, RATE))
        (kept,) = decode(service.audio("cards", id_)).channels
        n_frames = min(len(kept), len(samples)) // HOP
        left, whole = (
            np.square(each[: n_frames * HOP].reshape(-1, HOP), dtype=float).sum(axis=1)
            for each in (kept, samples)
        )
        time_s, (start_s, end_s) = np.arange(n_frames)[:, None] * HOP / RATE, np.transpose(spans)
        is_speech = ((start_s <= time_s) & (time_s < end_s)).any(axis=1) & (whole > 0)
        is_silenced = left <= SILENCED_SHARE * whole
        lost, total = lost + (is_speech & is_silenced).sum(), total + is_speech.sum()
    return lost / total


def main(data, _scratch, options):
    (part,) = options.tables or ["test"]
    service = Service(Settings())
    service.put_collection("cards", redact=["numbers"], keep_audio=True)
    cards, talk = (sentences(data / name / part) for name in ("cards", "accents"))
    sets = {"cards": cards} | {f"{n} digits in talk": in_talk(cards, talk, n) for n in (16, 4)}
    counts = {name: digits_left(service, calls) for name, calls in sets.items()}
    show("Digits", ["", "Said", "Audible", "Stored"], [[name, *n] for name, n in counts.items()])
    others = {"accents": talk}
    others |= {"meetings": sentences(data / "meetings/test")} if part == "test" else {}
    rows = [[name, f"{silenced_share(service, calls):.2%}"] for name, calls in others.items()]
    show("Other speech", ["", "Silenced"], rows)
