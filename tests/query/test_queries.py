import csv
import json
import math
import random
from itertools import product

import pytest

from tests.builders import ctm
from tests.commands import phonotact
from tests.conftest import serving

WORDS = ["cancel", "account", "refund", "refuse", "today"]
CALLS = "/v1/collections/calls"


@pytest.fixture
def client(database_url):
    with serving() as client:
        yield client


def put(client, id_, words, **metadata):
    client.put(
        f"{CALLS}/recordings/{id_}", json={"words": words, "metadata": metadata}
    ).raise_for_status()


def ask(client, query, **fields):
    response = client.post(f"{CALLS}/query", json={"query": query, **fields})
    assert response.status_code == 200, response.text
    return response.json()


def ids(result):
    return [match["recording"] for match in result["recordings"]]


def random_call(rng):
    """(channel, start, end, word, confidence) of each word."""
    return [
        (channel, start, start + 0.5, rng.choice(WORDS), rng.choice([0.2, 0.6, 0.9, 1.0]))
        for channel in "12"[: rng.randint(1, 2)]
        for start in sorted(rng.sample(range(0, 40, 2), rng.randint(1, 4)))
    ]


def random_term(rng):
    """Its text, and a function from a call to the words that it finds there."""
    text = rng.choice([*WORDS, "refu*"])
    scope, is_within = rng.choice(
        [("", lambda word, end: True)] * 3
        + [
            ("channel:2 ", lambda word, end: word[0] == "2"),
            ("first:15 ", lambda word, end: word[1] < 15),
            ("last:7 ", lambda word, end: word[2] > end - 7),
        ]
    )

    def found(call):
        end = max(word[2] for word in call)
        return [w for w in call if w[3].startswith(text.rstrip("*")) and is_within(w, end)]

    return scope + text, found


def random_query(rng, events, depth=0):
    """Its text, and its truth given its events'. `events` gets each one's probability in a call."""
    kind = rng.choice(["term", "near"] + ["NOT", "AND", "OR"] * (2 - depth))
    if kind in ("term", "near"):
        (text, left), (other, right) = random_term(rng), random_term(rng)
        if kind == "term":
            events[text] = lambda call: max((word[4] for word in left(call)), default=0)
        else:
            events[text := f"{text} NEAR/6 {other}"] = lambda call: max(
                (
                    a[4] * b[4]
                    for a, b in product(left(call), right(call))
                    if a[0] == b[0] and 0 <= max(a[1] - b[2], b[1] - a[2]) <= 6
                ),
                default=0,
            )
        return text, lambda truth: truth[text]
    first, holds = random_query(rng, events, depth + 1)
    if kind == "NOT":
        return f"NOT ({first})", lambda truth: not holds(truth)
    second, also = random_query(rng, events, depth + 1)
    join = all if kind == "AND" else any
    return f"({first}) {kind} ({second})", lambda truth: join([holds(truth), also(truth)])


def brute_force(holds, chances):
    return sum(
        math.prod(p if true else 1 - p for p, true in zip(chances.values(), outcome, strict=True))
        for outcome in product([False, True], repeat=len(chances))
        if holds(dict(zip(chances, outcome, strict=True)))
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_random_queries_on_random_collections_equal_brute_force(client, seed, monkeypatch):
    monkeypatch.setattr("phonotact.archive.recordings.SHARD_CHANNELS", 4)
    rng = random.Random(seed)
    calls = {f"r{k}": random_call(rng) for k in range(10)}
    for k, (id_, call) in enumerate(calls.items()):
        put(client, id_, "".join(f"c {c} {a} {b - a} {w} {p}\n" for c, a, b, w, p in call), n=k)
    for _ in range(40):
        events, low = {}, rng.randrange(6)
        text, holds = random_query(rng, events)
        result = ask(client, text, filter={"n": {"gte": low}}, match="words", min_probability=0)
        wanted = {
            id_: brute_force(holds, {name: chance(call) for name, chance in events.items()})
            for id_, call in list(calls.items())[low:]
        }
        found = {match["recording"]: match["probability"] for match in result["recordings"]}
        assert found == pytest.approx(wanted, abs=1e-3), text
        assert list(found.values()) == sorted(found.values(), reverse=True)


def test_a_compliance_question_has_its_evidence_total_groups_and_pages(client):
    notice = "this call may be recorded"
    for k, (agent, customer) in enumerate(
        [(notice, "hi"), ("hello", notice), ("hi", "cancel my account")] * 2
    ):
        words = ctm(agent, channel="A") + ctm(customer, channel="B", start=9)
        put(client, f"r{k}", words, started=f"2026-03-0{1 + k // 3}T09:0{k}")
    put(client, "undated", ";; nothing was said")
    missed = f'NOT channel:1 first:30 "{notice}"'
    result = ask(client, missed, group_by="started", limit=2)
    assert (ids(result), result["total"], result["filtered"]) == (["r1", "r2"], 5, 7)
    assert [tuple(group.values()) for group in result["groups"]] == [
        ("2026-03-01", 2, 3),
        ("2026-03-02", 2, 3),
        (None, 1, 1),
    ]
    rest = ask(client, missed, cursor=result["next_cursor"])
    assert (ids(rest), rest["next_cursor"]) == (["r4", "r5", "undated"], None)
    (match,) = ask(client, "cancel NEAR account", filter={"started": {"gt": "2026-03-01"}})[
        "recordings"
    ]
    assert (match["recording"], match["metadata"]) == ("r5", {"started": "2026-03-02T09:05"})
    assert [(hit["text"], hit["channel"]) for hit in match["hits"]] == [
        ("cancel", "B"),
        ("account", "B"),
    ]


def test_speakers_and_languages_narrow_a_term_and_mistakes_are_noted(client):
    cues = [("Agent", "any refund today"), ("Caller", "please cancel it")]
    vtt = "WEBVTT\n" + "".join(
        f"\n00:0{3 * k}.000 --> 00:0{3 * k + 2}.000\n<v {name}>{text}\n"
        for k, (name, text) in enumerate(cues)
    )
    client.put(f"{CALLS}/recordings/a", json={"words": vtt, "language": "en"}).raise_for_status()
    put(client, "unstated", ctm("hola", confidence=0.6))
    for query, total in [
        ("speaker:agent refund AND speaker:caller cancel", 1),
        ("speaker:agent cancel", 0),
        ("language:en refund", 1),
        ("language:es refund", 0),
        ("language:es hola OR language:en hola", 0),
        ("hola AND Hola -refund", 1),
    ]:
        assert ask(client, query)["total"] == total, query
    assert ask(client, "language:es refund", gate="none")["total"] == 0
    for query, note in [
        ("NOT speaker:boss cancel", "but by 'Caller'"),
        ("NOT channel:left cancel", "has a channel 'left'"),
        ("NOT language:es hola", "1 recordings of no known language"),
        ("refund near cancel", "The operator is NEAR"),
    ]:
        assert note in str(ask(client, query)["notes"])


def test_among_many_recordings_the_index_places_a_known_words_sounds(client, monkeypatch):
    for k, words in enumerate(["nothing like it", "ask for cat ter pillar now", "a caterpillar"]):
        put(client, f"r{k}", ctm(f"hello {words}", step=0.3))

    def answer(**options):
        found = ask(client, "hello AND NOT caterpillars", **options)["recordings"]
        return {match["recording"]: match["probability"] for match in found}

    thorough = answer()
    assert max(thorough["r1"], thorough["r2"]) < thorough["r0"]
    monkeypatch.setattr("phonotact.services.queries.THOROUGH_S", 0)
    monkeypatch.setattr("phonotact.archive.phonetic.BLOCKS_IF_KNOWN", 0)
    assert answer() == thorough
    monkeypatch.setattr("phonotact.archive.phonetic._GUIDED_IF_KNOWN", 1)
    assert sum(answer()[id_] == thorough[id_] for id_ in ("r1", "r2")) == 1
    assert answer(min_probability=0.3) == thorough  # such a match may now decide by itself


def test_not_never_rests_on_a_search_that_was_cut_short(client, monkeypatch):
    monkeypatch.setattr("phonotact.services.queries.THOROUGH_S", 0)
    for budget in ("BLOCKS_IF_UNKNOWN", "BLOCKS_IF_KNOWN"):
        monkeypatch.setattr(f"phonotact.archive.phonetic.{budget}", 1)
    for k in range(4):
        words = {"data": ctm("ask for cotter pillar now", step=0.45), "recognizer": "pocketsphinx"}
        put(client, f"r{k}", words)
    found = ask(client, "NOT catterpiller", min_probability=0, gate="none")["recordings"]
    assert len({match["probability"] for match in found}) == 1
    assert all(match["hits"][0]["match"] == "sounds" for match in found)


def test_the_command_and_http_write_the_same_csv_with_metadata(client):
    put(client, "=a", ctm("cancel my account"), agent="@x", tags=["vip", 7], day="2026-03-01")
    put(client, "b", ctm("cancel my account"), day="2026-04-01")
    march = {"filter": {"day": {"gte": "2026-03-01", "lt": "2026-04-01"}}}
    flags = ["--filter", "day>=2026-03-01", "--filter", "day<2026-04-01", "--csv"]
    for command, body, text in [
        ("query", {"query": "cancel NEAR account"}, "cancel NEAR account"),
        ("search", {"terms": ["cancel"]}, "cancel"),
    ]:
        served = client.post(
            f"{CALLS}/{command}", json=body | march, headers={"Accept": "text/csv"}
        )
        assert served.text == phonotact(command, "calls", text, *flags).out
        (row,) = csv.DictReader(served.text.splitlines())
        assert (row["recording"], row["metadata.agent"], row["metadata.tags"]) == (
            "'=a",
            "'@x",
            "vip; 7",
        )
    assert json.loads(phonotact("query", "calls", "NOT cancel", "--json").out)["total"] == 0


def test_matching_sounds_only_where_they_matter_changes_no_answer(client):
    """With a `min_probability` of 0 and one page, sounds are matched in every recording."""
    rng = random.Random(0)
    sayings = ["caterpillar", "cat her pillar", "conference", "con for rents", "hello there"]
    for k in range(16):
        said = " and ".join(rng.sample(sayings, 2))
        put(client, f"r{k}", ctm(said, step=0.3, confidence=rng.choice([0.6, 0.8, 1.0])))
    matches = set()
    for query in [
        "conference AND NOT caterpillar",
        "NOT conference AND NOT caterpillar",
        "caterpillar OR conference",
        "NOT caterpillar NEAR conference",
        "(hello AND NOT conference) OR (conference AND caterpillar)",
    ]:
        every = ask(client, query, min_probability=0)["recordings"]
        matches |= {hit["match"] for match in every for hit in match["hits"]}
        for bound in (0.1, 0.5, 0.9):
            wanted = [match for match in every if match["probability"] >= bound]
            pages = [ask(client, query, min_probability=bound, limit=3)]
            while cursor := pages[-1]["next_cursor"]:
                pages.append(ask(client, query, min_probability=bound, limit=3, cursor=cursor))
            assert [match for page in pages for match in page["recordings"]] == wanted, query
            assert {page["total"] for page in pages} == {len(wanted)}
    assert matches == {"words", "sounds"}
