"""Say what a quotient or remainder is, where a goal rests on that.

Z3's own bounds are scraps, so each division is tested: does the goal still follow if its value is unknown?
"""

from __future__ import annotations

from collections.abc import Iterator

from vcot_lift.encoding.lowering import Obligation
from vcot_lift.encoding.symbols import ADD, ARITHMETIC, MULTIPLY
from vcot_lift.smt.terms import Term, conjoin, substitute, subterms
from vcot_lift.solve.context import Context
from vcot_lift.solve.prover import Prover

_UNKNOWN = Term("quotient?")
_MOST = 3  # divisions tried for one goal, the latest first


def carrying_divisions(obligation: Obligation, prover: Prover) -> Iterator[Term]:
    """The bounds of each division without which `obligation` fails, and with which it is linear."""
    formulas = [obligation.goal, *(premise.term for premise in reversed(obligation.path))]
    parts = subterms(*formulas, descend=lambda term: not term.binder)
    plain = set(subterms(obligation.goal))  # the reader of the goal has these in mind already
    divisions = {term: bounds for term in parts if term not in plain and (bounds := _bounds(term))}
    start = Context.on_entry(obligation.query).declaring({_UNKNOWN.op: "Int"})
    for division, bounds in list(divisions.items())[:_MOST]:
        known, goal, *path = (substitute(term, {division: _UNKNOWN}) for term in (bounds, *formulas))
        context = start.assuming(reversed(path))
        if not prover.follows(context, goal) and prover.follows(context.assuming([known]), goal):
            yield bounds


def _bounds(term: Term) -> Term | None:
    operator = ARITHMETIC.get(term.op)
    if operator == "%":
        return conjoin([Term("<=", Term("0"), term), Term("<", term, term.args[1])])
    if operator == "/" and term.args[1].op.isdigit():
        dividend, divisor = term.args
        multiple = Term(MULTIPLY, divisor, term)
        return conjoin([Term("<=", multiple, dividend), Term("<", dividend, Term(ADD, multiple, divisor))])
    return None
