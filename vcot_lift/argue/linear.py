"""Z3 writes `a < b` as `(not (>= (+ a (* (- 1) b)) 0))`. Write it back."""

from functools import reduce

from vcot_lift.encoding.symbols import ADD, MULTIPLY
from vcot_lift.smt.terms import Term


def as_inequality(literal: Term) -> Term | None:
    """A linear bound with no negative coefficient, in Verus's own operators. Anything else gives None."""
    denied = literal.op == "not"
    atom = literal.args[0] if denied else literal
    if atom.op not in ("<=", ">="):
        return None
    low, high = atom.args if (atom.op == "<=") != denied else atom.args[::-1]
    weights: dict[Term | None, int] = {None: -denied}  # high - low - denied >= 0; None is the constant
    for side, sign in ((high, 1), (low, -1)):
        for summand in side.args if side.op == "+" else (side,):
            factor, term = _monomial(summand)
            weights[term] = weights.get(term, 0) + sign * factor
    strict = weights[None] < 0 and any(term and weight < 0 for term, weight in weights.items())
    weights[None] += strict
    return Term("<" if strict else "<=", _sum(weights, -1), _sum(weights, 1))


def _monomial(term: Term) -> tuple[int, Term | None]:
    if (number := _number(term)) is not None:
        return number, None
    if term.op == "*" and len(term.args) == 2 and (number := _number(term.args[0])) is not None:
        return number, term.args[1]
    return 1, term


def _number(term: Term) -> int | None:
    if term.op == "-" and len(term.args) == 1 and term.args[0].op.isdigit():
        return -int(term.args[0].op)
    return int(term.op) if term.op.isdigit() else None


def _sum(weights: dict[Term | None, int], sign: int) -> Term:
    parts = []
    for term, weight in sorted(weights.items(), key=lambda pair: pair[0] is None):
        if weight * sign > 0:
            factor = Term(str(abs(weight)))
            parts.append(
                factor if term is None else term if abs(weight) == 1 else Term(MULTIPLY, factor, term)
            )
    return reduce(lambda left, right: Term(ADD, left, right), parts) if parts else Term("0")
