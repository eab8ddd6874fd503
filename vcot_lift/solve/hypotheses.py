"""What is known at one place in an argument, and the quick questions that can be asked there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from vcot_lift.smt.terms import Term, conjoin
from vcot_lift.solve.context import Context
from vcot_lift.solve.prover import Prover


class Known(Protocol):
    @property
    def formula(self) -> Term: ...


K = TypeVar("K", bound=Known)


@dataclass(frozen=True)
class Hypotheses:
    prover: Prover
    context: Context
    bound: frozenset[Term] = frozenset()  # the witnesses' constants that can be mentioned
    conditions: tuple[Term, ...] = ()  # of the cases that we are in

    def assuming(self, terms: Iterable[Term]) -> Hypotheses:
        return replace(self, context=self.context.assuming(terms))

    def knowing(self, clauses: Iterable[Known]) -> Hypotheses:
        return self.assuming(clause.formula for clause in clauses)

    def in_case(self, *conditions: Term) -> Hypotheses:
        return replace(self.assuming(conditions), conditions=(*self.conditions, *conditions))

    def declaring(self, sorts: dict[str, str]) -> Hypotheses:
        return replace(self, context=self.context.declaring(sorts))

    def binding(self, constants: Iterable[Term]) -> Hypotheses:
        return replace(self, bound=self.bound.union(constants))

    def proves(self, terms: Iterable[Term]) -> bool:
        claims = [term for term in terms if term not in self.conditions]
        return not claims or self.prover.follows(self.context, conjoin(claims))

    def needed(self, goal: Term, clauses: list[K]) -> list[K] | None:
        """Some of the clauses from which `goal` follows, or None if all of them do not suffice."""
        core = self.prover.needed(self.context, goal, [clause.formula for clause in clauses])
        return None if core is None else [clauses[position] for position in core]
