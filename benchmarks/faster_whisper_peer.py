"""faster-whisper in 8 bits on one thread, and a match of its words.

It needs `faster-whisper`; and once, to convert the weights, `transformers` and `torch`.
"""

import json
import time
import unicodedata
from functools import cached_property
from importlib.metadata import version
from itertools import takewhile
from operator import eq

import numpy as np
from platformdirs import user_cache_path

from phonotact.audio.samples import RATE
from phonotact.ingest.digest import digest
from phonotact.text.words import word_keys

CACHE = user_cache_path("phonotact", ensure_exists=True)

ENGINE = {"device": "cpu", "compute_type": "int8", "cpu_threads": 1}
TRANSCRIPTION = {"word_timestamps": True, "condition_on_previous_text": False}
WINDOW = 30 * RATE
LONGEST_BUFFER = 15 * RATE


class Peer:
    def __init__(self, size="whisper-base"):
        self.size = size

    @cached_property
    def model(self):
        from faster_whisper import WhisperModel

        if not (folder := CACHE / f"faster-{self.size}").exists():
            from ctranslate2.converters import TransformersConverter

            files = ["tokenizer.json", "preprocessor_config.json"]
            converter = TransformersConverter(f"openai/{self.size}", copy_files=files)
            converter.convert(str(folder), quantization="int8")
        return WhisperModel(str(folder), **ENGINE)

    def transcribe(self, samples, *, fast=False, **options):
        """The usual way keeps its defaults. The fast way is batched, with a beam of 1."""
        from faster_whisper import BatchedInferencePipeline

        pipeline = BatchedInferencePipeline(self.model) if fast else self.model
        options = TRANSCRIPTION | ({"beam_size": 1} if fast else {}) | options
        began_s = time.process_time()
        segments, about = pipeline.transcribe(samples.astype(np.float32) / 32768, **options)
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
        return {"language": about.language, "words": words, "cpu_s": time.process_time() - began_s}

    def streamed(self, samples, clock):
        """The usual streaming loop (Macháček et al. 2023). It yields words as they are agreed.

        A growing buffer is decoded each second, or as soon as the last pass is done, and what two
        passes in a row agree on is final. A long buffer is cut after the final words, which become
        the prompt. The pass that writes the words also names their language.
        """
        final, unsure, first, stop = [], [], 0, 0
        while stop < len(samples):
            clock.wait_until(min(stop + RATE, len(samples)) / RATE)
            stop, offset_s = min(int(clock.now_s * RATE) + 1, len(samples)), first / RATE
            prompt = "".join(word["word"] for word in final if word["end"] <= offset_s)[-200:]
            options = {"language": "en", "multilingual": True, "initial_prompt": prompt or None}
            heard = self.transcribe(samples[first:stop], vad_filter=True, **options)["words"]
            final_s = final[-1]["end"] if final else 0.0
            words = [
                word | {"start": word["start"] + offset_s, "end": word["end"] + offset_s}
                for word in heard
                if (word["start"] + word["end"]) / 2 + offset_s > final_s
            ]
            same = map(eq, *([_plain(word["word"]) for word in each] for each in (words, unsure)))
            n_agreed = len(words) if stop == len(samples) else sum(takewhile(bool, same))
            final, unsure = final + words[:n_agreed], words[n_agreed:]
            yield words[:n_agreed]
            if stop - first > LONGEST_BUFFER:
                first = max(round(final_s * RATE), stop - WINDOW + 5 * RATE)

    def detect_language(self, samples, *, padded):
        """Each language's probability.

        Whisper was trained on clips that are `padded` with silence. Left to itself, faster-whisper
        pads the features with zeros.
        """
        samples = np.pad(samples, (0, max(WINDOW - len(samples), 0) * padded))
        return dict(self.model.detect_language(samples.astype(np.float32) / 32768)[2])

    def transcripts(self, recordings, **options):
        """By id, from (id, samples)."""
        options = TRANSCRIPTION | options
        return {id_: _kept(self.transcribe, samples, options) for id_, samples in recordings}

    def languages(self, clips, *, padded=True):
        return [_kept(self.detect_language, samples, {"padded": padded}) for samples in clips]


def _kept(method, samples, options):
    """A set takes many minutes, so each answer is kept on disk."""
    if not (path := _path_of(method, samples, options)).exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(method(samples, **options)))
    return json.loads(path.read_text())


def _path_of(method, samples, options):
    """It changes with the audio, the settings and the versions."""
    versions = [version(name) for name in ("faster-whisper", "ctranslate2")]
    key = digest(
        versions, method.__self__.size, ENGINE, method.__name__, sorted(options.items()), samples
    )
    return CACHE / "faster-whisper-answers" / f"{key}.json"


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
