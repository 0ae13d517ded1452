"""The field `redact`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, StringConstraints, Tag

from phonotact import limits
from phonotact.redaction.findings import Redaction, RedactItem
from phonotact.requests.fields import Strict, json_object, listed
from phonotact.requests.term_lists import Pronunciations


class RedactedTerm(Strict):
    text: Annotated[
        str,
        StringConstraints(min_length=1, max_length=limits.TERM_CHARACTERS, pattern=r"^[^\x00]*$"),
    ]
    pronunciations: Pronunciations = []
    forms: bool = False
    """Whether its inflected forms go too."""


def _items(value: object) -> object:
    """A form may give the list, or a term in it, as JSON."""
    if isinstance(value, str) and value.startswith("["):
        return json_object(value)
    items = listed(value) or []
    assert isinstance(items, list)
    return [json_object(i) if isinstance(i, str) and i.startswith("{") else i for i in items]


Redact = Annotated[
    list[
        Annotated[
            Annotated[Literal["numbers"], Tag("?kind")] | Annotated[RedactedTerm, Tag("?term")],
            Discriminator(lambda value: "?kind" if isinstance(value, str) else "?term"),
        ]
    ],
    Field(max_length=limits.TERMS, fail_fast=True),
    BeforeValidator(_items),
]


class Redacting(Strict):
    redact: Redact = []
    """What to erase: `numbers`, which is any run of four or more digits, and `{"text": TERM}`."""

    def redact_items(self) -> list[RedactItem]:
        return [
            item if isinstance(item, str) else item.model_dump(exclude_defaults=True)
            for item in self.redact
        ]

    def redaction(self) -> Redaction:
        return Redaction.of(self.redact_items())
