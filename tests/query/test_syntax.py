import pytest

from phonotact.errors import InputError, LimitError
from phonotact.query.syntax import parse
from phonotact.query.tree import And, Near, Not, Or, Said, Scope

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
                    Said("a", Scope(speaker="Agent 1", first_s=30)),
                    Not(Said("b", Scope(speaker="Agent 1", last_s=9))),
                )
            ),
        ),
        ("channel:2 a b", And((Said("a", Scope(channel="2")), B))),
    ],
)
def test_a_query_is_read_as_it_would_be_meant(text, node):
    assert parse(text) == node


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
