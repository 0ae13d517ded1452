"""Naming the language from audio, through HTTP, beside faster-whisper's detection."""

import base64
from functools import partial

import numpy as np

from benchmarks.clips import as_wav, labelled, prompts
from benchmarks.faster_whisper_peer import Peer
from benchmarks.harness import Client, cpu_s, duration, show, timed
from phonotact.audio.decode import decode
from phonotact.audio.degrade import telephone
from phonotact.audio.samples import RATE
from phonotact.evaluation.language import metrics
from phonotact.language.calibration import detection_llr
from recipes.examples import PROMPTS
from tests.commands import running

MUSIC = PROMPTS.parent / "moh"
CLIP = 10 * RATE
PEER_EVERY = 2
"""The peer takes over a second a clip, so the two are compared on every second trial."""


def as_base64(samples):
    return base64.b64encode(as_wav(samples)).decode()


def ask(client, samples):
    return client.call("POST", "/v1/language", {"audio": as_base64(samples)})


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


def eer_percent(clips, answers, trained):
    return 100 * closed_set(clips, log_probabilities(answers, trained), trained).eer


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


def column(clips, answers, trained):
    """One system's figures. `clips` and `answers` are by set."""
    untrained = {language for language, _ in clips["test-3s"]} - set(trained)

    def eer(name):
        return eer_percent(clips[name], answers[name], trained)

    def right(name, languages):
        named = [answer["language"] for answer in answers[name]]
        return percent_right(clips[name], named, languages)

    return {
        "EER %, test-3s": eer("test-3s"),
        "Right %, trained languages": right("test-3s", trained),
        "Right %, untrained languages": right("test-3s", untrained),
        "EER %, telephone prompts": eer("prompts"),
        "Right %, telephone prompts": right("prompts", trained),
    }


def ours(clips, scratch):
    """Our answers by set, the trained languages, and the server's CPU for a three-second trial."""
    with running(database_url=f"sqlite:///{scratch}/audio.db") as server:
        client, answers, cost_s = Client(server.port), {}, {}
        trained, sounds = client.call("GET", "/v1/model")["languages"], not_speech()
        n_named = sum(ask(client, samples)["language"] is not None for samples in sounds)
        print(f"Music and tones that get a language: {n_named} of {len(sounds)}")
        for name, own in clips.items():
            before_s = cpu_s(server.process.pid)
            answers[name] = [ask(client, samples) for _, samples in own]
            cost_s[name] = (cpu_s(server.process.pid) - before_s) / len(own)
    return answers, trained, cost_s["test-3s"]


def theirs(peer, clips):
    """The peer's answers, in the shape of ours."""
    return [
        {
            "language": max(found, key=found.get),
            "scores": [{"language": name, "probability": own} for name, own in found.items()],
        }
        for found in peer.languages(samples for _, samples in clips)
    ]


def main(data, scratch, options):
    trials, peer = labelled(data / "lid/test-3s"), Peer()
    through_g711 = [(language, telephone(samples)) for language, samples in trials]
    clips = {"test-3s": trials, "G.711": through_g711, "prompts": prompts()}
    clips["languages"] = labelled(data / "languages/test")
    answers, trained, our_s = ours(clips, scratch)
    named = [answer["language"] for answer in answers["languages"]]
    print(f"Right on languages/test: {percent_right(clips['languages'], named):.1f}%")
    for name in ("test-3s", "G.711"):
        print(f"EER on all trials, {name}: {eer_percent(clips[name], answers[name], trained):.1f}%")

    clips = {"test-3s": trials[::PEER_EVERY], "prompts": clips["prompts"]}
    answers["test-3s"] = answers["test-3s"][::PEER_EVERY]
    if options.no_peer:
        rows = [[title, f"{own:.1f}"] for title, own in column(clips, answers, trained).items()]
        return show("Audio, with all languages allowed", ["", "Phonotact"], rows)
    peers = {name: theirs(peer, own) for name, own in clips.items()}
    columns = [column(clips, each, trained) for each in (answers, peers)]
    rows = [[title, *(f"{each[title]:.1f}" for each in columns)] for title in columns[0]]
    detect = partial(peer.detect_language, padded=True)
    peer_s = np.median([timed(detect, samples) for _, samples in trials[::100]])
    rows.append(["CPU a trial", f"{duration(our_s)} ({peer_s / our_s:.1f}x)", duration(peer_s)])
    return show("Audio, with all languages allowed", ["", "Phonotact", "faster-whisper"], rows)
