"""Test data: small lattices with their brute-force answers, and made-up languages."""

import math
from collections import Counter

import numpy as np
from hypothesis import strategies as st

from phonotact.bundled import EXAMPLES
from phonotact.formats import write
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.lattice.posteriors import best_arcs


def slf(times, arcs):
    """HTK's dialect. `arcs` are (source, target, word or "", weight)."""
    lines = ["VERSION=1.0", f"start=0 end={len(times) - 1}", f"N={len(times)} L={len(arcs)}"]
    lines += [f"I={node} t={time:.2f}" for node, time in enumerate(times)]
    lines += [
        f"J={k} S={source} E={target} W={word or '!NULL'} l={math.log(weight):.12f}"
        for k, (source, target, word, weight) in enumerate(arcs)
    ]
    return "\n".join(lines) + "\n"


def read_one(data, **options):
    (lattice,) = read(Output(data, ReadOptions(**options)))
    return lattice


def make_lattice(arcs, times=None):
    """By default, node n is at n / 10 seconds."""
    return read_one(slf(times or [n / 10 for n in range(max(a[1] for a in arcs) + 1)], arcs))


def spoken(lattice):
    """(word, start, end, posterior) of each arc with a word, in order of time."""
    columns = (
        lattice.label,
        lattice.start_s.round(3),
        lattice.end_s.round(3),
        lattice.posterior.round(3),
    )
    rows = [
        (lattice.symbols[k], *rest)
        for k, *rest in zip(*(c.tolist() for c in columns), strict=True)
        if k
    ]
    return sorted(rows, key=lambda row: (row[1], row[0]))


@st.composite
def graphs(draw, words=("a", "b", "c", "")):
    """(times, arcs) of a random lattice that has at least one whole path."""
    n = draw(st.integers(2, 7))
    steps = draw(st.lists(st.sampled_from([0.1, 0.2, 0.3, 0.6]), min_size=n - 1, max_size=n - 1))
    pairs = st.tuples(st.integers(0, n - 1), st.integers(0, n - 1)).filter(lambda p: p[0] != p[1])
    ends = [(k, k + 1) for k in range(n - 1)] + [
        sorted(p) for p in draw(st.lists(pairs, max_size=7))
    ]
    arcs = [
        (a, b, draw(st.sampled_from(words)), draw(st.sampled_from([0.3, 0.5, 1.0])))
        for a, b in ends
    ]
    return np.cumsum([0, *steps]).round(2).tolist(), draw(st.permutations(arcs))


def paths(times, arcs):
    """Every whole path, as (probability, [(word, start, end), ...])."""

    def onward(node):
        if node == len(times) - 1:
            yield 1.0, []
        for source, target, word, weight in arcs:
            if source == node:
                for rest, words in onward(target):
                    yield weight * rest, [(word, times[source], times[target]), *words]

    found = list(onward(0))
    total = sum(weight for weight, _ in found)
    return [(weight / total, words) for weight, words in found]


def brute_force(times, arcs, phrase):
    """The posterior of each (start, end) at which the phrase is said."""
    posterior = Counter()
    for probability, path in paths(times, arcs):
        words = [arc for arc in path if arc[0]]
        for k in range(len(words) - len(phrase) + 1):
            run = words[k : k + len(phrase)]
            gaps = [run[j + 1][1] - run[j][2] for j in range(len(run) - 1)]
            if [word for word, _, _ in run] == list(phrase) and all(gap < 0.501 for gap in gaps):
                posterior[run[0][1], run[-1][2]] += probability
    return posterior


def ctm(text, recording="call", channel="1", start=0.0, step=0.3, confidence=""):
    return "".join(
        f"{recording} {channel} {start + k * step:.2f} {step:.2f} {word} {confidence}\n"
        for k, word in enumerate(text.split())
    )


def example(name):
    return (EXAMPLES / name).read_bytes()


PHONES = ["a", "e", "i", "o", "u", "p", "t", "k", "s", "S", "m", "n"]


def speak(language, n_phones, seed, channel=0):
    """Phones from a made-up language: a Markov chain that the name fixes. A channel swaps some."""
    chain = np.random.default_rng(list(language.encode())).dirichlet(
        [0.5] * len(PHONES), len(PHONES)
    )
    rng, said = np.random.default_rng([seed, *language.encode()]), [0]
    for _ in range(n_phones):
        said.append(rng.choice(len(PHONES), p=chain[said[-1]]))
    return " ".join(PHONES[(k + channel) % len(PHONES)] for k in said[1:])


def embed(language, seed):
    """A vector from a made-up acoustic model."""
    centre = np.random.default_rng(list(language.encode())).standard_normal(16)
    return (1000 * (centre + np.random.default_rng(seed).standard_normal(16))).round(1).tolist()


def language_folder(folder, languages, n_each, seed, recognizers=("one", "two"), vectors=False):
    folder.mkdir(parents=True)
    ids = [
        (f"{language}{seed}-{k}", language, 1000 * seed + k)
        for language in languages
        for k in range(n_each)
    ]
    (folder / "utt2lang").write_text("".join(f"{id_} {language}\n" for id_, language, _ in ids))
    (folder / "utt2spk").write_text(
        "".join(f"{id_} {language}{k // 2}\n" for id_, language, k in ids)
    )
    for number, name in enumerate(recognizers):
        lines = (
            ctm(speak(language, 60, k + 500 * number), id_, step=0.08) for id_, language, k in ids
        )
        (folder / f"{name}.ctm").write_text("".join(lines))
    if vectors:
        rows = (
            f"{id_}  [ {' '.join(map(str, embed(language, k)))} ]\n" for id_, language, k in ids
        )
        (folder / "xvector.txt").write_text("".join(rows))
    return folder


def mixed_folder(folder):
    """Six copies of the example call, with its English labelled `xx`, and letters as phones."""
    (folder / "words").mkdir(parents=True)
    lattice, names = read_one(example("call.words.slf.gz")), [f"r{k}" for k in range(6)]
    for name in names:
        text = "".join(write.slf([lattice])).replace("UTTERANCE=call", "")
        (folder / "words" / f"{name}.slf").write_text(text)
    spans = [(0, 7.3, "xx"), (7.3, 19.2, "es"), (19.2, 26, "XX")]
    rows = [
        f"{name}\t{a}\t{b}\t{language}\t{name}{language}\n"
        for name in names
        for a, b, language in spans
    ]
    (folder / "languages.tsv").write_text("".join(rows))
    path = lattice.select(best_arcs(lattice))
    said = [
        (path.symbols[k], a, b - a)
        for k, a, b in zip(path.label, path.start_s, path.end_s, strict=True)
        if k and not 7.3 < a < 19.2
    ]
    lines = [
        f"LEXEME {name} 1 {a:.2f} {d:.2f} {word} lex {name} <NA>\n"
        for name in names
        for word, a, d in said
    ]
    (folder / "ref.rttm").write_text("".join(lines))
    words = sorted(word for word in lattice.symbols if word.isalpha())
    (folder / "lexicon.txt").write_text("".join(f"{word} {' '.join(word)}\n" for word in words))
    return folder
