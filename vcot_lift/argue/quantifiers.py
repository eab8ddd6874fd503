"""Find the quantifiers that a proof instantiates or skolemises, as Verus wrote them.

Z3's proof shows them rewritten into clauses over its own arithmetic. The originals still have the shape
of the source, so we take only the *values* from the proof and instantiate the originals ourselves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from vcot_lift.argue.values import Values
from vcot_lift.encoding import quantifier_ids
from vcot_lift.encoding.lowering import Assume, Obligation, assumptions
from vcot_lift.encoding.symbols import (
    BOX_BOOL,
    HAS_TYPE,
    NO_FUEL,
    UNBOX_BOOL,
    is_choice,
    is_fuel,
    witness_for,
)
from vcot_lift.smt.terms import Term, conjoin, conjuncts, instantiate, negate, rewrite, substitute, subterms
from vcot_lift.solve.derivation import Derivation
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.solve.proof import Inference


@dataclass(frozen=True)
class Occurrence:
    """Under `conditions`, the formula is true if it `holds` and false otherwise."""

    formula: Term
    holds: bool
    conditions: tuple[Term, ...] = ()
    origin: Assume | None = None  # None: a precondition, an axiom or the goal
    host: Term | None = None  # the predicate in whose definition it stands
    in_choose: bool = False  # it stands in the axiom behind an author's `choose`
    in_goal: bool = False  # false only because the refutation denies the goal

    @property
    def universal(self) -> bool:
        """Whether Z3 instantiates this quantifier. Otherwise it skolemises it."""
        return (self.formula.op == "forall") == self.holds

    @property
    def chosen(self) -> Term | None:
        """If this is the premise of the axiom behind a `choose`, what it then says of the chosen value."""
        promised = negate(self.conditions[-1]) if self.in_choose and self.conditions else None
        if promised is None or len(promised.variables) != 1:
            return None
        *parts, equation = conjuncts(promised.body)
        stated = conjoin(part for part in parts if part.op != HAS_TYPE)
        return substitute(stated, {equation.args[1]: equation.args[0]})

    def within(self, formula: Term, holds: bool, *conditions: Term) -> Occurrence:
        flat = (part for condition in conditions for part in conjuncts(condition))
        return replace(self, formula=formula, holds=holds, conditions=(*self.conditions, *flat))


@dataclass(eq=False)
class Witness:
    """One skolemisation: the arbitrary values of a `forall` to prove, or the chosen ones of an `exists`."""

    qid: str
    number: int
    skolems: dict[str, Term] = field(default_factory=dict)  # by variable
    occurrence: Occurrence | None = None

    def constant(self, variable: str) -> Term:
        return witness_for(variable, self.number)

    def constants(self, quantifier: Term) -> list[Term]:
        return [self.constant(variable.op) for variable in quantifier.variables]


def quantifiers_in(occurrence: Occurrence) -> Iterator[Occurrence]:
    """The outermost quantifiers of a formula, each with the conditions that force its truth value."""
    formula, holds, inner = occurrence.formula, occurrence.holds, list[Occurrence]()
    args = formula.args
    if not formula.quantified:
        return
    if formula.binder:
        yield occurrence
    elif formula.op in ("not", BOX_BOOL, UNBOX_BOOL):
        inner = [occurrence.within(args[0], holds != (formula.op == "not"))]
    elif formula.op in ("and", "or"):
        forced = (formula.op == "and") == holds  # every part has the value of the whole
        for part in args:
            others = (other if formula.op == "and" else negate(other) for other in args if other is not part)
            inner.append(occurrence.within(part, holds, *(() if forced else others)))
    elif formula.op == "=>":
        inner = [
            occurrence.within(args[1], holds, args[0]),
            occurrence.within(args[0], not holds, *([negate(args[1])] if holds else [])),
        ]
    elif formula.op == "ite":
        inner = [
            occurrence.within(args[1], holds, args[0]),
            occurrence.within(args[2], holds, negate(args[0])),
        ]
    elif formula.op == "=":
        for side, other in (args, args[::-1]):
            if side.op == BOX_BOOL:  # a generic result is boxed
                side, other = side.args[0], other.args[0] if other.op == BOX_BOOL else Term(UNBOX_BOOL, other)
            hosted = occurrence if other.quantified else replace(occurrence, host=other)
            inner += [hosted.within(side, holds, other), hosted.within(side, not holds, negate(other))]
    for nested in inner:
        yield from quantifiers_in(nested)


class Quantifiers:
    """The quantifiers of one obligation's proof. Skolem terms become the constants of `witnesses`."""

    def __init__(
        self,
        obligation: Obligation,
        derivation: Derivation,
        numbers: Iterator[int],
        known: Hypotheses,
        has_name: Callable[[Term], bool],
    ) -> None:
        self._obligation, self._derivation, self._numbers = obligation, derivation, numbers
        self._choice = Values(obligation, self._equations, known, has_name)
        self._chosen: dict[tuple[Term, Inference], list[Term]] = {}
        self._preferred: dict[Term, Term] = {}  # each of Z3's values for which another was chosen
        self.witnesses: list[Witness] = []
        self._values: dict[Term, Term] = {}
        self._occurrences: dict[str, list[Occurrence]] = {}
        for _, inference in (*derivation.counted, *derivation.unfoldings):
            self._values_of(inference)
        for witness in self.witnesses:  # the search may find further ones, which this loop then reaches
            candidates = [found for found in self._find(witness.qid) if not found.universal]
            witness.occurrence = self._closest(candidates, partial(self._skolemised, witness))

    def _values_of(self, inference: Inference) -> list[Term]:
        return [rewrite(index, self._name_skolem, self._values) for index in inference.indices]

    def _equations(self) -> Iterator[tuple[Term, Term]]:
        done: dict[Term, Term] = {}
        for sides in self._derivation.equations():
            left, right = (rewrite(side, self._known_skolem, done) for side in sides)
            yield left, right

    def _instantiating(self, quantifier: Term, inference: Inference) -> list[Term]:
        if (key := (quantifier, inference)) not in self._chosen:
            self._chosen[key] = self._choice.chosen(quantifier, values := self._values_of(inference))
            self._preferred |= zip(values, self._chosen[key], strict=True)
            self._choice.learn(instantiate(quantifier, self._chosen[key]))
        return self._chosen[key]

    def instance(self, qid: str, inference: Inference) -> tuple[Occurrence | None, list[Term]]:
        """The quantifier that an inference instantiates, and the values of its variables."""
        values = self._values_of(inference)
        candidates = [o for o in self._find(qid) if o.universal and len(o.formula.variables) == len(values)]
        occurrence = self._closest(candidates, lambda: [inference.quantifier().term()])
        return occurrence, self._instantiating(occurrence.formula, inference) if occurrence else values

    def _name_skolem(self, term: Term) -> Term:
        if is_fuel(term):
            return NO_FUEL
        skolem = quantifier_ids.skolem(term)
        if skolem is None:
            return term
        variable, qid = skolem
        if not qid and (chosen := self._choices.get(term.op)):
            return chosen(term)
        for witness in self.witnesses:
            sibling = next(iter(witness.skolems.values()))
            if witness.qid == qid and sibling.args == term.args and variable not in witness.skolems:
                break
        else:
            self.witnesses.append(witness := Witness(qid, next(self._numbers)))
        witness.skolems[variable] = term
        return witness.constant(variable)

    @cached_property
    def _choices(self) -> dict[str, Callable[[Term], Term]]:
        """The axiom of an author's `choose` equates it with a skolem term, and Z3 may use either."""
        found: dict[str, Callable[[Term], Term]] = {}
        for inference in self._unnamed:
            quantifier = inference.quantifier().term()
            for equation in subterms(quantifier.body):
                if equation.op == "=" and is_choice(equation.args[0]):
                    choice, skolem = equation.args
                    found[skolem.op] = partial(_applied, choice, skolem)
        return found

    @cached_property
    def _unnamed(self) -> list[Inference]:
        return [
            i
            for qid, found in self._derivation.instantiations.items()
            if quantifier_ids.is_made_up(qid)
            for i in found
        ]

    def _skolemised(self, witness: Witness) -> Sequence[Term]:
        """Terms that tell which copy of a quantifier the witness belongs to."""
        skolem = next(iter(witness.skolems.values()))
        steps = (i.conclusion for i in self._derivation.proof if i.rule == "sk" and i.conclusion)
        return skolem.args or [step for step in steps if skolem in subterms(step)]

    def _closest(
        self, candidates: list[Occurrence], evidence: Callable[[], Sequence[Term]]
    ) -> Occurrence | None:
        """Verus repeats a quantifier id for each use of an invariant or a definition."""
        if len({candidate.formula for candidate in candidates}) < 2:
            return min(candidates, key=lambda candidate: len(candidate.conditions), default=None)
        shown = set(subterms(*(rewrite(term, self._known_skolem) for term in evidence())))
        shown |= set(subterms(*(ours for theirs, ours in self._preferred.items() if theirs in shown)))

        def distance(candidate: Occurrence) -> tuple[int, int, int]:
            own = set(subterms(candidate.formula))
            return -len(own & shown), len(own), len(candidate.conditions)

        return min(candidates, key=distance)

    def _known_skolem(self, term: Term) -> Term:
        if is_fuel(term):
            return NO_FUEL
        return next((w.constant(v) for w in self.witnesses for v, s in w.skolems.items() if s is term), term)

    @cached_property
    def _local(self) -> list[Occurrence]:
        obligation = self._obligation
        roots = [Occurrence(obligation.goal, holds=False, in_goal=True)]
        roots += [Occurrence(term, holds=True) for term in obligation.query.given]
        roots += [Occurrence(a.term, True, under, a) for a, under in assumptions(obligation.path)]
        return [found for root in roots for found in quantifiers_in(root)]

    def _find(self, qid: str) -> list[Occurrence]:
        if qid not in self._occurrences:
            axioms = self._obligation.query.log.axioms(qid)
            outermost = [o for axiom in axioms for o in quantifiers_in(Occurrence(axiom, holds=True))]
            self._occurrences[qid] = list(self._search(qid, self._local + outermost)) if qid else []
        return self._occurrences[qid]

    def _search(self, qid: str, occurrences: Sequence[Occurrence]) -> Iterator[Occurrence]:
        """A nested quantifier exists only in the instances of those around it that the proof made."""
        for outer in occurrences:
            quantifier = outer.formula
            if quantifier.qid.strip("|") == qid:
                yield outer
            elif any(t.qid.strip("|") == qid for t in subterms(quantifier, descend=lambda t: t.quantified)):
                for values in self._uses(outer):
                    body = outer.within(instantiate(quantifier, values), outer.holds)
                    body = body if quantifier.qid else replace(body, in_choose=True)
                    yield from self._search(qid, list(quantifiers_in(body)))

    def _uses(self, occurrence: Occurrence) -> list[list[Term]]:
        quantifier = occurrence.formula
        qid = quantifier.qid.strip("|")
        if not occurrence.universal:
            return [witness.constants(quantifier) for witness in self.witnesses if witness.qid == qid]
        inferences = self._derivation.instantiations.get(qid, []) if qid else self._by_trigger(quantifier)
        return [
            self._instantiating(quantifier, i)
            for i in inferences
            if len(i.indices) == len(quantifier.variables)
        ]

    def _by_trigger(self, quantifier: Term) -> list[Inference]:
        """The axiom behind a `choose` has no id, so Z3 makes one up. Its trigger identifies it."""
        return [i for i in self._unnamed if i.quantifier().term().patterns == quantifier.patterns]


def _applied(choice: Term, general: Term, skolem: Term) -> Term:
    return substitute(choice, dict(zip(general.args, skolem.args, strict=True)))
