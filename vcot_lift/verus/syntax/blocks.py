"""Blocks, statements and clauses: the places in a function body where a step can go."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vcot_lift.verus.syntax.lexer import Node

BlockKind = Literal["function", "loop", "branch", "arm", "closure", "proof", "by", "plain"]
StatementKind = Literal[
    "let", "assert", "assert_forall", "assume", "proof", "if", "match", "loop",
    "return", "break", "continue", "block", "macro", "item", "empty", "expression",
]  # fmt: skip


class Span(NamedTuple):
    start: int
    end: int


@dataclass(slots=True, eq=False)
class SpecClause:
    """A keyword and its expressions. `end` is after the trailing comma, if there is one."""

    keyword: str
    start: int
    end: int
    expressions: list[Span]


@dataclass(slots=True, eq=False)
class Block:
    """A place for statements. Its span includes its braces; without braces it is one tail statement."""

    start: int
    end: int
    braced: bool
    kind: BlockKind
    ghost: bool
    parent: Statement | None = field(repr=False)
    statements: list[Statement] = field(default_factory=list, repr=False)
    attributes: Sequence[Node] = field(default=(), repr=False)
    """Any `#![..]` at its top, which must stay before every statement."""
    gives_value: bool = False
    """Its value is its parent's, as for a branch of an `if` statement but not a block in the condition."""

    def statement_at(self, offset: int) -> Statement | None:
        """The statement of this block, not of a nested one, that holds `offset`."""
        index = bisect_right(self.statements, offset, key=lambda statement: statement.start) - 1
        return self.statements[index] if index >= 0 and offset < self.statements[index].end else None


@dataclass(slots=True, eq=False)
class Statement:
    """Its span includes its attributes and its `;`."""

    start: int
    end: int
    kind: StatementKind
    block: Block = field(repr=False)
    is_tail: bool = False
    nodes: Sequence[Node] = field(default=(), repr=False)
    blocks: list[Block] = field(default_factory=list, repr=False)
    clauses: list[SpecClause] = field(default_factory=list)
    open_elses: list[int] = field(default_factory=list)
    """Where each `if` chain of this statement that lacks a final `else` ends."""

    @property
    def open_else(self) -> int | None:
        """Where an `else { }` could be added to this `if` statement."""
        if self.kind == "if" and self.blocks and self.blocks[-1].end in self.open_elses:
            return self.blocks[-1].end
        return None
