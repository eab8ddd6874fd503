"""The steps placed so far in one query, and so what Verus will know at each of its points."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count

from vcot_lift.argue.calls import CallResult
from vcot_lift.argue.evidence import Evidence
from vcot_lift.argue.facts import Fact
from vcot_lift.argue.steps import Call, Placed, chosen_in, known_after
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import postcondition
from vcot_lift.encoding.lowering import Join, Obligation, Premise, Route, assumptions
from vcot_lift.encoding.symbols import (
    ADD,
    holds_in_any_lemma,
    is_next_item,
    is_spec_function,
    is_temporary,
    range_bounds,
)
from vcot_lift.smt.terms import Term, anonymous, conjoin, conjuncts, disjoin, substitute, subterms
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import Derivation
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.solve.prover import Prover
from vcot_lift.vc.abbreviations import Abbreviations
from vcot_lift.vc.naming import Namer
from vcot_lift.vc.points import Point
from vcot_lift.vc.program import QueryVc
from vcot_lift.vc.reasons import reason_for
from vcot_lift.verus.syntax.gaps import Gap, Room, enclosing


class Knowledge:
    def __init__(self, vc: QueryVc, prover: Prover) -> None:
        self._query, self.prover = vc.query, prover
        self.boxes = Boxes(vc.query.log, vc.query.constants)
        self.placed: list[Placed] = []
        self.lemmas: list[Call] = []
        self._reason = partial(reason_for, vc)
        self._words = vc.body.source.identifiers if vc.body else set()
        self._numbers = count()
        self._namers: dict[Point, Namer] = {}

    @cached_property
    def _abbreviations(self) -> Abbreviations:
        return Abbreviations(self._query, self.boxes, self._words)

    def evidence(
        self,
        obligation: Obligation,
        derivation: Derivation,
        context: Context,
        point: Point | None,
        calls: Sequence[CallResult] = (),
    ) -> Evidence:
        def has_name(term: Term) -> bool:
            return point is None or self.namer(point).name(term) is not None

        evidence = Evidence(
            obligation,
            derivation,
            Hypotheses(self.prover, context),
            self._numbers,
            self._reason,
            has_name,
            calls,
        )
        self.boxes.declare(evidence.sorts)
        return evidence

    def record(self, placed: Sequence[Placed]) -> None:
        self.placed += [part for part in placed if part.point.gap.room is not Room.BY]
        self.lemmas += [step for part in placed for step in part.steps if isinstance(step, Call)]

    def chosen(self, fresh: Sequence[Placed] = ()) -> dict[str, str]:
        return chosen_in(step for part in (*self.placed, *fresh) for step in part.steps)

    def context(
        self, path: Route, gap: Gap, fresh: Sequence[Placed] = (), unknown: Collection[CallResult] = ()
    ) -> Context:
        """What is known along `path` at `gap`, once the recorded steps and the `fresh` ones are written."""
        around = enclosing(gap.block)
        following: dict[Premise | None, list[Term]] = {}
        for part in (*self.placed, *fresh):
            blocks = enclosing(part.point.gap.block)
            hidden = any(block.kind in ("by", "closure") and block not in around for block in blocks)
            if part.point.gap.offset <= gap.offset and not hidden:
                last = part.point.past[-1] if part.point.past else None
                following.setdefault(last, []).extend(self.boxes.boxed(known_after(s)) for s in part.steps)
        declared = Context.on_entry(self._query).declaring(self.chosen(fresh))
        return declared.assuming([*following.get(None, ()), *self.along(path, following, unknown)])

    def along(
        self, route: Route, following: Mapping[Premise | None, list[Term]], unknown: Collection[CallResult]
    ) -> list[Term]:
        """A route's premises, each with what is `following` it, and without what `unknown` calls give."""
        instead: dict[Premise, Term] = {call.premise: call.typing for call in unknown}
        known = []
        for premise in route:
            if isinstance(premise, Join) and (following or unknown):
                known.append(
                    disjoin(conjoin(self.along(inner, following, unknown)) for inner in premise.routes)
                )
            else:
                known.append(instead.get(premise, premise.term))
            known += following.get(premise, ())
        return known

    def typing(self, point: Point) -> Context:
        """What a lemma would know about the values at `point`: their types, with integers taken as `int`."""
        assumed = (*self._query.given, *(premise.term for premise in point.past))
        parts = (part for term in assumed for part in conjuncts(postcondition(term, self._query.log)))
        return Context(self._query.declarations).assuming(filter(holds_in_any_lemma, parts))

    def namer(self, point: Point) -> Namer:
        if point not in self._namers:
            self._namers[point] = Namer(
                point, self.boxes, self._abbreviations, lambda term: self._loop_index(term, point)
            )
        return self._namers[point]

    def _loop_index(self, term: Term, point: Point) -> Term | None:
        """In a `for` loop's invariant, the loop variable stands for what the iterator would yield next."""
        if not is_next_item(term):
            return None
        numbers = [value for value in reversed(point.current) if self.boxes.sort(value) == "Int"]
        guesses = [guess for value in numbers for guess in (value, Term(ADD, value, Term("1")))]
        context = self.context(point.path, point.gap)
        bounds = filter(None, map(self.namer(point).name, range_bounds(*(p.term for p in point.path))))
        claims = {guess: self.boxes.boxed(Term("=", term, guess)) for guess in (*bounds, *guesses)}
        tests = (self.prover.follows, self.prover.follows_in_one_round)
        return next(
            (guess for test in tests for guess, claim in claims.items() if test(context, claim)), None
        )

    def is_written(self, claim: Term, point: Point, namer: Namer) -> bool:
        """Whether assertions on the way to `point` say just this."""
        return {part for said in self._said(point, namer) for part in conjuncts(anonymous(said))}.issuperset(
            conjuncts(anonymous(claim))
        )

    def has_said(self, claim: Term, point: Point) -> bool:
        """Whether a step of ours, in a block around `point`, says just this."""
        around = enclosing(point.gap.block)
        earlier = (part for part in self.placed if part.point.gap.block in around)
        return any(step.claim is claim for part in earlier for step in part.steps)

    def has_example(self, witness: Fact, point: Point) -> bool:
        """Whether an assertion on the way to `point` mentions the example that proves an `exists`."""
        assert witness.occurrence is not None
        quantifier, namer = witness.occurrence.formula, self.namer(point)
        given = dict(zip(quantifier.variables, witness.values, strict=True))
        trigger = [substitute(term, given) for pattern in quantifier.patterns[:1] for term in pattern.args]
        return set(subterms(*self._said(point, namer))).issuperset(map(namer.name, trigger))

    def _said(self, point: Point, namer: Namer) -> Iterator[Term]:
        yield from (step.claim for part in self.placed if part.point.gap == point.gap for step in part.steps)
        for assumption, under in assumptions(point.past):
            if said := self._asserted(assumption.term):
                yield from filter(None, (inner.name(said) for inner in (namer, namer.within(under))))

    def _asserted(self, assumed: Term) -> Term | None:
        """`assert(P)` leaves `tmp = P` behind, and `assert(p(x)) by { .. }` just `p(x)`."""
        if assumed.op == "=":
            target, value = assumed.args
            return value if is_temporary(target.op) and self.boxes.sort(target) == "Bool" else None
        return assumed if is_spec_function(assumed.op) else None
