"""Timed words as people read them: spaced, and divided into sentences."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from phonotact.lattice.labels import is_spaced
from phonotact.services.transcripts import TranscriptResult, TranscriptSegment, Word, WordlessSpan

Words = Sequence[Word]

_PAUSE_S = 1.0
"""A longer pause ends a sentence, whatever its punctuation."""
_LONGEST_S = 30.0
_ABBREVIATION_PAUSE_S = 0.2
"""A stop after `Dr` or `3` ends a sentence only before a longer pause."""

_CLOSING = "[\"'’”»」』)\uff09 ]*$"
_SENTENCE_END = re.compile(f"[.?!…。\uff01\uff1f؟।]{_CLOSING}")
_CLAUSE_END = re.compile(f"[,;:—、\uff0c\uff1b،]{_CLOSING}")
_ABBREVIATION = re.compile(r"([A-Z][b-df-hj-np-tv-xz]{0,2}|Prof|Sra|\d+|\w(\.\w)+)\.")
_DIGIT = re.compile("[0-9]([.,?!])?")
_DIGIT_STRING = re.compile("d{2,}[de]")
"""Over a letter for each word: `d` is a digit, and `e` a digit with punctuation."""


def transcript_of(
    words: Iterable[Word],
    duration_s: float,
    notes: Iterable[str] = (),
    wordless: Iterable[WordlessSpan] = (),
) -> TranscriptResult:
    """From the words of all of one recording's channels."""
    found = sentences(words := list(words))
    segments = [
        TranscriptSegment(
            text="".join(spaced(sentence)),
            start=sentence[0].start,
            end=max(word.end for word in sentence),
            language=sentence[0].language,
            speaker=sentence[0].speaker,
            channel=sentence[0].channel,
            confidence=round(sum(word.confidence for word in sentence) / len(sentence), 3),
        )
        for sentence in found
    ]
    return TranscriptResult(
        text="".join(running_text(found)),
        languages=languages_of(words),
        duration=round(duration_s, 3),
        segments=segments,
        words=sorted(words, key=lambda word: word.start),
        notes=list(dict.fromkeys(notes)),
        wordless=list(wordless),
    )


def languages_of(words: Iterable[Word]) -> list[str]:
    """That with the most speech first."""
    speech_ms = Counter[str]()
    for word in words:
        if word.language:
            speech_ms[word.language] += round(1000 * (word.end - word.start))
    return [language for language, _ in speech_ms.most_common()]


def sentences(words: Iterable[Word]) -> list[Words]:
    """In order of their starts. Each has one channel, speaker and language."""
    by_voice = defaultdict[tuple[str | None, str | None], list[list[Word]]](list)
    for word in words:
        said = by_voice[word.channel, word.speaker]
        if not said or _ends_sentence(said[-1][-1], word):
            said.append([])
        said[-1].append(word)
    parts = (
        part
        for said in by_voice.values()
        for sentence in said
        for part in divided(sentence, lambda some: some[-1].end - some[0].start <= _LONGEST_S)
    )
    return sorted(parts, key=lambda part: part[0].start)


def divided(words: Words, fits: Callable[[Words], bool]) -> Iterator[Words]:
    """Parts that fit, cut at the best breaks near their middles, in O(n log n)."""
    if (n := len(words)) < 2 or fits(words):
        yield words
        return
    middle_half = range(max(n // 4, 1), n - n // 4)
    cut = max(middle_half, key=lambda k: break_merit(words[k - 1], words[k]) - abs(k / n - 0.5))
    yield from divided(words[:cut], fits)
    yield from divided(words[cut:], fits)


def break_merit(before: Word, after: Word) -> float:
    """How well a text breaks between two words: their pause in seconds, and more for a comma."""
    return max(after.start - before.end, 0.0) + 0.5 * bool(_CLAUSE_END.search(before.text))


def spaced(words: Words) -> list[str]:
    """Each word with any space before it. Three or more lone digits in a row are one number."""
    texts = [word.text for word in words[:1]]
    texts += [_space(before, after) + after.text for before, after in pairwise(words)]
    digits = (_DIGIT.fullmatch(word.text) for word in words)
    kinds = "".join(("e" if digit[1] else "d") if digit else " " for digit in digits)
    for number in _DIGIT_STRING.finditer(kinds):
        rest = slice(number.start() + 1, number.end())
        texts[rest] = [word.text for word in words[rest]]
    return texts


def running_text(found: Iterable[Words]) -> Iterator[str]:
    """Each sentence with any space before it, as soon as it comes."""
    last = None
    for sentence in found:
        yield (_space(last, sentence[0]) if last else "") + "".join(spaced(sentence))
        last = sentence[-1]


def _space(before: Word, after: Word) -> str:
    is_turn = (before.channel, before.speaker) != (after.channel, after.speaker)
    edges = before.text[-1:], after.text[:1]
    return " " * (is_turn or before.language != after.language or is_spaced(*edges))


def _ends_sentence(word: Word, following: Word) -> bool:
    pause_s = following.start - word.end
    if word.language != following.language or pause_s > _PAUSE_S:
        return True
    is_abbreviation = pause_s < _ABBREVIATION_PAUSE_S and _ABBREVIATION.fullmatch(word.text)
    return bool(_SENTENCE_END.search(word.text)) and not is_abbreviation
