import json
from dataclasses import asdict

import numpy as np
import pytest

import phonotact
from phonotact.bundled import EXAMPLES
from phonotact.library import arguments
from phonotact.requests import collections, language, stream, terms, transcription
from tests.api.test_terms import CALL, find
from tests.builders import ctm
from tests.commands import phonotact as command

WORDS, PHONES = EXAMPLES / "call.words.slf.gz", EXAMPLES / "call.phones.slf.gz"


@pytest.mark.parametrize(
    ("typed", "request_"),
    [
        (arguments.IdentifyArguments, language.LanguageRequest),
        (arguments.Reference, language.ReferenceItem),
        (arguments.FindArguments, terms.TermsRequest),
        (arguments.OutOfLanguageArguments, terms.OutOfLanguageRequest),
        (arguments.RecordingArguments, terms.RecordingRequest),
        (arguments.ListenArguments, stream.StreamRequest),
        (arguments.SearchArguments, terms.SearchRequest),
        (arguments.SettingsArguments, collections.SettingsRequest),
        (arguments.RuleArguments, collections.RuleRequest),
        (arguments.QueryArguments, collections.QueryRequest),
    ],
)
def test_the_arguments_are_the_fields_of_the_http_requests(typed, request_):
    assert typed.__annotations__.keys() == request_.model_fields.keys() - {"terms", "query"}


def test_the_arguments_of_transcribe_are_its_requests_fields():
    fields = transcription.TranscriptionRequest.model_fields
    assert {"audio", *arguments.TranscribeArguments.__annotations__} == fields.keys()


def test_python_http_and_the_command_line_give_one_answer(starter):
    asked = ["conference", "your passwerd"]
    in_python = asdict(phonotact.find(asked, words=WORDS, phones=PHONES.read_bytes()))
    on_the_line = json.loads(command("find", WORDS, *asked, "--phones", PHONES, "--json").out)
    assert in_python == on_the_line == find(starter, CALL, terms=asked)
    assert in_python["hits"][0]["decision"]


def test_audio_may_be_an_array_with_its_rate(whisper):
    from tests.api.test_audio import samples

    speech = samples("spanish.mp3")
    for audio in [(speech, 16_000), (np.repeat(speech, 3)[:, None] / 32768, 48_000)]:
        assert phonotact.identify(audio=audio).language == "es"
    for bad, cause in [(speech, "rate"), ("call.wav", "Path"), ((1.0 * speech, 16_000), "-1 to 1")]:
        with pytest.raises(phonotact.InputError, match=cause):
            phonotact.identify(audio=bad)


def test_errors_name_the_field_and_the_line():
    with pytest.raises(phonotact.InputError) as raised:
        phonotact.find(["a"], words=ctm("a") + "call 1 x 0.3 b")
    assert (raised.value.field, raised.value.line) == ("words", 2)
    with pytest.raises(phonotact.InputError, match="min_scor"):
        phonotact.find(["a"], words=ctm("a"), min_scor=0)


def test_a_service_keeps_collections_and_references(database_url):
    with phonotact.open(database_url=database_url) as service:
        service.put_recording("calls", "a/1", words=ctm("a refund"), metadata={"tags": ("x", 7)})
        (hit,) = service.search("calls", ["refund"], filter={"tags": 7}, match="words").hits
        assert (hit.recording, hit.start) == ("a/1", 0.3)
        assert [recording.id for recording in service.recordings("calls")] == ["a/1"]
        service.delete_collection("calls")
        assert list(service.collections()) == []
        phones = EXAMPLES / "spanish.phones.ctm"
        service.add_references([{"id": "mine", "language": "es", "phones": phones}])
        assert service.identify(phones=phones).feedback[0].id == "mine"
        service.delete_reference("mine")
        assert "mine" not in [reference.id for reference in service.references("es")]


def test_each_recognizer_and_language_gets_its_own_terms_part(mixed, database_url, tmp_path):
    def train(language):
        (mixed / "languages.tsv").write_text(spans.replace("xx", language).replace("XX", language))
        options = ["--language", language, "--recognizer", "mine"]
        command("train", "terms", mixed, "--out", tmp_path / "model", *options)

    spans = (mixed / "languages.tsv").read_text()
    train("xx")
    (mixed / "ref.rttm").unlink()  # so that the next part's scores are posteriors
    train("yy")
    train("yy")
    words, asked = {"data": WORDS, "recognizer": "mine"}, ["password", "your password"]
    with phonotact.open(database_url, tmp_path / "model") as service:
        assert [part.language for part in service.model().all_terms] == ["xx", "yy"]
        posted = {}
        for name in ("xx", "yy", "zz"):
            service.put_recording("calls", name, words=words, language=name)
            hits = service.find(asked, words=words, language=name, match="words").hits
            posted[name] = {hit.term: hit.score for hit in hits if hit.score > 0.1}
            assert (hits[0].in_language is None) == (name == "zz")
        stored = service.search("calls", asked, match="words", min_score=0.1)
    assert posted["xx"] != pytest.approx(posted["yy"], abs=0.01)
    assert stored.notes == []
    for name, scores in posted.items():
        found = {hit.term: hit.score for hit in stored.hits if hit.recording == name}
        assert found == pytest.approx(scores, abs=3e-3)
