"""Read S-expressions lazily: a list stays text until its items are asked for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeAlias

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken
from lark.lark import PostLex

from vcot_lift.errors import BadInput

MAX_NESTING = 100_000
"""How deep lists may nest. A run of Z3's `let`s counts as one level."""
_TOKEN_DEPTH = 64  # enough for the `let`s inside nearly any quantifier that Z3 prints


class LetChain(NamedTuple):
    """A run of Z3's nested `let`s, each with one binding."""

    bindings: list[tuple[str, str]]
    body: "Sexp"


Sexp: TypeAlias = "str | list[Sexp] | LetChain"
"""An atom, the text of a list, the items of a list too deep to be one token, or a chain."""


class _Build(Transformer[Token, Any]):
    ATOM = COMMENT = LIST = staticmethod(str)  # Lark's tokens compare slowly

    def start(self, children: list[Sexp]) -> list[Sexp]:
        return children

    def chain(self, children: list[Any]) -> LetChain:
        openings, body = children[0], self.list(children[1:])
        if len(body) != 1:
            raise BadInput(f"the `let` on line {openings.line} must have one body")
        return LetChain(openings.value, body[0])

    def list(self, children: list[Sexp]) -> list[Sexp]:
        return [child for child in children if not is_comment(child)]


class _Closings(PostLex):
    """Gives each list, and each run of `let`s, one closing token."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        owed: list[int] = []
        for token in stream:
            if token.type != "_CLOSE":
                if token.type == "LETS":
                    token.value = _patterns().binding.findall(token)
                owed += {"_OPEN": [1], "LETS": [len(token.value)]}.get(token.type, [])
                if len(owed) > MAX_NESTING:
                    raise BadInput(f"line {token.line}: lists nest more than {MAX_NESTING:,} deep")
                yield token
                continue
            closing = token.count(")")
            while closing > 0:
                if owed and owed[-1] > closing:
                    owed[-1] -= closing
                    break
                closing -= owed.pop() if owed else 1
                yield token


class _Patterns(NamedTuple):
    item: re.Pattern[str]
    group: re.Pattern[str]
    binding: re.Pattern[str]


def _balanced(depth: int) -> str:
    """A pattern that never backtracks."""
    plain, quoted = r'[^()|";]*+', r'\|[^|]*+\||"[^"]*+"|;[^\n]*+'
    inner = rf"\({_balanced(depth - 1)}\)|" if depth else ""
    return f"{plain}(?:(?:{inner}{quoted}){plain})*+"


@cache
def _parser() -> Lark:
    grammar = files("vcot_lift.grammars").joinpath("sexp.lark").read_text(encoding="utf-8")
    grammar += f"_BALANCED: /{_balanced(_TOKEN_DEPTH)}/\n"
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Build(), postlex=_Closings())


@cache
def _patterns() -> _Patterns:
    atom, group, comment = (
        _parser().get_terminal(name).pattern.to_regexp() for name in ("ATOM", "LIST", "COMMENT")
    )
    return _Patterns(
        item=re.compile(f"{atom}|{group}|{comment}"),
        group=re.compile(group),
        binding=re.compile(rf"\(let\s+\(\(([^\s()]+)\s*({atom}|{group})\s*\)\)\s*"),
    )


def prepare() -> None:
    """Build the parser now, for a caller that would otherwise be waiting."""
    _patterns()


def parse(text: str) -> list[Sexp]:
    """The top-level items of `text`, comments included."""
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise BadInput("the text ends inside a list") from None
        raise BadInput(f"line {error.line}, column {error.column} is not part of an S-expression") from None


@contextmanager
def expecting(what: str) -> Iterator[None]:
    """For readers that take lists apart by position and key: any other shape is bad input."""
    try:
        yield
    except (LookupError, ValueError) as error:
        raise BadInput(f"{what} is damaged, or has a form that this vcot-lift does not know") from error
    except RecursionError:
        raise BadInput(f"{what} nests too deeply") from None


def is_atom(sexp: Sexp) -> bool:
    return isinstance(sexp, str) and sexp[0] != "("


def is_comment(sexp: Sexp) -> bool:
    return isinstance(sexp, str) and sexp[0] == ";"


def items(sexp: Sexp) -> Sequence[Sexp]:
    """The items of a list. An atom has none."""
    if not isinstance(sexp, str):
        return sexp if isinstance(sexp, list) else ()
    if sexp[0] != "(":
        return ()
    found = _patterns().item.findall(sexp, 1, len(sexp) - 1)
    return [item for item in found if item[0] != ";"] if ";" in sexp else found


def as_chain(sexp: Sexp) -> LetChain | None:
    """Z3's `let`s, also where they lie inside a token. Taking them off one by one would be quadratic."""
    if not isinstance(sexp, str):
        return sexp if isinstance(sexp, LetChain) else None
    bindings, position = [], 0
    while found := _patterns().binding.match(sexp, position):
        bindings.append((found[1], found[2]))
        position = found.end()
    body = _patterns().item.match(sexp, position)
    if bindings and body and sexp[body.end() :] == ")" * len(bindings):
        return LetChain(bindings, body[0])
    return None


def lists_starting(opening: str, text: str) -> Iterator[Sexp]:
    """The lists of `text`, at any depth, that start with these characters. Each must fit in one token."""
    for found in re.finditer(re.escape(opening), text):
        if (whole := _patterns().group.match(text, found.start())) is None:
            raise BadInput(f"a list that starts with `{opening}` nests too deeply")
        yield whole[0]


_HEAD = re.compile(r"\(\s*([^\s()|\";]*)")


def head(sexp: Sexp) -> str:
    """The plain atom that opens a list, or "" if there is none."""
    if isinstance(sexp, list):
        return str(sexp[0]) if sexp and is_atom(sexp[0]) else ""
    if isinstance(sexp, LetChain):
        return "let"
    return match[1] if (match := _HEAD.match(sexp)) else ""


_LET = re.compile(r"\(\s*let[\s(]")


def is_let(sexp: Sexp) -> bool:
    return _LET.match(sexp) is not None if isinstance(sexp, str) else head(sexp) == "let"


def show(sexp: Sexp) -> str:
    if isinstance(sexp, str):
        return sexp
    pieces: list[str] = []
    pending: list[Sexp] = [sexp]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += [")", *reversed(item), "("]
        elif isinstance(item, LetChain):
            openings = " ".join(f"(let (({name} {value}))" for name, value in item.bindings)
            pending += [")" * len(item.bindings), item.body, openings]
        else:
            pieces.append(item)
    return " ".join(pieces)
