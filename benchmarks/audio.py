"""Naming the language from audio, through HTTP, beside Whisper's own detection."""

import base64
import io
import wave

import numpy as np

from benchmarks.harness import Client, cpu_s, duration, show, timed
from benchmarks.whisper_peer import Peer, sets
from phonotact.audio.decode import decode
from phonotact.audio.samples import RATE
from phonotact.evaluation.language import metrics
from phonotact.language.calibration import detection_llr
from recipes.examples import PROMPTS
from tests.commands import running

MUSIC = PROMPTS.parent / "moh"
CLIP = 10 * RATE


def as_wav(samples):
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return base64.b64encode(data.getvalue()).decode()


def ask(client, samples):
    return client.call("POST", "/v1/language", {"audio": as_wav(samples)})


def log_probabilities(answers, languages):
    each = ({s["language"]: s["probability"] for s in answer["scores"]} for answer in answers)
    return np.log([[max(found[language], 1e-300) for language in languages] for found in each])


def closed_set(clips, log_likelihood, trained):
    """`log_likelihood` has a row for each clip, and a column for each trained language."""
    known = [k for k, (language, _) in enumerate(clips) if language in trained]
    truth = np.array([trained.index(clips[k][0]) for k in known])
    return metrics(detection_llr(log_likelihood[known].astype(float)), truth)


def percent_right(clips, named, languages=None):
    pairs = zip(clips, named, strict=True)
    return 100 * np.mean([name == own for (own, _), name in pairs if own in (languages or [own])])


def not_speech():
    """The first half of each track of hold music, in clips, and telephones' tones.

    The voice detector's thresholds were chosen on the second halves.
    """
    tracks = [decode(path.read_bytes()).channels[0] for path in sorted(MUSIC.glob("*.wav"))]
    assert tracks, "install asterisk-moh-opsound-wav"
    clips = [t[k : k + CLIP] for t in tracks for k in range(0, len(t) // 2 - CLIP, CLIP)]
    time_s = np.arange(CLIP) / RATE
    cadences = [
        ([350, 440], 1, 1),
        ([440, 480], 2, 6),
        ([480, 620], 0.5, 1),
        ([425], 1, 5),
        ([400, 450], 0.4, 0.6),
        ([697, 1209], 0.1, 0.2),
        ([1100], 0.5, 3.5),
    ]
    for pitches, on_s, period_s in cadences:
        tone = sum(np.sin(2 * np.pi * hertz * time_s) for hertz in pitches)
        clips.append((5000 * tone * (time_s % period_s < on_s)).astype(np.int16))
    return clips


def column(clips, named, log_likelihood, trained):
    """One system's figures. Each argument but the last is by set."""
    untrained = {language for language, _ in clips["test-3s"]} - set(trained)
    return {
        "EER %, 15 languages": 100
        * closed_set(clips["test-3s"], log_likelihood["test-3s"], trained).eer,
        "The same through G.711": 100
        * closed_set(clips["telephone"], log_likelihood["telephone"], trained).eer,
        "Right %, trained languages": percent_right(clips["test-3s"], named["test-3s"], trained),
        "Right %, untrained languages": percent_right(
            clips["test-3s"], named["test-3s"], untrained
        ),
        "Right %, real telephone prompts": percent_right(clips["prompts"], named["prompts"]),
    }


def ours(clips, scratch):
    """Our figures, the trained languages, and the server's CPU for a three-second trial."""
    with running(database_url=f"sqlite:///{scratch}/audio.db") as server:
        client, answers, cost_s = Client(server.port), {}, {}
        trained, sounds = client.call("GET", "/v1/model")["languages"], not_speech()
        n_named = sum(ask(client, samples)["language"] is not None for samples in sounds)
        print(f"Music and tones that get a language: {n_named} of {len(sounds)}")
        for name, own in reversed(clips.items()):
            before_s = cpu_s(server.process.pid)
            answers[name] = [ask(client, samples) for _, samples in own]
            cost_s[name] = (cpu_s(server.process.pid) - before_s) / len(own)
    named = {name: [answer["language"] for answer in own] for name, own in answers.items()}
    scores = {name: log_probabilities(own, trained) for name, own in answers.items()}
    return column(clips, named, scores, trained), trained, cost_s["test-3s"]


def main(data, scratch, _options):
    clips, base = sets(data), Peer("base")
    figures, trained, our_s = ours(clips, scratch)
    base_s = np.mean([timed(base.logits, samples) for _, samples in clips["test-3s"][::45]])
    logits = {name: base.cached_logits(name, own) for name, own in clips.items()}
    named = {name: np.array(base.languages)[own.argmax(axis=1)] for name, own in logits.items()}
    columns = [base.languages.index(language) for language in trained]
    theirs = column(clips, named, {name: own[:, columns] for name, own in logits.items()}, trained)
    rows = [[title, f"{figures[title]:.1f}", f"{theirs[title]:.1f}"] for title in figures]
    rows.append(["CPU a trial", f"{duration(our_s)} ({base_s / our_s:.1f}x)", duration(base_s)])
    show("Audio, with all languages allowed", ["", "Phonotact", "whisper-base"], rows)
    small = Peer("small").cached_logits("test-3s", clips["test-3s"])[:, columns]
    print(f"whisper-small: EER {100 * closed_set(clips['test-3s'], small, trained).eer:.1f}%")
