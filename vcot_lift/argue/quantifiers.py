"""Find the quantifiers that a proof instantiates or skolemises, as Verus wrote them.

Z3's proof shows them rewritten into clauses over its own arithmetic. The originals still have the shape
of the source, so we take only the *values* from the proof and instantiate the originals ourselves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from vcot_lift.encoding import quantifier_ids
from vcot_lift.encoding.definitions import postcondition
from vcot_lift.encoding.lowering import Assume, Obligation, assumptions
from vcot_lift.encoding.symbols import (
    BOX_BOOL,
    EXTENSIONALLY_EQUAL,
    HAS_TYPE,
    UNBOX_BOOL,
    has_witness,
    is_choice,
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
        self, obligation: Obligation, derivation: Derivation, numbers: Iterator[int], known: Hypotheses
    ) -> None:
        self._obligation, self._derivation, self._numbers = obligation, derivation, numbers
        self._known = known
        self._equalities: dict[tuple[Term, Term], bool] = {}
        self.witnesses: list[Witness] = []
        self._values: dict[Term, Term] = {}
        self._occurrences: dict[str, list[Occurrence]] = {}
        for _, inference in derivation.counted:
            self.values(inference)
        for witness in self.witnesses:  # the search may find further ones, which this loop then reaches
            candidates = [found for found in self._find(witness.qid) if not found.universal]
            witness.occurrence = self._closest(candidates, partial(self._skolemised, witness))

    def values(self, inference: Inference) -> list[Term]:
        """Z3 may give any term that it has found equal. The sides of the goal are the ones to talk about."""
        values = [rewrite(index, self._name_skolem, self._values) for index in inference.indices]
        goal = self._obligation.goal
        sides = goal.args[2:] if goal.op == EXTENSIONALLY_EQUAL else ()
        return [
            v if v in sides else next((s for s in sides if s.op == v.op and self._equal(s, v)), v)
            for v in values
        ]

    def _equal(self, left: Term, right: Term) -> bool:
        if left is not right and (left, right) not in self._equalities:
            ground = not has_witness(left, right)
            self._equalities[left, right] = ground and self._known.proves([Term("=", left, right)])
        return left is right or self._equalities[left, right]

    def instance(self, qid: str, inference: Inference) -> tuple[Occurrence | None, list[Term]]:
        """The quantifier that an inference instantiates, and the values of its variables."""
        values = self.values(inference)
        candidates = [o for o in self._find(qid) if o.universal and len(o.formula.variables) == len(values)]
        occurrence = self._closest(candidates, lambda: [inference.quantifier().term()])
        return occurrence, self._as_written(occurrence.formula, values) if occurrence else values

    def _as_written(self, quantifier: Term, values: list[Term]) -> list[Term]:
        """Z3 matches `s.update(i, x)[i]` to `s.update(n, x)[k]` when `k == n`, and may take `k` for `i`.

        We want `n`, since the update that the program made has a name and the other has none.
        """
        given = dict(zip(quantifier.variables, values, strict=True))
        for trigger in (term for pattern in quantifier.patterns[:1] for term in pattern.args):
            for inner in list(subterms(trigger))[:-1]:
                repeated = [arg for arg in inner.args if arg in given and arg in trigger.args]
                if not has_witness(*(given[arg] for arg in repeated)):
                    continue
                written = [term for term in self._written if term.op == inner.op]
                fixed = [(n, given.get(arg, arg)) for n, arg in enumerate(inner.args) if arg not in repeated]
                alike = [t for t in written if all(self._equal(t.args[n], value) for n, value in fixed)]
                if len(chosen := alike or written) == 1:
                    given |= {
                        arg: value
                        for arg, value in zip(inner.args, chosen[0].args, strict=True)
                        if arg in given
                    }
        return list(given.values())

    @cached_property
    def _written(self) -> dict[Term, None]:
        """The ground terms of the program, in its calls' postconditions too."""
        log, path = self._obligation.query.log, self._obligation.path
        roots = [postcondition(assumption.term, log) for assumption, _ in assumptions(path)]
        return dict.fromkeys(subterms(*roots, self._obligation.goal, descend=lambda term: not term.binder))

    def _name_skolem(self, term: Term) -> Term:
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

        def distance(candidate: Occurrence) -> tuple[int, int, int]:
            own = set(subterms(candidate.formula))
            return -len(own & shown), len(own), len(candidate.conditions)

        return min(candidates, key=distance)

    def _known_skolem(self, term: Term) -> Term:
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
        return [self.values(i) for i in inferences if len(i.indices) == len(quantifier.variables)]

    def _by_trigger(self, quantifier: Term) -> list[Inference]:
        """The axiom behind a `choose` has no id, so Z3 makes one up. Its trigger identifies it."""
        return [i for i in self._unnamed if i.quantifier().term().patterns == quantifier.patterns]


def _applied(choice: Term, general: Term, skolem: Term) -> Term:
    return substitute(choice, dict(zip(general.args, skolem.args, strict=True)))
