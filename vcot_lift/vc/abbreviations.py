"""Fold definitions back up: a proof has `s.subrange(0, s.len() - 1)` for the author's `s.drop_last()`."""

from collections.abc import Container
from typing import NamedTuple

from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import definition
from vcot_lift.encoding.log import Query
from vcot_lift.encoding.quantifier_ids import defining
from vcot_lift.encoding.relevance import background
from vcot_lift.encoding.symbols import box_undone_by, has_syntax, is_spec_function, item_name
from vcot_lift.smt.terms import Term, match, rewrite, substitute, subterms

_WORTHWHILE = 3  # how many more symbols the body must have than the call


class _Abbreviation(NamedTuple):
    parameters: tuple[Term, ...]
    call: Term
    body: Term


class Abbreviations:
    """The transparent spec functions that a query can unfold, and that its file has a word for."""

    def __init__(self, query: Query, boxes: Boxes, words: Container[str]) -> None:
        self._by_head: dict[str, list[_Abbreviation]] = {}
        log = query.log
        mentioned = dict.fromkeys(term.op for term in subterms(query.formula) if is_spec_function(term.op))
        in_use = {command.text for command in background(query)}
        others = (
            s
            for s in log.declarations
            if is_spec_function(s) and item_name(s) in words and s not in mentioned
        )
        for symbol in (*mentioned, *others):
            stating = log.stating(qid := defining(symbol))
            axiom = (
                definition(symbol, log)
                if stating and stating.text in in_use and qid not in log.unfoldings
                else None
            )
            if axiom and boxes.sort(axiom.body.args[0]) != "Bool":
                call, body = map(boxes.plain, axiom.body.args)
                whole = call.args == axiom.variables and set(subterms(body)).issuperset(call.args)
                longer = _size(body) >= _size(call) + _WORTHWHILE or not has_syntax(body)
                if whole and longer and not body.quantified and body.args:
                    self._by_head.setdefault(body.op, []).append(_taking_closures(call, body))
        for known in self._by_head.values():  # terms are folded from the inside, so the bodies must be too
            known[:] = [
                one._replace(body=one.body.with_args(rewrite(arg, self.fold) for arg in one.body.args))
                for one in known
            ]

    def fold(self, term: Term) -> Term:
        for parameters, call, body in self._by_head.get(term.op, ()):
            if (values := match(body, term, parameters)) is not None:
                return substitute(call, values)
        return term


def _taking_closures(call: Term, body: Term) -> _Abbreviation:
    """A body unboxes a parameter that is a closure, but its instances hold the closure itself."""
    unboxed = {
        term: term.args[0] for term in subterms(body) if box_undone_by(term) and term.args[0] in call.args
    }
    boxed = {parameter: Term(box_undone_by(term), parameter) for term, parameter in unboxed.items()}
    return _Abbreviation(call.args, substitute(call, boxed), substitute(body, unboxed))


def _size(term: Term) -> int:
    return sum(1 for _ in subterms(term))
