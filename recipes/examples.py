"""Build the example inputs in `app/starter/examples`.

    apt-get install asterisk-core-sounds-en-g722 asterisk-core-sounds-es-g722
    uv run --extra sphinx python recipes/examples.py

The call is English, then Spanish, then English, from prompts recorded by Allison Smith
(CC BY-SA 3.0). The outputs are what the service's own recognizers make of it.
"""

import gzip
import io
from pathlib import Path

import av
import numpy as np

from phonotact.audio.samples import RATE
from phonotact.bundled import EXAMPLES
from phonotact.formats import write
from phonotact.formats.read import Output
from phonotact.ingest.audio import audio_channels
from phonotact.recognizers.protocol import Task
from phonotact.recognizers.sphinx.recognizer import PHONES, WORDS, SphinxRecognizer
from phonotact.workers import Pool

PROMPTS = Path("/usr/share/asterisk/sounds")
SPANISH = ["es/queue-periodic-announce", "es/conf-onlyperson"]
CALL = ["en/conf-getconfno", "en/conf-onlyperson", *SPANISH, "en/agent-pass", "en/vm-nobodyavail"]


def prompt(path):
    """One of the headerless GSM or G.722 files of Debian's asterisk-core-sounds packages."""
    with av.open(io.BytesIO(path.read_bytes()), format=path.suffix[1:]) as file:
        resampler = av.AudioResampler("s16", rate=RATE)
        frames = [out for frame in [*file.decode(), None] for out in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def build(name, prompts):
    pause = np.zeros(RATE // 4, np.int16)
    samples = np.concatenate(
        [part for p in prompts for part in (prompt(PROMPTS / f"{p}.g722"), pause)]
    )
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.rate = RATE
    with av.open(path := EXAMPLES / f"{name}.mp3", "w") as file:
        stream = file.add_stream("mp3", rate=RATE, layout="mono", bit_rate=48_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    (audio,), _ = audio_channels(Output(path.read_bytes(), file_name=name))
    decoded = SphinxRecognizer(Pool(0)).recognize(audio, Task([WORDS, PHONES], window_s=0))
    return {"words": decoded.words, "phones": decoded.phones[PHONES.name]}


def save(name, lines):
    data = "".join(lines).encode()
    (EXAMPLES / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


if __name__ == "__main__":
    EXAMPLES.mkdir(exist_ok=True)
    call, spanish = build("call", CALL), build("spanish", SPANISH)
    for units, lattice in call.items():
        save(f"call.{units}.slf.gz", write.slf([lattice]))
    save("call.words.ctm", write.ctm([call["words"]]))
    save("spanish.phones.slf.gz", write.slf([spanish["phones"]]))
    save("spanish.phones.ctm", write.ctm([spanish["phones"]]))
