"""Rewrite a term over the values that have names at a program point.

Proofs speak of temporaries, borrows and overwritten versions. The equations on the path say what those
are, so each such term is replaced by the simplest member of its congruence class that can be written.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import applied, postcondition
from vcot_lift.encoding.lowering import Assume, Join, assumptions
from vcot_lift.encoding.symbols import (
    CASTS,
    CURRENT,
    EXTENSIONALLY_EQUAL,
    FUTURE,
    UPDATE_CURRENT,
    VEC_LEN,
    implied_equation,
    is_closure,
    is_immutable_local,
    length_of_view,
    read_back,
)
from vcot_lift.smt.terms import (
    FALSE,
    PATTERN,
    TRUE,
    Term,
    conjoin,
    conjuncts,
    disjoin,
    negate,
    rewrite,
    subterms,
)
from vcot_lift.vc.abbreviations import Abbreviations
from vcot_lift.vc.congruence import Congruence
from vcot_lift.vc.folding import folded
from vcot_lift.vc.points import Point

# What a value costs the reader, in units of one function application.
_VARIABLE, _OLD, _SNAPSHOT, _CLOSURE = 1, 3, 4, 4
_FAMILIAR = 3  # how much longer the author's own way of saying something may be
_LARGEST = 160


class _Named(NamedTuple):
    cost: int
    term: Term
    direct: bool  # it needed no rewriting, so it keeps the shape that the author gave it


Guess = Callable[[Term], Term | None]


class Namer:
    """Names at `point`, inside the branches of earlier statements whose conditions are `decided`."""

    def __init__(
        self,
        point: Point,
        boxes: Boxes,
        abbreviations: Abbreviations,
        guess: Guess,
        decided: frozenset[Term] = frozenset(),
    ) -> None:
        self._point, self._boxes, self._guess, self._decided = point, boxes, guess, decided
        self._log, self._abbreviations = point.body.query.log, abbreviations
        self._inner: dict[frozenset[Term], Namer] = {}
        self._named: dict[Term, _Named | None] = {}
        self._own: dict[Term, _Named | None] = {}
        self._folded: dict[Term, Term] = {}
        self._best: dict[Term, _Named] = {}
        self._classes: Congruence | None = None
        self._unsigned = {
            term for term, v in point.current.items() if re.fullmatch(r"nat|u\d+|usize", v.type.name)
        }

    def within(self, conditions: tuple[Term, ...]) -> Namer:
        decisions = {condition for _, under in assumptions(self._point.path) for condition in under}
        decided = self._decided | decisions.intersection(
            part for whole in conditions for part in _parts(whole)
        )
        if decided != self._decided and decided not in self._inner:
            self._inner[decided] = Namer(self._point, self._boxes, self._abbreviations, self._guess, decided)
        return self._inner.get(decided, self)

    def name(self, term: Term) -> Term | None:
        """A plain term that equals `term` here and can be written, if there is one."""
        classes = self._classes or self._close()
        plain = self._plain(term)
        for part in subterms(plain, descend=lambda part: part not in self._named):
            if part not in self._named:
                own = self._own[part] = self._compose(part, self._operands(part))
                best = self._best.get(classes.admit(part))
                own, best = self._by_view(own), self._by_view(best)
                handicap = _FAMILIAR if own and own.direct and part.op not in CASTS else 0
                if best and self._is_authors_name(best.term):
                    handicap = 1
                if best and (own is None or best.cost + handicap < own.cost):
                    own = best._replace(direct=False)
                self._named[part] = own or self._otherwise(part)
        named = self._named[plain]
        return (
            folded(self._boxes.plain(named.term), self._unsigned)
            if named and named.cost <= _LARGEST
            else None
        )

    def _is_authors_name(self, term: Term) -> bool:
        """A `let` that never changes was written to stand for its value."""
        return term in self._point.current and is_immutable_local(term.op)

    def _operands(self, term: Term) -> list[_Named | None]:
        """The sides of an equation that is known here keep their own words, or it would read `a == a`."""
        named = [self._named[arg] for arg in term.args]
        if (
            term.op == "="
            and self._classes
            and self._classes.find(term.args[0]) is self._classes.find(term.args[1])
        ):
            return [self._own.get(arg) or other for arg, other in zip(term.args, named, strict=True)]
        return named

    def _by_view(self, named: _Named | None) -> _Named | None:
        """A snapshot holds a vector's view, so an earlier length is the view's."""
        if named and named.term.op == VEC_LEN and not named.direct:
            return _Named(named.cost + 1, length_of_view(named.term), False)
        return named

    def _plain(self, term: Term) -> Term:
        return rewrite(self._boxes.plain(term), self._abbreviations.fold, self._folded)

    def _close(self) -> Congruence:
        classes = self._classes = Congruence(self._equations(), self._boxes.is_type)
        improved = True
        while improved:
            improved = False
            for term in classes.terms:
                own = (
                    None
                    if term.binder
                    else self._compose(term, [self._best.get(classes.find(a)) for a in term.args])
                )
                best = self._best.get(root := classes.find(term))
                if own and (best is None or own.cost < best.cost):
                    self._best[root], improved = own, True
        return classes

    def _compose(self, term: Term, args: list[_Named | None]) -> _Named | None:
        if self._boxes.is_type(term):
            return _Named(0, term, True)
        if term.op == CURRENT and self._point.is_initial(term.args[0]):
            return _Named(_OLD, term, False)
        if term.op in self._point.body.query.constants:
            if term in self._point.current:
                return _Named(_VARIABLE, term, True)
            return _Named(_SNAPSHOT, term, False) if term in self._point.earlier else None
        if term.binder:  # a trigger that cannot be written is left out
            args = [args[0], *filter(None, args[1:])]
        parts = [arg for arg in args if arg]
        if len(parts) < len(args) or not self._point.body.can_write(term):
            return None
        cost = sum(part.cost for part in parts[: 1 if term.binder else None]) + (
            term.op not in (CURRENT, PATTERN) and not term.op.isdigit()
        )
        cost += _CLOSURE * is_closure(term)
        return _Named(cost, term.with_args(part.term for part in parts), all(part.direct for part in parts))

    def _otherwise(self, term: Term) -> _Named | None:
        if term.op in self._point.body.query.constants:
            found = self._joined(term) or self._stored(term)
        else:
            found = self.name(value) if (value := applied(term, self._log)) else self._guess(term)
        return _Named(sum(1 for _ in subterms(found)), found, False) if found else None

    def _stored(self, constant: Term) -> Term | None:
        """A temporary that went into a collection, as in `v.push(f(x))`, is named by its place there."""
        classes = self._classes or self._close()
        for term in list(classes.terms):
            if term.args and classes.find(term.args[-1]) is classes.find(constant):
                parts = [self._best.get(classes.find(part)) for part in (term, *term.args[:-1])]
                stored, *args = [part.term for part in parts if part] or [term]
                if all(parts) and (place := read_back(Term(term.op, *args, constant), stored)):
                    return place if place.op in self._log.declarations else None
        return None

    def _joined(self, constant: Term) -> Term | None:
        """The value of a temporary that each branch sets, as after `a && f(b)`."""
        for join in self._point.path:
            if isinstance(join, Join) and len(join.routes) == 2:
                test = join.routes[0][0].term
                values = [_assigned(route, constant) for route in join.routes]
                if values[0] and values[1]:
                    condition = self.name(test)
                    then = self.within((test,)).name(values[0])
                    otherwise = self.within((negate(test),)).name(values[1])
                    return condition and then and otherwise and _choice(condition, then, otherwise)
        return None

    def _equations(self) -> Iterator[tuple[Term, Term]]:
        query = self._point.body.query
        ahead = self._point.ahead
        assumed = (
            a.term
            for a, under in assumptions(self._point.path)
            if self._decided.issuperset(under) and a not in ahead
        )
        defined: dict[Term, Term] = {}  # `assert(P)` leaves `tmp = P` and `tmp`
        for assumption in (*query.given, *assumed):
            if assumption.op == "=":
                defined[assumption.args[0]] = assumption.args[1]
            for part in conjuncts(postcondition(defined.get(assumption, assumption), self._log)):
                if not part.quantified:
                    yield from self._equations_of(self._plain(part))

    def _equations_of(self, fact: Term) -> Iterator[tuple[Term, Term]]:
        if fact.op in ("=", EXTENSIONALLY_EQUAL):
            yield from self._with_parts(*fact.args[-2:])
        elif equation := implied_equation(fact):
            yield equation

    def _with_parts(self, left: Term, right: Term) -> Iterator[tuple[Term, Term]]:
        yield left, right
        if right.op == UPDATE_CURRENT:
            yield Term(FUTURE, left), Term(FUTURE, right.args[0])
            yield from self._with_parts(Term(CURRENT, left), right.args[1])
        elif right.op in self._log.constructors:
            for raw, value in zip(self._log.constructors[right.op][1], right.args, strict=True):
                if part := self._boxes.field(raw, left):
                    yield from self._with_parts(part, value)


def _parts(condition: Term) -> list[Term]:
    return [condition, *conjuncts(condition)]


def _assigned(route: tuple[Assume | Join, ...], constant: Term) -> Term | None:
    return next((p.term.args[1] for p in route if p.term.op == "=" and p.term.args[0] is constant), None)


def _choice(condition: Term, then: Term, otherwise: Term) -> Term:
    if otherwise is FALSE:
        return conjoin([condition, then])
    return disjoin([condition, otherwise]) if then is TRUE else Term("ite", condition, then, otherwise)
