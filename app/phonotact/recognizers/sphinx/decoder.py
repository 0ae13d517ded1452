"""PocketSphinx's US English models as a word and a phone recognizer, set as the starter expects."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
from pocketsphinx import Decoder, get_model_path

from phonotact.audio.activity import VoiceActivity
from phonotact.audio.mel import HOP
from phonotact.audio.samples import RATE, Samples
from phonotact.lattice.tracks import runs

Units = Literal["words", "phones"]

_PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W "
    "Y Z ZH"
)
_LOOP = {"lw": 3, "bestpathlw": 3, "wip": 1, "ascale": 6, "topn": 2}
_SEARCHES: dict[Units, list[dict[str, float]]] = {
    "words": [{"maxhmmpf": 3000}],
    # The narrow beams lose every path on a few clips in a hundred. Those get the wide ones.
    "phones": [
        _LOOP
        | {
            "beam": 1e-15,
            "pbeam": 1e-15,
            "wbeam": 1e-8,
            "lpbeam": 1e-12,
            "lponlybeam": 1e-8,
            "maxwpf": 5,
        },
        _LOOP
        | {
            "beam": 1e-25,
            "pbeam": 1e-25,
            "wbeam": 1e-15,
            "lpbeam": 1e-20,
            "lponlybeam": 1e-15,
            "maxwpf": 20,
        },
    ],
}
_UTTERANCE_S = 25
_LONG_PAUSE_FRAMES = 150
_EDGE_FRAMES = 20


def utterances(samples: Samples, activity: VoiceActivity) -> list[tuple[float, Samples]]:
    """Segments to decode one at a time, with their start times. Long pauses are left out."""
    speech = activity.is_speech.copy()
    for first, stop in zip(*runs(~speech), strict=True):
        if stop - first < _LONG_PAUSE_FRAMES:
            speech[first:stop] = speech.any()
        else:
            speech[first : first + _EDGE_FRAMES * (first > 0)] = True
            speech[stop - _EDGE_FRAMES * (stop < len(speech)) : stop] = True
    found = []
    for first, stop in zip(*runs(speech), strict=True):
        for frames in activity.cut(np.arange(first, stop), _UTTERANCE_S):
            begin, end = frames[0] * HOP, (frames[-1] + 1) * HOP
            found.append((float(begin / RATE), samples[begin:end]))
    return found


def recognize(units: Units, samples: Samples) -> str:
    """The lattice as SLF, or "" if nothing was recognized. This holds the GIL."""
    # Digital silence would decode as a confident word.
    dither = np.random.default_rng(0).integers(-1, 2, len(samples), np.int16)
    audio = np.where(samples == 0, dither, samples).tobytes()
    for attempt in range(len(_SEARCHES[units])):
        decoder = _decoder(units, attempt)
        decoder.reinit_feat()
        decoder.start_utt()
        decoder.process_raw(audio, full_utt=True)
        decoder.end_utt()
        if decoder.hyp() is not None and (lattice := decoder.get_lattice()):
            decoder.get_prob()  # without this, every posterior is written as 1
            with TemporaryDirectory() as scratch:
                lattice.write_htk(f"{scratch}/lattice")
                return Path(scratch, "lattice").read_text("utf-8")
    return ""


@cache
def _decoder(units: Units, attempt: int) -> Any:
    settings = {"fwdflat": False, "loglevel": "FATAL", **_SEARCHES[units][attempt]}
    if units == "words":
        return Decoder(**settings)
    with TemporaryDirectory() as scratch:
        (words := Path(scratch, "phones.dict")).write_text(
            "".join(f"{p} {p}\n" for p in _PHONES.split())
        )
        return Decoder(lm=get_model_path("en-us/en-us-phone.lm.bin"), dict=str(words), **settings)
