"""Which calls give something that a reader would otherwise have to work out from the callee's contract."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vcot_lift.argue.facts import meaningful
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import postcondition
from vcot_lift.encoding.lowering import Assume, Route, assumptions
from vcot_lift.encoding.symbols import (
    CASTS,
    CURRENT,
    VIEW,
    is_of_library,
    is_postcondition,
    is_temporary,
    is_typing,
    item_name,
    rust_path,
)
from vcot_lift.smt.terms import Term, conjoin, conjuncts
from vcot_lift.vc.points import Body
from vcot_lift.vc.reasons import Reason


class CallResult(NamedTuple):
    premise: Assume
    conditions: tuple[Term, ...]  # of the finished branches that the call stands in
    gives: Term
    typing: Term  # the rest of its postcondition
    reason: Reason


def call_results(path: Route, body: Body, boxes: Boxes) -> Iterator[CallResult]:
    """The induction hypothesis, and each call with a computed argument, unless its result is quantified."""
    values: dict[Term, Term] = {}

    def is_computed(argument: Term) -> bool:
        while (argument := values.get(argument, argument)).op in (VIEW, CURRENT, *CASTS):
            argument = argument.args[-1]
        return bool(argument.args) and not boxes.is_type(argument)

    for premise, conditions in assumptions(path):
        term = premise.term
        if term.op == "=" and is_temporary(term.args[0].op):
            values[term.args[0]] = boxes.plain(term.args[1])
        if (
            not is_postcondition(term)
            or (callee := body.sst.declaration(path_ := rust_path(term.op))) is None
        ):
            continue
        parts = conjuncts(postcondition(term, body.query.log))
        gives = conjoin(part for part in meaningful(parts) if not is_typing(part))
        recurs = body.offset(body.sst.declared_at(path_)) is not None
        telling = (callee.is_lemma or not is_of_library(term.op)) and any(
            map(is_computed, boxes.plain(term).args)
        )
        if gives.args and not gives.quantified and (recurs or telling):
            reason = Reason("call", "induction" if recurs else item_name(term.op), path_)
            typing = conjoin(part for part in parts if part not in conjuncts(gives))
            yield CallResult(premise, conditions, gives, typing, reason)
