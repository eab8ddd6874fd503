"""Name each step's values and check it as Verus will, in a context that holds only what has run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vcot_lift.chain.facts import Status
from vcot_lift.chain.steps import (
    Assert,
    Cases,
    Choose,
    Forall,
    Step,
    Steps,
    bound_by,
    cases,
    chosen_in,
    known_after,
    walk,
)
from vcot_lift.decompile.boxes import Boxes
from vcot_lift.decompile.naming import Namer
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.terms import Term, negate, split_implication


def lose(step: Step, why: str) -> None:
    """Note why the facts of a step that is dropped may end up missing."""
    for inner in walk([step]):
        for fact in inner.facts:
            fact.settle(Status.MISSING, why)


def named(
    steps: Steps, namer: Namer, unflagged: Callable[[Term], Term], written: Callable[[Term], bool]
) -> Steps:
    """The steps over the names of one point, without those that cannot be written or already are."""
    kept: list[Step] = []
    for step in steps:
        claim = namer.name(unflagged(step.claim))
        if claim is None:
            lose(step, "it mentions a value that has no name here")
        elif isinstance(step, Cases):
            then = named(step.body, namer.within((step.claim,)), unflagged, written)
            kept += cases(
                claim, then, named(step.otherwise, namer.within((negate(step.claim),)), unflagged, written)
            )
        elif isinstance(step, Assert) and not step.body and written(claim):
            for fact in step.facts:
                fact.settle(Status.STATED, "an earlier assertion says it")
        else:
            claim = claim.with_args(claim.args[:2]) if claim.binder else claim  # one trigger is enough
            kept.append(replace(step, claim=claim, body=named(step.body, namer, unflagged, written)))
    return tuple(kept)


class Replay:
    """Checks steps, and keeps the leap of each one that holds."""

    def __init__(self, prover: Prover, boxes: Boxes) -> None:
        self._prover, self._boxes = prover, boxes
        self.leaps: dict[Step, int] = {}

    def check(self, steps: Steps, context: Context) -> tuple[Steps, Context]:
        """The steps that Z3 proves, and what is known after them."""
        kept: list[Step] = []
        for step in steps:
            self._boxes.declare(bound_by(step))
            for checked in self._check(step, context):
                kept.append(checked)
                context = context.declaring(chosen_in([checked])).assuming(
                    [self._boxes.boxed(known_after(checked))]
                )
        return tuple(kept), context

    def _check(self, step: Step, context: Context) -> Steps:
        boxed = self._boxes.boxed
        if isinstance(step, Choose):
            return (step,)
        if isinstance(step, Cases):
            then, _ = self.check(step.body, context.assuming([boxed(step.claim)]))
            otherwise, _ = self.check(step.otherwise, context.assuming([boxed(negate(step.claim))]))
            return cases(step.claim, then, otherwise)
        premises, goal = split_implication(step.claim.body) if isinstance(step, Forall) else ([], step.claim)
        body, inside = self.check(step.body, context.declaring(bound_by(step)).assuming(map(boxed, premises)))
        derivation = self._prover.derive(inside, boxed(goal), small=True)
        if derivation is None:
            lose(step, "Z3 does not prove it as a step of its own")
            return ()
        checked = replace(step, body=body)
        self.leaps[checked] = derivation.leap
        return (checked,)
