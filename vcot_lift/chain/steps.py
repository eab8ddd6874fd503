"""The steps that we insert, as data. They stay terms until they are printed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from vcot_lift.chain.facts import Clause, Fact
from vcot_lift.decompile.points import Point
from vcot_lift.smt.terms import (
    Term,
    conjoin,
    conjuncts,
    implies,
    instantiate,
    mentions,
    negate,
    split_implication,
    subterms,
)


@dataclass(frozen=True, eq=False)
class Assert:
    """`assert(claim) by { body }`. Only the claim is known afterwards."""

    claim: Term
    facts: tuple[Fact, ...] = ()
    body: Steps = ()
    clauses: tuple[Clause, ...] = ()  # those that it states
    parts: Steps = ()  # the assertions that were merged into it

    @property
    def is_witness(self) -> bool:
        """Whether it serves to name an example, and so is wanted even if it is easy."""
        return any(clause.is_witness for clause in self.clauses)


@dataclass(frozen=True, eq=False)
class Forall:
    """`assert forall|x| P implies Q by { body }`. The body mentions the claim's bound variables."""

    claim: Term
    facts: tuple[Fact, ...] = ()
    body: Steps = ()


@dataclass(frozen=True, eq=False)
class Choose:
    """`let x = choose|x| P`, where the claim is `exists|x| P`. Later steps mention its bound variables."""

    claim: Term
    facts: tuple[Fact, ...] = ()
    body: Steps = ()


@dataclass(frozen=True, eq=False)
class Cases:
    """`if claim { body } else { otherwise }`."""

    claim: Term
    facts: tuple[Fact, ...] = ()
    body: Steps = ()
    otherwise: Steps = ()


@dataclass(frozen=True, eq=False)
class Call:
    """A call to a lemma of ours, whose proof is `body`. Its parameters are the terms of its first call."""

    claim: Term
    facts: tuple[Fact, ...]
    body: Steps
    parameters: tuple[Term, ...]
    requires: tuple[Term, ...]
    ensures: Term
    arguments: tuple[Term, ...]


Step: TypeAlias = Assert | Forall | Choose | Cases | Call
Steps: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Placed:
    point: Point
    steps: Steps


def kind_of(step: Step) -> str:
    return type(step).__name__.lower()


def cases(condition: Term, then: Steps, otherwise: Steps = ()) -> Steps:
    """A case split as a person would write it: no empty branch, no negated test, no needless nesting."""
    if not then and not otherwise:
        return ()
    if not then or (otherwise and condition.op == "not"):
        condition, then, otherwise = negate(condition), otherwise, then
    if not otherwise and len(then) == 1 and isinstance(inner := then[0], Cases) and not inner.otherwise:
        return (Cases(conjoin([condition, inner.claim]), body=inner.body),)
    return (Cases(condition, body=then, otherwise=otherwise),)


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step, each before those that it holds."""
    for step in steps:
        yield step
        yield from walk(step.body)
        if isinstance(step, Cases):
            yield from walk(step.otherwise)


def without(steps: Steps, dropped: Collection[Step]) -> Steps:
    kept: list[Step] = []
    for step in steps:
        if step in dropped:
            continue
        if not any(inner in dropped for inner in walk([step])):
            kept.append(step)
        elif isinstance(step, Cases):
            kept += cases(step.claim, without(step.body, dropped), without(step.otherwise, dropped))
        elif (body := without(step.body, dropped)) or not isinstance(step, Forall):
            kept.append(replace(step, body=body))
    return tuple(kept)


def without_idle_choices(steps: Steps) -> Steps:
    """Leave out each `choose` that only its own assertion mentions."""
    every = list(walk(steps))
    for choice in (step for step in every if isinstance(step, Choose)):
        users = [
            step for step in every if step is not choice and mentions(step.claim, choice.claim.variables)
        ]
        own = set(conjuncts(choice.claim.body))
        if (
            all(own.issuperset(conjuncts(split_implication(user.claim)[1])) for user in users[:1])
            and len(users) < 2
        ):
            return without_idle_choices(without(steps, [choice, *users]))
    return steps


def bound_by(step: Step) -> dict[str, str]:
    """The sort of each variable that a step introduces."""
    binder = step.claim.binder if isinstance(step, Forall | Choose) else None
    return dict(binder.variables) if binder else {}


def chosen_in(steps: Iterable[Step]) -> dict[str, str]:
    return {k: v for step in walk(steps) if isinstance(step, Choose) for k, v in bound_by(step).items()}


def terms_of(steps: Iterable[Step]) -> Iterator[Term]:
    return subterms(*(step.claim for step in walk(steps)))


def known_after(step: Step) -> Term:
    """What Verus assumes once the step is checked."""
    if isinstance(step, Cases):
        then, otherwise = (conjoin(map(known_after, branch)) for branch in (step.body, step.otherwise))
        return Term("ite", step.claim, then, otherwise)
    if isinstance(step, Choose):
        return implies([step.claim], instantiate(step.claim, step.claim.variables))
    return step.claim
