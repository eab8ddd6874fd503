"""Lift the obligations of one query, in program order, each with the steps of those before it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from vcot_lift.chain.argue import Arguer
from vcot_lift.chain.detail import Detail
from vcot_lift.chain.evidence import Evidence
from vcot_lift.chain.facts import Fact, Status
from vcot_lift.chain.ledger import Ledger
from vcot_lift.chain.lemmas import as_lemma, is_self_contained, reused
from vcot_lift.chain.merge import merged
from vcot_lift.chain.reasons import reason_for
from vcot_lift.chain.replay import Replay, lose, named
from vcot_lift.chain.splits import Scope
from vcot_lift.chain.steps import Call, Cases, Placed, Steps, walk
from vcot_lift.chain.writer import writable
from vcot_lift.decompile.naming import Namer
from vcot_lift.decompile.points import Body, Point
from vcot_lift.decompile.program import Program
from vcot_lift.proof.prover import OPAQUE_ABOVE, Derivation, Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.log import Query
from vcot_lift.smt.obligations import Assume, Obligation
from vcot_lift.smt.terms import Term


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
        lemmas: list[Call],
    ) -> None:
        self._program, self._query, self._statements = program, query, statements
        self._prover, self._detail, self._lemmas = prover, detail, lemmas
        self._numbers = count()
        self._ledger = Ledger(query, prover)

    @cached_property
    def body(self) -> Body | None:
        return self._program.body(self._query, self._statements)

    def lift(self, chain: Chain) -> None:
        """Give facts and steps to a chain that has its derivation."""
        assert chain.derivation is not None
        if not chain.derivation.leap:
            return
        evidence = Evidence(chain.obligation, chain.derivation, self._prover, self._numbers)
        self._ledger.boxes.declare(evidence.sorts)
        chain.facts = evidence.facts
        for fact in chain.facts:
            fact.reason = reason_for(fact, self._query.log, self.body)
        point = self.body.point(chain.obligation) if self.body and not chain.leaf else None
        if point is None:
            chain.skipped = self._why_no_point(chain)
        elif self._detail is Detail.OUTLINE and chain.derivation.leap <= OPAQUE_ABOVE:
            for fact in chain.facts:
                fact.settle(Status.DISMISSED, "the leap is small, and the detail is `outline`")
        else:
            self._place(chain, evidence, point)
        for fact in chain.facts:
            fact.why = fact.why or chain.skipped
            if point is not None:
                evidence.describe(fact, point, self._ledger.namer(point))

    def _why_no_point(self, chain: Chain) -> str:
        if chain.leaf:
            return f"it is decided by {chain.leaf}"
        if self._program.function(self._query) is None:
            return "a macro generates its function"
        return "no statement can be inserted before it"

    def _place(self, chain: Chain, evidence: Evidence, point: Point) -> None:
        assert chain.derivation is not None
        before, replay = chain.derivation.leap, Replay(self._prover, self._ledger.boxes)
        placed = [self._steps(evidence, at, replay) for at in self._points(point, evidence)]
        placed = [part for part in placed if part.steps]
        steps = [step for part in placed for step in walk(part.steps)]
        context = self._ledger.context(chain.obligation.path, point.gap, placed)
        helped = placed or self._ledger.placed
        after = self._prover.derive(context, chain.obligation.goal) if helped else chain.derivation
        leaps = [replay.leaps.get(step, 0) for step in steps] + ([after.leap] if after else [])
        opaque = [leap for leap in leaps if leap > OPAQUE_ABOVE]
        if after and (not opaque or (len(opaque) == 1 and opaque[0] < before)):
            chain.placed, chain.leap_after = placed, max(leaps)
            self._ledger.record(placed)
            for step in steps:
                for fact in step.facts:
                    fact.settle(Status.LIFTED)
        else:
            for step in steps:
                lose(step, "the steps found do not shorten the leap")
        self._settle_others(
            chain,
            evidence,
            context.declaring(
                {k: v for k, v in evidence.sorts.items() if k not in self._ledger.chosen(placed)}
            ),
        )

    def _settle_others(self, chain: Chain, evidence: Evidence, context: Context) -> None:
        """Account for the facts that no step of this chain states."""
        unsettled = [fact for fact in chain.facts if fact.status is Status.MISSING and fact.occurrence]
        if not unsettled:
            return
        original = Scope(self._prover, Context.of(chain.obligation).declaring(evidence.sorts))
        stated = evidence.known_once_proved()
        for fact in unsettled:
            whole = [evidence.whole(fact)]
            if original.assuming(stated).proves(whole):
                fact.settle(Status.STATED, "what is being proved says it")
            elif Scope(self._prover, context).assuming(stated).proves(whole):
                fact.settle(Status.LIFTED, "other steps cover it")
            elif not fact.why:
                fact.settle(Status.DISMISSED, "a detour: the goal follows without it")

    def _points(self, point: Point, evidence: Evidence) -> list[Point]:
        """Argue in each branch of the statement just before, if the proof depends on which was taken."""
        if (branches := point.branches()) and evidence.depends_on(point.past):
            return [inner for branch in branches for inner in self._points(branch, evidence)]
        return [point]

    def _steps(self, evidence: Evidence, point: Point, replay: Replay) -> Placed:
        ledger, namer = self._ledger, self._ledger.namer(point)
        if call := self._known_lemma(evidence, point):
            return Placed(point, writable(Placed(point, (call,))))
        argued = Arguer(evidence, namer).argue(Scope(self._prover, ledger.context(point.path, point.gap)))
        if call := self._new_lemma(argued, evidence, point, replay):
            return Placed(point, (call,))
        steps = named(argued, namer, evidence.unflagged, lambda claim: ledger.is_written(claim, point))
        steps = merged(writable(Placed(point, steps)), ledger.boxes.is_integer)
        context = ledger.context(point.past, point.gap)
        ends_in_cases = steps and isinstance(steps[-1], Cases)
        if goal := namer.name(evidence.unflagged(evidence.goal)) if ends_in_cases else None:
            return Placed(point, writable(Placed(point, replay.reach(goal, steps, context)[0])))
        return Placed(point, replay.check(steps, context)[0])

    def _spellings(self, evidence: Evidence, point: Point) -> list[tuple[Namer, Term]]:
        """A goal `a =~= b` with its sides spelled out, as `s.push(x)` for `v@`, and then as it stands."""
        points = (replace(point, constants_only=True), point) if evidence.goal.op == "ext_eq" else ()
        return [
            (namer, claim)
            for namer in map(self._ledger.namer, points)
            if (claim := namer.name(evidence.goal))
        ]

    def _known_lemma(self, evidence: Evidence, point: Point) -> Call | None:
        here = Scope(self._prover, self._ledger.context(point.past, point.gap))
        for _, claim in (
            self._spellings(evidence, point) if self._lemmas and len(evidence.facts) > OPAQUE_ABOVE else ()
        ):
            for lemma in self._lemmas:
                if call := reused(lemma, claim, here, self._ledger.boxes):
                    return replace(call, facts=tuple(evidence.facts))
        return None

    def _new_lemma(self, argued: Steps, evidence: Evidence, point: Point, replay: Replay) -> Call | None:
        ledger = self._ledger
        here = Scope(self._prover, ledger.context(point.past, point.gap))
        for namer, claim in self._spellings(evidence, point) if is_self_contained(argued) else ():
            steps = merged(named(argued, namer, evidence.unflagged, lambda _: False), ledger.boxes.is_integer)
            guards = list(filter(None, (namer.name(g) for clause in evidence.clauses for g in clause.guards)))
            call = as_lemma(claim, steps, guards, here, Scope(self._prover, ledger.typing(point)), replay)
            if call and writable(Placed(point, (call,))) == (call,):
                self._lemmas.append(call)
                return call
        return None
