"""Check each step as Verus will, in a context that holds only what has run, and measure its leap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vcot_lift.argue.facts import Fate, Status
from vcot_lift.argue.steps import (
    Argument,
    Assert,
    Cases,
    Choose,
    Forall,
    Step,
    Steps,
    bound_by,
    chosen_in,
    dropping,
    in_cases,
    known_after,
)
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.smt.terms import Term, negate, split_implication
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.solve.prover import Prover

Refine = Callable[[Term, Context, Derivation], Steps]
_MOST_REFINEMENTS = 8
_UNPROVED = Fate(Status.MISSING, "Z3 does not prove it as a step of its own")


class Replay:
    """`refine` offers further steps for a claim that is still opaque."""

    def __init__(self, prover: Prover, boxes: Boxes, refine: Refine | None = None) -> None:
        self._prover, self.boxes, self._refine = prover, boxes, refine
        self._refinements = 0

    def check(self, steps: Steps, context: Context) -> Argument:
        """The steps that Z3 proves, each with its leap."""
        kept = Argument()
        for step in steps:
            self.boxes.declare(bound_by(step))
            kept += (checked := self._check(step, context))
            context = self.after(checked.steps, context)
        return kept

    def _check(self, step: Step, context: Context) -> Argument:
        boxed = self.boxes.boxed
        if isinstance(step, Choose):
            return Argument((step,))
        if isinstance(step, Cases):
            then = self.check(step.body, context.assuming([boxed(step.claim)]))
            return in_cases(
                step.claim, then, self.check(step.otherwise, context.assuming([boxed(negate(step.claim))]))
            )
        premises, goal = split_implication(step.claim.body) if isinstance(step, Forall) else ([], step.claim)
        inside = context.declaring(bound_by(step)).assuming(map(boxed, premises))
        parts = step.parts if isinstance(step, Assert) else ()
        body, derivation = self.reach(goal, step.body, inside, refine=not parts)
        if parts and (derivation is None or derivation.leap > OPAQUE_ABOVE):
            return self.check(parts, context)
        if derivation is None:
            return dropping([step], _UNPROVED)
        said = isinstance(step, Assert) and not (derivation.leap or derivation.unfolded or step.is_wanted)
        if not body.steps and (said or isinstance(step, Forall)):
            return body  # the steps before it say as much
        return body.map(lambda steps: (replace(step, body=steps, leap=derivation.leap),))

    def reach(
        self, goal: Term, steps: Steps, context: Context, refine: bool = True, folded: bool = False
    ) -> tuple[Argument, Derivation | None]:
        """Check `steps`, then `goal`. If the cases leave too much to the goal, each case states it.

        With `folded`, the goal should need no unfolding either.
        """
        checked = self.check(steps, context)
        derivation = self._prove(goal, checked, context, folded)
        split = checked.steps[-1] if checked.steps else None
        if isinstance(split, Cases) and derivation and derivation.leap > OPAQUE_ABOVE and not goal.quantified:
            checked = replace(checked, steps=checked.steps[:-1])
            before = self.after(checked.steps, context)
            then = self._ending_in(goal, split.body, split.claim, before)
            checked += in_cases(
                split.claim, then, self._ending_in(goal, split.otherwise, negate(split.claim), before)
            )
            derivation = self._prove(goal, checked, context, folded)
        may_refine = refine and self._refinements < _MOST_REFINEMENTS
        if may_refine and self._refine and derivation and _left(derivation, folded) > (OPAQUE_ABOVE, 0):
            self._refinements += 1
            after = self.after(checked.steps, context)
            if offered := self._refine(self.boxes.boxed(goal), after, derivation):
                further, shorter = self.reach(goal, offered, after, folded=folded)
                if shorter and _left(shorter, folded) < _left(derivation, folded):
                    return checked + further, shorter
        return checked, derivation

    def leaps(self, goal: Term, steps: Steps, context: Context) -> tuple[Steps, int] | None:
        """The steps measured afresh and the goal's leap after them, if all are proved as they stand."""
        checked = Replay(self._prover, self.boxes).check(steps, context)
        reached = None if checked.dropped else self._prove(goal, checked, context, False)
        return (checked.steps, reached.leap) if reached else None

    def _ending_in(self, goal: Term, case: Steps, condition: Term, context: Context) -> Argument:
        checked, reached = self.reach(goal, case, context.assuming([self.boxes.boxed(condition)]))
        return checked + Argument((Assert(goal, leap=reached.leap),)) if reached and reached.leap else checked

    def _prove(self, goal: Term, after: Argument, context: Context, folded: bool) -> Derivation | None:
        return self._prover.shortest(
            self.after(after.steps, context), self.boxes.boxed(goal), small=True, folded=folded
        )

    def after(self, steps: Steps, context: Context) -> Context:
        known = (self.boxes.boxed(known_after(step)) for step in steps)
        return context.declaring(chosen_in(steps)).assuming(known)


def _left(derivation: Derivation, folded: bool) -> tuple[int, int]:
    """How much a proof leaves to the reader."""
    return max(derivation.leap, OPAQUE_ABOVE), len(derivation.unfoldings) if folded else 0
