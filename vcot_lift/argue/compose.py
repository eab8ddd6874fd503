"""From one obligation's evidence to checked steps at one point: the passes, in order."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from vcot_lift.argue.calls import CallResult
from vcot_lift.argue.dense import background, with_guards
from vcot_lift.argue.detail import Detail
from vcot_lift.argue.evidence import Evidence
from vcot_lift.argue.forward import Arguer
from vcot_lift.argue.knowledge import Knowledge
from vcot_lift.argue.lemmas import as_lemma, is_self_contained, reused
from vcot_lift.argue.merge import merged
from vcot_lift.argue.named import named
from vcot_lift.argue.replay import Replay
from vcot_lift.argue.routine import pruned, without_lengths
from vcot_lift.argue.steps import Argument, Assert, Call, Steps, walk, without, without_idle_choices
from vcot_lift.encoding.lowering import Assume
from vcot_lift.encoding.symbols import EXTENSIONALLY_EQUAL
from vcot_lift.smt.terms import Term, implies
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.vc.naming import Namer
from vcot_lift.vc.points import Point


@dataclass(frozen=True)
class Composer:
    point: Point
    evidence: Evidence
    knowledge: Knowledge

    @cached_property
    def _namer(self) -> Namer:
        return self.knowledge.namer(self.point)

    @cached_property
    def _here(self) -> Hypotheses:
        return self._without(())

    def _without(self, calls: Collection[CallResult]) -> Hypotheses:
        path = tuple(premise for premise in self.point.path if premise not in self.point.ahead)
        return Hypotheses(self.knowledge.prover, self.knowledge.context(path, self.point.gap, unknown=calls))

    @cached_property
    def _nowhere(self) -> Hypotheses:
        return Hypotheses(self.knowledge.prover, self.knowledge.typing(self.point))

    def argument(self, detail: Detail, allowance: int) -> Argument:
        """`allowance` is the leap that an outline may leave to the goal."""
        evidence, boxes = self.evidence, self.knowledge.boxes
        ahead = [premise.term for premise in self.point.ahead]
        if detail is not Detail.FULL and self._is_spelled_out():
            return Argument()
        if call := self._known_lemma():
            return Argument((call,))
        argued = Arguer(evidence, self._namer).argue(self._without(evidence.calls), ahead)
        if call := self._new_lemma(argued.steps):
            return replace(argued, steps=(call,))
        if detail is Detail.FULL:
            known = background(evidence, self._namer, boxes, self._here, self._nowhere)
            argued = argued.map(lambda steps: known + with_guards(steps, self._nowhere, evidence))
        elif evidence.is_small:
            argued = argued.then(without_lengths)
        worded = argued.then(lambda steps: self._named(steps, evidence, merge=detail is not Detail.FULL))
        replay, context = Replay(self.knowledge.prover, boxes, self._refine), self._here.context
        folded = bool(evidence.derivation.unfolded) and not evidence.obligation.is_assertion
        if evidence.is_small and not folded:
            return worded.then(lambda steps: replay.check(steps, context))
        whole = implies(ahead, evidence.obligation.goal)
        goal = self._namer.name(whole) or boxes.plain(whole)
        checked, reached = replay.reach(goal, worded.steps, context, folded=folded)
        checked = worded.then(lambda _: checked).map(without_idle_choices)
        if detail is Detail.OUTLINE:
            return checked.map(lambda steps: self._outline(goal, steps, allowance))
        if detail is Detail.STEPS and reached and not evidence.is_small:
            return checked.then(lambda steps: pruned(steps, goal, reached.leap, context, replay))
        return checked

    def _is_spelled_out(self) -> bool:
        """Whether the leap is small and made from what the author wrote, so that steps would repeat it."""
        evidence = self.evidence
        if not evidence.is_small:
            return False
        if (evidence.has_authors_witness and not evidence.derivation.unfolded) or (
            evidence.obligation.is_assertion and len(evidence.facts) == 1
        ):
            return True
        opening = {clause.fact for clause in evidence.clauses if clause.shown is None}
        return all(fact.reason.kind == "assertion" or fact in opening for fact in evidence.facts)

    def _named(self, argued: Steps, evidence: Evidence, merge: bool = True) -> Argument:
        knowledge = self.knowledge
        goal = evidence.name(evidence.goal, self._namer) if evidence.obligation.is_assertion else None

        def is_written(claim: Term, namer: Namer) -> bool:
            return claim is goal or knowledge.is_written(claim, self.point, namer)

        def tidied(steps: Steps) -> Steps:
            if evidence.is_small:
                witnesses = (step for step in walk(steps) if isinstance(step, Assert) and step.is_witness)
                steps = without(
                    steps, [w for w in witnesses if knowledge.has_example(w.facts[0], self.point)]
                )
            steps = without_idle_choices(steps)
            return merged(steps, knowledge.boxes.is_integer) if merge else steps

        return named(argued, self._namer, evidence, is_written).map(tidied)

    def _refine(self, goal: Term, context: Context, derivation: Derivation) -> Steps:
        """Z3 may prove a step of ours by another route than it took for the whole. That is lifted in turn."""
        known = {premise.term for premise in self.point.past}
        path = (*self.point.past, *(Assume(term) for term in context.assumed if term not in known))
        obligation = replace(self.evidence.obligation, goal=goal, path=path)
        evidence = self.knowledge.evidence(obligation, derivation, context, self.point)
        argued = Arguer(evidence, self._namer).argue(Hypotheses(self.knowledge.prover, context), [])
        return self._named(argued.steps, evidence).steps

    def _outline(self, goal: Term, steps: Steps, allowance: int) -> Steps:
        """Leave out every assertion whose absence keeps all leaps small."""
        prover, boxes, context = self.knowledge.prover, self.knowledge.boxes, self._here.context
        replay = Replay(prover, boxes)
        for step in [step for step in walk(steps) if isinstance(step, Assert) and not step.body]:
            fewer = without(steps, [other for other in walk(steps) if other.claim is step.claim][:1])
            checked = replay.check(fewer, context).steps
            last = prover.derive(replay.after(checked, context), boxes.boxed(goal), small=True)
            small = last and last.leap <= allowance and all(s.leap <= OPAQUE_ABOVE for s in walk(checked))
            if small and len(list(walk(checked))) < len(list(walk(steps))):
                steps = checked
        return steps

    def _spellings(self) -> Iterator[tuple[Namer, Term]]:
        """A goal `a =~= b` with its sides spelled out, as `s.push(x)` for `v@`, and then as it stands."""
        if self.evidence.goal.op == EXTENSIONALLY_EQUAL and self.point.body.function.in_verus_macro:
            for namer in (self.knowledge.namer(replace(self.point, constants_only=True)), self._namer):
                if claim := namer.name(self.evidence.goal):
                    yield namer, claim

    def _known_lemma(self) -> Call | None:
        lemmas = self.knowledge.lemmas if not self.evidence.is_small else []
        for _, claim in self._spellings() if lemmas else ():
            for lemma in lemmas:
                if call := reused(lemma, claim, self._here, self.knowledge.boxes):
                    return replace(call, facts=tuple(self.evidence.facts))
        return None

    def _new_lemma(self, argued: Steps) -> Call | None:
        evidence, boxes = self.evidence, self.knowledge.boxes
        for namer, claim in self._spellings() if is_self_contained(argued) else ():
            steps = merged(named(argued, namer, evidence, lambda *_: False).steps, boxes.is_integer)
            guards = filter(
                None, (namer.name(guard) for clause in evidence.clauses for guard in clause.guards)
            )
            replay = Replay(self.knowledge.prover, boxes)
            if call := as_lemma(claim, steps, list(guards), self._here, self._nowhere, replay):
                return call
        return None
