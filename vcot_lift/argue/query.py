"""Argue the obligations of one query, in program order, each with the steps of those before it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from vcot_lift.argue.calls import CallResult, call_results
from vcot_lift.argue.compose import Composer
from vcot_lift.argue.detail import Detail
from vcot_lift.argue.division import carrying_divisions
from vcot_lift.argue.evidence import Evidence
from vcot_lift.argue.facts import LIFTED, OUT_OF_TIME, RESTATED, Fact, Fate, Status, Wording, best_fates
from vcot_lift.argue.knowledge import Knowledge
from vcot_lift.argue.replay import Replay
from vcot_lift.argue.steps import Argument, Assert, Placed, Step, dropping, walk, without
from vcot_lift.encoding.log import Backend, Section
from vcot_lift.encoding.lowering import Obligation, assumptions
from vcot_lift.encoding.sites import Anchor
from vcot_lift.encoding.symbols import is_of_iterators
from vcot_lift.errors import VcotError, contained
from vcot_lift.smt.terms import subterms
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import OPAQUE_ABOVE, Derivation, is_opaque
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.solve.process import Crashed
from vcot_lift.solve.prover import Prover
from vcot_lift.solve.session import OutOfTime, Solver
from vcot_lift.vc.points import Point
from vcot_lift.vc.program import FunctionVc, QueryVc

_COVERED = Fate(Status.LIFTED, "other steps cover it")
_NOT_IN_OUTLINE = Fate(Status.DISMISSED, "an outline can do without it")
_DETOUR = Fate(Status.DISMISSED, "a detour: the goal follows without it")
_ITERATOR = Fate(Status.DISMISSED, "encoding: it is about the iterator behind a `for` loop")
_NOT_FOUND = Fate(Status.MISSING, "its quantifier was not found in the log")
_NO_SHORTER = Fate(Status.MISSING, "the steps found do not shorten the leap")


@dataclass(frozen=True, eq=False)
class Chain:
    """Why one obligation holds. A leap of None was not measured."""

    vc: QueryVc = field(repr=False)
    obligation: Obligation
    derivation: Derivation | None = field(default=None, repr=False)
    leap_after: int | None = None  # the largest among the obligation and its steps
    placed: tuple[Placed, ...] = ()
    facts: Mapping[Fact, Fate] = field(default_factory=dict)
    wordings: Mapping[Fact, Wording] = field(default_factory=dict, repr=False)  # of those that have names
    skipped: str = ""  # why it has no steps, if it should have
    crash: Crashed | None = None
    is_bug: bool = False  # it was skipped for a fault of ours
    withdrawn: int = 0  # steps

    @property
    def leap_before(self) -> int | None:
        return self.derivation.leap if self.derivation else None

    @property
    def steps(self) -> list[Step]:
        return [step for part in self.placed for step in walk(part.steps)]

    @property
    def unstated(self) -> list[Fact]:
        return [fact for fact, fate in self.facts.items() if fate.status.is_unstated]

    def without(self, steps: Collection[Step], why: str) -> Chain:
        """The chain without these steps, and without whatever stands in them."""
        if not any(step in steps for step in self.steps):
            return self
        placed = (Placed(part.point, without(part.steps, steps)) for part in self.placed)
        rest = replace(self, placed=tuple(part for part in placed if part.steps))
        before, after = ({fact for step in chain.steps for fact in step.facts} for chain in (self, rest))
        lost = Fate(Status.MISSING, why)
        return replace(
            rest,
            leap_after=None if rest.placed and is_opaque(self.leap_before) else self.leap_before,
            facts={fact: lost if fact in before - after else fate for fact, fate in self.facts.items()},
            withdrawn=self.withdrawn + len(self.steps) - len(rest.steps),
        )


def argue_query(
    function: FunctionVc, vc: QueryVc, solver: Solver, detail: Detail, opaque_only: bool
) -> list[Chain]:
    """An obligation that goes wrong costs only its own steps."""
    if vc.query.log.backend is Backend.BIT_VECTOR:  # decided by bit-blasting, with nothing to instantiate
        return [Chain(vc, obligation, Derivation(), 0) for obligation in vc.obligations]
    chains: list[Chain] = []
    with Prover(solver, vc.query) as prover:
        arguer = _QueryArguer(function, vc, Knowledge(vc, prover), detail, opaque_only)
        for obligation in vc.obligations:
            chain = Chain(vc, obligation)
            try:
                chain = arguer.measured(chain)
                chain = arguer.argued(chain)
            except OutOfTime:
                chain = replace(chain, skipped=OUT_OF_TIME)
            except Crashed as crash:
                prover.close()
                chain = replace(chain, skipped=str(crash), crash=crash)
            except VcotError:
                raise
            except Exception as bug:
                chain = replace(chain, skipped=contained(bug), is_bug=True)
            arguer.knowledge.record(chain.placed)
            chains.append(chain)
    return chains


@dataclass(frozen=True)
class _QueryArguer:
    function: FunctionVc
    vc: QueryVc
    knowledge: Knowledge
    detail: Detail
    opaque_only: bool

    def measured(self, chain: Chain) -> Chain:
        obligation, prover = chain.obligation, self.knowledge.prover
        context = Context.of(obligation)
        shown = self.detail is Detail.FULL or self._may_use_calls(obligation)
        derivation = prover.derive(context, obligation.goal, always_proof=shown)
        if derivation and derivation.leap > OPAQUE_ABOVE and self._has_hints(obligation):
            derivation = prover.shortest(context, obligation.goal)
        if derivation is None:
            return replace(chain, skipped="Z3 gave no proof of it alone within its budget")
        return replace(chain, derivation=derivation, leap_after=derivation.leap)

    def _calls(self, obligation: Obligation) -> list[CallResult]:
        """Those whose result no step has stated yet."""
        body, knowledge = self.vc.body, self.knowledge
        steps = (step for part in knowledge.placed for step in walk(part.steps))
        stated = {fact.occurrence.origin for step in steps for fact in step.facts if fact.occurrence}
        found = call_results(obligation.path, body, knowledge.boxes) if body else ()
        return [call for call in found if call.premise not in stated]

    def _may_use_calls(self, obligation: Obligation) -> bool:
        if not (calls := self._calls(obligation)):
            return False
        context = Context.on_entry(self.vc.query).assuming(self.knowledge.along(obligation.path, {}, calls))
        return not self.knowledge.prover.follows(context, obligation.goal)

    def _has_hints(self, obligation: Obligation) -> bool:
        """Whether the author has spelled things out here, so that a long proof may have passed them by."""
        if obligation.is_assertion:
            return True
        quantified = (a for a, _ in assumptions(obligation.path) if a.term.quantified)
        sites = map(self.vc.body.site, quantified) if self.vc.body else ()
        return any(site and site.anchor is not Anchor.LOOP_END for site in sites)

    def argued(self, chain: Chain) -> Chain:
        """The chain with its steps, and the fate of each of its facts."""
        obligation, derivation, body = chain.obligation, chain.derivation, self.vc.body
        if derivation is None:
            return chain
        if derivation.root is None:
            return self._with_divisions(chain)
        point = body.point(obligation) if body and not self.vc.query.log.backend else None
        evidence = self.knowledge.evidence(
            obligation, derivation, Context.of(obligation), point, self._calls(obligation)
        )
        if point is None:
            why = self._why_no_point()
            facts = self._fates(
                evidence, dict.fromkeys(evidence.facts, Fate(Status.MISSING, why)), evidence.known
            )
            missing = any(fate.status is Status.MISSING for fate in facts.values())
            return replace(chain, facts=facts, skipped=why if missing else "")
        if self.opaque_only and derivation.leap <= OPAQUE_ABOVE:
            chain = replace(chain, facts=dict.fromkeys(evidence.facts, _NOT_IN_OUTLINE))
        elif evidence.facts or self.detail is Detail.FULL:
            chain = self._placed(chain, evidence, point)
        worded = (
            (fact, evidence.wording(fact, point, self.knowledge.namer(point))) for fact in evidence.facts
        )
        return replace(chain, wordings={fact: wording for fact, wording in worded if wording})

    def _with_divisions(self, chain: Chain) -> Chain:
        """A proof with no quantifier may still be carried by arithmetic."""
        knowledge, body = self.knowledge, self.vc.body
        if body is None or self.opaque_only or self.vc.query.log.backend or chain.obligation.is_assertion:
            return chain
        bounds = list(carrying_divisions(chain.obligation, knowledge.prover))
        if not bounds or (point := body.point(chain.obligation)) is None:
            return chain
        namer = knowledge.namer(point)
        named = filter(None, map(namer.name, bounds))
        fresh = tuple(Assert(claim) for claim in named if not knowledge.has_said(claim, point))
        context = knowledge.context(point.past, point.gap)
        steps = Replay(knowledge.prover, knowledge.boxes).check(fresh, context).steps
        return replace(chain, placed=(Placed(point, steps),)) if steps else chain

    def _why_no_point(self) -> str:
        if backend := self.vc.query.log.backend:
            return f"it is decided by {backend}"
        if self.function.syntax is None:
            return "a macro generates its function"
        if self.vc.query.section is Section.TERMINATION:
            return "it is in a spec function, which a lift never edits"
        return "no statement can be inserted before it"

    def _placed(self, chain: Chain, evidence: Evidence, point: Point) -> Chain:
        """Keep the steps only if Z3 still proves the obligation after them, and more easily."""
        knowledge, obligation, points = self.knowledge, chain.obligation, self._points(point, evidence)
        allowance = max(1, OPAQUE_ABOVE // len(points))
        arguments = {at: Composer(at, evidence, knowledge).argument(self.detail, allowance) for at in points}
        placed = tuple(Placed(at, argument.steps) for at, argument in arguments.items() if argument.steps)
        whole = sum(arguments.values(), Argument())
        context = knowledge.context(obligation.path, point.gap, placed)
        helped = placed or knowledge.placed
        after = knowledge.prover.shortest(context, obligation.goal) if helped else evidence.derivation
        leaps = [*(step.leap for step in walk(whole.steps)), after.leap if after else 0]
        opaque = [leap for leap in leaps if leap > OPAQUE_ABOVE]
        if after and (not opaque or (len(opaque) == 1 and opaque[0] < evidence.derivation.leap)):
            chain, fate = replace(chain, placed=placed, leap_after=max(leaps)), LIFTED
        else:
            context, fate = knowledge.context(obligation.path, point.gap), _NO_SHORTER
        fates = best_fates([*whole.dropped, *dropping(whole.steps, fate).dropped])
        lifted = Hypotheses(knowledge.prover, context).declaring(evidence.sorts)
        return replace(chain, facts=self._fates(evidence, fates, lifted))

    def _fates(self, evidence: Evidence, found: Mapping[Fact, Fate], lifted: Hypotheses) -> dict[Fact, Fate]:
        """Account for every fact. `found` has what the passes did with some, and `lifted` knows the steps."""
        proved = evidence.known_once_proved()

        def fate_of(fact: Fact) -> Fate:
            fate = found.get(fact)
            if fate and fate.status is not Status.MISSING:
                return fate
            if fact.occurrence is None:
                return _NOT_FOUND
            if lifted.assuming(proved).proves([evidence.whole(fact)]):
                return (
                    RESTATED if evidence.known.assuming(proved).proves([evidence.whole(fact)]) else _COVERED
                )
            if fate is None:
                return _NOT_IN_OUTLINE if self.detail is Detail.OUTLINE else _DETOUR
            return _ITERATOR if any(map(is_of_iterators, subterms(fact.instance))) else fate

        return {fact: fate_of(fact) for fact in evidence.facts}

    def _points(self, point: Point, evidence: Evidence) -> list[Point]:
        """Argue in each branch of the statement just before, if the proof depends on which was taken."""
        if (branches := point.branches()) and evidence.depends_on(point.past, self.knowledge.namer(point)):
            return [inner for branch in branches for inner in self._points(branch, evidence)]
        return [point]
