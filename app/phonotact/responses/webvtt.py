"""A transcript as WebVTT subtitles."""

import html
from collections.abc import Iterator, Sequence

from phonotact.lattice.labels import join_words
from phonotact.services.transcripts import Word

_CUE_S, _CUE_CHARACTERS, _CUE_PAUSE_S = 7.0, 84, 0.7
"""The usual limits of a subtitle, and the pause that ends one."""


def as_webvtt(words: Sequence[Word]) -> str:
    """A cue has one channel, speaker and language. Its voice is the speaker or the channel."""
    cues = []
    for cue in sorted(_cues(words), key=lambda cue: cue[0].start):
        first, text = cue[0], _escaped(join_words(word.text for word in cue))
        if first.language:
            text = f"<lang {_escaped(first.language)}>{text}</lang>"
        if voice := first.speaker or first.channel:
            text = f"<v {_escaped(voice)}>{text}"
        end_s = max(cue[-1].end, first.start + 0.001)
        cues.append(f"\n{_timestamp(first.start)} --> {_timestamp(end_s)}\n{text}\n")
    return "WEBVTT\n" + "".join(cues)


def _cues(words: Sequence[Word]) -> Iterator[list[Word]]:
    open_cues: dict[tuple[str | None, ...], list[Word]] = {}
    for word in words:
        cue = open_cues.setdefault((word.recording, word.channel, word.speaker), [])
        if cue and _ends_before(cue, word):
            yield cue.copy()
            cue.clear()
        cue.append(word)
    yield from open_cues.values()


def _ends_before(cue: Sequence[Word], word: Word) -> bool:
    last = cue[-1]
    return (
        word.language != last.language
        or last.text.endswith((".", "?", "!", "\u3002"))
        or word.start - last.end > _CUE_PAUSE_S
        or word.end - cue[0].start > _CUE_S
        or sum(len(each.text) + 1 for each in cue) + len(word.text) > _CUE_CHARACTERS
    )


def _escaped(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _timestamp(time_s: float) -> str:
    minutes, ms = divmod(round(1000 * time_s), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"
