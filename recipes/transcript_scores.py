"""The starter's transcripts part: the scores of long phrases and of words that sound alike.

faster-whisper transcribes `std/train` with whisper-base and a beam of 1. Every word of the
reference, and every run of its words, is a term.
"""

from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.clips import recordings
from benchmarks.faster_whisper_peer import Peer, as_file
from benchmarks.harness import ctm_texts
from phonotact.formats import nist
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.edit import as_words
from phonotact.models import saving
from phonotact.models.folder import load_once
from phonotact.network import fit_binary
from phonotact.terms.matchers.sound_alikes import SoundAlikeMatcher
from phonotact.terms.model import TranscriptModel
from phonotact.terms.training.scorers import UNFITTED
from phonotact.terms.transcript import Transcript

ABOUT = "Scores of long phrases and sound-alike words, from whisper-base's transcripts of English."
GROWTHS, MAX_WITNESSES = np.arange(0.05, 1.01, 0.05), range(4, 31, 2)
LONGEST_PHRASE = 10


def read_reference(folder):
    """By recording, its (word, start, end)."""
    reference = defaultdict(list)
    for word in nist.read_rttm((folder / "ref.rttm").read_text()):
        reference[word.channel[0]].append((word.text.lower(), word.start_s, word.end_s))
    return reference


def runs(words, n):
    return [words[k : k + n] for k in range(len(words) - n + 1)]


def said_at(words, n, moment_s):
    """The runs of n words that a hit with this middle would be right for."""
    near = (run for run in runs(words, n) if run[0][1] - 0.5 <= moment_s <= run[-1][2] + 0.5)
    return {tuple(word for word, *_ in run) for run in near}


def phrase_hits(reference, lattices, n):
    """For phrases of n words: each exact hit's typical confidence, length and truth; and the truth
    of each hit with one word wrong."""
    terms = {tuple(w for w, *_ in run) for words in reference.values() for run in runs(words, n)}
    but_for_one = defaultdict(set)
    for term, k in product(terms, range(n if n > 2 else 0)):
        but_for_one[term[:k], term[k + 1 :]].add(term)
    exact, misheard = [], []
    for recording, lattice in lattices.items():
        for arcs in runs(np.flatnonzero(lattice.label), n):
            written = tuple(lattice.symbols[label] for label in lattice.label[arcs])
            middle_s = (lattice.start_s[arcs[0]] + lattice.end_s[arcs[-1]]) / 2
            said = said_at(reference[recording], n, middle_s)
            if written in terms:
                exact.append((np.exp(np.log(lattice.posterior[arcs]).mean()), n, written in said))
            for k in range(n):
                others = but_for_one[written[:k], written[k + 1 :]] - {written}
                misheard += [term in said for term in others]
    return exact, misheard


def fit_sound_alikes(reference, lattices, texts):
    dictionary = load_once(None).terms.model.dictionary
    terms, features, is_real = list(map(dictionary.term, texts)), [], []
    for recording, lattice in lattices.items():
        transcript = Transcript.of(lattice)
        hits, rows = SoundAlikeMatcher(UNFITTED, dictionary).candidates(transcript, terms, "both")
        for label, start_s, end_s, row in zip(
            hits.label, hits.start_s, hits.end_s, rows, strict=True
        ):
            words = terms[label].words
            nearby = " ".join(word for part in transcript.around(start_s, end_s) for word in part)
            if f" {' '.join(words)} " not in f" {nearby} ":  # else it is found as words
                features.append(row)
                is_real.append(
                    words in said_at(reference[recording], len(words), (start_s + end_s) / 2)
                )
    return fit_binary(np.array(features), np.array(is_real), penalty=0.01)


def transcripts(folder, every):
    """By recording. A slice takes PocketSphinx's words, which spares installing faster-whisper."""
    if every > 1:
        return dict([*ctm_texts(folder / "words.ctm.gz").items()][::every])
    options = {"language": "en", "beam_size": 1, "temperature": 0.0}
    written = Peer().transcripts(recordings(folder), **options)
    return {id_: as_file(own) for id_, own in written.items() if own["words"]}


def build_transcripts(data, out, every=1):
    """Write the part into the model folder `out`, from one recording in `every`. Gives a report."""
    folder, lattices, exact, report = data / "std/train", {}, [], []
    for id_, text in transcripts(folder, every).items():
        (lattice,) = read(Output(text.encode(), ReadOptions()))
        lattices[id_] = as_words(lattice)
    reference = read_reference(folder)

    texts = {word for words in reference.values() for word, *_ in words if len(word) > 3}
    texts |= set(nist.read_kwlist((folder / "kwlist.xml").read_bytes()).terms.values())
    sound_alikes = fit_sound_alikes(reference, lattices, sorted(texts))

    for n in range(2, LONGEST_PHRASE + 1):
        found, misheard = phrase_hits(reference, lattices, n)
        exact += found
        if misheard:
            report.append(f"{n} words, of which one is wrong: {np.mean(misheard):.2f} are real")
    typical, n_words, is_real = np.array(exact).T

    def likelihood(model):
        probability = 0.995 * model.phrase_probability(typical, n_words)  # references err too
        return np.log(np.where(is_real, probability, 1 - probability)).sum()

    tried = (TranscriptModel(sound_alikes, g, most) for g, most in product(GROWTHS, MAX_WITNESSES))
    saving.save_transcripts(out, model := max(tried, key=likelihood), ABOUT)
    return [
        *report,
        f"Witnesses: {model.witness_growth:.2f} n (n + 1), up to {model.max_witnesses}",
    ]
