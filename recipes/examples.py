"""Build the example inputs in `app/starter/examples`.

    apt-get install asterisk-core-sounds-{en,es}-{g722,gsm}
    uv run --extra sphinx python recipes/examples.py

The call is English, then Spanish, then English, from prompts recorded by Allison Smith
(CC BY-SA 3.0). The outputs are what the service's own recognizers make of it. `calls/` has the
tutorial's telephone calls, from the same prompts.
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
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.recognizers.sphinx.recognizer import PHONES, WORDS

PROMPTS = Path("/usr/share/asterisk/sounds")
SPANISH = ["es/queue-periodic-announce", "es/conf-onlyperson"]
CALL = ["en/conf-getconfno", "en/conf-onlyperson", *SPANISH, "en/agent-pass", "en/vm-nobodyavail"]
TUTORIAL = {
    "call-1": ["en/conf-now-recording", "en/agent-pass", "en/auth-thankyou"],
    "call-2": ["en/queue-thankyou", "en/agent-pass", "en/vm-passchanged"],
    "call-3": ["es/conf-now-recording", "es/agent-pass", "es/auth-thankyou"],
    "call-4": ["en/queue-youarenext", "es/vm-newpassword", "es/vm-passchanged", "es/auth-thankyou"],
    "call-5": ["es/vm-tempremoved"],
}
TELEPHONE_RATE = 8000


def prompt(path):
    """One of the headerless GSM or G.722 files of Debian's asterisk-core-sounds packages."""
    with av.open(io.BytesIO(path.read_bytes()), format=path.suffix[1:]) as file:
        resampler = av.AudioResampler("s16", rate=RATE)
        frames = [out for frame in [*file.decode(), None] for out in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def join(name, prompts, codec, rate, bit_rate):
    """Write the prompts, as they are in this codec, in a row as one MP3. Gives its path."""
    pause = np.zeros(RATE // 4, np.int16)
    samples = np.concatenate(
        [part for p in prompts for part in (prompt(PROMPTS / f"{p}.{codec}"), pause)]
    )
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.rate = RATE
    with av.open(path := EXAMPLES / f"{name}.mp3", "w") as file:
        stream = file.add_stream("mp3", rate=rate, layout="mono", bit_rate=bit_rate)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def build(name, prompts):
    path = join(name, prompts, "g722", RATE, 48_000)
    (audio,), _ = audio_channels(Output(path.read_bytes(), file_name=name))
    decoded = in_this_process(RecognizerSettings()).recognize(
        audio, Task([WORDS, PHONES], window_s=0)
    )
    return {"words": decoded.words, "phones": decoded.phones[PHONES.name]}


def save(name, lines):
    data = "".join(lines).encode()
    (EXAMPLES / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


if __name__ == "__main__":
    (EXAMPLES / "calls").mkdir(parents=True, exist_ok=True)
    for name, prompts in TUTORIAL.items():
        join(f"calls/{name}", prompts, "gsm", TELEPHONE_RATE, 24_000)
    call, spanish = build("call", CALL), build("spanish", SPANISH)
    for units, lattice in call.items():
        save(f"call.{units}.slf.gz", write.slf([lattice]))
    save("call.words.ctm", write.ctm([call["words"]]))
    save("spanish.phones.slf.gz", write.slf([spanish["phones"]]))
    save("spanish.phones.ctm", write.ctm([spanish["phones"]]))
