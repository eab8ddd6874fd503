"""What a transformer writes: insertions into the original. It has no way to change or delete anything."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import count
from typing import Literal

from pydantic import BaseModel, Field

from vcot_lift.edit.insertion import Line, insert
from vcot_lift.edit.patch import Patch
from vcot_lift.refine.versions import Target, Version
from vcot_lift.verus.syntax import Statement, walk
from vcot_lift.verus.syntax.gaps import Gap, Room, before, value_of


class Insertion(BaseModel, frozen=True):
    file: str = Field("", description="Needed only if the program has several files.")
    line: int = Field(description="Where a statement of the original starts.")
    place: Literal["before", "after", "by", "else", "invariant"]
    text: str

    def is_in(self, target: Target) -> bool:
        first, last = map(target.source.line, (target.function.start, target.function.end))
        return self.file in ("", target.file) and first <= self.line <= last


class Proposal(BaseModel, frozen=True):
    """A function with insertions gets those in place of its mechanical steps. Any other keeps them."""

    insertions: list[Insertion]
    lemmas: list[str] = Field(description="Each is one whole `proof fn` or `spec fn`.")


class Misplaced(Exception):
    def __init__(self, insertion: Insertion, reason: str) -> None:
        super().__init__(f"nothing can go `{insertion.place}` at line {insertion.line}: {reason}")
        self.insertion = insertion


def version_of(target: Target, insertions: Sequence[Insertion], lemmas: Sequence[str]) -> Version:
    """The function with the insertions made. Their text is not read: that is for the gate."""
    source, function = target.source, target.function
    lines: dict[Gap, list[Line]] = {}
    clauses: dict[int, list[Line]] = {}
    for insertion in insertions:
        statement, text = _statement(target, insertion), _lines(insertion.text)
        if insertion.place == "invariant":
            offset, opening = _invariant_place(statement, insertion)
            conditions = _lines(insertion.text.rstrip().removesuffix(",") + ",")
            clauses.setdefault(offset, [*opening]).extend(Line(len(opening), c.text) for c in conditions)
        else:
            lines.setdefault(_gap(target, statement, insertion), []).extend(text)
    names = {gap: result_name(target) for gap in lines if gap.room is Room.TAIL}
    edited = Patch(source.text, insert(source, lines, names, clauses)).text
    end = function.end + len(edited) - len(source.text)
    return Version.calling(edited[function.start : end], map(_tidied, lemmas))


def result_name(target: Target) -> str:
    """What a tail expression is called in the steps that follow it."""
    fresh = (f"result{n or ''}" for n in count())
    return target.function.return_name or next(n for n in fresh if n not in target.source.identifiers)


def _tidied(text: str) -> str:
    return textwrap.dedent(text.replace("\r\n", "\n")).strip()


def _lines(text: str) -> list[Line]:
    return [Line(0, line) for line in _tidied(text).split("\n")]


def _statement(target: Target, insertion: Insertion) -> Statement:
    for statement in walk(target.function.body) if target.function.body else ():
        if target.source.line(statement.start) == insertion.line:
            return statement
    raise Misplaced(insertion, "no statement starts there")


def _gap(target: Target, statement: Statement, insertion: Insertion) -> Gap:
    block = statement.block
    if insertion.place == "before":
        return before(statement)
    if insertion.place == "by":
        if statement.kind != "assert" or any(node.text == "by" for node in statement.nodes):
            raise Misplaced(insertion, "that is not an assertion without a proof")
        return Gap(Room.BY, block, statement)
    if insertion.place == "else":
        if statement.open_else is None:
            raise Misplaced(insertion, "that is not an `if` without an `else`")
        return Gap(Room.ELSE, block, statement)
    if following := block.statements[block.statements.index(statement) + 1 :]:
        return before(following[0])
    return Gap(Room.TAIL, block, statement) if value_of(block, target.function) else Gap(Room.END, block)


def _invariant_place(loop: Statement, insertion: Insertion) -> tuple[int, list[Line]]:
    """Where new conditions go, and the keyword to open them with if the loop has none."""
    bodies = [block for block in loop.blocks if block.kind == "loop"]
    if not bodies:
        raise Misplaced(insertion, "that is not a loop")
    for clause in loop.clauses:
        if clause.keyword == "invariant" and clause.expressions:
            return clause.expressions[0].start, []
    later = [clause.start for clause in loop.clauses if clause.keyword in ("ensures", "decreases")]
    return min([*later, bodies[-1].start]), [Line(0, "invariant")]
