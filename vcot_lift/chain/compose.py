"""From one obligation's evidence to checked steps at one point: the passes, in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from vcot_lift.chain.argue import Arguer
from vcot_lift.chain.dense import background, with_guards
from vcot_lift.chain.detail import Detail
from vcot_lift.chain.evidence import Evidence
from vcot_lift.chain.ledger import Ledger
from vcot_lift.chain.lemmas import as_lemma, is_self_contained, reused
from vcot_lift.chain.merge import merged
from vcot_lift.chain.replay import Replay, named
from vcot_lift.chain.steps import Assert, Call, Placed, Steps, walk, without, without_idle_choices
from vcot_lift.chain.writer import writable
from vcot_lift.decompile.naming import Namer
from vcot_lift.decompile.points import Point
from vcot_lift.proof.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.proof.prover import Prover
from vcot_lift.proof.scope import Scope
from vcot_lift.smt.context import Context
from vcot_lift.smt.obligations import Assume
from vcot_lift.smt.terms import Term, implies


@dataclass
class Composer:
    point: Point
    evidence: Evidence
    ledger: Ledger
    prover: Prover
    lemmas: Callable[[], list[Call]]  # those made so far for this module

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.prover, self.ledger.boxes, self._refine)

    @cached_property
    def _namer(self) -> Namer:
        return self.ledger.namer(self.point)

    @cached_property
    def _scope(self) -> Scope:
        ahead = self.point.ahead
        path = tuple(premise for premise in self.point.path if premise not in ahead)
        return Scope(self.prover, self.ledger.context(path, self.point.gap))

    def steps(self, detail: Detail, allowance: int) -> Steps:
        """`allowance` is the leap that an outline may leave to the goal."""
        evidence, ahead = self.evidence, [premise.term for premise in self.point.ahead]
        if detail is not Detail.FULL and self._is_spelled_out():
            return ()
        if call := self._known_lemma():
            return self._writable((call,))
        argued = Arguer(evidence, self._namer).argue(self._scope, ahead)
        if call := self._new_lemma(argued):
            return (call,)
        if detail is Detail.FULL:
            known = background(evidence, self._namer, self.ledger.boxes, self._scope, self._nowhere)
            argued = known + with_guards(argued, self._nowhere, evidence)
        steps = self._writable(self._named(argued, evidence, merge=detail is not Detail.FULL))
        if len(evidence.facts) <= OPAQUE_ABOVE:
            return self.replay.check(steps, self._scope.context)[0]
        goal = implies(ahead, evidence.obligation.goal)
        goal = self._namer.name(goal) or self.ledger.boxes.plain(goal)
        steps = self._writable(self.replay.reach(goal, steps, self._scope.context)[0])
        return self._outline(goal, steps, allowance) if detail is Detail.OUTLINE else steps

    def _is_spelled_out(self) -> bool:
        """Whether the leap is small and made from what the author wrote, so that steps would repeat it."""
        evidence = self.evidence
        if len(evidence.facts) > OPAQUE_ABOVE:
            return False
        if evidence.has_authors_witness or (evidence.obligation.is_assertion and len(evidence.facts) == 1):
            return True
        opening = {clause.fact for clause in evidence.clauses if clause.shown is None}
        return all(fact.reason.kind == "assertion" or fact in opening for fact in evidence.facts)

    def _named(self, argued: Steps, evidence: Evidence, merge: bool = True) -> Steps:
        goal = evidence.name(evidence.goal, self._namer) if evidence.obligation.is_assertion else None

        def is_written(claim: Term, namer: Namer) -> bool:
            return claim is goal or self.ledger.is_written(claim, self.point, namer)

        steps = named(argued, self._namer, evidence, is_written)
        if len(evidence.facts) <= OPAQUE_ABOVE:
            witnesses = (step for step in walk(steps) if isinstance(step, Assert) and step.is_witness)
            steps = without(steps, [w for w in witnesses if self.ledger.has_example(w.facts[0], self.point)])
        steps = without_idle_choices(steps)
        return merged(steps, self.ledger.boxes.is_integer) if merge else steps

    def _writable(self, steps: Steps) -> Steps:
        return without_idle_choices(writable(Placed(self.point, steps)))

    def _refine(self, goal: Term, context: Context, derivation: Derivation) -> Steps:
        """Z3 may prove a step of ours by another route than it took for the whole. That is lifted in turn."""
        known = {premise.term for premise in self.point.past}
        path = (*self.point.past, *(Assume(term) for term in context.assumed if term not in known))
        obligation = replace(self.evidence.obligation, goal=goal, path=path)
        evidence = self.ledger.evidence(obligation, derivation, context, self.point.body)
        return self._named(Arguer(evidence, self._namer).argue(Scope(self.prover, context), []), evidence)

    def _outline(self, goal: Term, steps: Steps, allowance: int) -> Steps:
        """Leave out every assertion whose absence keeps all leaps small."""
        for step in [step for step in walk(steps) if isinstance(step, Assert) and not step.body]:
            fewer = without(steps, [other for other in walk(steps) if other.claim is step.claim][:1])
            trial = Replay(self.prover, self.ledger.boxes)
            checked, after = trial.check(fewer, self._scope.context)
            last = self.prover.derive(after, self.ledger.boxes.boxed(goal), small=True)
            small = last and last.leap <= allowance and max(trial.leaps.values(), default=0) <= OPAQUE_ABOVE
            if small and len(list(walk(checked))) < len(list(walk(steps))):
                steps = checked
                self.replay.leaps |= trial.leaps
        return steps

    @cached_property
    def _nowhere(self) -> Scope:
        return Scope(self.prover, self.ledger.typing(self.point))

    def _spellings(self) -> Iterator[tuple[Namer, Term]]:
        """A goal `a =~= b` with its sides spelled out, as `s.push(x)` for `v@`, and then as it stands."""
        if self.evidence.goal.op == "ext_eq":
            for namer in (self.ledger.namer(replace(self.point, constants_only=True)), self._namer):
                if claim := namer.name(self.evidence.goal):
                    yield namer, claim

    def _known_lemma(self) -> Call | None:
        if self.evidence.goal.op == "ext_eq" and len(self.evidence.facts) > OPAQUE_ABOVE and self.lemmas():
            for _, claim in self._spellings():
                for lemma in self.lemmas():
                    if call := reused(lemma, claim, self._scope, self.ledger.boxes):
                        return replace(call, facts=tuple(self.evidence.facts))
        return None

    def _new_lemma(self, argued: Steps) -> Call | None:
        evidence, boxes = self.evidence, self.ledger.boxes
        for namer, claim in self._spellings() if is_self_contained(argued) else ():
            with evidence.tentatively():
                steps = merged(named(argued, namer, evidence, lambda *_: False), boxes.is_integer)
                guards = (namer.name(guard) for clause in evidence.clauses for guard in clause.guards)
                replay = Replay(self.prover, boxes)
                call = as_lemma(claim, steps, list(filter(None, guards)), self._scope, self._nowhere, replay)
                if call and self._writable((call,)) == (call,):
                    self.lemmas().append(call)
                    self.replay.leaps |= replay.leaps
                    return call
        return None
