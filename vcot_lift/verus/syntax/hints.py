"""The author's hints: what in a function body is there only to help the proof."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from vcot_lift.verus.syntax import Block, Function, Item, Source, Span, Statement, walk
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import leaves
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS

HintKind = Literal["assertion", "invariant", "call", "reveal"]

_INVARIANTS = ("invariant", "invariant_except_break", "invariant_ensures")
_REVEALS = ("reveal", "reveal_with_fuel", "reveal_strlit")
# What only looks like a lemma call: assumptions, and the parts of a signature in their older spelling.
_NOT_LEMMAS = CLAUSE_KEYWORDS | {
    "admit",
    "assume_",
    "hide",
    "decreases_when",
    "decreases_by",
    "recommends_by",
}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>="}
_PROOF_MACRO = re.compile(r"calc|assert_\w+")
_TRUSTING = ("axiom", "external", "external_body", "external_fn_specification")


@dataclass(frozen=True, eq=False)
class Hint:
    kind: HintKind
    span: Span
    """A whole statement, or one expression of an invariant without its comma."""
    function: Function = field(repr=False)
    statement: Statement = field(repr=False)
    """For an invariant, its loop."""
    parent: Hint | None = field(repr=False)
    """The assertion whose `by` block holds this hint, and takes it along when it goes."""


def hints(source: Source) -> list[Hint]:
    """The hints of every function that Verus checks, in source order."""
    return [hint for function in source.functions for hint in hints_of(function)]


def hints_of(function: Function) -> list[Hint]:
    if function.mode == "spec" or is_trusted(function) or not function.body or not function.in_verus_macro:
        return []
    return sorted(_hints_in(function.body, function, None), key=lambda hint: hint.span)


def is_trusted(item: Item) -> bool:
    """Whether Verus takes an item's contract on trust, and checks no body against it."""
    header = list(takewhile(lambda node: node.text != "fn", item.nodes))
    if isinstance(item, Function) and item.braces:
        inner = Cursor(item.braces.children)
        while (inner.peek(), inner.peek(1)) == ("#", "!"):
            inner.skip(3)
        header += inner.since(0)
    return item.keyword == "assume_specification" or any(token.text in _TRUSTING for token in leaves(header))


def cuts(source: Source, gone: Collection[Hint]) -> list[tuple[Span, str]]:
    """The disjoint spans that go with these hints, in order, each with the text that must stand in for it."""
    spans = {hint.span for hint in gone}
    found = [
        cut
        for function in dict.fromkeys(hint.function for hint in gone)
        if function.body
        for statement in walk(function.body)
        for cut in _cuts_at(statement, spans)
    ]
    outermost: list[tuple[Span, str]] = []
    for span, filler in sorted(found):
        if not outermost or outermost[-1][0].end <= span.start:
            outermost.append((span, filler))
    return outermost


def _hints_in(block: Block, function: Function, parent: Hint | None) -> Iterator[Hint]:
    for statement in block.statements:
        holder = parent
        if kind := _kind(statement, function):
            holder = Hint(kind, Span(statement.start, statement.end), function, statement, parent)
            yield holder
        for clause in statement.clauses:
            if clause.keyword in _INVARIANTS:
                yield from (Hint("invariant", s, function, statement, parent) for s in clause.expressions)
        for inner in statement.blocks:
            yield from _hints_in(inner, function, holder)


def _kind(statement: Statement, function: Function) -> HintKind | None:
    if statement.kind in ("assert", "assert_forall"):
        return "assertion"
    at = Cursor(statement.nodes)
    at.skip_attributes()
    words = [node.text for node in statement.nodes[at.index :] if node.text != ";"]
    match statement.kind, words:
        case "item", ["broadcast", "use", *_]:
            return "reveal"
        case "expression", [name, "("] if name in _REVEALS:
            return "reveal"
        case _ if not statement.block.ghost or _gives_value(statement, function):
            return None
        case "macro", [*_, name, "!", _] if _PROOF_MACRO.fullmatch(name):
            return "assertion"
        case "expression", [*_, name, "("] if name not in _NOT_LEMMAS and _ASSIGNMENTS.isdisjoint(words):
            return "call"
    return None


def _gives_value(statement: Statement, function: Function) -> bool:
    block = statement.block
    if not statement.is_tail or block.kind in ("proof", "by", "loop"):
        return False
    if block.parent is None:
        return function.return_type is not None
    return not block.gives_value or _gives_value(block.parent, function)


def _cuts_at(statement: Statement, gone: Collection[Span]) -> Iterator[tuple[Span, str]]:
    if _vanishes(statement, gone):
        yield Span(statement.start, statement.end), "" if statement.block.braced else "{}"
    commas = {node.start for node in statement.nodes if node.text == ","}
    for clause in statement.clauses:
        lost = [span for span in clause.expressions if span in gone]
        if lost and lost == clause.expressions:
            yield Span(clause.start, clause.start + len(clause.keyword)), ""
        for span in lost:
            comma = min((at for at in commas if span.end <= at < clause.end), default=span.end - 1)
            yield Span(span.start, comma + 1), ""


def _vanishes(statement: Statement, gone: Collection[Span]) -> bool:
    if (statement.start, statement.end) in gone:
        return True
    inside = statement.blocks[0].statements if statement.kind == "proof" and statement.blocks else []
    return bool(inside) and all(_vanishes(inner, gone) for inner in inside)
