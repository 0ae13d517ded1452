"""HTK's Standard Lattice Format, as HTK, SRILM, Kaldi, PocketSphinx and Sphinx4 write it.

When words are on nodes, HTK, SRILM and Kaldi give a node the time at which its word ends, so a
link carries the word of the node it enters. PocketSphinx and Sphinx4 give the time at which it
starts, so a link carries the word of the node it leaves.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phonotact.arrays import FloatArray, IntArray
from phonotact.errors import FormatError, InputError
from phonotact.formats import slf_syntax as slf
from phonotact.formats.graph import Graph, intern
from phonotact.formats.options import ReadOptions
from phonotact.formats.scan import spellings
from phonotact.formats.slf_syntax import Section
from phonotact.formats.text import integer, number, recording_id
from phonotact.lattice import EMPTY, Lattice, Origin

POCKETSPHINX = "pocketsphinx"

_PRODUCER = re.compile(
    r"^[ \t]*#.*?(?:by\s+pocketsphinx|recognizer:\s+(\S+))", re.IGNORECASE | re.MULTILINE
)

LAST_WORD_S = 0.3
"""The length given to a word on the last node, where the Sphinx dialects leave no end time."""

_MERGED_S = 0.1
"""Sphinx4 merges nodes whose times are near, which can turn a short link backwards."""

_MAX_FLOW = 1.25
"""PocketSphinx's rounding lets a node's posteriors sum to a little over 1, but not to this."""


def read(text: str, options: ReadOptions) -> Iterator[Lattice]:
    named = _PRODUCER.search(text[:2000])
    recognizer = named and (named[1] or POCKETSPHINX)
    for section in slf.sections(text):
        yield _lattice(section, options, recognizer)


def _lattice(section: Section, options: ReadOptions, recognizer: str | None) -> Lattice:
    if "S" in section.header:
        cause = "sub-lattices belong to grammars and are not read. Expand them with HBuild"
        raise FormatError(cause, line=section.header["S"].line)
    nodes, links = _checked_nodes(section), section.links
    source, target = (_link_ends(links, column, nodes.shape[1]) for column in (slf.START, slf.END))
    if "dir" in section.header and section.header["dir"].value == "b":
        options = replace(options, node_time=options.node_time or "start")

    spans = np.hstack([nodes[slf.WORD :], links[slf.WORD :]])
    spelling, distinct = spellings(section.data, *spans)
    labels, symbols = intern(slf.unescape_all(distinct))
    node_label, link_label = np.split(labels[spelling], [nodes.shape[1]])
    starts_words = node_label.any() and _node_time(section, options, recognizer) == "start"
    owner = source if starts_words else target
    label = np.where(links[slf.WORD_END] > links[slf.WORD], link_label, node_label[owner])
    graph = Graph(source, target, nodes.shape[1], label, symbols, links[slf.LINE].astype(np.int64))
    posterior = _posteriors(section, graph, nodes, owner, options)

    node_s = nodes[slf.TIME] * _setting(section, "tscale", 1.0)
    timed = not np.isnan(node_s).all()
    if timed and np.isnan(node_s).any():
        line = int(nodes[slf.LINE, np.isnan(node_s).argmax()])
        raise FormatError("this node has no time (t=), though others have", line=line)
    name = recording_id(section.header["U"].value) if "U" in section.header else None
    origin = Origin(recording=name, recognizer=recognizer, timed=timed)
    times = (node_s[source], node_s[target]) if timed else graph.nominal_times()
    if starts_words:
        backwards_s = times[0] - times[1]
        times = times[0], np.where((backwards_s > 0) & (backwards_s < _MERGED_S), *times)
    acoustic = np.nan_to_num(links[slf.ACOUSTIC]) * math.log(_setting(section, "base", math.e) or 1)
    lattice = graph.lattice(times, posterior, origin, acoustic=acoustic)

    # The word on the outermost node is on no link.
    outer = _terminal(section, graph, "end" if starts_words else "start", must=False)
    if outer is None or node_label[outer] == EMPTY or not lattice.n_arcs:
        return lattice
    return _with_outer_word(lattice, node_label[outer], last=bool(starts_words))


def _setting(section: Section, name: str, default: float) -> float:
    if name not in section.header:
        return default
    value, line = section.header[name]
    setting = number(value, f"{name}=", line)
    if (setting < 0 and name != "wdpenalty") or (name, setting) in [("base", 1), ("tscale", 0)]:
        raise FormatError(f"{name}= cannot be {setting:g}", line=line)
    return setting


def _checked_nodes(section: Section) -> FloatArray:
    """The node table in order of id, once the header's counts are seen to be true."""
    for name, what, table in [("N", "nodes", section.nodes), ("L", "links", section.links)]:
        if name not in section.header:
            raise FormatError(f"the header does not give the number of {what} ({name}=)", line=1)
        value, line = section.header[name]
        declared, found = integer(value, f"{name}=", line), table.shape[1]
        if declared != found:
            hint = ". Is it cut short?" if found < declared else ""
            cause = f"the header declares {declared} {what}, but the file has {found}{hint}"
            raise FormatError(cause, line=line)
    nodes = section.nodes[:, np.argsort(section.nodes[slf.ID], kind="stable")]
    wrong = nodes[slf.ID] != np.arange(nodes.shape[1])
    if wrong.any():
        cause = f"nodes must be numbered from 0 to {nodes.shape[1] - 1}, each once"
        raise FormatError(cause, line=int(nodes[slf.LINE, wrong.argmax()]))
    return nodes


def _link_ends(links: FloatArray, column: int, n_nodes: int) -> IntArray:
    node: FloatArray = links[column]
    wrong = ~((node >= 0) & (node < n_nodes) & (node == np.floor(node)))
    if wrong.any():
        link, name = wrong.argmax(), "S=" if column == slf.START else "E="
        cause = f"the link has {name}{node[link]:g}, but the header declares {n_nodes} nodes"
        if np.isnan(node[link]):
            cause = f"the link has no {name}. Is the file cut short?"
        raise FormatError(cause, line=int(links[slf.LINE, link]))
    return node.astype(np.int32)


def _node_time(section: Section, options: ReadOptions, recognizer: str | None) -> str:
    if options.node_time:
        return options.node_time
    if recognizer == POCKETSPHINX or _setting(section, "base", 0) == 1.0001:
        return "start"
    # PocketSphinx's lattice without its comment: posteriors, no l=, and nodes numbered backwards.
    unscored = np.isnan(section.links[slf.LANGUAGE]).all()
    if unscored and _setting(section, "start", 0) > _setting(section, "end", math.inf):
        raise InputError(
            "this looks like PocketSphinx's lattice without its first comment, so a node's time "
            "could be the start or the end of its word. Give `node_time`: `start` for "
            "PocketSphinx and Sphinx4, `end` for HTK, SRILM and Kaldi",
            needs="node_time",
        )
    return "end"


def _terminal(section: Section, graph: Graph, name: str, *, must: bool = True) -> int | None:
    """The `start` or `end` node: the header's, or the only one that links only leave or enter."""
    if name in section.header:
        value, line = section.header[name]
        if (node := integer(value, f"{name}=", line)) >= graph.n_nodes:
            raise FormatError(f"{name}={node}, but there are {graph.n_nodes} nodes", line=line)
        return node
    here, there = (graph.source, graph.target) if name == "start" else (graph.target, graph.source)
    is_open = np.zeros(graph.n_nodes, np.bool_)
    is_open[here] = True
    is_open[there] = False
    if is_open.sum() == 1:
        return int(is_open.argmax())
    if must:
        raise FormatError(f"{is_open.sum()} nodes could be the {name}. Name it with {name}=")
    return None


def _posteriors(
    section: Section, graph: Graph, nodes: FloatArray, owner: IntArray, options: ReadOptions
) -> FloatArray:
    """The file's own `p=` where it has them, else forward-backward over its scores."""
    graph.order  # noqa: B018 - a cycle explains the other faults, so look for one first
    stated: FloatArray = section.links[slf.POSTERIOR]
    if not len(stated):
        return stated.copy()
    columns = slice(slf.ACOUSTIC, slf.PRONUNCIATION + 1)
    scores = section.links[columns]
    if not np.isnan(nodes[columns]).all():
        scores = np.where(np.isnan(scores), nodes[columns][:, owner], scores)
    has_acoustic, has_language = (not np.isnan(column).all() for column in scores[:2])
    if not np.isnan(stated).all() and not (has_language and options.acoustic_scale is not None):
        graph.refuse(np.isnan(stated), "this link has no p=, though others have. Is it cut short?")
        graph.refuse((stated < 0) | (stated > _MAX_FLOW), "p= is not a probability")
        if np.bincount(graph.source, stated).max() <= _MAX_FLOW:
            return stated.copy()
        if not has_language:
            raise InputError(
                f"{'every p= is 1' if (stated == 1).all() else 'the p= at a node sum to over 1'}, "
                "so they are not posteriors. With PocketSphinx, call get_prob() or hyp() before "
                "write_htk()"
            )
    if has_acoustic and not has_language and graph.has_choices and options.acoustic_scale is None:
        raise InputError(
            "the lattice has neither posteriors (p=) nor language-model scores (l=), so its "
            "alternatives cannot be ranked. Export it with them (HVite -q tvaldr), or give "
            "`acoustic_scale` to rank by the acoustic scores alone",
            needs="acoustic_scale",
        )
    first, last = (_terminal(section, graph, name) or 0 for name in ("start", "end"))
    return graph.posteriors(_log_weights(section, graph, scores, options), first, last)


def _log_weights(
    section: Section, graph: Graph, scores: FloatArray, options: ReadOptions
) -> FloatArray:
    """HTK's link total over `lmscale`, without which the best path would take everything."""
    base, penalty = _setting(section, "base", math.e), _setting(section, "wdpenalty", 0.0)
    lm_scale = _setting(section, "lmscale", 1.0) or 1.0
    if base == 0:
        graph.refuse(np.fmin.reduce(scores) < 0, "base=0 means probabilities, but this is negative")
        scores = np.log(np.maximum(scores, 1e-300))
        penalty = math.log(penalty) if penalty > 0 else 0
    else:
        scores, penalty = scores * math.log(base), penalty * math.log(base)
    acoustic, language, pronunciation = np.nan_to_num(scores)
    scale = options.acoustic_scale
    if scale is None:
        from_kaldi = "lmscale" not in section.header and b"\tv=0.000000\t" in section.data
        scale = _setting(section, "acscale", 1.0) / lm_scale
        if from_kaldi and acoustic.any() and graph.has_choices:
            scale = options.need_acoustic_scale()
    others = pronunciation * _setting(section, "prscale", 1.0) + penalty * (graph.label != EMPTY)
    return np.asarray(scale * acoustic + language + others / lm_scale)


def _with_outer_word(lattice: Lattice, label: int, *, last: bool) -> Lattice:
    """Add an arc after the last node, or one from time 0 to the first."""
    if last:
        at, node, shift = lattice.n_arcs, lattice.n_nodes - 1, 0
        span = (lattice.duration_s, lattice.duration_s + LAST_WORD_S)
        mass = lattice.node_posterior[-1]
        lattice = lattice.noting(f"The last word has no end time. It was given {LAST_WORD_S} s.")
    else:
        at, node, shift = 0, 0, 1
        span, mass = (0.0, lattice.start_s[0]), lattice.node_posterior[0]
    return replace(
        lattice,
        source=np.insert(lattice.source + shift, at, node),
        target=np.insert(lattice.target + shift, at, node + 1),
        label=np.insert(lattice.label, at, label),
        start_s=np.insert(lattice.start_s, at, span[0]),
        end_s=np.insert(lattice.end_s, at, span[1]),
        posterior=np.insert(lattice.posterior, at, mass),
        node_posterior=np.insert(lattice.node_posterior, node + 1 if last else 0, mass),
        acoustic=None if lattice.acoustic is None else np.insert(lattice.acoustic, at, 0.0),
    )
