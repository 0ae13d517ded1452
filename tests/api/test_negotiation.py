import pytest
from fastapi import Request

from phonotact.api.negotiation import prefers


@pytest.mark.parametrize(
    ("accept", "is_csv"),
    [
        ("text/csv", True),
        ("Text/CSV; charset=utf-8, */*", True),
        ("text/csv, application/json;q=0.5", True),
        ("text/csv, application/problem+json", True),
        ("text/csv, application/json", False),
        ("text/csv;q=0", False),
        ("text/csv;q=soon", False),
        ("*/*", False),
    ],
)
def test_json_is_the_answer_unless_another_type_ranks_higher(accept, is_csv):
    request = Request({"type": "http", "headers": [(b"accept", accept.encode())]})
    assert prefers(request, "text/csv") is is_csv
