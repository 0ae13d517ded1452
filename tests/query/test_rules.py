import random

import pytest

import phonotact as library
from phonotact import limits
from phonotact.archive import judging
from phonotact.store import schema
from tests.builders import ctm, example
from tests.commands import phonotact
from tests.jobs.test_records import CALL, CALLS, run, state, submit, take

WORDS = ["refund", "refunds", "refunt", "cancel", "account", "manager", "the", "recorded"]
TERMS = [*WORDS, "refund*", '"the account"', "password", "passwerd", "conference", '"pound key"']


@pytest.fixture
def client(emptied):
    return emptied


def put(client, id_, text, **fields):
    path = f"{CALLS}/recordings/{id_}"
    return client.put(path, json={"words": ctm(text), **fields}).raise_for_status().json()


def rule(client, name, query, **fields):
    return client.put(f"{CALLS}/rules/{name}", json={"query": query, **fields})


def shown(client):
    return {each["id"]: each["rules"] for each in client.get(f"{CALLS}/recordings").json()["items"]}


def asked(client, query, **fields):
    body = {"query": query, "min_probability": 0, **fields}
    found = client.post(f"{CALLS}/query", json=body).raise_for_status().json()["recordings"]
    return {match["recording"]: match["probability"] for match in found}


def held(client):
    events = client.get("/v1/events?type=rule&collection=calls").json()["items"]
    return [(event["recording"], event["rule"], event["backfill"]) for event in events]


def random_query(rng, depth=2):
    scope = rng.choice(["", "", "", "channel:2 ", "first:2 ", "last:3 ", "speaker:agent "])
    if not depth or rng.random() < 0.2:
        return scope + rng.choice([rng.choice(TERMS), " NEAR/2 ".join(rng.sample(TERMS, 2))])
    left, right = random_query(rng, depth - 1), random_query(rng, depth - 1)
    return f"({left} {rng.choice(['AND', 'OR', 'AND NOT'])} {right})"


def test_a_rules_answer_is_its_querys_on_random_cases(client):
    def store(ids):
        for id_ in ids:
            lines = (
                ctm(rng.choice(WORDS), channel=c, start=k / 2, confidence=rng.randint(3, 10) / 10)
                for c in "12"
                for k in range(rng.randint(1, 12))
            )
            client.put(f"{CALLS}/recordings/{id_}", json={"words": "".join(lines)})
        client.put(
            f"{CALLS}/recordings/{id_}-lattice", files={"words": example("call.words.slf.gz")}
        )

    rng = random.Random(0)
    rules = {f"r{k}": {"query": random_query(rng), "forms": k % 3 == 0} for k in range(14)}
    client.put(CALLS, json={"channels": {"1": "agent"}})
    store("abcd")  # a job applies the rules to these, and the others meet them as they are stored
    for name, fields in rules.items():
        rule(client, name, **fields).raise_for_status()
    store("efgh")
    run(client, take(client))
    found = shown(client)
    for name, fields in rules.items():
        expected = asked(client, **fields)
        assert {id_: its[name] for id_, its in found.items()} == expected, fields
        as_rule, as_query = (
            client.post(f"{CALLS}/query", json=body | {"limit": 3}).json() | {"notes": []}
            for body in ({"query": f"rule:{name}"}, fields)
        )
        assert as_rule == as_query
    assert len({p for its in found.values() for p in its.values()}) > 30
    holding = [(id_, name) for id_, its in found.items() for name, p in its.items() if p >= 0.5]
    assert sorted(held(client)) == sorted((id_, name, id_ < "e") for id_, name in holding)


def test_a_new_or_changed_rule_is_applied_to_older_recordings_by_one_job(client):
    put(client, "old", "a refund")
    job = rule(client, "money", "refund").json()["job"]
    assert rule(client, "calm", "NOT rule:money").json().items() >= {("pending", 1), ("job", job)}
    assert put(client, "new", "a manager")["rules"] == {"calm": 1, "money": 0}
    assert "yet to be applied to 1" in client.get(f"{CALLS}/rule-counts").json()["notes"][0]
    assert (shown(client)["old"], asked(client, "rule:money")["old"]) == ({}, 1)
    run(client, take(client))
    assert (state(client, f"/v1/jobs/{job}"), shown(client)["old"]["money"]) == ("succeeded", 1)
    assert rule(client, "money", "refund", min_probability=0.9).json()["job"] is None
    assert rule(client, "money", "manager").json()["pending"] == 2
    run(client, take(client))
    assert shown(client) == {"new": {"calm": 0, "money": 1}, "old": {"calm": 1, "money": 0}}
    statuses = [client.delete(f"{CALLS}/rules/{n}").status_code for n in ("money", "calm", "calm")]
    assert (statuses, shown(client)["new"]) == ([409, 204, 404], {"money": 1})


def test_the_job_keeps_nothing_that_changed_while_it_judged(client, monkeypatch):
    def overtaken(*arguments):
        found = judge(*arguments)
        if changes:
            change = changes.pop(0)
            monkeypatch.setattr(judging, "judge", judge)
            change()
            monkeypatch.setattr(judging, "judge", overtaken)
        return found

    for id_ in "abc":
        put(client, id_, "refund")
    rule(client, "r", "manager")
    # A deletion waits for earlier readers, and here the reader is waiting for it.
    monkeypatch.setattr(client.app.state.services.database, "clear_log", lambda *_: None)
    judge, changes = (
        judging.judge,
        [
            lambda: rule(client, "r", "refund"),
            lambda: (put(client, "a", "hello"), client.delete(f"{CALLS}/recordings/b")),
        ],
    )
    monkeypatch.setattr(judging, "judge", overtaken)
    run(client, take(client))
    assert (shown(client), held(client)) == ({"a": {"r": 0}, "c": {"r": 1}}, [("c", "r", True)])


def test_the_job_stands_back_for_a_call_that_waits(client, monkeypatch):
    monkeypatch.setattr("phonotact.services.rules.MAX_RECORDINGS", 1)
    monkeypatch.setattr("phonotact.jobs.process._GIVE_WAY_S", 0)
    for id_ in "ab":
        put(client, id_, "refund")
    job, waiting = rule(client, "r", "refund").json()["job"], submit(client, "refund")
    run(client, take(client))
    assert client.get(f"{CALLS}/rules/r").json()["pending"] == 1
    for _ in range(2):
        run(client, take(client))
        client.app.state.jobs.recover()
    assert {state(client, waiting), state(client, f"/v1/jobs/{job}")} == {"succeeded"}
    assert client.get(waiting).json()["result"]["rules"] == {"r": 1}


def test_a_rule_that_is_refused_costs_neither_the_call_nor_the_others(client, monkeypatch):
    rule(client, "good", "cancel")
    rule(client, "wide", "ref*")
    monkeypatch.setattr(limits, "PREFIX_WORDS", 1)
    assert put(client, "a", "cancel refund referee")["rules"] == {"good": 1, "wide": None}
    assert "refused in 1" in client.get(f"{CALLS}/rule-counts").json()["notes"][0]


def test_rules_that_cannot_work_are_not_saved(client):
    rule(client, "a", "one " * 600)
    rule(client, "b", "rule:a")
    for query, cause in [
        ("one AND", "ends before"),
        ("rule:absent", "no such rule"),
        ("rule:b", "part of itself"),
    ]:
        assert cause in rule(client, "a", query).json()["detail"]
    assert rule(client, "c", "rule:a rule:b").status_code == 413
    assert [each["name"] for each in client.get(f"{CALLS}/rules").json()["items"]] == ["a", "b"]


def test_counts_by_rule_and_day_through_every_door(client):
    for id_, text, day in [("a", "refund", 2), ("b", "refund manager", 3), ("c", "hello", 3)]:
        put(client, id_, text, metadata={"started": f"2026-03-0{day}T09:30"})
    assert "2 of 3" in phonotact("rules", "set", "calls", "money", "refund").out
    with library.open() as service:
        assert service.put_rule("calls", "anger", "manager").pending == 0
        assert [event.recording for event in service.events("calls", "rule")] == ["a", "b", "b"]
        assert [count.total for count in service.rule_counts("calls").items] == [1, 2]
    assert take(client) is None
    anger, money = client.get(f"{CALLS}/rule-counts?group_by=started").json()["items"]
    assert [list(group.values()) for group in anger["groups"] + money["groups"]] == [
        *(["2026-03-02", 0, 1], ["2026-03-03", 1, 2]),
        *(["2026-03-02", 1, 1], ["2026-03-03", 1, 2]),
    ]
    table = phonotact("rules", "count", "calls", "--filter", "started>=2026-03-03", "--csv").out
    assert [row.split(",")[2:] for row in table.splitlines()[1:]] == [["1", "2"]] * 2
    phonotact("rules", "delete", "calls", "anger")
    assert "anger" not in phonotact("rules", "list", "calls").out


def test_index_and_rescore_judge_too_and_a_backup_has_the_rules(client, tmp_path, monkeypatch):
    rule(client, "r", "refund")
    (file := tmp_path / "call.ctm").write_text(ctm("refund"))
    phonotact("index", "calls", file, "--workers", 1)
    with client.app.state.services.database.write() as connection:
        connection.execute(schema.recordings.update().values(model="older"))
    assert "Rescored 1" in phonotact("rescore", "calls", "--workers", 1).out
    assert (client.get(CALL).json()["rules"], held(client)) == ({"r": 1}, [("call", "r", False)])
    phonotact("export", tmp_path / "backup.db")
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{tmp_path}/restored.db")
    phonotact("import", tmp_path / "backup.db")
    assert phonotact("events", "--type", "rule").out.count('"rule":"r"') == 1
    assert "1 of 1" in phonotact("rules", "set", "calls", "again", "rule:r").out
