"""Classes of terms that some equations make equal."""

from collections.abc import Callable, Hashable, Iterable

from vcot_lift.encoding.symbols import typed_accessor
from vcot_lift.smt.terms import Term, subterms


class Congruence:
    """The congruence closure of `equations`. Arguments that are `ignored` do not tell terms apart."""

    def __init__(self, equations: Iterable[tuple[Term, Term]], ignored: Callable[[Term], bool]) -> None:
        pairs = list(equations)
        self._ignored = ignored
        self._parent: dict[Term, Term] = {}
        self._known: dict[Hashable, Term] = {}
        self.terms = list(
            subterms(*(side for pair in pairs for side in pair), descend=lambda t: not t.binder)
        )
        applications = [(term, self._operands(term)) for term in self.terms if term.args and not term.binder]
        for left, right in pairs:
            self._merge(left, right)
        changed = True
        while changed:
            changed, self._known = False, {}
            for term, operands in applications:
                twin = self._known.setdefault((typed_accessor(term.op), *map(self.find, operands)), term)
                changed |= self._merge(term, twin)

    def find(self, term: Term) -> Term:
        """The representative of a term's class."""
        while (parent := self._parent.get(term)) is not None:
            if (grandparent := self._parent.get(parent)) is not None:
                self._parent[term] = grandparent
            term = parent
        return term

    def admit(self, term: Term) -> Term:
        """Place a new term whose arguments are placed already, and return its representative."""
        if term.args and not term.binder:
            self._merge(
                term,
                self._known.setdefault(
                    (typed_accessor(term.op), *map(self.find, self._operands(term))), term
                ),
            )
        return self.find(term)

    def _operands(self, term: Term) -> list[Term]:
        return [arg for arg in term.args if not self._ignored(arg)] or list(term.args)

    def _merge(self, left: Term, right: Term) -> bool:
        left, right = self.find(left), self.find(right)
        if left is not right:
            self._parent[left] = right
        return left is not right
