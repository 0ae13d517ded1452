"""Join the pieces that Whisper and sherpa-onnx cut words into."""

from collections.abc import Sequence

from phonotact.formats.transcripts.segments import Segment, Word
from phonotact.text.words import is_unspaced

_LONGEST_WORD = 200
"""Characters. Joining stops here, which keeps the work linear."""

_LONGEST_GAP_S = 0.5
"""A segment that starts later than this after the last piece does not continue its word."""


def join_pieces(segments: Sequence[Segment]) -> None:
    """Where a file puts a space before each word, join what has none to the piece before.

    A timed segment of one piece may continue the segment before, as under whisper.cpp's
    `--max-len 1`. Pieces in a script without spaces stay apart, and keep their own times.
    """
    is_spaced = any(word.text[:1].isspace() for segment in segments for word in segment.words)
    home: list[Word] = []
    speaker = None
    for segment in segments:
        if segment.has_whole_words:
            home = []
            continue
        pieces, segment.words = segment.words, []
        if pieces and (segment.speaker != speaker or not _may_run_on(home, pieces)):
            home, speaker = segment.words, segment.speaker
        is_timed = any(piece.start_s is not None for piece in pieces)
        for piece in pieces:
            if home and _continues(home[-1], piece, is_spaced=is_spaced and is_timed):
                home[-1] = _joined(home[-1], piece)
            else:
                home = segment.words
                home.append(piece)
    for segment in segments:
        segment.words = [word._replace(text=_mended(word.text).strip()) for word in segment.words]


def _may_run_on(before: Sequence[Word], pieces: Sequence[Word]) -> bool:
    if not before or len(pieces) > 1 or pieces[0].start_s is None:
        return False
    return before[-1].end_s is None or pieces[0].start_s - before[-1].end_s <= _LONGEST_GAP_S


def _continues(before: Word, piece: Word, *, is_spaced: bool) -> bool:
    if not piece.text or piece.text[0].isspace() or len(before.text) > _LONGEST_WORD:
        return False
    if _is_stray_byte(piece.text[0]) and piece.text[0] < "\udcc0":  # the rest of a character
        return True
    if piece.speaker and before.speaker and piece.speaker != before.speaker:
        return False
    last, first = _mended(before.text)[-1:], piece.text[0]
    begins_unspaced = is_unspaced(first) or "\udce3" <= first <= "\udce9"
    return is_spaced and not begins_unspaced and not is_unspaced(last)


def _joined(before: Word, piece: Word) -> Word:
    """A word is as sure as its least sure piece. Punctuation has no say in that, nor in its end."""
    text = before.text + piece.text
    if not _is_spoken(piece.text):
        return before._replace(text=text)
    confidence = min(before.confidence if _is_spoken(before.text) else 1.0, piece.confidence)
    return before._replace(
        text=text,
        start_s=piece.start_s if before.start_s is None else before.start_s,
        end_s=piece.end_s or before.end_s,
        confidence=confidence,
    )


def _is_spoken(text: str) -> bool:
    return any(character.isalnum() or _is_stray_byte(character) for character in text)


def _is_stray_byte(character: str) -> bool:
    """Older builds of whisper.cpp split a character between tokens. Its bytes decode as these."""
    return "\udc80" <= character <= "\udcff"


def _mended(text: str) -> str:
    if text.isascii():
        return text
    encoded = (c.encode(errors="surrogateescape" if _is_stray_byte(c) else "replace") for c in text)
    return b"".join(encoded).decode(errors="replace")
