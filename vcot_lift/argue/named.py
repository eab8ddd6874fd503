"""Put steps into the names of one point, without those that cannot be written there or already are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vcot_lift.argue.evidence import Evidence
from vcot_lift.argue.facts import NAMELESS, RESTATED, Fate, Status, meaningful
from vcot_lift.argue.steps import (
    Argument,
    Assert,
    Cases,
    Choose,
    Forall,
    Step,
    Steps,
    dropping,
    in_cases,
    terms_of,
)
from vcot_lift.smt.terms import Term, conjuncts, negate, split_implication
from vcot_lift.vc.naming import Namer

_WRITTEN = Fate(Status.STATED, "an earlier assertion says it")


def named(steps: Steps, namer: Namer, evidence: Evidence, written: Callable[[Term, Namer], bool]) -> Argument:
    kept = Argument()
    unbound: list[Term] = []
    for step in steps:
        claim = evidence.name(step.claim, namer)
        last = kept.steps[-1] if kept.steps else None
        if claim and claim.op == "=" and claim.args[0] is claim.args[1] and not step.body:
            claim = None  # one side had no name but the other
        if claim is None or (unbound and not set(unbound).isdisjoint(terms_of([step]))):
            unbound += step.claim.variables if isinstance(step, Choose) else ()
            kept += dropping([step], NAMELESS)
        elif isinstance(step, Cases):
            then = named(step.body, namer.within((step.claim,)), evidence, written)
            otherwise = named(step.otherwise, namer.within((negate(step.claim),)), evidence, written)
            kept += in_cases(claim, then, otherwise)
        elif isinstance(step, Assert) and not step.body and written(claim, namer):
            kept += dropping([step], _WRITTEN)
        elif isinstance(step, Assert) and isinstance(last, Assert) and _same(last.claim, claim):
            both = replace(last, facts=last.facts + step.facts, clauses=last.clauses + step.clauses)
            kept = replace(kept, steps=(*kept.steps[:-1], both))
        else:
            kept += _around(step, claim, named(step.body, namer, evidence, written))
    return kept


def _around(step: Step, claim: Term, body: Argument) -> Argument:
    claim = claim.with_args(claim.args[:2]) if claim.binder else claim  # one trigger is enough
    # An `assert forall` with nothing inside but its conclusion only repeats the goal.
    if isinstance(step, Forall) and [s.claim for s in body.steps] in ([], [split_implication(claim.body)[1]]):
        return body.then(lambda steps: dropping(steps, RESTATED))
    return body.map(lambda steps: (replace(step, claim=claim, body=steps),))


def _same(first: Term, second: Term) -> bool:
    return meaningful(conjuncts(first)) == meaningful(conjuncts(second))
