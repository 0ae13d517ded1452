"""A live call loses all that it would lose if it were posted, before anything is told or kept."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonotact.audio.samples import RATE
from phonotact.decoded.channel import DecodedChannel
from phonotact.formats.confusion_network import Token, from_tokens
from phonotact.ingest.spool import SpillFile
from phonotact.lattice import Origin
from phonotact.lattice.labels import REDACTED
from phonotact.models.folder import load_once
from phonotact.redaction.findings import Redaction
from phonotact.redaction.live import LiveRedactor
from phonotact.redaction.redact import redact
from phonotact.terms.transcript import Transcript
from tests.live.calls import ASKED, END, logged, of_type, prompt, send, talk, until_closed
from tests.redaction.test_finding import dialled

WORDS = ["four", "one", "seven", "twenty", "for", "um", "okay", "card", "is", "my", "jane", "doe"]
TURNS = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from([0.02, 0.02, 0.02, 0.3, 1.8, 3.5, 6])),
    max_size=14,
)
INTO = ASKED | {"collection": "calls", "recording": "a"}


def timed(turns):
    ends_s = np.cumsum([0.3 + pause_s for _, pause_s in turns]).tolist()
    return [Token(word, end_s - 0.3, end_s) for (word, _), end_s in zip(turns, ends_s, strict=True)]


def passages(channel, tokens, length_s, n):
    """Each ends at its time, or at the end of the word that is being said then."""
    origin, start_s = Origin("call", channel), 0.0
    for k in range(1, n + 1):
        own = [token for token in tokens if start_s <= token.start_s < k * length_s]
        start_s = max(k * length_s, start_s, *(token.end_s for token in own))
        yield DecodedChannel(origin, from_tokens(own, origin), audio_end_s=start_s)


def left(channels):
    transcripts = [(each.origin.channel, Transcript.of(each.words)) for each in channels]
    return {
        (channel, word, round(middle_s, 2))
        for channel, words in transcripts
        for word, middle_s in zip(words.words, words.middle_s, strict=True)
        if word != REDACTED
    }


@settings(max_examples=40)
@given(
    TURNS, TURNS, st.sampled_from([1.3, 2.9]), st.sampled_from(["numbers", {"text": "jane doe"}])
)
def test_the_same_words_go_as_from_the_whole_call(one, other, length_s, item):
    models, redaction = load_once(None), Redaction.of([item])
    tokens = timed(one), timed(other)
    n = int(max((each[-1].end_s for each in tokens if each), default=0) / length_s) + 1
    steps = list(zip(*map(passages, "12", tokens, [length_s] * 2, [n] * 2), strict=True))
    redactor, told = LiveRedactor(models, redaction), []
    for k, step in enumerate(steps, 1):
        told += redactor.accept(step, min(each.audio_end_s for each in step), is_last=k == n)
    whole = [DecodedChannel.in_sequence(own[0].origin, own) for own in zip(*steps, strict=True)]
    assert left(told) == left(redact(models, whole, redaction))


def test_plain_speech_waits_for_one_passage_and_digits_for_a_minute_at_most():
    for word, most_s in [("card", 2.4), ("seven", 62.4)]:
        redactor, told = LiveRedactor(load_once(None), Redaction(numbers=True)), []
        for passage in passages(None, timed([(word, 0.1)] * 200), 2.0, 40):
            told += redactor.accept([passage], passage.audio_end_s, is_last=False)
            assert passage.audio_end_s - redactor.released_s <= most_s
        assert {text for _, text, _ in left(told)} == {word} - {"seven"}


def kept_audio(client):
    from phonotact.audio.decode import decode

    return decode(client.get("/v1/collections/calls/audio?recording=a").content).channels[0]


def test_a_card_number_is_in_no_event_spool_or_recording(client, shared, monkeypatch):
    from benchmarks.redaction import sentences

    _, card, spans = sentences(shared / "data/cards/dev")[0]
    card = card[: round(spans[7][1] * RATE)]
    call = np.r_[prompt(), card, prompt(), dialled("1590"), np.zeros(RATE, np.int16)]
    digits_s = 4 + spans[0][0], 4 + spans[7][1]
    spooled, add = [], SpillFile.add
    monkeypatch.setattr(
        SpillFile, "add", lambda file, each: add(file, spooled.append(each) or each)
    )
    client.put("/v1/collections/calls", json={"redact": ["numbers"], "keep_audio": True})
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    client.put("/v1/collections/calls/rules/digit", json={"query": " OR ".join(names)})
    events, _ = talk(
        client, INTO | {"terms": [*names, "password"], "min_score": 0}, call.tobytes(), END
    )

    words = [word for event in of_type(events, "words") for word in event["words"]]
    words += client.get("/v1/collections/calls/transcript?recording=a").json()["words"]
    found = words + of_type(events, "hit") + of_type(logged(client), "hit")
    within = [f for f in found if digits_s[0] < (f["start"] + f["end"]) / 2 < digits_s[1]]
    assert {each.get("text") for each in within} == {REDACTED}
    assert not any(digits_s[0] < middle_s < digits_s[1] for _, _, middle_s in left(spooled))
    assert [h["term"] for h in of_type(events, "hit") if h["decision"]] == ["password"] * 2
    assert not of_type(events, "rule")
    assert "Places that were redacted: 2" in " ".join(events[-1]["notes"])
    audio = np.abs(kept_audio(client).astype(int))
    assert len(audio) == pytest.approx(len(call), abs=400)
    assert audio[round(digits_s[0] * RATE) : round(digits_s[1] * RATE)].max() < 30
    assert audio[-2 * RATE + 3200 :].max() < 30 and audio[: 2 * RATE].max() > 3000


def test_a_redaction_that_is_set_during_a_call_holds_for_what_is_stored(client):
    with client.websocket_connect("/v1/stream") as socket:
        send(socket, INTO | {"keep_audio": True}, prompt()[:40_000].tobytes())
        socket.receive_json()
        client.put("/v1/collections/calls", json={"redact": [{"text": "password"}]})
        send(socket, END)
        until_closed(socket)
    text = client.get("/v1/collections/calls/transcript?recording=a").json()["text"]
    assert f"your {REDACTED}" in text  # in so short a cut Whisper mishears "enter", posted or live
    assert "password" not in text and np.abs(kept_audio(client)[22_000:30_000]).max() < 30
    assert not [event for event in logged(client) if event["term"] or event["quotes"]]


def test_long_audio_is_silenced_block_by_block():
    from phonotact.decoded.spans import TimeSpan
    from phonotact.redaction.findings import Finding
    from phonotact.redaction.live import AudioRedactor

    call = np.random.default_rng(0).integers(1, 50, 70 * RATE).astype(np.int16)
    keys = dialled("1590" * 3)
    call[9 * RATE :][: len(keys)] += keys
    words = LiveRedactor(load_once(None), Redaction(numbers=True))
    muter, parts = AudioRedactor(words, [Origin()], has_tones=True), []
    for second, samples in enumerate(call.reshape(70, 1, RATE), 1):
        if second == 46:  # a number is found, and takes the 15 s before it
            words.findings.append(Finding("1", *[TimeSpan(45, 46)] * 2, TimeSpan(30, 46)))
        words.released_s = second
        parts.append(muter.accept(samples, is_last=second == 70))
        assert sum(block.size for block in muter._blocks) <= 33 * RATE
    is_silent = (given := np.hstack(parts)[0]) == 0
    assert np.array_equal(given[~is_silent], call[~is_silent])
    assert np.flatnonzero(is_silent.reshape(70, RATE).mean(axis=1) > 0.5).tolist() == [
        *range(9, 12),
        *range(30, 46),
    ]
