"""Name each step's values and check it as Verus will, in a context that holds only what has run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vcot_lift.chain.evidence import Evidence
from vcot_lift.chain.facts import Status, meaningful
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
    terms_of,
    walk,
)
from vcot_lift.decompile.boxes import Boxes
from vcot_lift.decompile.naming import Namer
from vcot_lift.proof.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.terms import Term, conjuncts, negate, split_implication

Refine = Callable[[Term, Context, Derivation], Steps]
_MOST_REFINEMENTS = 8


def lose(step: Step, why: str) -> None:
    """Note why the facts of a step that is dropped may end up missing."""
    for inner in walk([step]):
        for fact in inner.facts:
            fact.settle(Status.MISSING, why)


def named(steps: Steps, namer: Namer, evidence: Evidence, written: Callable[[Term, Namer], bool]) -> Steps:
    """The steps over the names of one point, without those that cannot be written or already are."""
    kept: list[Step] = []
    unbound: list[Term] = []
    for step in steps:
        claim = evidence.name(step.claim, namer)
        if claim is None or (unbound and not set(unbound).isdisjoint(terms_of([step]))):
            unbound += step.claim.variables if isinstance(step, Choose) else ()
            lose(step, "it mentions a value that has no name here")
        elif isinstance(step, Cases):
            then = named(step.body, namer.within((step.claim,)), evidence, written)
            kept += cases(
                claim, then, named(step.otherwise, namer.within((negate(step.claim),)), evidence, written)
            )
        elif isinstance(step, Assert) and not step.body and written(claim, namer):
            for fact in step.facts:
                fact.settle(Status.STATED, "an earlier assertion says it")
        elif (
            isinstance(step, Assert)
            and kept
            and isinstance(last := kept[-1], Assert)
            and _same(last.claim, claim)
        ):
            kept[-1] = replace(last, facts=last.facts + step.facts, clauses=last.clauses + step.clauses)
        else:
            claim = claim.with_args(claim.args[:2]) if claim.binder else claim  # one trigger is enough
            body = named(step.body, namer, evidence, written)
            if isinstance(step, Forall) and [inner.claim for inner in body] == [
                split_implication(claim.body)[1]
            ]:
                for fact in body[0].facts:
                    fact.settle(Status.STATED, "what is being proved says it")
            elif body or not isinstance(step, Forall):  # with nothing inside, it only repeats the goal
                kept.append(replace(step, claim=claim, body=body))
    return tuple(kept)


def _same(first: Term, second: Term) -> bool:
    return meaningful(conjuncts(first)) == meaningful(conjuncts(second))


class Replay:
    """Checks steps, and keeps the leap of each one that holds. `refine` offers steps for an opaque one."""

    def __init__(self, prover: Prover, boxes: Boxes, refine: Refine | None = None) -> None:
        self._prover, self.boxes, self._refine = prover, boxes, refine
        self._refinements = 0
        self.leaps: dict[Step, int] = {}

    def check(self, steps: Steps, context: Context) -> tuple[Steps, Context]:
        """The steps that Z3 proves, and what is known after them."""
        kept: list[Step] = []
        for step in steps:
            self.boxes.declare(bound_by(step))
            checked = self._check(step, context)
            kept += checked
            context = self._after(checked, context)
        return tuple(kept), context

    def _check(self, step: Step, context: Context) -> Steps:
        boxed = self.boxes.boxed
        if isinstance(step, Choose):
            return (step,)
        if isinstance(step, Cases):
            then, _ = self.check(step.body, context.assuming([boxed(step.claim)]))
            otherwise, _ = self.check(step.otherwise, context.assuming([boxed(negate(step.claim))]))
            return cases(step.claim, then, otherwise)
        premises, goal = split_implication(step.claim.body) if isinstance(step, Forall) else ([], step.claim)
        inside = context.declaring(bound_by(step)).assuming(map(boxed, premises))
        body, derivation = self.reach(
            goal, step.body, inside, refine=not (isinstance(step, Assert) and step.parts)
        )
        if isinstance(step, Assert) and step.parts and (derivation is None or derivation.leap > OPAQUE_ABOVE):
            return self.check(step.parts, context)[0]
        if derivation is None:
            lose(step, "Z3 does not prove it as a step of its own")
            return ()
        if isinstance(step, Assert) and step.facts and not (body or derivation.leap or step.is_witness):
            return ()  # the steps before it say as much
        if isinstance(step, Forall) and not body:
            return ()
        checked = replace(step, body=body)
        self.leaps[checked] = derivation.leap
        return (checked,)

    def reach(
        self, goal: Term, steps: Steps, context: Context, refine: bool = True
    ) -> tuple[Steps, Derivation | None]:
        """Check `steps`, then `goal`. If the cases leave too much to the goal, each case states it."""
        steps, after = self.check(steps, context)
        derivation = self._prover.shortest(after, self.boxes.boxed(goal), small=True)
        split = steps[-1] if steps and isinstance(steps[-1], Cases) else None
        if split and derivation and derivation.leap > OPAQUE_ABOVE and not goal.quantified:
            before = self._after(steps[:-1], context)
            branches = []
            for condition, branch in ((split.claim, split.body), (negate(split.claim), split.otherwise)):
                branch, reached = self.reach(goal, branch, before.assuming([self.boxes.boxed(condition)]))
                if reached and reached.leap:
                    branch += (stated := Assert(goal),)
                    self.leaps[stated] = reached.leap
                branches.append(branch)
            steps = steps[:-1] + cases(split.claim, *branches)
            derivation = self._prover.shortest(
                self._after(steps, context), self.boxes.boxed(goal), small=True
            )
        if (
            refine
            and self._refine
            and derivation
            and derivation.leap > OPAQUE_ABOVE
            and self._refinements < _MOST_REFINEMENTS
        ):
            self._refinements += 1
            after = self._after(steps, context)
            if further := self._refine(self.boxes.boxed(goal), after, derivation):
                further, shorter = self.reach(goal, further, after)
                if shorter and shorter.leap < derivation.leap:
                    return steps + further, shorter
        return steps, derivation

    def _after(self, steps: Steps, context: Context) -> Context:
        return context.declaring(chosen_in(steps)).assuming(
            self.boxes.boxed(known_after(step)) for step in steps
        )
