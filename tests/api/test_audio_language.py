"""The language of audio, and what references do to it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from phonotact.formats.packed import pack
from phonotact.language.corpus import Reference
from phonotact.store import references as store
from tests.api.test_audio import ask, encode, samples
from tests.builders import example
from tests.commands import phonotact
from tests.conftest import serving

pytestmark = pytest.mark.usefixtures("whisper")

RATE = 16_000


@pytest.fixture(scope="module")
def spanish(whisper):
    return samples("spanish.mp3")


@pytest.fixture(scope="module")
def english(whisper):
    call = samples("call.mp3")
    return np.r_[call[: 7 * RATE], call[20 * RATE :]]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(database_url=f"sqlite:///{tmp_path_factory.mktemp('db')}/a.db") as client:
        yield client


@pytest.fixture
def client(service):
    yield service
    references = service.app.state.services.references
    references.delete(*(r.id for r in references.page(None, None, 1000).items if not r.bundled))


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """Or each command would start processes that load Whisper again."""
    monkeypatch.setattr("phonotact.workers.cores", lambda: 1)


def post(client, clip, language, **fields):
    data = {"items.0.language": language, **fields}
    return client.post("/v1/references", files={"items.0.audio": encode([clip])}, data=data).json()


def probabilities(answer):
    return {score["language"]: score["probability"] for score in answer["scores"]}


def test_a_mixed_call_says_so_by_default(starter, spanish):
    answer = ask(starter, example("call.mp3"))
    assert answer["shares"] == pytest.approx({"en": 0.55, "es": 0.45}, abs=0.15)
    assert 0.25 < probabilities(answer)["es"] < 0.65
    assert answer["timeline"] is None
    assert ask(starter, encode([spanish]))["shares"] is None


def test_a_stereo_call_has_the_language_that_its_speakers_share(starter, spanish, english):
    first, second = spanish[: 4 * RATE], spanish[4 * RATE : 8 * RATE]
    for other in (second, np.random.default_rng(0).normal(0, 30, len(first))):
        answer = ask(starter, encode([other, first]))
        assert (answer["language"], answer["reason"], len(answer["parts"])) == ("es", None, 2)
        assert answer["scores"][0]["language"] == "es"
    answer = ask(starter, encode([first, english[: 4 * RATE]]))
    assert (answer["reason"], set(answer["shares"])) == ("several_parts", {"en", "es"})


@pytest.mark.parametrize("label", ["it", "pl", "kab"], ids=["trained", "untrained", "new"])
def test_a_correction_holds_and_goes_with_its_reference(client, spanish, label):
    clip, other = spanish[: 4 * RATE], spanish[6 * RATE : 10 * RATE]
    added = post(client, clip, label, enrol=label == "kab")
    assert added["notes"]  # it is either flagged or too little to learn a language from
    assert ask(client, encode([clip]))["language"] == label
    assert ask(client, encode([clip], "mp3", "mp3"))["language"] == label
    assert ask(client, encode([other]))["language"] == "es"
    client.delete(f"/v1/references/{added['items'][0]['id']}")
    assert ask(client, encode([clip]))["language"] == "es"


def stored(client, audio, **fields):
    """The languages of the audio once it is stored."""
    answer = client.put("/v1/collections/c/recordings/a", files={"audio": audio}, data=fields)
    return answer.json()["channels"][0]["languages"]


def test_a_reference_that_is_part_of_a_call_speaks_for_that_part_alone(client, spanish):
    call, half_and_half = example("call.mp3"), pytest.approx({"en": 0.55, "es": 0.45}, abs=0.15)
    post(client, spanish, "es")
    assert ask(client, call)["shares"] == half_and_half
    assert ask(client, call, timeline=True)["shares"] == half_and_half


def test_a_correction_reaches_what_is_stored(client, spanish):
    clip = spanish[: 4 * RATE]
    post(client, clip, "it")
    assert stored(client, encode([clip], "mp3", "mp3")) == {"it": 1.0}


@pytest.fixture(scope="module")
def kinyarwanda(shared, whisper):
    """Twelve clips to post, and six by other speakers."""
    from benchmarks.clips import labelled

    posted, asked = (
        [clip for language, clip in labelled(shared / "data/enrol" / name) if language == "rw"]
        for name in ("references", "test")
    )
    return posted[:12], [encode([clip]) for clip in asked[:6]]


def test_a_language_that_whisper_lacks_is_unsure_until_it_is_enrolled(client, kinyarwanda, english):
    posted, asked = kinyarwanda
    assert all(ask(client, clip)["scores"][0]["probability"] < 0.8 for clip in asked)
    among_two = ask(client, asked[0], candidates="en,es")
    assert sum(probabilities(among_two).values()) == pytest.approx(1)
    for clip in posted:
        post(client, clip, "rw", enrol=True)
    assert client.get("/v1/model").json()["enrolled"] == ["rw"]
    assert [ask(client, clip)["language"] for clip in asked].count("rw") >= 4
    assert ask(client, encode([english[: 4 * RATE]]))["language"] == "en"

    assert stored(client, asked[0], candidates="en,rw") == stored(client, asked[0]) == {"rw": 1.0}
    asked_for = {"filter": {"language": "rw"}, "dry_run": True}
    assert client.post("/v1/collections/c/delete", json=asked_for).json()["recordings"] == ["a"]
    found = client.post("/v1/terms", files={"audio": asked[0]}, data={"transcript": True})
    assert not any(part["words"] for part in found.json()["transcript"])


def test_references_without_the_middle_layers_still_count(client, whisper, kinyarwanda, spanish):
    """As the first release stored them."""
    from phonotact.audio import voice
    from phonotact.lattice import Origin
    from phonotact.recognizers.protocol import Passage

    posted, asked = kinyarwanda
    references = []
    for k, (language, clip) in enumerate(
        [("it", spanish[: 4 * RATE]), *(("rw", c) for c in posted)]
    ):
        passage = Passage(Origin(), clip, voice.detect(clip))
        found = replace(whisper.windows(passage, 7.0), middle=None)
        references.append(Reference(str(k), language, None, pack({}, {"whisper": found})))
    with client.app.state.services.database.write() as connection:
        store.put(connection, references)
    assert ask(client, encode([spanish[: 4 * RATE]]))["language"] == "it"
    assert [ask(client, clip)["language"] for clip in asked].count("rw") >= 4


def test_the_workers_of_index_use_the_references(tmp_path, sqlite_url, monkeypatch, spanish):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    (folder := tmp_path / "labelled/it").mkdir(parents=True)
    for k in range(2):
        (folder / f"{k}.wav").write_bytes(encode([spanish[4 * k * RATE : 4 * (k + 1) * RATE]]))

    def languages(workers):
        phonotact("index", "c", folder, "--workers", workers)
        with serving(database_url=sqlite_url) as client:
            items = client.get("/v1/collections/c/recordings").json()["items"]
        return [item["channels"][0]["languages"] for item in items]

    phonotact("find", folder / "0.wav", "hola")
    assert not list(tmp_path.rglob("*.db"))
    assert languages(workers=1) == [{"es": 1.0}] * 2
    phonotact("references", "add", folder.parent)
    assert languages(workers=2) == [{"it": 1.0}] * 2


def test_a_folder_for_each_language(tmp_path, sqlite_url, monkeypatch, spanish, english):
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", sqlite_url)
    data = tmp_path / "data"
    for language, speech in [("en-US", english), ("ES", spanish)]:
        for k, clip in enumerate(np.array_split(speech[: 9 * RATE], 4)):
            (folder := data / language / f"speaker{k % 2}").mkdir(parents=True, exist_ok=True)
            (folder / f"{k // 2}.wav").write_bytes(encode([clip]))
    (data / "ES/transcripts.txt").write_text("hola")
    (data / "ES/silence.wav").write_bytes(encode([np.zeros(RATE)]))

    assert "ES/silence" in phonotact("references", "add", data).err
    listed = json.loads(phonotact("references", "list", "--language", "es", "--json").out)
    assert [(r["id"], r["language"], r["speaker"]) for r in listed][:2] == [
        ("ES/speaker0/0", "es", "ES/speaker0"),
        ("ES/speaker0/1", "es", "ES/speaker0"),
    ]
    (data / "ES/speaker0/0.wav").write_bytes(encode([spanish[-2 * RATE :]]))
    assert "--replace" in phonotact("references", "add", data, status=1).err
    phonotact("references", "delete", "ES/speaker0/0", "missing", status=1)
    phonotact("references", "delete", "ES/speaker0/0", "ES/speaker0/1")
    assert len(json.loads(phonotact("references", "list", "--json").out)) == 6

    phonotact("train", "language", data, "--out", tmp_path / "model")
    assert json.loads((tmp_path / "model/manifest.json").read_text())["language"]["languages"] == [
        "en",
        "es",
    ]


def test_a_kaldi_folder_with_slashes_in_its_ids(tmp_path, spanish, english):
    clips = {
        "a/1": english[: 3 * RATE],
        "b/1": spanish[: 3 * RATE],
        "c/1": spanish[-3 * RATE :],
    }
    for id_, clip in clips.items():
        (path := tmp_path / f"audio/{id_}.wav").parent.mkdir(parents=True)
        path.write_bytes(encode([clip]))
    (tmp_path / "utt2lang").write_text("a/1 EN\nb/1 es-MX\nc/1 kab\n")
    (tmp_path / "frame_shift").write_text("0.01\n")
    for name in ("conf/mfcc.conf", "split4/1/utt2spk", "log/make_mfcc.1.log"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("--use-energy=false\n")
    rows = [line.split() for line in phonotact("evaluate", "language", tmp_path).out.splitlines()]
    assert ["trained", "2", "100.0", "0.0", "0.0", "0.0"] in rows
    assert ["unknown", "1", "0.0"] in [row[:3] for row in rows]
    error = phonotact("train", "language", tmp_path, "--out", tmp_path / ".model", status=1).err
    assert "at least 3 utterances" in error
