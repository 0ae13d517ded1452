"""Fit the constants that score phrases and sound-alike words in a transcript.

    python -m recipes.transcript_scores DATA/std/train TRANSCRIPTS

`TRANSCRIPTS` has a recognizer's JSON for each recording, as `write_transcripts` in
`benchmarks/transcripts.py` makes it. The constants are from whisper-base with a beam of 1.
Every word of the reference, and every run of its words, serves as a term.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from phonotact.formats import nist
from phonotact.formats.folders import read_path
from phonotact.formats.options import ReadOptions
from phonotact.lattice.edit import as_words
from phonotact.models.folder import load_once
from phonotact.terms.sound_alikes import candidates
from phonotact.terms.transcript import Transcript


def read_reference(folder):
    """By recording, its (word, start, end)."""
    reference = defaultdict(list)
    for fields in map(str.split, (folder / "ref.rttm").read_text().splitlines()):
        if fields[0] == "LEXEME":
            start_s = float(fields[3])
            reference[fields[1]].append((fields[5].lower(), start_s, start_s + float(fields[4])))
    return reference


def runs(words, n):
    return [words[k : k + n] for k in range(len(words) - n + 1)]


def said_at(words, n, moment_s):
    """The runs of n words that a hit with this middle would be right for."""
    near = (run for run in runs(words, n) if run[0][1] - 0.5 <= moment_s <= run[-1][2] + 0.5)
    return {tuple(word for word, *_ in run) for run in near}


def fit_phrases(reference, lattices, n):
    """The witnesses in `phrase_probability`, and how often one wrong word hid the term."""
    terms = {tuple(w for w, *_ in run) for words in reference.values() for run in runs(words, n)}
    but_for_one = defaultdict(set)
    for term in terms:
        for k in range(n):
            but_for_one[term[:k], term[k + 1 :]].add(term)
    exact, misheard = [], []
    for lattice in lattices:
        for arcs in runs(np.flatnonzero(lattice.label), n):
            written = tuple(lattice.symbols[label] for label in lattice.label[arcs])
            middle_s = (lattice.start_s[arcs[0]] + lattice.end_s[arcs[-1]]) / 2
            said = said_at(reference[lattice.origin.recording], n, middle_s)
            if written in terms:
                exact.append((np.exp(np.log(lattice.posterior[arcs]).mean()), written in said))
            for k in range(n if n > 2 else 0):
                misheard += [
                    t in said for t in but_for_one[written[:k], written[k + 1 :]] - {written}
                ]
    (typical, is_real), tried = np.array(exact).T, np.arange(1, 30, 0.25)[:, None]
    probability = 0.995 * (1 - (1 - typical) ** tried)
    likelihood = np.log(np.where(is_real, probability, 1 - probability)).sum(axis=1)
    return tried[likelihood.argmax(), 0], np.mean(misheard) if misheard else np.nan


def fit_sound_alikes(reference, lattices, texts):
    dictionary = load_once(None).terms.model.dictionary
    terms, features, is_real = list(map(dictionary.term, texts)), [], []
    for lattice in lattices:
        transcript = Transcript.of(lattice)
        spans, found = candidates(dictionary, transcript, terms)
        for label, start_s, end_s, row in zip(*spans[:3], found, strict=True):
            words = terms[label].words
            nearby = " ".join(word for part in transcript.around(start_s, end_s) for word in part)
            if f" {' '.join(words)} " not in f" {nearby} ":  # else it is found as words
                said = said_at(
                    reference[lattice.origin.recording], len(words), (start_s + end_s) / 2
                )
                features.append(row)
                is_real.append(words in said)
    return LogisticRegression(C=100, max_iter=1000).fit(features, is_real)


def main(folder, transcripts):
    reference = read_reference(folder)
    lattices = [as_words(lattice) for lattice in read_path(transcripts, ReadOptions())]
    for n in range(1, 8):
        n_witnesses, share = fit_phrases(reference, lattices, n)
        print(f"{n} words: {n_witnesses:g} witnesses; {share:.2f} real with one word wrong")
    texts = {word for words in reference.values() for word, *_ in words if len(word) > 3}
    texts |= set(nist.read_kwlist((folder / "kwlist.xml").read_bytes()).terms.values())
    fitted = fit_sound_alikes(reference, lattices, sorted(texts))
    print("Sound-alike words:", fitted.coef_[0].round(2), fitted.intercept_[0].round(2))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
