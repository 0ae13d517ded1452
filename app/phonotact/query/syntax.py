"""From a query's text to its tree."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Protocol

from lark import Lark, Token, Tree, UnexpectedInput

from phonotact import limits
from phonotact.errors import InputError, LimitError, quoted
from phonotact.query.tree import (
    INFINITY,
    And,
    Near,
    Node,
    Not,
    Or,
    Said,
    Scope,
    channel_key,
    events,
    terms,
)
from phonotact.text.languages import language_code

NEAR_S = 5.0
"""The gap that a plain NEAR allows."""

_GRAMMAR = r"""
?any: all (_OR all)*
?all: unary (_AND? unary)*
?unary: (_NOT | _MINUS) unary -> negation
      | near
?near: scoped (NEAR scoped)*
?scoped: SCOPE scoped -> scope
       | RULE | WORD | PHRASE | "(" any ")"

_OR.2: /OR(?![^\s()"“”])/
_AND.2: /AND(?![^\s()"“”])/
_NOT.2: /NOT(?![^\s()"“”])/
_MINUS.2: /(?<![^\s(])[-\u2013\u2212](?=[^\W\d_]|[("“”])/
NEAR.2: /NEAR(\/[^\s()"“”]*)?(?![^\s()"“”])/
RULE.3: /(?i:rule):(["“”][^"“”]*["“”]|[^\s()"“”]*)/
SCOPE.2: /[A-Za-z]+:(["“”][^"“”]*["“”]|[^\s()"“”]*)/
PHRASE: /["“”][^"“”]*["“”]/
WORD: /[^\s()"“”]+/
%ignore /\s+/
"""
_QUOTES = '"“”'
_SCOPES = "channel", "speaker", "language", "first", "last"
_CANONICAL: dict[str, Callable[[str], str]] = {
    "channel": channel_key,
    "speaker": str.casefold,
    "language": lambda name: language_code(name) or name,
}
_OTHER_QUOTES = str.maketrans(dict.fromkeys("„«»", '"'))
_FOREIGN_SYNTAX = {
    r"[;|\uff0c\u3001]|&&|(?<!\d),|,(?!\d)": "join terms with OR or AND",
    r"^[-\u2013\u2014\u2212!]": "to rule a term out, write NOT",
    r"^\+\D": "every term is required already, so leave out the plus",
    r"[~^]|^(W|PRE|ONEAR|AROUND|WITHIN|ADJ)/\d+$|^(NEAR|ADJ)\d+$": "for terms close together, "
    "write a NEAR/5 b",
    r"^(XOR|NOR|NAND|ADJ|AROUND|ONEAR|WITHIN)$": "the operators are AND, OR, NOT and NEAR",
    r"[=<>]": "metadata goes in the filter",
    r"[][{}]": "group terms with round brackets",
    r"\?\w": "the only wildcard is a * at the end of a word",
}
"""Other search engines' operators. Search drops punctuation, so each would be silently misread."""
_SINGLE_QUOTED = re.compile(r"""(?<![^\s(])['\u2018`]\w[^"“”]*? [^"“”]*?['\u2019`](?![^\s)])""")


class SavedQuery(Protocol):
    @property
    def query(self) -> str: ...

    @property
    def forms(self) -> bool: ...


@dataclass
class _Expansion:
    """The state of one parse, which writes out each `rule:NAME` where it stands."""

    rules: Mapping[str, SavedQuery]
    within: list[str] = field(default_factory=list)
    n_characters: int = 0


def parse(text: str, rules: Mapping[str, SavedQuery] | None = None, *, forms: bool = False) -> Node:
    """NEAR binds tightest, then NOT or `-`, then AND, then OR. No operator means AND."""
    node = _parsed(text, Scope(forms=forms), 0, _Expansion(rules or {}))
    if len(terms(node)) > limits.QUERY_TERMS:
        raise LimitError(f"a query has up to {limits.QUERY_TERMS} different terms", "query")
    if sum(n > 1 for n in Counter(events(node)).values()) > limits.QUERY_REPEATS:
        raise LimitError(f"up to {limits.QUERY_REPEATS} terms may occur more than once", "query")
    return node


def _parsed(text: str, scope: Scope, depth: int, expansion: _Expansion) -> Node:
    expansion.n_characters += len(text)
    if expansion.n_characters > limits.QUERY_CHARACTERS:
        cause = f"a query has up to {limits.QUERY_CHARACTERS:,} characters, with those of its rules"
        raise LimitError(cause, "query")
    try:
        tree = _parser().parse(text := text.translate(_OTHER_QUOTES))
    except UnexpectedInput as error:
        raise _unexpected(text, error) from None
    unquoted = re.sub(r'["“”][^"“”]*["“”]', lambda phrase: '"' * len(phrase[0]), text)
    if found := _SINGLE_QUOTED.search(unquoted):
        raise InputError(f"at character {found.start() + 1}: a phrase takes double quotes", "query")
    return _node(tree, scope, depth, expansion)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr", lexer="basic")


def _node(tree: Tree[Token] | Token, scope: Scope, depth: int, expansion: _Expansion) -> Node:
    """The node for a part of the parse tree. Its terms get `scope`, from the prefixes around it."""
    if depth > limits.QUERY_DEPTH:
        raise LimitError(f"a query nests up to {limits.QUERY_DEPTH} levels", "query")
    if isinstance(tree, Token) and tree.type == "RULE":
        return _rule(tree, scope, depth, expansion)
    if isinstance(tree, Token):
        text = " ".join(tree.strip(_QUOTES).split())
        if not any(map(str.isalnum, text)):
            raise _fault(tree, "a term needs letters or digits")
        for pattern, advice in _FOREIGN_SYNTAX.items():
            if tree.type == "WORD" and re.search(pattern, text):
                raise _fault(tree, f"{advice}. To seek it as it stands, put it in quotes")
        if len(text) > limits.TERM_CHARACTERS:
            raise _fault(tree, f"a term has up to {limits.TERM_CHARACTERS} characters")
        return Said(text, scope)
    children: list[Any] = tree.children
    if tree.data == "scope":
        return _node(children[1], _narrowed(scope, children[0]), depth + 1, expansion)
    if tree.data == "near":
        left, operator, right, *more = children
        if more:
            raise _fault(more[0], "NEAR joins two terms. Write (a NEAR b) AND (b NEAR c)")
        sides = (
            _alternatives(_node(side, scope, depth + 1, expansion), operator)
            for side in (left, right)
        )
        _, slash, gap = operator.partition("/")
        return Near(next(sides), next(sides), _seconds(gap, operator) if slash else NEAR_S)
    parts = tuple(_node(child, scope, depth + 1, expansion) for child in children)
    if tree.data == "negation":
        return Not(parts[0])
    return And(parts) if tree.data == "all" else Or(parts)


def _rule(token: Token, scope: Scope, depth: int, expansion: _Expansion) -> Node:
    name = token.partition(":")[2].strip(_QUOTES)
    if (rule := expansion.rules.get(name)) is None:
        raise _fault(token, "the collection has no such rule")
    if name in expansion.within:
        raise _fault(token, "a rule cannot be part of itself")
    expansion.within.append(name)
    try:
        return _parsed(rule.query, replace(scope, forms=rule.forms), depth + 1, expansion)
    except InputError as error:
        raise _fault(token, f"in that rule, {error.cause}") from None
    finally:
        expansion.within.pop()


def _alternatives(side: Node, operator: Token) -> tuple[Said, ...]:
    if isinstance(side, Or):
        return tuple(said for part in side.parts for said in _alternatives(part, operator))
    if not isinstance(side, Said):
        raise _fault(operator, "each side of NEAR is a word, a phrase, or several joined by OR")
    return (side,)


def _narrowed(scope: Scope, token: Token) -> Scope:
    name, _, value = token.partition(":")
    name, value = name.lower(), value.strip(_QUOTES)
    if name not in _SCOPES:
        known = ", ".join(f"{each}:" for each in (*_SCOPES, "rule"))
        raise _fault(token, f"it is none of {known}. Put a word with a colon in quotes")
    if not value:
        raise _fault(token, "its value must follow the colon, with no space")
    if name in ("first", "last"):
        limit_s = min(_seconds(value, token), getattr(scope, f"{name}_s"))
        return (
            replace(scope, first_s=limit_s) if name == "first" else replace(scope, last_s=limit_s)
        )
    value = _CANONICAL[name](value)
    if getattr(scope, name) not in (None, value):
        raise _fault(token, f"it lies within another {name}, so it can never hold")
    narrower: dict[str, Any] = {name: value}
    return replace(scope, **narrower)


def _seconds(text: str, token: Token) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and float(text) < INFINITY):
        raise _fault(token, "it needs a number of seconds")
    return float(text)


def _fault(token: Token, why: str) -> InputError:
    place = f"at character {(token.start_pos or 0) + 1}, {quoted(token)}"
    return InputError(f"{place}: {why}", "query", token.line)


def _unexpected(text: str, error: UnexpectedInput) -> InputError:
    token = getattr(error, "token", None)
    if token is None:
        place = (error.pos_in_stream or 0) + 1
        return InputError(f"at character {place}: this quote is not closed", "query", error.line)
    if token.type != "$END":
        return _fault(
            token, "it closes nothing" if token.type == "RPAR" else "a term was expected here"
        )
    is_unclosed = "RPAR" in getattr(error, "accepts", ())
    lacking = "a closing parenthesis" if is_unclosed else "a term"
    return InputError(f"at character {len(text) + 1}: the query ends before {lacking}", "query")
