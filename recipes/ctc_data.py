"""The speech that the CTC part is trained on, encoded once and kept in the user's cache folder.

The words of `std/train` and `mixed/dev` are the corpora's own. Those of `lid/train` and `lid/dev`
are model-labelled, by whisper-base. No test set is read.
"""

import pickle
import tarfile
import zlib
from collections import Counter, defaultdict
from functools import cache, wraps
from pathlib import Path
from typing import NamedTuple

import numpy as np
from phonotact.recognizers.whisper.chunks import speech_chunks
from platformdirs import user_cache_path

from phonotact.audio import voice
from phonotact.audio.decode import decode
from phonotact.audio.degrade import telephone
from phonotact.evaluation.twv import Word
from phonotact.formats import nist
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_map
from phonotact.ingest.speech_models import FolderModels
from phonotact.models import folder
from phonotact.recognizers.whisper.recognizer import WhisperRecognizer
from phonotact.recognizers.whisper.transcriber import identified_chunks
from phonotact.text.words import word_keys

SOURCES = {"cv", "voxlingua", "librispeech", "fleurs", "rhasspy"}
HELD_OUT_READERS = {"ls-32", "ls-6272", "ls-3242", "ls-2416"}
"""With all of `mixed/dev`, these readers of `std/train` are kept from the head, for the scorers."""

MINUTES = {"en": 40, "sv": 10, "tr": 10, "fi": 5, "et": 5, "zh": 4, "ja": 4}
MINUTES |= dict.fromkeys(["de", "es", "fr", "it", "nl", "ru"], 12)
OTHER_MINUTES = 3
"""The most model-labelled speech of each language."""

TELEPHONE_SHARE = 0.3


class Sentence(NamedTuple):
    start_s: float
    end_s: float
    language: str
    speaker: str
    text: str


class Example(NamedTuple):
    encoded: np.ndarray
    """Shape (n_positions, width), in 16 bits."""
    words: tuple[str, ...]
    language: str


def cached(function):
    """Keeps the result under the function's name and its arguments after the first."""

    @wraps(function)
    def read_or_make(data, *arguments):
        name = "-".join(map(str, [function.__name__, *arguments])).replace("/", "-")
        path = user_cache_path("phonotact", ensure_exists=True) / f"ctc-{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(function(data, *arguments)))
        return pickle.loads(path.read_bytes())

    return read_or_make


@cache
def whisper():
    return WhisperRecognizer(None)


def audio_of(data_folder):
    """The samples of each recording, by its id."""
    with tarfile.open(data_folder / "audio.tar") as tar:
        for member in tar:
            yield Path(member.name).stem, decode(tar.extractfile(member).read())[0][0]


def sentences_of(data, name):
    """Each recording's sentences. `std` has its words apart, with their times."""
    (table,) = (p for p in (data / name).glob("*.tsv") if p.stem in ("languages", "sentences"))
    sentences = defaultdict(list)
    for line in table.read_text().splitlines()[1:]:
        recording, start, end, language, speaker, last = line.split("\t")
        text = last if table.stem == "sentences" else ""
        sentences[recording].append(Sentence(float(start), float(end), language, speaker, text))
    return sentences


def words_of(data, name):
    """Each recording's words. One of `mixed` has the times of its whole sentence."""
    words = defaultdict(list)
    if (rttm := data / name / "ref.rttm").exists():
        for word in nist.read_rttm(rttm.read_text()):
            words[word.channel[0]].append(word)
    for recording, sentences in sentences_of(data, name).items():
        for number, (start_s, end_s, _, _, text) in enumerate(sentences):
            place = (recording, "1"), str(number), start_s, end_s
            words[recording] += [Word(*place, key) for key in word_keys(text)]
    return words


def span_of(chunk):
    return chunk.frames[0] / 100, chunk.frames[-1] / 100


def sentences_in(chunk, sentences):
    start_s, end_s = span_of(chunk)
    return [s for s in sentences if min(s.end_s, end_s) - max(s.start_s, start_s) > 0.25]


@cached
def chunks_of(data, name, through):
    """Each recording's chunks, as the recognizer cuts and identifies them."""
    models, found = FolderModels(folder.load(None)), {}

    def identify(embeddings):
        return models.timeline(whisper().name, embeddings, None)

    for recording, samples in audio_of(data / name):
        samples = telephone(samples) if through == "telephone" else samples
        windows = speech_chunks(voice.detect(samples))
        groups = identified_chunks(whisper().embedder, identify, samples, windows)
        found[recording] = [chunk for chunks, _ in groups for chunk in chunks]
    return found


def read_english(data):
    """The chunks of `std/train` that are all English, clean and through G.711."""
    sentences, words = sentences_of(data, "std/train"), words_of(data, "std/train")
    for through in ("nothing", "telephone"):
        for recording, chunks in chunks_of(data, "std/train", through).items():
            for chunk in chunks:
                inside, (start_s, end_s) = sentences_in(chunk, sentences[recording]), span_of(chunk)
                if all(s.language == "en" and s.speaker not in HELD_OUT_READERS for s in inside):
                    said = [
                        w for w in words[recording] if start_s <= (w.start_s + w.end_s) / 2 <= end_s
                    ]
                    keys = word_keys(" ".join(word.text for word in said))
                    yield Example(chunk.encoded.speech.astype(np.float16), keys, "en")


@cached
def model_labelled(data):
    """Clips of many languages, each transcribed in its own. Doubtful transcripts are left out."""
    embedder, (decoder, _) = whisper().embedder, whisper().writing
    rng, minutes, examples = np.random.default_rng(0), Counter(), []
    for language, samples in _clips(data):
        if minutes[language] > MINUTES.get(language, OTHER_MINUTES):
            continue
        windows = [frames for frames in voice.detect(samples).windows(9.0) if len(frames) >= 60]
        samples = telephone(samples) if rng.random() < TELEPHONE_SHARE else samples
        for frames in windows if language in embedder.languages else ():
            encoded, _ = embedder.encoder.encode(samples, frames)
            (outcome,) = decoder.search([encoded], [language], [encoded.n_speech // 5 + 6], 1)
            best = max(outcome.finished, key=lambda hypothesis: hypothesis.log_probability)
            words = word_keys(" ".join(word for word, _ in decoder.spell(best.tokens)))
            minutes[language] += len(frames) / 6000
            per_s = 0.8 if language in ("zh", "ja") else 4
            is_whole = len(" ".join(words)) > per_s * len(frames) / 100
            is_sure = best.log_probability / len(best.tokens) > -1.1
            if is_whole and is_sure and len(set(words)) > len(words) / 2:
                examples.append(Example(encoded.speech.astype(np.float16), words, language))
    return examples


def _clips(data):
    """Shuffled, with the studio voices last, and none by a speaker that the scorers learn from."""
    kept_out = {
        sentence.speaker
        for name in ("std/train", "mixed/dev")
        for sentences in sentences_of(data, name).values()
        for sentence in sentences
        if name == "mixed/dev" or sentence.language == "en"
    }
    clips = []
    for name in ("lid/train", "lid/dev"):
        language, speaker, source = (
            parse_file(data / name / f"utt2{kind}", read_map) for kind in ("lang", "spk", "source")
        )
        clips += [
            ((source[id_] == "rhasspy", zlib.crc32(id_.encode())), language[id_], samples)
            for id_, samples in audio_of(data / name)
            if source[id_] in SOURCES and speaker[id_] not in kept_out
        ]
    return [clip[1:] for clip in sorted(clips, key=lambda clip: clip[0])]
