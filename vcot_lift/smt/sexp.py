"""Read S-expressions lazily: a list stays text until its items are asked for."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken

from vcot_lift.errors import BadInput

Sexp: TypeAlias = "str | list[Sexp]"
"""An atom, the text of a list, or the items of a list too deep to be one token."""


class _Build(Transformer[Token, Any]):
    ATOM = COMMENT = LIST = staticmethod(str)  # Lark's tokens compare slowly

    def start(self, children: list[Sexp]) -> list[Sexp]:
        return children

    def let(self, children: list[Any]) -> list[Sexp]:
        opening, body = children
        return ["let", opening.removeprefix("(let").lstrip(), body]

    def list(self, children: list[Sexp]) -> list[Sexp]:
        return [child for child in children if not is_comment(child)]


@cache
def _parser() -> Lark:
    grammar = files("vcot_lift.grammars").joinpath("sexp.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Build())


@cache
def _item_pattern() -> re.Pattern[str]:
    atom, group, comment = (
        _parser().get_terminal(n).pattern.to_regexp() for n in ("ATOM", "LIST", "COMMENT")
    )
    return re.compile(f"{comment}|({atom}|{group})")


def parse(text: str) -> list[Sexp]:
    """The top-level items of `text`, comments included."""
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise BadInput("the text ends inside a list") from None
        raise BadInput(f"line {error.line}, column {error.column} is not part of an S-expression") from None


def is_atom(sexp: Sexp) -> bool:
    return isinstance(sexp, str) and sexp[0] != "("


def is_comment(sexp: Sexp) -> bool:
    return isinstance(sexp, str) and sexp[0] == ";"


def items(sexp: Sexp) -> Sequence[Sexp]:
    """The items of a list. An atom has none."""
    if isinstance(sexp, list):
        return sexp
    if sexp[0] != "(":
        return ()
    return [item for item in _item_pattern().findall(sexp, 1, len(sexp) - 1) if item]


_HEAD = re.compile(r"\(\s*([^\s()|\";]*)")


def head(sexp: Sexp) -> str:
    """The plain atom that opens a list, or "" if there is none."""
    if isinstance(sexp, list):
        return str(sexp[0]) if sexp and is_atom(sexp[0]) else ""
    return match[1] if (match := _HEAD.match(sexp)) else ""


def show(sexp: Sexp) -> str:
    pieces, pending = [], [sexp]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += [")", *reversed(item), "("]
        else:
            pieces.append(item)
    return " ".join(pieces)
