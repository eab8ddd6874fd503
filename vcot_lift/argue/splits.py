"""Order the clauses that a goal needs, and split into cases where their guards do not always hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

from vcot_lift.argue.facts import Clause, meaningful
from vcot_lift.argue.steps import Assert, Step, Steps, cases
from vcot_lift.smt.terms import Term, conjoin, implies, negate
from vcot_lift.solve.hypotheses import Hypotheses

_DEEPEST = 4


@dataclass(frozen=True)
class Splitter:
    goal: Term
    writable: Callable[[Term, tuple[Term, ...]], bool]  # a term, inside the cases with these conditions

    def steps(self, pending: list[Clause], known: Hypotheses, depth: int = 0) -> Steps:
        steps: list[Step] = []
        while pending:
            unmet = _unmet_guards(pending, known)
            # A witness ends an argument, so it waits for everything else.
            active = [clause for clause in pending if not clause.is_witness] or pending
            lone_witness = len(active) == 1 and active[0].is_witness and active[0].guards[-1] in unmet
            if done := [clause for clause in active if unmet.isdisjoint(clause.guards)]:
                steps += _assertions(done, known)
            elif (
                depth < _DEEPEST and not lone_witness and (condition := self._condition(active, unmet, known))
            ):
                split, done = self._split(condition, pending, known, depth)
                steps += split
            else:
                steps += (_implication(clause, unmet) for clause in active)
                done = active
            known = known.knowing(done)
            pending = [clause for clause in pending if clause not in done]
        return tuple(steps)

    def _condition(self, clauses: list[Clause], unmet: set[Term], known: Hypotheses) -> Term | None:
        """The guard that most clauses wait for. A clause's first guard gives meaning to its others."""
        waiting = [[guard for guard in clause.guards if guard in unmet] for clause in clauses]
        demand = Counter(_atom(guard) for guards in waiting for guard in guards)
        # A guard that another clause concludes needs no split of its own.
        concluded = {clause.conclusion for clause in clauses}
        first = [guards[0] for guards in waiting if self.writable(guards[0], known.conditions)]
        return max(first, key=lambda guard: (guard not in concluded, demand[_atom(guard)]), default=None)

    def _split(
        self, condition: Term, pending: list[Clause], known: Hypotheses, depth: int
    ) -> tuple[Steps, list[Clause]]:
        """A case split, and the clauses that it settles."""
        sides = [(side, known.in_case(side)) for side in (condition, negate(condition))]
        needs = []
        for side, case in sides:
            possible = [clause for clause in pending if negate(side) not in clause.guards]
            core = case.needed(self.goal, possible)
            needs.append([clause for clause in possible if side in clause.guards] if core is None else core)
        # What both cases need is said once, afterwards, unless the cases build on it.
        common = [clause for clause in needs[0] if clause in needs[1]]
        own = [[clause for clause in need if clause not in common] for need in needs]
        if any(clause.is_witness for clause in (*own[0], *own[1])) or not any(own):
            common, own = [], needs
        splitter = replace(self, goal=implies((clause.formula for clause in common), self.goal))
        then, otherwise = (
            splitter.steps(need, case, depth + 1) for need, (_, case) in zip(own, sides, strict=True)
        )
        return cases(condition, then, otherwise), [clause for clause in pending if clause not in common]


def _unmet_guards(clauses: list[Clause], known: Hypotheses) -> set[Term]:
    guards = list(dict.fromkeys(guard for clause in clauses for guard in clause.guards))
    if known.proves(guards):
        return set()
    return {guard for guard in guards if len(guards) == 1 or not known.proves([guard])}


def _assertions(clauses: list[Clause], known: Hypotheses) -> list[Step]:
    steps: list[Step] = []
    for _, group in groupby(clauses, lambda clause: (clause.fact, clause.is_witness and clause)):
        parts = tuple(group)
        facts = tuple(filter(None, [parts[0].fact]))
        steps.append(Assert(conjoin(part.shown for part in parts if part.shown), facts, clauses=parts))
    return steps


def _implication(clause: Clause, unmet: set[Term]) -> Step:
    occurrence = clause.fact.occurrence if clause.fact and clause.is_witness else None
    defined = occurrence.host if occurrence and len(meaningful(occurrence.conditions)) == 1 else None
    claim = implies((guard for guard in clause.guards if guard in unmet), defined or clause.conclusion)
    return Assert(claim, tuple(filter(None, [clause.fact])), clauses=(clause,) if clause.is_witness else ())


def _atom(condition: Term) -> Term:
    return condition.args[0] if condition.op == "not" else condition
