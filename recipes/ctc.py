"""The starter's CTC part: the head, and the scorers of hits from audio."""

import pickle
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from phonotact.audio import voice
from phonotact.audio.degrade import SPEEDS, at_speed
from phonotact.cli.console import progress
from phonotact.ingest.digest import digest
from phonotact.ingest.speech_models import FolderModels
from phonotact.lattice import Origin
from phonotact.models import folder, saving
from phonotact.recognizers.protocol import AudioChannel, Task
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.recognizers.whisper.recognizer import WORDS
from phonotact.terms.ctc.head import CtcHead
from phonotact.terms.training import head as trainer
from phonotact.terms.training.ctc import fit_ctc_model
from phonotact.workers import cores
from recipes import ctc_data
from recipes.rounding import rounded

ABOUT = (
    "A CTC head on whisper-base, for romanised letters and English phones, and the scorers of hits "
    "from audio. Most of its targets in languages other than English are model-labelled."
)
TEACHER, EPOCHS = "whisper-small", 7
LARGER = {"whisper-small": 1, "whisper-large-v3-turbo": 3}
"""The other Whispers whose words get a scorer, each fitted on one recording in so many."""
REGISTRY = in_this_process(RecognizerSettings())


def head_examples(clips, dictionary):
    """Each clip as it is, and spoilt at another speed."""
    encoder, rng = REGISTRY.giving(WORDS).embedder.encoder, np.random.default_rng(0)
    for language, samples, words in clips:
        frames = np.flatnonzero(voice.detect(samples).widened(12).is_speech)
        if len(frames) < 2:
            continue
        samples = samples[frames[0] * 160 : (frames[-1] + 1) * 160]
        other_voice = clips[rng.integers(len(clips))].samples
        spoilt = ctc_data.spoilt(at_speed(samples, rng.choice(SPEEDS)), other_voice, rng)
        for copy in samples, spoilt:
            encoded, _ = encoder.encode(copy, np.arange(len(copy) // 320 * 2))
            if example := trainer.example_of(encoded.speech, words, language, dictionary):
                yield example


def build_head(data, dictionary, every=1):
    """A slice is labelled by whisper-base, which spares a download."""
    clips = list(ctc_data.head_clips(data, TEACHER if every == 1 else None, every))
    examples = list(head_examples(clips, dictionary))
    return rounded(
        trained(examples, 1 + dictionary.lexicon.phone_set.size, EPOCHS if every == 1 else 1)
    )


def trained(examples, n_phone_units, epochs):
    """The head is kept in the user's cache, under all its input and its trainer's code."""
    code = Path(trainer.__file__).read_text(), version("jax"), version("optax")
    key = digest(*code, n_phone_units, epochs, *(array for each in examples for array in each))
    path = user_cache_path("phonotact", ensure_exists=True) / f"head-{key}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(trainer.train(examples, n_phone_units, epochs, progress)))
    return pickle.loads(path.read_bytes())


@dataclass(frozen=True)
class WithHead:
    """A `SpeechModels` whose head is not in a model folder yet."""

    models: FolderModels
    ctc_head: CtcHead

    @property
    def spellers(self):
        return {}

    def timeline(self, *arguments):
        return self.models.timeline(*arguments)

    def likelihoods(self, *arguments):
        return self.models.likelihoods(*arguments)


def recognized(recordings, models, size="whisper-base"):
    """Each recording's channel as serving would give it. Every second one is spoilt first."""
    task, rng = Task([WORDS], window_s=0, models=models), np.random.default_rng(1)
    registry = in_this_process(RecognizerSettings(recognizer=size, n_threads=cores()))
    for number, (samples, _) in enumerate(progress(recordings, f"Recognizing with {size}")):
        other_voice = recordings[rng.integers(len(recordings))].samples
        samples = ctc_data.spoilt(samples, other_voice, rng) if number % 2 else samples
        yield registry.recognize(AudioChannel(Origin(), samples), task)


def build_ctc(data, out, every=1):
    """`out` already holds the language and terms parts."""
    models = folder.load(out)
    head = build_head(data, models.terms.model.dictionary, every)
    recordings = list(ctc_data.scorer_recordings(data, every))
    guided = WithHead(FolderModels(models), head)

    def fitted(size, some):
        channels, said = list(recognized(some, guided, size)), [each.said for each in some]
        return fit_ctc_model(head, channels, said, models.terms.model)

    model = fitted("whisper-base", recordings)
    sizes = LARGER.items() if every == 1 else ()
    larger = {size: fitted(size, recordings[::step]).words for size, step in sizes}
    saving.save_ctc(out, replace(model, words_by_recognizer=larger), ABOUT)
    return [f"The scorers of hits from audio learned from {len(recordings)} recordings."]
