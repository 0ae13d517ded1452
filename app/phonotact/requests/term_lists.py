"""The field `terms`: texts, objects with pronunciations, or a file with one term a line."""

from typing import Annotated

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
)

from phonotact import limits
from phonotact.errors import InputError, LimitError, blame
from phonotact.formats.tables import read_terms
from phonotact.formats.text import decode
from phonotact.requests.fields import Name, Strict, Upload, listed
from phonotact.terms.options import TermQuery

_TERM_FILE_BYTES = 4 * 2**20
Text = Annotated[str, Field(min_length=1, json_schema_extra={"maxLength": limits.TERM_CHARACTERS})]
"""`to_query` checks the length, so that one long term can be skipped."""


Pronunciations = Annotated[
    list[Annotated[str, StringConstraints(max_length=1000)]],
    Field(max_length=limits.PRONUNCIATIONS),
    BeforeValidator(listed),
]


class Pronounced(Strict):
    text: Text
    pronunciations: Pronunciations = []
    """Each is a string of the model's phones, such as `F OW N AH T AE K T`."""
    forms: bool | None = None
    """Whether its inflected forms count. By default, as the request says."""
    language: Name | None = None
    """Its hits count only in speech of this language. By default it is sought in every one."""


def _term_list(value: object) -> object:
    """An uploaded file holds one term a line."""
    items = listed(value)
    if not isinstance(items, list):
        return items
    with blame("terms"):
        if sum(len(item.data) for item in items if isinstance(item, Upload)) > _TERM_FILE_BYTES:
            raise LimitError(f"there are over {limits.TERMS:,} terms, or they are too long")
        return [
            t
            for item in items
            for t in (read_terms(decode(item.data)) if isinstance(item, Upload) else [item])
        ]


Terms = Annotated[
    list[
        Annotated[
            Annotated[Text, Tag("?text")] | Annotated[Pronounced, Tag("?object")],
            Discriminator(lambda value: "?object" if isinstance(value, dict) else "?text"),
        ]
    ],
    Field(min_length=1, max_length=limits.TERMS, fail_fast=True),
    BeforeValidator(_term_list),
]


def to_query(term: str | Pronounced, *, forms: bool = False) -> TermQuery:
    if len(text_of(term)) > limits.TERM_CHARACTERS:
        raise InputError(f"a term has at most {limits.TERM_CHARACTERS} characters")
    if isinstance(term, str):
        return TermQuery(term, forms=forms)
    forms = forms if term.forms is None else term.forms
    return TermQuery(term.text, term.pronunciations, forms, language=term.language)


def text_of(term: str | Pronounced) -> str:
    return term if isinstance(term, str) else term.text
