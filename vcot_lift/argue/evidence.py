"""Everything that one proof offers, restated without quantifiers.

Z3 never recognises a quantifier that we assert as the one that it skolemised. So each quantifier that
the proof establishes or denies is replaced by a Boolean *flag*, which a step can then set.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vcot_lift.argue.calls import CallResult
from vcot_lift.argue.facts import (
    FLAG,
    Clause,
    Fact,
    Wording,
    branches_of,
    clauses_of,
    meaningful,
)
from vcot_lift.argue.quantifiers import Occurrence, Quantifiers, Witness
from vcot_lift.encoding.lowering import Join, Obligation, Route, assumptions
from vcot_lift.encoding.quantifier_ids import defining, of_our_step
from vcot_lift.encoding.symbols import (
    is_choice,
    is_postcondition,
    is_reassigned_or_local,
    is_temporary,
    usual_sort,
)
from vcot_lift.smt.terms import (
    Binder,
    Term,
    conjoin,
    conjuncts,
    implies,
    mentions,
    negate,
    split_implication,
    substitute,
    subterms,
)
from vcot_lift.solve.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.solve.proof import Inference
from vcot_lift.vc.naming import Namer
from vcot_lift.vc.points import Point
from vcot_lift.vc.reasons import Reason


@dataclass(frozen=True, eq=False)
class Binding:
    """A quantifier over a witness's constants: a `forall` to prove, or an `exists` to choose from."""

    quantifier: Term
    occurrence: Occurrence
    flag: Term
    facts: tuple[Fact, ...]  # those that hold this quantifier inside


class Evidence:
    def __init__(
        self,
        obligation: Obligation,
        derivation: Derivation,
        known: Hypotheses,
        numbers: Iterator[int],
        reason: Callable[[str, Occurrence | None], Reason],
        has_name: Callable[[Term], bool],
        calls: Sequence[CallResult],
    ) -> None:
        self.obligation, self.derivation = obligation, derivation
        quantifiers = Quantifiers(obligation, derivation, numbers, known, has_name)
        self.is_small = derivation.leap <= OPAQUE_ABOVE

        def facts(instances: list[tuple[str, Inference]]) -> list[Fact]:
            found = ((qid, inference, *quantifiers.instance(qid, inference)) for qid, inference in instances)
            return [Fact(qid, inference, o, values, reason(qid, o)) for qid, inference, o, values in found]

        # This is the order in which a person argues.
        self.unfoldings = list({(f.qid, *f.values): f for f in facts(derivation.unfoldings)}.values())
        self.calls = {call: fact for call in calls if (fact := _used(call, derivation))}
        called = sorted(self.calls.values(), key=lambda fact: fact.reason.phrase != "induction")
        self.facts = [*self.unfoldings, *called, *facts(derivation.counted)]
        found = [fact.occurrence for fact in self.facts if fact.occurrence]
        found += [witness.occurrence for witness in quantifiers.witnesses if witness.occurrence]
        self.sorts = {name: sort for witness in quantifiers.witnesses for name, sort in _sorts(witness)}
        self._flags = {o.formula: Term(f"{FLAG}{next(numbers)}") for o in found if _needs_flag(o)}
        self.sorts |= {flag.op: "Bool" for flag in self._flags.values()}
        self.goal = self.flagged(obligation.goal)
        self.links = [self._link(o) for o in dict.fromkeys(found) if _needs_flag(o) and not o.in_goal]
        self.known = known.declaring(self.sorts)
        self.clauses = [clause for fact in self.facts for clause in self._clauses(fact)]
        self.lemmas: list[Binding] = []
        self.choices: list[Binding] = []
        for witness in quantifiers.witnesses:
            self._bind(witness)
        self.clauses = list(map(self._in_its_branch, self.clauses))

    @property
    def has_authors_witness(self) -> bool:
        """Whether the proof picks a value where the author has just written a `choose`."""
        assumed = (assumption.term for assumption, _ in assumptions(self.obligation.path))
        return bool(self.choices) and any(is_choice(term) for term in subterms(*assumed))

    def flagged(self, term: Term) -> Term:
        return substitute(term, self._flags) if term.quantified else term

    def unflagged(self, term: Term) -> Term:
        return (
            substitute(term, {flag: quantifier for quantifier, flag in self._flags.items()})
            if self._flags
            else term
        )

    def name(self, term: Term, namer: Namer) -> Term | None:
        """A term of ours over the names of a point, if need be as it is in the branch that it comes from."""
        term = self.unflagged(term)
        return namer.name(term) or namer.within(self.branch_conditions(term)).name(term)

    def wording(self, fact: Fact, point: Point, namer: Namer) -> Wording | None:
        """The whole of a fact, if its values have names."""
        if fact.occurrence is None:
            return None
        premises, conclusion = split_implication(fact.instance)
        claim = self.name(implies(meaningful(premises), conjoin(meaningful(conjuncts(conclusion)))), namer)
        binders = tuple(binding.quantifier for binding in (*self.lemmas, *self.choices))
        return Wording(point, binders, claim) if claim else None

    def whole(self, fact: Fact) -> Term:
        """A fact as one formula, with its quantifiers."""
        assert fact.occurrence is not None
        occurrence, body = fact.occurrence, fact.instance
        if not occurrence.holds and not self._is_denied(occurrence):
            return implies(
                [body, *(c for c in occurrence.conditions[:-1])],
                negate(occurrence.conditions[-1]) if occurrence.conditions else self.goal,
            )
        return implies(
            [*self.branch_conditions(body), *self._conditions(occurrence)],
            body if occurrence.holds else negate(body),
        )

    def known_once_proved(self) -> list[Term]:
        """The goal, and what it says about the witnesses."""
        instances = [lemma.quantifier.body for lemma in self.lemmas if lemma.occurrence.in_goal]
        return [self.obligation.goal, self.goal, *self.links, *instances]

    def depends_on(self, path: Route, namer: Namer) -> bool:
        """Whether the proof involves anything that the last branching of `path` tested, set or assumed."""
        position = max(n for n, premise in enumerate(path) if isinstance(premise, Join))
        inside = [assumption for assumption, _ in assumptions(path[position : position + 1])]
        tests = {namer.name(assumption.term) for assumption in inside if assumption.decides} - {None}
        cases = (
            guard for clause in self.clauses if clause.fact in self.unfoldings for guard in clause.guards
        )
        if not tests.isdisjoint(map(namer.name, cases)):
            return True
        earlier = set(subterms(*self.obligation.query.given, *(premise.term for premise in path[:position])))
        own = {
            t
            for t in subterms(path[position].term)
            if t not in earlier and (t.op in self.obligation.query.constants or is_postcondition(t))
        }
        from_inside = any(fact.occurrence and fact.occurrence.origin in inside for fact in self.facts)
        later = [premise.term for premise in self.obligation.path[len(path) :]]
        return from_inside or mentions(
            conjoin([self.obligation.goal, *later, *(c.formula for c in self.clauses)]), own
        )

    def _link(self, occurrence: Occurrence) -> Term:
        """What the context says about a flag."""
        return self.flagged(implies(occurrence.conditions, _as_used(occurrence)))

    def _conditions(self, occurrence: Occurrence) -> tuple[Term, ...]:
        """When the quantifier has the value that the proof uses. Denying the goal is no reason here."""
        own = occurrence.in_goal or _is_unnamed_result(occurrence)
        return meaningful(
            [self.flagged(term) for term in ([_as_used(occurrence)] if own else occurrence.conditions)]
        )

    def _is_denied(self, occurrence: Occurrence) -> bool:
        """Whether the quantifier is really false, and not just false for the sake of the refutation."""
        if occurrence.holds or occurrence.in_goal or occurrence.in_choose:
            return False
        if occurrence.host is None:
            return occurrence.formula.op == "exists" or not meaningful(occurrence.conditions)
        return self.known.proves([negate(occurrence.host)])

    def _clauses(self, fact: Fact) -> list[Clause]:
        occurrence = fact.occurrence
        if occurrence is None:
            return []
        body = self.flagged(fact.instance)
        if fact in self.unfoldings and (equation := split_implication(body))[1].op == "=":
            call, value = equation[1].args
            return branches_of(call, value, tuple(equation[0]), fact)
        if occurrence.holds:
            return clauses_of(body, self._conditions(occurrence), fact)
        if self._is_denied(occurrence):
            return clauses_of(_denial(body), self._conditions(occurrence), fact)
        # The instance is a witness for an `exists`. The axiom of an author's `choose` needs no comment.
        shown = None if occurrence.in_choose else body
        parts = meaningful(conjuncts(body))
        return [Clause(parts, self._flags[occurrence.formula], shown and conjoin(parts), fact)]

    def _bind(self, witness: Witness) -> None:
        occurrence = witness.occurrence
        if occurrence is None:
            return
        original = occurrence.formula
        renamed = dict(zip(original.variables, witness.constants(original), strict=True))
        body, *patterns = (substitute(part, renamed) for part in original.args)
        binder = Binder(tuple(_sorts(witness)), of_our_step(witness.number))
        holders = tuple(f for f in self.facts if f.occurrence and original in subterms(f.instance))
        if occurrence.holds or self._is_denied(occurrence):
            body = body if occurrence.holds else _counterexample(body)
            self.choices.append(
                Binding(Term("exists", body, *patterns, binder=binder), occurrence, original, holders)
            )
            shown = conjoin(meaningful(conjuncts(body)))
            self.clauses.insert(
                0, Clause(self._conditions(occurrence), body, shown, holders[0] if holders else None)
            )
        else:
            quantifier = Term("forall", body, *patterns, binder=binder)
            self.lemmas.append(Binding(quantifier, occurrence, self._flags[original], holders))

    def branch_conditions(self, formula: Term) -> tuple[Term, ...]:
        """The conditions of the finished branches that alone give meaning to parts of `formula`."""
        constants = self.obligation.query.constants
        parts = [
            p
            for p in subterms(formula)
            if is_postcondition(p) or (p.op in constants and is_reassigned_or_local(p.op))
        ]
        return tuple(dict.fromkeys(condition for part in parts for condition in self._homes.get(part.op, ())))

    @cached_property
    def _homes(self) -> dict[str, tuple[Term, ...]]:
        """The branch that alone mentions a constant, or calls a function."""
        homes: dict[str, tuple[Term, ...]] = {}
        for assumption, under in assumptions(self.obligation.path):
            for term in subterms(assumption.term):
                if not term.args or is_postcondition(term):
                    homes[term.op] = tuple(
                        condition for condition in homes.get(term.op, under) if condition in under
                    )
        return homes | {term.op: () for term in subterms(self.obligation.goal)}

    def _in_its_branch(self, clause: Clause) -> Clause:
        if not any(isinstance(premise, Join) for premise in self.obligation.path):
            return clause
        return replace(clause, guards=meaningful([*self.branch_conditions(clause.formula), *clause.guards]))


def _used(call: CallResult, derivation: Derivation) -> Fact | None:
    """Z3 may give the call's arguments by other names, so any use of the contract may be this one."""
    contract = call.premise.term
    uses = derivation.instantiations.get(qid := defining(contract.op), [])
    inference = max(uses, key=lambda use: tuple(use.indices) == contract.args, default=None)
    occurrence = Occurrence(call.gives, True, call.conditions, call.premise)
    return Fact(qid, inference, occurrence, list(contract.args), call.reason) if inference else None


def _as_used(occurrence: Occurrence) -> Term:
    return occurrence.formula if occurrence.holds else negate(occurrence.formula)


def _is_unnamed_result(occurrence: Occurrence) -> bool:
    """Whether the quantifier is what a call returned, so that only the quantifier itself can be tested."""
    host = occurrence.host
    return (
        host is not None
        and not host.args
        and is_temporary(host.op)
        and occurrence.origin is None
        and not occurrence.universal
    )


def _needs_flag(occurrence: Occurrence) -> bool:
    return occurrence.in_goal or not occurrence.holds or _is_unnamed_result(occurrence)


def _sorts(witness: Witness) -> list[tuple[str, str]]:
    binder = witness.occurrence and witness.occurrence.formula.binder
    variables = binder.variables if binder else [(name, usual_sort(name)) for name in witness.skolems]
    return [(witness.constant(name).op, sort) for name, sort in variables]


def _denial(body: Term) -> Term:
    """`!(a && b)` as `a ==> !b`, so that `a` can become a guard."""
    *premises, last = conjuncts(body)
    return implies(premises, negate(last))


def _counterexample(body: Term) -> Term:
    premises, conclusion = split_implication(body)
    return conjoin([*premises, negate(conclusion)])
