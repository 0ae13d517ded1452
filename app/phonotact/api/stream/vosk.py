"""The protocol of vosk-server, whose clients wait for exactly one reply to each frame of audio."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from phonotact.api.problems import Problem
from phonotact.api.stream.dialect import Dialect, Fields, Signal, as_object, in_address, next_frame
from phonotact.api.stream.line import SILENCE_S, Frame, Line
from phonotact.errors import InputError
from phonotact.lattice.labels import join_words
from phonotact.requests.fields import checked
from phonotact.requests.stream import TELEPHONE_RATE
from phonotact.services.live.events import EndEvent, LiveEvent, WordsEvent
from phonotact.services.transcripts import Word

_ENDPOINT_S = 0.15
"""An utterance has ended when its last word is this far short of what has been told."""
_LONGEST_UTTERANCE_S = 20.0
_PUNCTUATION = '.,;:!?¿¡…"«»“”。、，！？'


class _Config(BaseModel):
    """Its `phrase_list` and `model` are passed over: there is no grammar, and one model."""

    sample_rate: float | None = None
    words: bool = True
    max_alternatives: int = 0


class Vosk(Dialect):
    """Our own options may be in the address. A `reset` ends one call and begins another."""

    def __init__(self) -> None:
        self._config, self._utterance, self._offset_s = _Config(), list[Word](), 0.0

    async def open(self, line: Line) -> Fields:
        self.goes_on = False
        while "config" in (message := as_object(await next_frame(line, SILENCE_S))):
            await line.receive()
            given = checked(_Config, message["config"]).model_dump(exclude_unset=True)
            self._config = self._config.model_copy(update=given)
        stated = {"sample_rate": rate} if (rate := self._config.sample_rate) else {}
        return {"sample_rate": TELEPHONE_RATE} | in_address(line) | stated | {"transcript": True}

    def read(self, frame: Frame) -> Sequence[bytes | Signal]:
        if isinstance(frame, bytes):
            return [frame, Signal.REPLY]
        message = as_object(frame)
        if "eof" in message or "reset" in message:
            self.goes_on = "eof" not in message
            return [Signal.END]
        if "config" in message:  # vosk-server also takes no notice of a late one
            return []
        raise InputError('after `config`, send binary audio, or {"eof" : 1}')

    def tell(self, events: Sequence[LiveEvent]) -> list[str]:
        self._utterance += [w for e in events if isinstance(e, WordsEvent) for w in e.words]
        if not (events and isinstance(end := events[-1], EndEvent)):
            return []
        result = self._result()
        self._offset_s += end.duration
        return [result]

    def reply(self, told_s: float) -> list[str]:
        words = self._utterance
        has_ended = words and (
            told_s - words[-1].end >= _ENDPOINT_S or told_s - words[0].start > _LONGEST_UTTERANCE_S
        )
        return [self._result() if has_ended else json.dumps({"partial": _text(words)})]

    def tell_problem(self, problem: Problem) -> list[str]:
        """Its clients know no error, so the reason is only in the closing frame."""
        return []

    def _result(self) -> str:
        words, self._utterance = self._utterance, []
        timed = [
            {
                "word": _text([word]),
                "start": round(word.start + self._offset_s, 3),
                "end": round(word.end + self._offset_s, 3),
                "conf": word.confidence,
            }
            for word in words
        ]
        result: dict[str, object] = {"result": timed} if timed and self._config.words else {}
        result["text"] = _text(words)
        if self._config.max_alternatives:
            confidence = sum(word.confidence for word in words) / max(len(words), 1)
            result = {"alternatives": [{"confidence": confidence, **result}]}
        return json.dumps(result, ensure_ascii=False)


def _text(words: Sequence[Word]) -> str:
    """In lower case and with no punctuation, as Vosk writes it."""
    bare = (word.text.lower().strip(_PUNCTUATION) for word in words)
    return join_words([text for text in bare if text])
