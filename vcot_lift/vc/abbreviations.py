"""Fold definitions back up: a proof has `s.subrange(0, s.len() - 1)` for the author's `s.drop_last()`."""

from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import definition
from vcot_lift.encoding.log import Query
from vcot_lift.encoding.symbols import has_syntax, is_spec_function
from vcot_lift.smt.terms import Term, match, substitute, subterms

_WORTHWHILE = 3  # how many more symbols the body must have than the call


class Abbreviations:
    """The spec functions that one query mentions."""

    def __init__(self, query: Query, boxes: Boxes) -> None:
        self._by_head: dict[str, list[tuple[Term, Term]]] = {}
        for symbol in dict.fromkeys(term.op for term in subterms(query.formula) if is_spec_function(term.op)):
            if (axiom := definition(symbol, query.log)) and boxes.sort(axiom.body.args[0]) != "Bool":
                call, body = map(boxes.plain, axiom.body.args)
                whole = call.args == axiom.variables and set(subterms(body)).issuperset(call.args)
                longer = _size(body) >= _size(call) + _WORTHWHILE or not has_syntax(body)
                if whole and longer and not body.quantified and body.args:
                    self._by_head.setdefault(body.op, []).append((call, body))

    def fold(self, term: Term) -> Term:
        for call, body in self._by_head.get(term.op, ()):
            if (values := match(body, term, call.args)) is not None:
                return substitute(call, values)
        return term


def _size(term: Term) -> int:
    return sum(1 for _ in subterms(term))
