"""The steps that we insert, as data. They stay terms until they are printed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from vcot_lift.argue.facts import Clause, Fact, Fate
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
from vcot_lift.vc.points import Point


@dataclass(frozen=True, eq=False)
class Step:
    claim: Term
    facts: tuple[Fact, ...] = ()
    body: Steps = ()
    leap: int = 0  # that of its own obligation, once it has been replayed
    note: str = ""  # for its comment, after the reasons of its facts


Steps: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Assert(Step):
    """`assert(claim) by { body }`. Only the claim is known afterwards."""

    clauses: tuple[Clause, ...] = ()  # those that it states
    parts: Steps = ()  # the assertions that were merged into it

    @property
    def is_wanted(self) -> bool:
        """Whether it is worth saying even though Z3 needs no fact for it."""
        return not self.facts or self.is_witness or any(fact.reason.kind == "call" for fact in self.facts)

    @property
    def is_witness(self) -> bool:
        """Whether it serves to name an example."""
        return any(clause.is_witness for clause in self.clauses)


class Forall(Step):
    """`assert forall|x| P implies Q by { body }`. The body mentions the claim's bound variables."""


class Choose(Step):
    """`let x = choose|x| P`, where the claim is `exists|x| P`. Later steps mention its bound variables."""


@dataclass(frozen=True, eq=False)
class Cases(Step):
    """`if claim { body } else { otherwise }`."""

    otherwise: Steps = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Call(Step):
    """A call to a lemma of ours, whose proof is `body`. Its parameters are the terms of its first call."""

    parameters: tuple[Term, ...]
    requires: tuple[Term, ...]
    ensures: Term
    arguments: tuple[Term, ...]


@dataclass(frozen=True)
class Argument:
    """What a pass returns: its steps, and what became of the facts that it left out."""

    steps: Steps = ()
    dropped: tuple[tuple[Fact, Fate], ...] = ()

    def __add__(self, other: Argument) -> Argument:
        return Argument(self.steps + other.steps, self.dropped + other.dropped)

    def map(self, change: Callable[[Steps], Steps]) -> Argument:
        return Argument(change(self.steps), self.dropped)

    def then(self, next_pass: Callable[[Steps], Argument]) -> Argument:
        return Argument((), self.dropped) + next_pass(self.steps)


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
    if _outline(then) == _outline(otherwise):
        return then
    if not then or (otherwise and condition.op == "not"):
        condition, then, otherwise = negate(condition), otherwise, then
    if not otherwise and len(then) == 1 and isinstance(inner := then[0], Cases) and not inner.otherwise:
        return (Cases(conjoin([condition, inner.claim]), body=inner.body),)
    return (Cases(condition, body=then, otherwise=otherwise),)


def _outline(steps: Steps) -> list[tuple[type, Term]]:
    return [(type(step), step.claim) for step in walk(steps)]


def in_cases(condition: Term, then: Argument, otherwise: Argument) -> Argument:
    return Argument(cases(condition, then.steps, otherwise.steps), then.dropped + otherwise.dropped)


def dropping(steps: Iterable[Step], fate: Fate) -> Argument:
    return Argument((), tuple((fact, fate) for step in walk(steps) for fact in step.facts))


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
