"""The audio on which the suites compare Phonotact with faster-whisper, as 16 kHz samples."""

import io
import tarfile
import wave
from pathlib import Path

import numpy as np

from phonotact.audio.decode import decode
from phonotact.audio.degrade import telephone
from phonotact.audio.samples import RATE
from phonotact.formats.folders import parse_file
from phonotact.formats.tables import read_map
from recipes.examples import PROMPTS, prompt

PROMPTS_A_LANGUAGE = 40


def recordings(folder, *, through_g711=False, every=1):
    """(id, samples) for the recordings in the folder's `audio.tar`, in order of id."""
    with tarfile.open(folder / "audio.tar") as tar:
        for member in sorted(tar, key=lambda member: member.name)[::every]:
            samples = decode(tar.extractfile(member).read()).channels[0]
            yield Path(member.name).stem, telephone(samples) if through_g711 else samples


def labelled(folder, ids=None):
    """(language, samples) for each clip, or for those with these ids."""
    language = parse_file(folder / "utt2lang", read_map)
    with tarfile.open(folder / "audio.tar") as tar:
        return [
            (language[Path(m.name).stem], decode(tar.extractfile(m).read()).channels[0])
            for m in tar
            if ids is None or Path(m.name).stem in ids
        ]


def prompts():
    """Real telephone recordings: GSM prompts of 2 to 10 s, in five languages."""
    clips = []
    for language in ("en", "es", "fr", "it", "ru"):
        paths = sorted(PROMPTS.glob(f"{language}_*_*/*.gsm"))
        assert paths, f"install asterisk-core-sounds-{language}-gsm"
        paths = [path for path in paths if 2 <= path.stat().st_size / 1650 <= 10]
        chosen = np.random.default_rng(0).permutation(len(paths))[:PROMPTS_A_LANGUAGE]
        clips += [(language, prompt(paths[k])) for k in chosen]
    return clips


def as_wav(samples):
    """From shape (n_samples,), or (n_samples, 2)."""
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((samples.ndim, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return data.getvalue()
