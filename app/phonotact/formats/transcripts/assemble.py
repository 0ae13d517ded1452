"""From a transcript's segments to one lattice for each channel of each recording."""

import heapq
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from phonotact import limits, work
from phonotact.errors import LimitError
from phonotact.formats.confusion_network import Token, from_choices
from phonotact.formats.transcripts import timing
from phonotact.formats.transcripts.pieces import join_pieces
from phonotact.formats.transcripts.segments import Segment, Word
from phonotact.lattice import Lattice, Origin, Turn
from phonotact.text.languages import language_code
from phonotact.text.loops import INVENTED, in_loops

MIN_CONFIDENCE = 0.05
"""A word that the recognizer chose has at least this, so that a search lists it."""

_MAIN_LANGUAGE_SHARE = 0.9
_MAX_ALIGNED_WORDS = 500
_NOISE = re.compile(r"<(?!unk>)[^<>]*>")

MASK = re.compile(
    r"\*{3}|[^\W\d]\*\*?[^\W\d]|^\w{0,2}\*\*\W*$|###"
    r"|^[\[<](?:PII|REDACTED|[Pp]rofanity|[A-Z]+(?:_[A-Z]+)*_(?:\d+|NAME|NUMBER))[\]>]"
)
"""What services write over profanity and personal details."""

_MASKED = "masked"

Run = tuple[Sequence[Token], float]
"""Words in a row, and the probability that they are the right choice."""


def assemble(
    segments: Sequence[Segment], recognizer: str | None, *, may_loop: bool
) -> Iterator[Lattice]:
    """`may_loop` is for recognizers that can get stuck and repeat themselves, as Whisper does."""
    timing.check_has_times(segments)
    channels: dict[tuple[str | None, str | None], list[Segment]] = defaultdict(list)
    has_channels = any(segment.channel not in (None, "1") for segment in segments)
    for segment in segments:
        if segment.words or segment.channel or not has_channels:
            channels[segment.recording, segment.channel if has_channels else None].append(segment)
    if len(channels) > limits.BATCH_ITEMS:
        raise LimitError(f"the file holds over {limits.BATCH_ITEMS:,} recordings")
    for (recording, channel), group in (channels or {(None, None): []}).items():
        yield _lattice(group, Origin(recording, channel, recognizer), may_loop=may_loop)


def _lattice(segments: list[Segment], origin: Origin, *, may_loop: bool) -> Lattice:
    stated = next((segment.language for segment in segments if segment.language), None)
    join_pieces(segments)
    changes = Counter[str]()
    texts = (word.text for segment in segments for word in segment.words)
    changes[_MASKED] = sum(not text.isalnum() and bool(MASK.search(text)) for text in texts)
    placed: list[tuple[Segment, list[Token]]] = []
    reached_s = 0.0
    for segment in work.paced(segments):
        segment.words = [w for w in segment.words if w.text and not _NOISE.fullmatch(w.text)]
        tokens = timing.timed(segment, reached_s, changes)
        if tokens or segment.alternatives:
            placed.append((segment, tokens))
        reached_s = max([reached_s, segment.end_s or 0.0, *(token.end_s for token in tokens)])
    if all(tokens for _, tokens in placed):
        placed.sort(key=lambda pair: pair[1][0].start_s)

    tokens = [token for _, run in placed for token in run]
    timing.check_unit(tokens, max((s.duration_s or 0.0 for s in segments), default=None))
    is_invented = [not segment.is_speech for segment, run in placed for _ in run]
    if may_loop:
        looping = in_loops([t.spelling for t in tokens], [t.end_s - t.start_s for t in tokens])
        is_invented = [a or b for a, b in zip(is_invented, looping, strict=True)]
    words = [(word, segment) for segment, _ in placed for word in segment.words]
    names = [word.speaker or segment.speaker for word, segment in words]
    number, speakers = _numbered(names)
    weighed = (
        token._replace(
            posterior=INVENTED if invented else max(token.posterior, MIN_CONFIDENCE),
            speaker=number[name],
        )
        for token, invented, name in zip(tokens, is_invented, names, strict=True)
    )
    blocks = [
        block for segment, run in placed for block in _blocks(segment, [next(weighed) for _ in run])
    ]

    languages = _turns(tokens, [language_code(w.language or s.language) for w, s in words])
    origin = replace(
        origin,
        language=_main_language(languages) if tokens else language_code(stated),
        languages=languages if len({turn.name for turn in languages}) > 1 else (),
        speakers=speakers if any(speakers) else (),
        notes=_notes(changes, sum(is_invented)),
    )
    do_overlap = len(speakers) > 1 and any(a.start_s > b.start_s for a, b in pairwise(tokens))
    return from_choices(_interleaved(blocks) if do_overlap else blocks, origin)


def _numbered(names: Sequence[str | None]) -> tuple[dict[str | None, int], tuple[str | None, ...]]:
    """The speaker of each name, and their names as first written. `ANN` and `Ann` are one."""
    number: dict[str | None, int] = {}
    known: dict[str | None, tuple[int, str | None]] = {}
    for name in dict.fromkeys(names):
        key = name and unicodedata.normalize("NFKC", name).casefold()
        shown = name and name[: limits.NAME_CHARACTERS]
        number[name], _ = known.setdefault(key, (len(known) + 1, shown))
    return number, tuple(shown for _, shown in known.values())


def _interleaved(blocks: Sequence[list[Run]]) -> list[list[Run]]:
    """All speakers' words in order of time, while each speaker's own stay in the file's order."""
    by_speaker: dict[int, list[tuple[float, int, list[Run]]]] = defaultdict(list)
    for place, block in enumerate(blocks):
        parts: list[list[Run]] = [block] if block[1:] else [[([t], 1.0)] for t in block[0][0]]
        for part in parts:
            if first := next((token for run, _ in part for token in run), None):
                by_speaker[first.speaker].append((first.start_s, place, part))
    return [part for *_, part in heapq.merge(*by_speaker.values(), key=lambda entry: entry[:2])]


def _blocks(segment: Segment, tokens: list[Token]) -> Iterator[list[Run]]:
    """The segment as choices in a row: among its N-best readings, or among each word's rivals."""
    if segment.alternatives:
        others = [(_timed_like(other, tokens), other.probability) for other in segment.alternatives]
        yield [(tokens, segment.probability), *others]
        return
    pairs = zip(segment.words, tokens, strict=True)
    for has_rivals, run in groupby(pairs, lambda pair: bool(pair[0].rivals)):
        if has_rivals:
            yield from (_rivals(word, token) for word, token in run)
        else:
            yield [([token for _, token in run], 1.0)]


def _rivals(word: Word, token: Token) -> list[Run]:
    """The rivals share no more than the word's own confidence leaves."""
    total = sum(confidence for _, confidence in word.rivals)
    scale = min((1 - token.posterior) / total, 1.0) if total else 0.0
    rivals = [token._replace(spelling=text, posterior=scale * p) for text, p in word.rivals]
    return [([choice], 1.0) for choice in (token, *rivals) if choice.posterior > 0]


def _timed_like(reading: Segment, best: Sequence[Token]) -> list[Token]:
    """An alternative's words. If they have no times, they take those of the best reading.

    Services name the speakers of the best reading only, so each word takes the one who spoke then.
    """
    words = list(reading.words)
    if best and all(word.start_s is None for word in words):
        reading.start_s, reading.end_s = best[0].start_s, best[-1].end_s
        if max(len(words), len(best)) <= _MAX_ALIGNED_WORDS:
            theirs, ours = [t.spelling.lower() for t in best], [w.text.lower() for w in words]
            for at_best, at, n in SequenceMatcher(None, theirs, ours).get_matching_blocks():
                words[at : at + n] = [
                    Word(t.spelling, t.start_s, t.end_s, t.posterior)
                    for t in best[at_best : at_best + n]
                ]
    starts_s, speakers = [t.start_s for t in best[1:]], [t.speaker for t in best] or [1]
    return [
        token._replace(speaker=speakers[bisect_right(starts_s, token.start_s)])
        for token in timing.timed(replace(reading, words=words), 0.0, Counter())
    ]


def _turns(tokens: Sequence[Token], names: Sequence[str | None]) -> tuple[Turn, ...]:
    """One turn for each run of words in the same language."""
    turns = []
    for name, pairs in groupby(zip(names, tokens, strict=True), lambda pair: pair[0]):
        run = [token for _, token in pairs]
        if name is not None:
            end_s = max(token.end_s for token in run)
            turns.append(Turn(run[0].start_s, end_s, name[: limits.NAME_CHARACTERS]))
    return tuple(turns)


def _main_language(turns: Sequence[Turn]) -> str | None:
    """None where the file names no language, or several of which none has nearly all the speech."""
    length_s: dict[str, float] = defaultdict(float)
    for turn in turns:
        length_s[turn.name] += turn.end_s - turn.start_s
    least_s = _MAIN_LANGUAGE_SHARE * sum(length_s.values())
    return next((name for name, total_s in length_s.items() if total_s >= least_s), None)


def _notes(changes: Counter[str], n_invented: int) -> tuple[str, ...]:
    notes = [
        (changes[timing.ESTIMATED], "had no times, so theirs are estimates."),
        (changes[timing.MOVED], "were timed outside their segment, and were moved into it."),
        (changes[_MASKED], "are masked, as in f*** or [PII], so no term can be found there."),
        (n_invented, "are in a loop, or in a segment marked as no speech, so none is a yes."),
    ]
    return tuple(f"{count} of the words {what}" for count, what in notes if count)
