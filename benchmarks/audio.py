"""Naming the language from audio, through HTTP, beside Whisper's own detection."""

import base64
import io
import wave

import numpy as np

from benchmarks.harness import Client, cpu_s, duration, show, timed
from benchmarks.whisper_peer import Peer, sets
from phonotact.audio.samples import RATE
from phonotact.evaluation.language import metrics
from phonotact.language.calibration import detection_llr
from tests.commands import running


def as_wav(samples):
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return base64.b64encode(data.getvalue()).decode()


def main(data, scratch, _options):
    clips, base = sets(data), Peer("base")
    with running(database_url=f"sqlite:///{scratch}/audio.db") as server:
        client = Client(server.port)
        trained = client.call("GET", "/v1/model")["languages"]

        def ours(samples):
            scores = client.call("POST", "/v1/language", {"audio": as_wav(samples)})["scores"]
            probability = {score["language"]: score["probability"] for score in scores}
            return np.log([max(probability[language], 1e-300) for language in base.languages])

        found = {
            name: np.array([ours(samples) for _, samples in own]) for name, own in clips.items()
        }
        sample = [samples for _, samples in clips["test-3s"][::9]]
        before_s = cpu_s(server.process.pid)
        for samples in sample:
            ours(samples)
        our_s = (cpu_s(server.process.pid) - before_s) / len(sample)
    base_s = np.mean([timed(base.logits, samples) for samples in sample[::5]])

    def eer(name, logits):
        known = [k for k, (language, _) in enumerate(clips[name]) if language in trained]
        truth = np.array([trained.index(clips[name][k][0]) for k in known])
        columns = [base.languages.index(language) for language in trained]
        return 100 * metrics(detection_llr(logits[np.ix_(known, columns)].astype(float)), truth).eer

    def accuracy(name, logits, wanted):
        pairs = zip(clips[name], logits.argmax(axis=1), strict=True)
        return 100 * np.mean(
            [base.languages[k] == own for (own, _), k in pairs if (own in trained) == wanted]
        )

    measures = [
        ("EER %, 15 languages", "test-3s", eer),
        ("The same through G.711", "telephone", eer),
        ("Accuracy %, trained languages, all allowed", "test-3s", lambda *a: accuracy(*a, True)),
        ("Accuracy %, untrained languages", "test-3s", lambda *a: accuracy(*a, False)),
        ("Accuracy %, real telephone prompts", "prompts", lambda *a: accuracy(*a, True)),
    ]
    rows = [
        [
            title,
            *(
                f"{measure(name, own):.1f}"
                for own in (found[name], base.cached_logits(name, clips[name]))
            ),
        ]
        for title, name, measure in measures
    ]
    rows.append(["CPU a trial", f"{duration(our_s)} ({base_s / our_s:.1f}x)", duration(base_s)])
    show("Audio", ["", "Phonotact", "whisper-base"], rows)
    small = eer("test-3s", Peer("small").cached_logits("test-3s", clips["test-3s"]))
    print(f"whisper-small: EER {small:.1f}%")
