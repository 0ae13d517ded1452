"""The speech that the CTC part learns from. No test set is read.

The head learns from the corpora's own transcripts of `std/train`, `accents/train` and
`languages/train`, and from model-labelled clips of `lid/train` and `lid/dev`. The scorers of hits
learn from other speakers: those of `mixed/dev`, `turns/dev` and `accents/dev`, and four readers.
"""

import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks.clips import recordings
from benchmarks.sentences import read_sentences
from phonotact.audio import degrade
from phonotact.audio.samples import RATE
from phonotact.evaluation.twv import Word
from phonotact.formats import nist
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_map
from phonotact.text.words import word_keys
from recipes.ctc_labels import model_labelled

SOURCES = {"cv", "voxlingua", "librispeech", "fleurs", "rhasspy"}
"""Those whose licences let a model ship."""
HELD_OUT_READERS = {"ls-32", "ls-6272", "ls-3242", "ls-2416"}

MINUTES = {"en": 40} | dict.fromkeys(["de", "es", "fr", "it", "nl", "ru", "sv", "tr"], 16)
OTHER_MINUTES = 6
"""The most model-labelled speech of each language."""


class Clip(NamedTuple):
    language: str
    samples: np.ndarray
    words: tuple[str, ...]


class Recording(NamedTuple):
    samples: np.ndarray
    said: list[Word]
    """A word with no times of its own has those of its whole sentence."""


def head_clips(data, teacher, every=1):
    """`every` takes only every so many recordings of each folder."""
    yield from map(Clip._make, model_labelled(_unlabelled(data, every), teacher))
    for sentence, samples, said in _read_english(data, every):
        if sentence.speaker not in HELD_OUT_READERS:
            yield Clip("en", samples, word_keys(" ".join(word.text for word in said)))
    sentences = read_sentences(data / "accents/train/sentences.tsv")
    for id_, samples in recordings(data / "accents/train", every=every):
        for sentence in sentences[id_]:
            yield Clip("en", _cut(samples, sentence), word_keys(sentence.text))
    folder = data / "languages/train"
    language = parse_file(folder / "utt2lang", read_map)
    text = dict(line.split(" ", 1) for line in (folder / "text").read_text("utf-8").splitlines())
    for id_, samples in recordings(folder, every=every):
        yield Clip(language[id_], samples, word_keys(text[id_]))


def scorer_recordings(data, every=1):
    for name in ("mixed/dev", "turns/dev", "accents/dev"):
        sentences = read_sentences(data / name / "sentences.tsv")
        for id_, samples in recordings(data / name, every=every):
            said = [
                Word((id_, "1"), str(number), sentence.start_s, sentence.end_s, key)
                for number, sentence in enumerate(sentences[id_])
                for key in word_keys(sentence.text)
            ]
            yield Recording(samples, said)
    for sentence, samples, said in _read_english(data, every):
        if sentence.speaker in HELD_OUT_READERS:
            start_s = sentence.start_s
            said = [w._replace(start_s=w.start_s - start_s, end_s=w.end_s - start_s) for w in said]
            yield Recording(samples, said)


def spoilt(samples, other_voice, rng):
    """As conversation comes: by telephone, across a room, in noise, or with another voice."""
    samples = degrade.reverberant(samples, rng) if rng.random() < 0.4 else samples
    if rng.random() < 0.25:
        level = samples.std() / max(other_voice.std(), 1) * 10 ** (-rng.uniform(10, 20) / 20)
        mixed = samples + level * np.resize(other_voice, len(samples))
        samples = mixed.clip(-32768, 32767).astype(np.int16)
    samples = degrade.noisy(samples, rng) if rng.random() < 0.5 else samples
    return degrade.telephone(samples) if rng.random() < 0.5 else samples


def _cut(samples, sentence):
    return samples[round(sentence.start_s * RATE) : round(sentence.end_s * RATE)]


def _read_english(data, every):
    """Each English sentence of `std/train`, with its samples and its timed words."""
    folder, words = data / "std/train", defaultdict(list)
    for word in nist.read_rttm((folder / "ref.rttm").read_text()):
        words[word.channel[0]].append(word)
    sentences = read_sentences(folder / "languages.tsv")
    for id_, samples in recordings(folder, every=every):
        for s in sentences[id_]:
            said = [w for w in words[id_] if s.start_s <= (w.start_s + w.end_s) / 2 <= s.end_s]
            if s.language == "en" and said:
                yield s, _cut(samples, s), said


def _unlabelled(data, every):
    """(language, samples), by no speaker that the scorers learn from. Studio voices come last."""
    kept_out = {
        sentence.speaker
        for table in ("std/train/languages.tsv", "mixed/dev/sentences.tsv")
        for sentences in read_sentences(data / table).values()
        for sentence in sentences
        if "mixed" in table or sentence.language == "en"
    }
    clips = []
    for folder in (data / "lid/train", data / "lid/dev"):
        language, speaker, source = (
            parse_file(folder / f"utt2{kind}", read_map) for kind in ("lang", "spk", "source")
        )
        clips += [
            ((source[id_] == "rhasspy", zlib.crc32(id_.encode())), language[id_], samples)
            for id_, samples in recordings(folder, every=every)
            if source[id_] in SOURCES and speaker[id_] not in kept_out
        ]
    minutes = Counter()
    for _, language, samples in sorted(clips, key=lambda clip: clip[0]):
        if minutes[language] < MINUTES.get(language, OTHER_MINUTES):
            minutes[language] += len(samples) / RATE / 60
            yield language, samples
