"""A recording as SubRip, WebVTT or plain text."""

import html
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from rich.cells import cell_len

from phonotact.responses.annotations import Annotation, Document, one_line
from phonotact.services.sentences import Words, break_merit, divided, sentences, spaced

_LINE_WIDTH = 42
_SHORTEST_MS, _LONGEST_MS, _MS_A_CHARACTER = 1000, 7000, 60
"""The usual rules of subtitling, with two lines to a cue. A Chinese character is two wide."""


def as_subrip(document: Document) -> str:
    """SubRip has no field for a voice, so its name begins the cue's text."""
    import pysubs2  # noqa: PLC0415 - it takes longer to import than most files take to write

    file = pysubs2.SSAFile()
    for cue in _cues(document, shows_voice=True):
        # Nor can it escape anything, so what players would take for markup is made to differ.
        text = cue.attributed.translate(str.maketrans("<>{}\\", "‹›()\uff3c"))
        file.append(pysubs2.SSAEvent(cue.start_ms, cue.end_ms, text))
    return file.to_string("srt")


def as_webvtt(document: Document) -> str:
    blocks, escaped = ["WEBVTT\n"], partial(html.escape, quote=False)
    for cue in _cues(document, shows_voice=False):
        text = escaped(cue.text)
        if cue.language:
            text = f"<lang {escaped(cue.language)}>{text}</lang>"
        if cue.voice:
            text = f"<v {escaped(cue.voice)}>{text}"
        blocks.append(f"{_clock(cue.start_ms)} --> {_clock(cue.end_ms)}\n{text}\n")
    return "\n".join(blocks)


def as_text(document: Document) -> str:
    """A line for each sentence; and for each hit, with its time and the words around it."""
    lines = [
        (each, each.attributed) for each in map(Annotation.of_words, sentences(document.words))
    ]
    for hit in document.hits:
        each = Annotation.of_hit(hit)
        lines.append((each, f"[{_clock(each.start_ms)}] {each.attributed} {one_line(hit.context)}"))
    return "".join(f"{line}\n" for _, line in sorted(lines))


def _cues(document: Document, *, shows_voice: bool) -> list[Annotation]:
    """In order of time. A short one stays until it can be read, or until the next begins."""
    cues = list(map(Annotation.of_hit, document.hits))
    for sentence in sentences(document.words):
        voice = Annotation.of_words(sentence[:1]).voice * shows_voice
        cues += _sentence_cues(
            sentence, min(cell_len(f"{voice}: "), _LINE_WIDTH // 2) * bool(voice)
        )
    cues.sort()
    last_ms = round(1000 * document.duration_s) or 2**53
    for k, cue in enumerate(cues):
        read_ms = cue.start_ms + max(_SHORTEST_MS, _MS_A_CHARACTER * cell_len(cue.text))
        next_ms = cues[k + 1].start_ms if k + 1 < len(cues) else last_ms
        end_ms = max(cue.end_ms, min(read_ms, next_ms))
        cues[k] = cue._replace(end_ms=min(end_ms, cue.start_ms + _LONGEST_MS))
    return cues


def _sentence_cues(sentence: Words, indent: int) -> Iterator[Annotation]:
    """`indent` is the width of what goes before each cue's first line."""

    def fits(words: Words) -> bool:
        is_brief = 1000 * (words[-1].end - words[0].start) <= _LONGEST_MS
        return is_brief and _line_break(words, indent) is not None

    for words in divided(sentence, fits):
        texts, cut = spaced(words), _line_break(words, indent) or 0
        lines = (one_line("".join(part)) for part in (texts[:cut], texts[cut:]))
        yield Annotation.of_words(words)._replace(text="\n".join(filter(None, lines)))


def _line_break(words: Words, indent: int) -> int | None:
    """The word that begins the second line. It is 0 if one line will do, and None if two won't."""
    texts = spaced(words)
    before = list(accumulate(map(cell_len, texts), initial=indent))
    if (width := before[-1]) <= _LINE_WIDTH:
        return 0

    def merit(k: int) -> float:
        splits_number = texts[k][:1].isdigit() and texts[k - 1][-1:].isdigit()
        return (
            break_merit(words[k - 1], words[k]) - 2 * abs(before[k] / width - 0.5) - splits_number
        )

    cuts = (k for k in range(1, len(words)) if max(before[k], width - before[k]) <= _LINE_WIDTH)
    return max(cuts, key=merit, default=None)


def _clock(time_ms: int) -> str:
    minutes, ms = divmod(time_ms, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"
