"""Lift the obligations of one query, in program order, each with the steps of those before it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from vcot_lift.chain.compose import Composer
from vcot_lift.chain.detail import Detail
from vcot_lift.chain.evidence import Evidence
from vcot_lift.chain.facts import Fact, Status
from vcot_lift.chain.ledger import Ledger
from vcot_lift.chain.replay import lose
from vcot_lift.chain.steps import Call, Placed, walk
from vcot_lift.decompile.points import Body, Point
from vcot_lift.decompile.program import Program
from vcot_lift.decompile.sites import Anchor
from vcot_lift.decompile.symbols import is_of_iterators
from vcot_lift.proof.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.proof.prover import Prover
from vcot_lift.proof.scope import Scope
from vcot_lift.smt.context import Context
from vcot_lift.smt.log import Query
from vcot_lift.smt.obligations import Assume, Obligation, assumptions
from vcot_lift.smt.terms import subterms

_ONLY_AN_OUTLINE = "an outline can do without it"
_A_DETOUR = "a detour: the goal follows without it"


@dataclass(eq=False)
class Chain:
    """Why one obligation holds. A leap of None was not measured."""

    obligation: Obligation
    lifter: Lifter = field(repr=False)
    derivation: Derivation | None = field(default=None, repr=False)
    facts: list[Fact] = field(default_factory=list)
    placed: list[Placed] = field(default_factory=list)
    leap_after: int | None = None  # the largest among the obligation and its steps
    leaf: str = ""  # the special prover that decides it, whose reasoning we do not open
    skipped: str = ""  # why it has no steps, if it should have

    @property
    def leap_before(self) -> int | None:
        return self.derivation.leap if self.derivation else None

    @property
    def body(self) -> Body | None:
        return self.lifter.body


class Lifter:
    def __init__(
        self,
        program: Program,
        query: Query,
        statements: list[Assume | Obligation],
        prover: Prover,
        detail: Detail,
        lemmas: Callable[[], list[Call]],
        opaque_only: bool,
    ) -> None:
        self._program, self._query, self._statements = program, query, statements
        self._prover, self._detail, self._lemmas = prover, detail, lemmas
        self._opaque_only = opaque_only or detail is Detail.OUTLINE
        self._ledger = Ledger(query, prover)

    @cached_property
    def body(self) -> Body | None:
        return self._program.body(self._query, self._statements)

    def has_hints(self, obligation: Obligation) -> bool:
        """Whether the author has spelled things out here, so that a long proof may have passed them by."""
        if obligation.is_assertion:
            return True
        quantified = (a for a, _ in assumptions(obligation.path) if a.term.quantified)
        sites = map(self.body.site, quantified) if self.body else ()
        return any(site and site.anchor is not Anchor.LOOP_END for site in sites)

    def lift(self, chain: Chain) -> None:
        """Give facts and steps to a chain that has its derivation."""
        obligation, derivation = chain.obligation, chain.derivation
        assert derivation is not None
        if derivation.root is None:
            return
        evidence = self._ledger.evidence(obligation, derivation, Context.of(obligation), self.body)
        chain.facts = evidence.facts
        point = self.body.point(obligation) if self.body and not chain.leaf else None
        if point is None:
            why = self._why_no_point(chain)
            for fact in chain.facts:
                fact.settle(Status.MISSING, why)
            self._settle_others(evidence, evidence.scope)
            chain.skipped = why if any(fact.status is Status.MISSING for fact in chain.facts) else ""
        elif self._opaque_only and derivation.leap <= OPAQUE_ABOVE:
            for fact in chain.facts:
                fact.settle(Status.DISMISSED, _ONLY_AN_OUTLINE)
        elif chain.facts or self._detail is Detail.FULL:
            self._place(chain, evidence, point)
        for fact in chain.facts:
            if fact.status is Status.MISSING and any(map(is_of_iterators, subterms(*fact.values))):
                fact.settle(Status.DISMISSED, "encoding: it is about the iterator behind a `for` loop")
            if point is not None:
                evidence.describe(fact, point, self._ledger.namer(point))

    def _why_no_point(self, chain: Chain) -> str:
        if chain.leaf:
            return f"it is decided by {chain.leaf}"
        if self._program.function(self._query) is None:
            return "a macro generates its function"
        if self._query.kind == "Spec-Termination":
            return "it is in a spec function, which a lift never edits"
        return "no statement can be inserted before it"

    def _place(self, chain: Chain, evidence: Evidence, point: Point) -> None:
        """Keep the steps only if Z3 still proves the obligation after them, and more easily."""
        points = _points(point, evidence)
        composers = [Composer(at, evidence, self._ledger, self._prover, self._lemmas) for at in points]
        allowance = max(1, OPAQUE_ABOVE // len(points))
        placed = [Placed(c.point, found) for c in composers if (found := c.steps(self._detail, allowance))]
        steps = [step for part in placed for step in walk(part.steps)]
        context = self._ledger.context(chain.obligation.path, point.gap, placed)
        helped = placed or self._ledger.placed
        after = self._prover.shortest(context, chain.obligation.goal) if helped else evidence.derivation
        leaps = [c.replay.leaps.get(step, 0) for c in composers for step in steps] + [
            after.leap if after else 0
        ]
        opaque = [leap for leap in leaps if leap > OPAQUE_ABOVE]
        if after and (not opaque or (len(opaque) == 1 and opaque[0] < evidence.derivation.leap)):
            chain.placed, chain.leap_after = placed, max(leaps)
            self._ledger.record(placed)
            for fact in (fact for step in steps for fact in step.facts):
                fact.settle(Status.LIFTED)
        else:
            context = self._ledger.context(chain.obligation.path, point.gap)
            for step in steps:
                lose(step, "the steps found do not shorten the leap")
        self._settle_others(evidence, Scope(self._prover, context).declaring(evidence.sorts))

    def _settle_others(self, evidence: Evidence, lifted: Scope) -> None:
        """Account for the facts that no step of this chain states."""
        proved = evidence.known_once_proved()
        for fact in evidence.facts:
            if fact.status is not Status.MISSING or fact.occurrence is None:
                continue
            if not lifted.assuming(proved).proves([evidence.whole(fact)]):
                if not fact.why:
                    fact.settle(
                        Status.DISMISSED, _ONLY_AN_OUTLINE if self._detail is Detail.OUTLINE else _A_DETOUR
                    )
            elif evidence.scope.assuming(proved).proves([evidence.whole(fact)]):
                fact.settle(Status.STATED, "what is being proved says it")
            else:
                fact.settle(Status.LIFTED, "other steps cover it")


def _points(point: Point, evidence: Evidence) -> list[Point]:
    """Argue in each branch of the statement just before, if the proof depends on which was taken."""
    if (branches := point.branches()) and evidence.depends_on(point.past):
        return [inner for branch in branches for inner in _points(branch, evidence)]
    return [point]
