"""Serving a model with taught languages. Its heads are the starter's, so no training is needed.

The Spanish example stands for a language `xa` that Whisper lacks.
"""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.clips import as_wav
from phonotact.audio.decode import decode
from phonotact.bundled import STARTER
from phonotact.decoded.alphabet import Alphabet
from phonotact.ingest.transcribed import Utterance
from phonotact.library import Service
from phonotact.models import saving
from phonotact.models.folder import load, load_once
from phonotact.network import Network
from phonotact.recognizers.registry import RecognizerSettings, in_this_process
from phonotact.settings import Settings
from phonotact.terms.options import TermQuery
from phonotact.terms.results import make_term
from phonotact.terms.search import variants_of
from phonotact.terms.taught.model import Calibration, TaughtLanguage
from phonotact.terms.training.taught import speller_of, starting_head
from phonotact.text.vocabulary import WordSet
from phonotact.training.enrolment import enrol
from tests.commands import phonotact
from tests.conftest import serving

TEXT = "todos nuestros representantes estan ocupados por favor su llamada año ano hkau na xyzwq"
BY_FIT = Network([np.float32([[-1], [-0.5], *[[0]] * 6, [3], [0]])], [np.float32([-3])])
TERMS = ["representantes", "reprezentantes", "conference"]


def samples(name):
    return decode((STARTER.parent / "examples" / name).read_bytes()).channels[0]


@pytest.fixture(scope="module")
def audio(tmp_path_factory, whisper):
    """English, and then it."""
    folder = tmp_path_factory.mktemp("audio")
    english = samples("call.mp3")[:52_000]
    (folder / "english.wav").write_bytes(as_wav(english))
    (folder / "mixed.wav").write_bytes(as_wav(np.r_[english, samples("call.mp3")[118_000:200_000]]))
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory, whisper):
    folder, models, words = tmp_path_factory.mktemp("taught"), load_once(None), TEXT.split()
    speech = samples("call.mp3")[118_000:200_000]
    utterances = [Utterance(f"{k}", None, (), speech) for k in range(2)]
    recognizer, rng = in_this_process(RecognizerSettings()).whisper, np.random.default_rng(0)
    found = enrol(
        "xa", utterances, models, recognizer, rng, lambda f, tasks, _: list(map(f, tasks))
    )
    alphabet = Alphabet.of("xa", words)
    speller = speller_of(
        alphabet, starting_head(models.ctc.model.head, alphabet, 1024), [words], BY_FIT
    )
    saving.save_taught(
        folder, TaughtLanguage("xa", speller), found.references, "", found.mistaken_for
    )
    return folder


def places(hits):
    return sorted(
        (h.term, h.language, h.match, round(h.start, 2), round(h.score, 2))
        for h in hits
        if h.decision
    )


def test_it_is_named_written_and_searched_beside_english(model, audio):
    service = Service(Settings(model=model))
    found = service.find(TERMS, audio=audio / "mixed.wav", transcript=True)
    assert [place[:3] for place in places(found.hits)] == [
        ("conference", "en", "words"),
        ("representantes", "xa", "words"),
        ("reprezentantes", "xa", "sounds"),
    ]
    assert {word.language for word in found.transcript} == {"en", "xa"}
    assert all(word.confidence < 1 for word in found.transcript if word.language == "xa")
    with serving(model=model) as client:
        assert [each["language"] for each in client.get("/v1/model").json()["taught"]] == ["xa"]
        files = {"audio": (audio / "mixed.wav").read_bytes()}
        named = client.post("/v1/language", files=files, data={"timeline": "true"}).json()
        assert [span["language"] for span in named["timeline"]] == ["en", "xa"]


def test_it_is_named_and_searched_in_a_live_call(model, audio):
    speech = decode((audio / "mixed.wav").read_bytes()).channels[0]
    events = list(Service(Settings(model=model)).listen([speech], TERMS, sample_rate=16_000))
    assert [event.language for event in events if event.type == "language"] == ["en", "xa"]
    yeses = {(e.term, e.language) for e in events if e.type == "hit" and e.decision}
    assert yeses == {("conference", "en"), ("representantes", "xa"), ("reprezentantes", "xa")}


def test_index_takes_again_only_what_may_hold_it(model, audio, database_url):
    phonotact("index", "calls", audio, "--workers", "1")
    service = Service(Settings(model=model))
    assert [r.id for r in service.recordings("calls") if r.needs_recognition] == ["mixed"]
    assert next(service.collections()).needs_recognition == 1
    again = phonotact("index", "calls", audio, "--workers", "1", "--model", model)
    assert "1 were there already" in again.out
    assert next(service.collections()).needs_recognition == 0
    posted = places(service.find(TERMS[:2], audio=audio / "mixed.wav").hits)
    stored = service.search("calls", TERMS[:2]).hits
    assert places(stored) == posted != []


def test_a_redacted_word_of_it_is_gone_from_the_heads_rows_too(model, audio, sqlite_url):
    service = Service(Settings(model=model, database_url=sqlite_url))
    service.put_recording("calls", "a", audio=audio / "mixed.wav", redact=[{"text": TERMS[0]}])
    found = service.search("calls", [*TERMS[:2], "ocupados"], match="sounds").hits
    assert [place[0] for place in places(found)] == ["ocupados"]
    assert "xa" in {word.language for word in service.transcript("calls", "a").words}


def test_known_words_are_not_variants_of_each_other(model):
    written = WordSet(["año", "ano", "más", "hkau", "na"], is_transcript=True)

    def variants(models, text):
        backend = models.backend("ctc")
        (term,) = backend.spelt([make_term(backend.model, TermQuery(text))])
        return variants_of(term, written, ())

    assert variants(load_once(None), "ano").words == {"ano": 1, "año": 0.9}
    assert variants(load(model), "ano").words == {"ano": 1, "año": 0.02}
    assert variants(load(model), "mas").words == {"más": 0.9}
    assert variants(load_once(None), "hkauna").phrase
    assert not variants(load(model), "hkauna").phrase


def test_a_second_language_joins_the_first_and_calibrates_only_itself(model, audio, tmp_path):
    first = load(model).taught[0]
    saving.save_taught(tmp_path, first.model, first.references(), "", [])
    for bias in (5, -9):  # the second replaces the first
        doubting = Calibration("whisper-base", Network([np.float32([[1]])], [np.float32([bias])]))
        saving.save_taught(
            tmp_path, replace(TaughtLanguage("en"), calibration=doubting), [], "", []
        )
    assert len(list(tmp_path.glob("*.npz"))) == 4
    found = Service(Settings(model=tmp_path)).find(TERMS[::2], audio=audio / "mixed.wav")
    assert [place[0] for place in places(found.hits)] == [TERMS[0]]
