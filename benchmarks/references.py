"""What posted references do to the starter's answers, through HTTP."""

import numpy as np

from benchmarks.audio import as_base64, ask, closed_set, log_probabilities, percent_right
from benchmarks.clips import labelled
from benchmarks.harness import Client, ctm_texts, show
from phonotact.formats.tables import read_map
from tests.commands import running

N_JUNK = 50


class Reconnecting(Client):
    """The server closes a connection that lies idle while the next clips are read."""

    def raw(self, method, path, body=None):
        self._connection.close()
        return super().raw(method, path, body)


def post(client, items):
    return client.call("POST", "/v1/references", {"items": items, "enrol": True})["items"]


def delete(client, added):
    for item in added:
        client.call("DELETE", f"/v1/references/{item['id']}")


def named(answers):
    return [answer["language"] for answer in answers]


def enrolment(client, folder, clips, before):
    """`before` has the answers for the `clips` with no references."""
    test, folder = labelled(folder / "test"), folder / "references"
    unenrolled = [ask(client, samples) for _, samples in test]
    is_sure = [
        a["language"] is not None and a["scores"][0]["probability"] > 0.8 for a in unenrolled
    ]
    speakers = [
        speaker for _, speaker in sorted(read_map((folder / "utt2spk").read_text()).items())
    ]
    added = post(
        client,
        [
            {"language": language, "speaker": speaker, "audio": as_base64(samples)}
            for (language, samples), speaker in zip(labelled(folder), speakers, strict=True)
        ],
    )
    enrolled, after = ([ask(client, samples) for _, samples in own] for own in (test, clips))
    delete(client, added)
    return [
        ["enrol/test before enrolling: named over 0.8 %", f"{100 * np.mean(is_sure):.0f}"],
        ["The same: null %", f"{100 * np.mean([name is None for name in named(unenrolled)]):.0f}"],
        ["enrol/test after: right %", f"{percent_right(test, named(enrolled)):.0f}"],
        ["test-clips before: right %", f"{percent_right(clips, named(before)):.1f}"],
        ["test-clips after: right %", f"{percent_right(clips, named(after)):.1f}"],
        ["test-clips called mixed", sum(answer["shares"] is not None for answer in before)],
    ]


def corrections(client, clips, before):
    """Every clip with speech that got a wrong answer is posted, and then asked about again."""
    wrong = [
        (language, samples)
        for (language, samples), answer in zip(clips, before, strict=True)
        if answer["language"] != language and answer["speech"] >= 0.5
    ]
    added = post(
        client, [{"language": name, "audio": as_base64(samples)} for name, samples in wrong]
    )
    n_held = sum(ask(client, samples)["language"] == language for language, samples in wrong)
    delete(client, added)
    return [["Corrections that hold", f"{n_held} of {len(wrong)}"]]


def junk(client, data, trained):
    """Bad references labelled `es`, and the Cllr of `test-3s` from PocketSphinx's best paths."""
    folder, rng = data / "lid/test-3s", np.random.default_rng(0)
    language, phones = (
        read_map((folder / "utt2lang").read_text()),
        ctm_texts(folder / "en-us.ctm.gz"),
    )
    trials = [(language[id_], text) for id_, text in phones.items()]

    def cllr():
        batch = {"items": [{"phones": text} for _, text in trials]}
        answers = client.call("POST", "/v1/language/batch", batch)["results"]
        return closed_set(trials, log_probabilities(answers, trained), trained).cllr

    def ctm(labels):
        return "".join(f"u 1 {0.08 * k:.2f} 0.08 {label}\n" for k, label in enumerate(labels))

    inventory = client.call("GET", "/v1/model")["recognizers"]["en-us"]["phones"].split()
    source = read_map((data / "lid/train/utt2lang").read_text())
    german = [
        t for id_, t in ctm_texts(data / "lid/train/en-us.ctm.gz").items() if source[id_] == "de"
    ]
    kinds = {
        "one repeated phone": [ctm(["AA"] * 100)] * N_JUNK,
        "random phones": [ctm(rng.choice(inventory, 100)) for _ in range(N_JUNK)],
        "copies of one German clip": [max(german, key=len)] * N_JUNK,
        "German clips": sorted(german, key=len)[-N_JUNK:],
    }
    rows = [["Cllr from phones", f"{(clean := cllr()):.3f}"]]
    for kind, texts in kinds.items():
        items = [{"id": f"j{k}", "language": "es", "phones": text} for k, text in enumerate(texts)]
        added = post(client, items)
        flagged = sum(item["flag"] is not None for item in added)
        rows.append([f"Its rise: {kind} ({flagged} flagged)", f"{cllr() - clean:.3f}"])
        delete(client, added)
    return rows


def wrong_labels(client, german, clips, before):
    """The same from audio, on the clips of the two languages."""
    added = post(client, [{"language": "es", "audio": as_base64(own)} for _, own in german])
    chosen = [k for k, (language, _) in enumerate(clips) if language in ("de", "es")]
    after = list(before)
    for k in chosen:
        after[k] = ask(client, clips[k][1])
    delete(client, added)
    right = (percent_right(clips, named(own), ["de", "es"]) for own in (before, after))
    flagged = sum(item["flag"] is not None for item in added)
    title = f"de and es right %, before and after German audio as es ({flagged} flagged)"
    return [[title, ", ".join(f"{value:.1f}" for value in right)]]


def main(data, scratch, _options):
    clips = labelled(data / "lid/test-clips")
    language = read_map((data / "lid/train/utt2lang").read_text())
    german = labelled(
        data / "lid/train", [id_ for id_ in language if language[id_] == "de"][:N_JUNK]
    )
    with running(database_url=f"sqlite:///{scratch}/references.db") as server:
        client = Reconnecting(server.port)
        trained = client.call("GET", "/v1/model")["languages"]
        before = [ask(client, samples) for _, samples in clips]
        rows = enrolment(client, data / "enrol", clips, before) + corrections(client, clips, before)
        rows += junk(client, data, trained) + wrong_labels(client, german, clips, before)
    show("References", ["", "Phonotact"], rows)
