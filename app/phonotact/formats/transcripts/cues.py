"""From timed lines of text to words, without their markup, sounds and speakers' labels."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phonotact.formats.transcripts.assemble import MASK
from phonotact.formats.transcripts.segments import Segment, Word

_WORD_TIME = re.compile(r"<(?:(\d{1,4}):)?(\d\d):(\d\d\.\d{3})>")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]++)>")
_SOUND = re.compile(r"\[[^\[\]]*\]|^\s*+\([^()]*\)\s*+$")
_BLEEP = re.compile(r"\[\s*+(?:_++|bleep|censored|redacted)\s*+\]", re.IGNORECASE)

_NEW_TURN = re.compile(r"\s*+(?:>>|&gt;&gt;|[-\u2013\u2014](?!\d))\s*+")
_ROLE = (
    r"(?:speaker|spk)[ _-]?\w{1,3}|channel \d+|agent|caller|customer|operator|interviewer|narrator"
)
_SURE_LABEL = re.compile(
    rf"\s*+(?:\[([^\[\]]{{1,40}})\]:|[\[(]({_ROLE})[\])]:?|({_ROLE}) ?:)(?:\s|$)", re.IGNORECASE
)
_LABEL = re.compile(r"\s*+([^\W_][\w .'\u2019-]{0,39}?)(?: \([^()]{1,40}\))? ?(?::(?:\s|$)|\uff1a)")
_MAX_NAME_WORDS = 3


class Cue(NamedTuple):
    start_s: float
    end_s: float
    lines: list[str]
    """With their markup."""
    speaker: str | None = None
    """Where the file has a field for it."""

    @property
    def plain(self) -> list[str]:
        return [" ".join(plain(_WORD_TIME.sub("", line)).split()) for line in self.lines]


def plain(line: str) -> str:
    return html.unescape(_MARKUP.sub("", line))


def segments_of(cues: Sequence[Cue]) -> list[Segment]:
    """A segment for each cue that has words. A label names the speaker until the next turn."""
    names, labelled, segments = _names(cues), None, []
    for cue in cues:
        words: list[Word] = []
        voice = cue.speaker
        start_s = cue.start_s if _WORD_TIME.search("".join(cue.lines)) else None
        for marked in cue.lines:
            if tag := _VOICE.search(marked):
                voice, labelled = html.unescape(tag[1]).strip(), None
            line, is_new_turn = _bare(marked)
            label = _SURE_LABEL.match(line)
            if not label and (named := _LABEL.match(line)) and named[1] in names:
                label = named
            if label:
                labelled, line = next(filter(None, label.groups())), line[label.end() :]
            elif is_new_turn:
                labelled = None
            for time_s, text in _timed_runs(line):
                start_s = start_s if time_s is None else time_s
                for spelling in spoken_words(text):
                    words.append(Word(spelling, start_s, speaker=voice or labelled))
                    start_s = None
        if words:
            speakers = {word.speaker for word in words}
            speaker = speakers.pop() if len(speakers) == 1 else None
            segments.append(Segment(words, cue.start_s, cue.end_s, speaker))
    return segments


def _bare(line: str) -> tuple[str, bool]:
    """The line without markup or the dash of a new turn, and whether it had that dash."""
    line = _MARKUP.sub("", line)
    dash = _NEW_TURN.match(line)
    return (line[dash.end() :], True) if dash else (line, False)


def _names(cues: Sequence[Cue]) -> set[str]:
    """The speakers among what stands before a colon at the start of a line.

    Speech has colons too, as in "Remember: press one". So it takes two labels, and a pattern: the
    first cue has one, a quarter of the cues have, or two names recur. Capitals need no pattern.
    """
    labels = [
        [found[1] for line in cue.lines if (found := _LABEL.match(_bare(line)[0]))]
        for cue in cues
        if cue.speaker is None and not any(map(_VOICE.search, cue.lines))
    ]
    counts = Counter(label for of_cue in labels for label in of_cue)
    if counts.total() > max(0.8 * len(labels), 1):  # throughout, as in Zoom's: any name will do
        return set(counts)
    names = {label: n for label, n in counts.items() if _may_be_name(label)}
    n_labels = sum(names.values())
    if n_labels > 1 and (names.keys() & labels[0] or 4 * n_labels >= len(labels)):
        return set(names)
    recurring = {name for name, n in names.items() if n > 1}
    return set(names) if len(recurring) > 1 else {name for name in names if name.isupper()}


def _may_be_name(label: str) -> bool:
    words = label.split()
    is_capitalised = not words[0].islower() and not words[-1].islower()
    return len(words) <= _MAX_NAME_WORDS and is_capitalised and not label[0].isdigit()


def spoken_words(text: str) -> list[str]:
    """Without sounds in brackets, and without punctuation that stands alone."""
    text = _BLEEP.sub(" **** ", html.unescape(text))
    text = _SOUND.sub(lambda sound: sound[0] if MASK.match(sound[0]) else " ", text)
    return [
        word
        for word in text.split()
        if any(map(str.isalnum, word)) or word in "&%$€£" or MASK.search(word)
    ]


def _timed_runs(line: str) -> Iterator[tuple[float | None, str]]:
    """The line cut at WebVTT's word times. Each run of text has the time that precedes it."""
    opening, *rest = _WORD_TIME.split(line)
    yield None, opening
    for hours, minutes, seconds, text in zip(*[iter(rest)] * 4, strict=True):
        yield 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds), text
