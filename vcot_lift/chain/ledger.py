"""The steps placed so far in one query, and so what Verus will know at each of its points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from vcot_lift.chain.evidence import Evidence
from vcot_lift.chain.facts import Fact
from vcot_lift.chain.reasons import reason_for
from vcot_lift.chain.steps import Placed, chosen_in, known_after
from vcot_lift.decompile.abbreviations import Abbreviations
from vcot_lift.decompile.boxes import Boxes
from vcot_lift.decompile.naming import Namer
from vcot_lift.decompile.points import Body, Point
from vcot_lift.decompile.symbols import is_next_item
from vcot_lift.decompile.unfolding import postcondition
from vcot_lift.proof.derivation import Derivation
from vcot_lift.proof.prover import Prover
from vcot_lift.proof.scope import Scope
from vcot_lift.smt.context import Context
from vcot_lift.smt.log import Query
from vcot_lift.smt.obligations import Join, Obligation, Premise, Route, assumptions
from vcot_lift.smt.terms import Term, anonymous, conjoin, conjuncts, disjoin, substitute, subterms
from vcot_lift.verus.gaps import Gap, Room, enclosing


class Ledger:
    def __init__(self, query: Query, prover: Prover) -> None:
        self._query, self._prover = query, prover
        self.boxes = Boxes(query.log, query.constants)
        self._numbers = count()
        self.placed: list[Placed] = []
        self._namers: dict[Point, Namer] = {}

    @cached_property
    def _abbreviations(self) -> Abbreviations:
        return Abbreviations(self._query, self.boxes)

    def evidence(
        self, obligation: Obligation, derivation: Derivation, context: Context, body: Body | None
    ) -> Evidence:
        evidence = Evidence(obligation, derivation, Scope(self._prover, context), self._numbers)
        self.boxes.declare(evidence.sorts)
        for fact in evidence.facts:
            fact.reason = reason_for(fact, self._query.log, body)
        return evidence

    def record(self, placed: Sequence[Placed]) -> None:
        self.placed += [part for part in placed if part.point.gap.room is not Room.BY]

    def chosen(self, fresh: Sequence[Placed] = ()) -> dict[str, str]:
        return chosen_in(step for part in (*self.placed, *fresh) for step in part.steps)

    def context(self, path: Route, gap: Gap, fresh: Sequence[Placed] = ()) -> Context:
        """What is known along `path` at `gap`, once the recorded steps and the `fresh` ones are written."""
        around = enclosing(gap.block)
        following: dict[Premise | None, list[Term]] = {}
        for part in (*self.placed, *fresh):
            blocks = enclosing(part.point.gap.block)
            hidden = any(block.kind in ("by", "closure") and block not in around for block in blocks)
            if part.point.gap.offset <= gap.offset and not hidden:
                last = part.point.past[-1] if part.point.past else None
                following.setdefault(last, []).extend(self.boxes.boxed(known_after(s)) for s in part.steps)

        def along(route: Route) -> list[Term]:
            known = []
            for premise in route:
                if isinstance(premise, Join) and following:
                    known.append(disjoin(conjoin(along(inner)) for inner in premise.routes))
                else:
                    known.append(premise.term)
                known += following.get(premise, ())
            return known

        declared = Context.on_entry(self._query).declaring(self.chosen(fresh))
        return declared.assuming([*following.get(None, ()), *along(path)])

    def typing(self, point: Point) -> Context:
        """What a lemma would know about the values at `point`: their types, with integers taken as `int`."""
        declared = tuple(
            command for command in self._query.preamble[:-1] if not command.startswith("(assert")
        )
        assumed = (*self._query.given, *(premise.term for premise in point.past))
        parts = (part for term in assumed for part in conjuncts(postcondition(term, self._query.log)))
        typing = (
            part
            for part in parts
            if part.op in ("has_type", "sized", "fuel_defaults") or _is_element_range(part)
        )
        return Context(self._query, declared).assuming(typing)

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
        guesses = [guess for value in numbers for guess in (value, Term("Add", value, Term("1")))]
        context = self.context(point.path, point.gap)
        for guess in (*guesses, Term("0")):
            if self._prover.follows(context, self.boxes.boxed(Term("=", term, guess))):
                return guess
        return None

    def is_written(self, claim: Term, point: Point, namer: Namer) -> bool:
        """Whether assertions on the way to `point` say just this."""
        return {part for said in self._said(point, namer) for part in conjuncts(anonymous(said))}.issuperset(
            conjuncts(anonymous(claim))
        )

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
            return value if target.op.startswith("tmp%") and self.boxes.sort(target) == "Bool" else None
        return assumed if assumed.op.endswith(".?") else None


def _is_element_range(assumption: Term) -> bool:
    """A `usize` is taken for an index, and any other machine integer for an element."""
    return assumption.op in ("uInv", "iInv") and assumption.args[0].op != "SZ"
