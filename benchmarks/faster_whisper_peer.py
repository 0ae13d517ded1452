"""faster-whisper with whisper-base in 8 bits on one thread, and a match of its words.

It needs `faster-whisper`; and once, to convert the weights, `transformers` and `torch`.
"""

import json
import time
import unicodedata
from functools import cached_property

import numpy as np
from platformdirs import user_cache_path

from phonotact.text.words import word_keys

CACHE = user_cache_path("phonotact", ensure_exists=True)


class Peer:
    @cached_property
    def model(self):
        from faster_whisper import WhisperModel

        if not (folder := CACHE / "faster-whisper-base").exists():
            from ctranslate2.converters import TransformersConverter

            converter = TransformersConverter("openai/whisper-base", copy_files=["tokenizer.json"])
            converter.convert(str(folder), quantization="int8")
        return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)

    def transcribe(self, samples, *, fast=False, **options):
        """The usual way keeps its defaults. The fast way is batched, with a beam of 1."""
        from faster_whisper import BatchedInferencePipeline

        pipeline = BatchedInferencePipeline(self.model) if fast else self.model
        began = time.process_time()
        segments, about = pipeline.transcribe(
            samples.astype(np.float32) / 32768,
            word_timestamps=True,
            condition_on_previous_text=False,
            **({"beam_size": 1} if fast else {}),
            **options,
        )
        words = [
            {
                "word": w.word,
                "start": float(w.start),
                "end": float(w.end),
                "probability": float(w.probability),
            }
            for segment in segments
            for w in segment.words
        ]
        return {"language": about.language, "words": words, "cpu_s": time.process_time() - began}

    def cached(self, name, recordings, **options):
        """Each recording's transcript, by its id. A set takes minutes, so it is kept."""
        if not (path := CACHE / f"faster-whisper-{name}.json").exists():
            found = {id_: self.transcribe(samples, **options) for id_, samples in recordings}
            path.write_text(json.dumps(found))
        return json.loads(path.read_text())


def as_file(transcript):
    """In the JSON that Whisper writes."""
    words = transcript["words"]
    text = "".join(word["word"] for word in words)
    span = {"start": 0.0, "end": max((word["end"] for word in words), default=0.0)}
    segments = [{"id": 0, **span, "text": text, "words": words}] * bool(words)
    return json.dumps({"text": text, "language": transcript["language"], "segments": segments})


def word_matches(transcripts, terms):
    """(term, recording, start, end) wherever a term's words were written. Accents do not count."""
    wanted = {}
    for term in terms:
        wanted.setdefault(_plain(term), []).append(term)
    for recording, transcript in transcripts.items():
        words = [(key, word) for word in transcript["words"] for key in _plain(word["word"])]
        for length in set(map(len, wanted)):
            for first in range(len(words) - length + 1):
                keys, run = zip(*words[first : first + length], strict=True)
                for term in wanted.get(keys, ()):
                    yield term, recording, run[0]["start"], run[-1]["end"]


def _plain(text):
    letters = unicodedata.normalize("NFD", text)
    return word_keys("".join(c for c in letters if not unicodedata.combining(c)))
