"""Choose the values of an instance among those that Z3 has found equal.

Z3 instantiates with whichever term stands for a class of equal ones: a variable that happens to be 0, a
field of a loop's hidden iterator, or an index that is equal only in one case. Every instance is true, so we
are free to take the one whose trigger is a term that the program, or an earlier instance, has written.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import islice

from vcot_lift.encoding.definitions import definition, postcondition, precondition
from vcot_lift.encoding.lowering import Obligation, assumptions
from vcot_lift.encoding.symbols import CASTS, EXTENSIONALLY_EQUAL, has_witness, is_spec_function
from vcot_lift.smt.terms import Term, instantiate, rewrite, substitute, subterms
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.vc.congruence import Congruence

_DEEPEST_DEFINITION = 3
_MOST_TRIED = 3
_Branch = tuple[Term, ...]  # its conditions


class Values:
    def __init__(
        self,
        obligation: Obligation,
        equations: Callable[[], Iterable[tuple[Term, Term]]],
        known: Hypotheses,
        has_name: Callable[[Term], bool],
    ) -> None:
        """`equations` are those that the proof derives, perhaps only in one of its cases."""
        self._equations, self._has_name, self._log = equations, has_name, obligation.query.log
        self._known, goal = known, obligation.goal
        self._sides = goal.args[2:] if goal.op == EXTENSIONALLY_EQUAL else ()
        self._written: dict[str, dict[Term, _Branch]] = defaultdict(dict)  # by operator, the goal's first
        self.learn(precondition(goal, self._log))
        for assumed, branch in reversed(list(assumptions(obligation.path))):
            self.learn(postcondition(assumed.term, self._log), tuple(branch))
        for given in obligation.query.given:
            self.learn(given)

    def learn(self, formula: Term, branch: _Branch = (), depth: int = 0) -> None:
        """Take the ground terms of a formula for written, with those of the definitions that it uses."""
        for term in subterms(formula, descend=lambda term: not (term.binder or self._is_written(term))):
            if not self._is_written(term):
                self._written[term.op][term] = branch
                axiom = (
                    is_spec_function(term.op)
                    and depth < _DEEPEST_DEFINITION
                    and definition(term.op, self._log)
                )
                if axiom and len(axiom.variables) == len(term.args):
                    self.learn(instantiate(axiom, term.args).args[1], branch, depth + 1)

    def chosen(self, quantifier: Term, values: list[Term]) -> list[Term]:
        given = dict(zip(quantifier.variables, map(self._plainest, values), strict=True))
        for trigger in (term for pattern in quantifier.patterns[:1] for term in pattern.args):
            # The innermost has the last word: `update(s, i, x)[i]` is about the update that the program made.
            for part in reversed(
                [part for part in subterms(trigger) if any(arg in given for arg in part.args)]
            ):
                if twin := self._twin(part, given, () if part is trigger else trigger.args):
                    pairs = zip(part.args, twin.args, strict=True)
                    given |= {arg: self._named(value) for arg, value in pairs if arg in given}
        sides = [side for side in self._sides if side not in given.values()]
        return [
            v if v in self._sides else next((s for s in sides if self._equal(s, v)), v)
            for v in given.values()
        ]

    def _is_written(self, term: Term) -> bool:
        return term in self._written[term.op]

    def _twin(self, pattern: Term, given: dict[Term, Term], repeated: Collection[Term]) -> Term | None:
        """A written term for a part of a trigger. A `repeated` variable matched two equal terms."""
        term = substitute(pattern, given)

        def fits(other: Term, branch: _Branch) -> bool:
            if len(other.args) != len(term.args):
                return False
            triples = zip(pattern.args, term.args, other.args, strict=True)
            pairs = [
                (ours, theirs) for arg, ours, theirs in triples if arg not in loose and ours is not theirs
            ]
            related = loose or all(self._alike(*pair) for pair in pairs)
            return bool(related) and self._follow(pairs, branch)

        loose = [arg for arg in pattern.args if arg in repeated and arg in given and has_witness(given[arg])]
        candidates = {} if self._is_written(term) else self._written[term.op]
        nearest = sorted(candidates, key=lambda other: not self._alike(term, other)) if loose else candidates
        return next((other for other in nearest if fits(other, candidates[other])), None)

    def _plainest(self, value: Term) -> Term:
        if has_witness(value) and self._alike(value, uncast := rewrite(value, _uncast)):
            return self._named(uncast)
        return self._named(value if self._is_written(value) else self._member(value, self._is_written))

    def _named(self, value: Term) -> Term:
        def named(part: Term) -> Term:
            return part if self._has_name(part) else self._member(part, self._has_name)

        return whole if self._has_name(whole := named(value)) else rewrite(value, named)

    def _member(self, term: Term, wanted: Callable[[Term], bool]) -> Term:
        members = islice(filter(wanted, self._grouped.get(self._class_of(term), ())), _MOST_TRIED)
        return next((member for member in members if self._equal(term, member)), term)

    def _equal(self, left: Term, right: Term) -> bool:
        return left is right or (self._alike(left, right) and self._follow([(left, right)], ()))

    def _follow(self, pairs: list[tuple[Term, Term]], branch: _Branch) -> bool:
        """Whether each pair is equal, and not just by the very instances at hand."""
        if any(has_witness(*pair) for pair in pairs):
            return False
        return self._known.assuming(branch).proves([Term("=", *pair) for pair in pairs])

    def _alike(self, left: Term, right: Term) -> bool:
        return self._class_of(left) is self._class_of(right)

    def _class_of(self, term: Term) -> Term:
        for part in subterms(term, descend=lambda part: not part.binder):
            self._classes.admit(part)
        return self._classes.find(term)

    @cached_property
    def _classes(self) -> Congruence:
        return Congruence(self._equations(), lambda _: False)

    @cached_property
    def _grouped(self) -> dict[Term, list[Term]]:
        """The shortest come first, and among those a number. None mentions a bound variable."""
        grouped: dict[Term, list[Term]] = defaultdict(list)
        for term in sorted(self._classes.terms, key=_length):
            if not has_witness(term):
                grouped[self._classes.find(term)].append(term)
        return grouped


def _length(term: Term) -> int:
    return sum(not part.op.isdigit() for part in subterms(term))


def _uncast(term: Term) -> Term:
    return term.args[-1] if term.op in CASTS else term
