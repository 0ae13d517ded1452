"""OpenAI's own client, through the gateway, with a key that may only read."""

import numpy as np
import openai
import pytest

from tests.api.test_audio import encode, samples
from tests.builders import example
from tests.commands import running
from tests.system.conftest import KEY, gateway

READER = "a-key-that-reads"
RECORDED = "The conference is now being recorded."


@pytest.fixture(scope="module")
def client(tmp_path_factory, whisper):
    folder = tmp_path_factory.mktemp("openai")
    settings = {"api_keys": KEY, "read_api_keys": READER, "root_path": "/phonotact"}
    with (
        running(database_url=f"sqlite:///{folder}/a.db", run_jobs=False, **settings) as replica,
        gateway(folder, [replica.port] * 2) as url,
        openai.OpenAI(base_url=f"{url}v1", api_key=READER, max_retries=0) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def english(whisper):
    return samples("calls/call-1.mp3")[:40_000]


@pytest.fixture
def transcribe(client, english):
    def create(channels=(english,), **fields):
        fields = {"model": "whisper-1", "file": ("a.wav", encode(list(channels)))} | fields
        return client.audio.transcriptions.create(**fields)

    return create


def test_each_format_has_the_text(transcribe):
    assert transcribe(temperature=0, chunking_strategy="auto").text == RECORDED
    assert transcribe(response_format="text") == f"{RECORDED}\n"
    assert transcribe(response_format="srt").splitlines()[:3:2] == ["1", RECORDED]
    assert transcribe(response_format="vtt").startswith("WEBVTT\n\n00:00:00.")


def test_segments_and_words_have_times_and_languages(transcribe):
    found = transcribe(
        file=example("call.mp3"),
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
    )
    type(found).model_validate(found.model_dump(), strict=True)  # the client itself checks nothing
    assert (found.language, "".join(s.text for s in found.segments)) == ("english", found.text)
    assert " ".join(word.word for word in found.words) == found.text
    for said in (found.segments, found.words):  # Spanish is spoken from 7 s to 19 s
        assert all(0 <= each.start < each.end <= found.duration for each in said)
        assert {each.language for each in said if 8 < each.start < 17} == {"es"}
        assert {each.language for each in said if not 6 < each.start < 20} == {"en"}
    assert 0.5 < np.median([word.probability for word in found.words]) <= 1


def test_the_languages_can_be_limited(transcribe):
    assert [each.code for each in transcribe(language="de").languages] == ["de"]
    assert [each.code for each in transcribe(languages=["fr", "en"]).languages] == ["en"]


def test_a_prompt_and_keywords_steer_the_spelling(transcribe):
    prompt = "Only the end counts. " * 100 + "thank you for calling please hold the line " * 30
    assert transcribe(prompt=prompt).text == "the conference is now being recorded"
    file = example("calls/call-5.mp3")  # a telephone voice that Whisper hears badly
    assert "borrado" not in transcribe(file=file).text
    assert "borrado" in transcribe(file=file, keywords=["saludo temporal", "borrado"]).text


def test_a_prompt_in_another_language_does_not_translate(transcribe):
    prompt = "Hello, and thank you for calling. How can I help you today?"
    found = transcribe([samples("spanish.mp3")[:48_000]], prompt=prompt)
    assert "nuestros representantes" in found.text  # left to itself, Whisper has "Our guests"


def test_a_stream_gives_all_channels_in_order_of_time(transcribe, english):
    #  channel 1   0 s              ...  130 s
    #  channel 2         5 s, Spanish
    one, two = np.zeros((2, 135 * 16_000), np.int16)
    one[:40_000] = one[130 * 16_000 :][:40_000] = english
    two[80_000:][:48_000] = samples("spanish.mp3")[:48_000]
    with transcribe([one, two], stream=True) as stream:
        *deltas, done = stream
        assert stream.response.headers["content-type"].startswith("text/event-stream")
    assert {each.type for each in deltas} == {"transcript.text.delta"}
    assert (done.type, done.text) == ("transcript.text.done", "".join(e.delta for e in deltas))
    assert (deltas[0].delta, deltas[-1].delta, len(deltas) > 2) == (RECORDED, f" {RECORDED}", True)


def test_a_redaction_holds_in_a_stream_too(transcribe):
    ours = {"redact": ["numbers", {"text": "conference"}]}
    *_, done = transcribe(stream=True, extra_body=ours)
    assert done.text == transcribe(extra_body=ours).text == "The [redacted] is now being recorded."


def test_silence_has_no_text(transcribe):
    silence = [np.zeros(16_000)]
    assert transcribe(silence, response_format="verbose_json").segments == []
    assert [event.text for event in transcribe(silence, stream=True)] == [""]


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 0.5},
        {"include": ["logprobs"]},
        {"known_speaker_names": ["Ana"]},
        {"response_format": "diarized_json"},
        {"timestamp_granularities": ["word"]},
        {"chunking_strategy": {"type": "server_vad"}},
        {"stream": True, "response_format": "srt"},
        {"language": "xx"},
        {"language": "en", "languages": ["es"]},
        {"languages": ["xx"], "stream": True},
        {"keywords": [f"zq{k}xv" for k in range(100)]},
        {"file": ("a.wav", b"not audio")},
    ],
    ids=lambda fields: "+".join(fields),
)
def test_what_cannot_be_honoured_is_refused_by_name(transcribe, fields):
    with pytest.raises(openai.BadRequestError) as raised:
        transcribe(**fields)
    assert (raised.value.type, raised.value.param) == ("invalid_request_error", next(iter(fields)))


def test_models_and_keys(client, transcribe):
    assert [model.id for model in client.models.list()][:2] == ["whisper-base", "whisper-1"]
    with pytest.raises(openai.NotFoundError, match="whisper-base") as raised:
        transcribe(model="whisper-large-v3")
    assert raised.value.code == "model_not_found"
    with pytest.raises(openai.AuthenticationError) as raised:
        client.with_options(api_key="wrong").models.list()
    assert raised.value.code == "invalid_api_key"
