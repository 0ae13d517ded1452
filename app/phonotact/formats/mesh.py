"""SRILM's word meshes: `align` lines of words and posteriors, with times in `info` lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from phonotact.errors import FormatError, quoted
from phonotact.formats.confusion_network import Token, from_tokens, untimed
from phonotact.formats.options import ReadOptions
from phonotact.formats.text import integer, number, probability, rows
from phonotact.lattice import Lattice, Origin
from phonotact.lattice.labels import is_marker

_SKIPPED = ("reference", "hyps", "time", "transposterior", "wordconf")


@dataclass
class _Mesh:
    name: str | None = None
    n_bins: int | None = None
    mass: float = 1.0
    bins: dict[int, tuple[int, list[tuple[str, float]]]] = field(default_factory=dict)
    spans: dict[int, dict[str, tuple[float, float]]] = field(default_factory=dict)


def read(text: str, _options: ReadOptions) -> Iterator[Lattice]:
    mesh = _Mesh()
    for line, (keyword, *fields) in rows(text, comment="#"):
        kind = keyword.lower()
        if kind in ("name", "numaligns") and mesh.n_bins is not None:
            yield _lattice(mesh, line)
            mesh = _Mesh()
        if kind == "name" and fields:
            mesh.name = " ".join(fields)
        elif kind == "numaligns" and len(fields) == 1:
            mesh.n_bins = integer(fields[0], "numaligns", line)
        elif kind == "posterior" and len(fields) == 1:
            mesh.mass = number(fields[0], "the total posterior", line)
        elif kind == "align" and len(fields) % 2 and len(fields) > 1:
            pairs = zip(fields[1::2], fields[2::2], strict=True)
            words = [(word, probability(p, line, mesh.mass)) for word, p in pairs]
            mesh.bins[integer(fields[0], "the bin", line)] = line, words
        elif kind == "info" and len(fields) >= 4:
            start_s, length_s = (number(value, "a time", line) for value in fields[2:4])
            spans = mesh.spans.setdefault(integer(fields[0], "the bin", line), {})
            spans[fields[1]] = start_s, start_s + length_s
        elif kind not in _SKIPPED:
            raise FormatError(f"this {quoted(keyword)} line is not one of a word mesh", line=line)
    yield _lattice(mesh, None)


def _lattice(mesh: _Mesh, line: int | None) -> Lattice:
    if mesh.n_bins != len(mesh.bins) or max(mesh.bins, default=-1) >= len(mesh.bins):
        cause = f"numaligns is {mesh.n_bins}, but there are {len(mesh.bins)} bins. Is it cut short?"
        raise FormatError(cause, line=line)
    tokens, positions, reach_s, estimated = [], [], 0.0, False
    for position, (bin_line, words) in sorted(mesh.bins.items()):
        spans = mesh.spans.get(position, {})
        ranked = sorted(words, key=lambda pair: -pair[1])
        usual = next((spans[word] for word, _ in ranked if word in spans), (reach_s, reach_s))
        for word, p in words:
            # An empty word takes no time: the words around it say how long the pause is.
            span = (reach_s, reach_s) if is_marker(word) else spans.get(word, usual)
            estimated |= word not in spans and not is_marker(word)
            tokens.append(
                Token(word, *span, p, bin_line) if mesh.spans else untimed(word, position, p)
            )
            positions.append(position)
        reach_s = max(reach_s, usual[0])
    note = "Words with no `info` line were given their bin's times."
    notes = (note,) if estimated and mesh.spans else ()
    return from_tokens(tokens, Origin(mesh.name, timed=bool(mesh.spans), notes=notes), positions)
