"""Undo Verus's weakest-precondition lowering: from a query's formula back to its statements.

    assume Q; rest       is   (=> Q rest)
    assert Q; rest       is   (and (=> label Q) rest)
    deadend { S }; rest  is   (and S rest)
    switch { A B }; rest is   (or (and A B) (and (not join) rest)), where A and B end in `join`

A loop without isolation is a switch whose join is its `break`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from vcot_lift.encoding.checks import Check, check_of
from vcot_lift.encoding.log import LABEL, Query, reading_log
from vcot_lift.encoding.symbols import is_temporary
from vcot_lift.smt.terms import FALSE, TRUE, Term, conjoin, disjoin

_SWITCH = "%%switch_label%%"
_JOINS = (_SWITCH, "%%break_label%%")


@dataclass(frozen=True, eq=False)
class Assume:
    term: Term
    decides: bool = False  # it is the condition of a branch


@dataclass(frozen=True, eq=False)
class Join:
    """Control came along one of several routes."""

    routes: list[Route]

    @cached_property
    def term(self) -> Term:
        return disjoin(conjoin(premise.term for premise in route) for route in self.routes)


Premise: TypeAlias = Assume | Join
Route: TypeAlias = tuple[Premise, ...]


@dataclass(frozen=True, eq=False)
class Obligation:
    """One thing that Verus asks Z3 to prove, and what is known on the way to it."""

    query: Query = field(repr=False)
    label: str
    goal: Term = field(repr=False)
    path: Route = field(repr=False)

    @property
    def message(self) -> str:
        """What Verus says if it fails. This is for people: code asks for `check`."""
        return self.query.messages.get(self.label, "")

    @property
    def check(self) -> Check:
        return check_of(self.message)

    @property
    def is_assertion(self) -> bool:
        return self.check is Check.ASSERTION


@reading_log
def statements(query: Query) -> list[Assume | Obligation]:
    """The query's assumptions and obligations, in program order."""
    found: list[Assume | Obligation] = []
    arrivals: dict[Term, list[Route]] = {}

    def walk(formula: Term, path: Route, branching: bool = False) -> None:
        while True:  # recursion follows the nesting of branches only, never their length
            if formula.op == "=>" and formula.args[0].op.startswith(LABEL):
                found.append(Obligation(query, formula.args[0].op, *_spelled_out(formula.args[1], path)))
                return
            if formula.op == "=>":
                found.append(assumed := Assume(formula.args[0], decides=branching))
                formula, path, branching = formula.args[1], (*path, assumed), False
            elif formula.op == "and":
                *sides, formula = formula.args
                for side in sides:
                    walk(side, path, branching)
            elif formula.op == "or" and (switch := _switch(formula)):
                join, branches, formula = switch
                arrivals[join] = []
                walk(branches, path, branching=join.op.startswith(_SWITCH))
                routes = [route[len(path) :] for route in arrivals.pop(join)]
                path = (*path, *routes[0]) if len(routes) == 1 else (*path, Join(routes))
            else:
                arrivals.get(formula, []).append(path)
                return

    walk(query.formula, ())
    return found


def _spelled_out(goal: Term, path: Route) -> tuple[Term, Route]:
    """Verus writes `assert(P)` as `tmp = P; assert tmp`. We want P itself."""
    last = path[-1].term if path else TRUE
    if is_temporary(goal.op) and last.op == "=" and last.args[0] is goal:
        return last.args[1], path[:-1]
    return goal, path


def _switch(formula: Term) -> tuple[Term, Term, Term] | None:
    """The join label, the branches and what follows them."""
    for position, side in enumerate(formula.args):
        first, *rest = side.args if side.op == "and" else (side,)
        if first.op == "not" and first.args[0].op.startswith(_JOINS):
            branches = disjoin(formula.args[:position] + formula.args[position + 1 :])
            if branches is not FALSE:
                return first.args[0], branches, Term("and", *rest) if rest else TRUE
    return None


def assumptions(path: Route, under: tuple[Term, ...] = ()) -> Iterator[tuple[Assume, tuple[Term, ...]]]:
    """Every assumption of a path, each with the conditions of the finished branches that it lies in."""
    for premise in path:
        if isinstance(premise, Assume):
            yield premise, under
        else:
            for route in premise.routes:
                decisions = (step.term for step in route if isinstance(step, Assume) and step.decides)
                yield from assumptions(route, (*under, *decisions))
