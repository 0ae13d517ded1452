"""Model-labelled transcripts of speech that has none, from a larger Whisper.

No head guides the decoder here, so the starter does not depend on an earlier starter.
"""

import json
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from phonotact.arrays import batched
from phonotact.audio import voice
from phonotact.ingest.digest import digest
from phonotact.recognizers.whisper import beam
from phonotact.recognizers.whisper.recognizer import WhisperRecognizer
from phonotact.text.words import word_keys

USUAL_S, MIN_FRAMES = 9.0, 60
BATCH = 12
MIN_LOG_PROBABILITY = -0.9
"""A token's, on average. Under it, a transcript is too doubtful to learn from."""
MIN_LETTERS_A_SECOND, MIN_CHARACTERS_A_SECOND = 4, 0.8
"""With fewer, the decoder stopped early. The second is for Chinese and Japanese."""


class Unguided:
    """In place of a `PrefixScorer`."""

    empty = np.zeros(1)

    def extend(self, paths, _piece):
        return paths, 0.0

    def most_gain(self, _piece):
        return 0.0


def model_labelled(clips, teacher):
    """From (language, samples) to (language, samples, words), for each piece that can be trusted.

    This is the slowest step of the starter, so its result is kept in the user's cache. The key is
    the audio, this file, and the exact scores of the first batch, which any change to the teacher's
    weights or arithmetic alters.
    """
    decoder, encoder = WhisperRecognizer(None, teacher).for_words
    pieces = [
        (language, samples[frames[0] * 160 : (frames[-1] + 1) * 160])
        for language, samples in clips
        for frames in voice.detect(samples).widened(12).windows(USUAL_S)
        if len(frames) >= MIN_FRAMES and language in decoder.language_tokens
    ]
    pieces.sort(key=lambda piece: len(piece[1]))

    def transcribe(batch):
        """Each piece's text, and the mean log probability of its tokens."""
        encodings = [encoder.encode(s, np.arange(len(s) // 320 * 2))[0] for _, s in batch]
        jobs = [
            beam.Job(decoder.prompt(language), Unguided(), max_tokens=encoded.n_speech // 5 + 6)
            for (language, _), encoded in zip(batch, encodings, strict=True)
        ]
        for outcome in decoder.search(encodings, jobs):
            best = max(outcome.finished, key=lambda h: h.score / len(h.tokens))
            text = " ".join(word for word, _ in decoder.spell(best.tokens))
            yield text, best.score / len(best.tokens)

    probe = list(transcribe(pieces[len(pieces) // 2 :][:BATCH]))
    key = digest(Path(__file__).read_text(), probe, *(part for piece in pieces for part in piece))
    path = user_cache_path("phonotact", ensure_exists=True) / f"labels-{key}.json"
    if not path.exists():
        labels = [label for batch in batched(pieces, BATCH) for label in transcribe(batch)]
        path.write_text(json.dumps(labels))
    return [
        (language, samples, word_keys(text))
        for (language, samples), (text, score) in zip(
            pieces, json.loads(path.read_text()), strict=True
        )
        if score > MIN_LOG_PROBABILITY and _is_whole(word_keys(text), language, len(samples) / 16e3)
    ]


def _is_whole(words, language, seconds):
    """Whether the text neither stops early nor loops."""
    least = MIN_CHARACTERS_A_SECOND if language in ("zh", "ja") else MIN_LETTERS_A_SECOND
    return len(" ".join(words)) > least * seconds and len(set(words)) > len(words) / 2
