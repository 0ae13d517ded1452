import pytest

from phonotact.errors import InputError, LimitError
from phonotact.query.syntax import parse
from phonotact.query.tree import And, Near, Not, Or, Said, Scope, events

A, B, C = Said("a"), Said("b"), Said("c")


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("a OR b AND NOT c", Or((A, And((B, Not(C)))))),
        ("(a OR b) c", And((Or((A, B)), C))),
        ("a NOT b NEAR c", And((A, Not(Near((B,), (C,), 5))))),
        ("a NEAR/2.5 (b OR c)", Near((A,), (B, C), 2.5)),
        (
            '“a  AND b” NOTE 10:30 "x:y" ref*',
            And(tuple(map(Said, ["a AND b", "NOTE", "10:30", "x:y", "ref*"]))),
        ),
        (
            'speaker:"Agent 1" (first:30 a OR NOT last:9 b)',
            Or(
                (
                    Said("a", Scope(speaker="agent 1", first_s=30)),
                    Not(Said("b", Scope(speaker="agent 1", last_s=9))),
                )
            ),
        ),
        ("a -b", And((A, Not(B)))),
        ('-"a" \u2013(b OR c)', And((Not(A), Not(Or((B, C)))))),
        ("e-mail 1,300 AT&T +4", And(tuple(map(Said, ["e-mail", "1,300", "AT&T", "+4"])))),
        ("„a, b“ «c»", And((Said("a b"), C))),
        ("channel:2 a b", And((Said("a", Scope(channel="2")), B))),
    ],
)
def test_a_query_is_read_as_it_would_be_meant(text, node):
    assert parse(text) == node


@pytest.mark.parametrize(
    ("text", "n_events"),
    [
        ('refund Refund "REFUND."', 1),
        ("refund refund*", 2),
        ("a NEAR (b OR c) AND (C OR b) NEAR a", 1),
        ("channel:B speaker:Kim language:en-US a AND channel:2 speaker:kim language:English a", 1),
    ],
)
def test_another_way_to_write_an_event_is_the_same_event(text, n_events):
    assert len(set(events(parse(text)))) == n_events


@pytest.mark.parametrize(
    ("text", "character", "cause"),
    [
        ("", 1, "ends before a term"),
        ("a AND", 6, "ends before a term"),
        ("(a OR b", 8, "closing parenthesis"),
        ("a b)", 4, "closes nothing"),
        ("a OR OR b", 6, "a term was expected"),
        ('a "b c', 3, "not closed"),
        ("a NEAR/soon b", 3, "seconds"),
        ("a NEAR b NEAR c", 10, "two terms"),
        ("a NEAR (b c)", 3, "each side"),
        ("a agent:7 b", 3, "none of channel:"),
        ("channel: 2 a", 1, "no space"),
        ("channel:1 (channel:2 a)", 12, "never hold"),
        ("a && b", 3, "letters or digits"),
        *((text, 1, "OR or AND") for text in ["a, b", "a,b", "a;b", "a|b", "a&&b"]),
        *((text, 3, "write NOT") for text in ["a !b", "a -5", "a --b"]),
        ('"a b"~5', 6, "NEAR/5"),
        ("a W/5 b", 3, "NEAR/5"),
        ("a XOR b", 3, "operators"),
        ("a +b", 3, "plus"),
        ("a queue=sales", 3, "filter"),
        ("a 'b c'", 3, "double quotes"),
    ],
)
def test_an_error_points_to_its_place(text, character, cause):
    with pytest.raises(InputError, match=rf"at character {character}\b.*{cause}"):
        parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "a " * 2001,
        "NOT " * 900 + "a",
        " ".join(f"w{k}" for k in range(65)),
        " ".join(f"w{k} w{k}" for k in range(7)),
    ],
    ids=["long", "deep", "wide", "repeated"],
)
def test_a_query_past_a_limit_is_refused(text):
    with pytest.raises(LimitError):
        parse(text)
