"""Tidy what instantiation leaves behind, such as `k + 0`, `i + 1 - 1` and `Some(x) is None`."""

from collections.abc import Container

from vcot_lift.encoding.symbols import ADD, SUBTRACT, TO_NAT, is_constructor, member
from vcot_lift.smt.terms import FALSE, TRUE, Term, conjoin, disjoin, rewrite

_SIGNS = {ADD: 1, SUBTRACT: -1}


def folded(term: Term, unsigned: Container[Term] = ()) -> Term:
    """`unsigned` has the variables that are never negative, so that a cast to `nat` leaves their sum alone."""

    def is_natural(part: Term) -> bool:
        return part.op.isdigit() or part in unsigned or (part.op == ADD and all(map(is_natural, part.args)))

    def uncast(part: Term) -> Term:
        return part.args[0] if part.op == TO_NAT and is_natural(part.args[0]) else part

    def fold(part: Term) -> Term:
        if part.op in _SIGNS:
            return _fold(part.with_args(map(uncast, part.args)))
        return uncast(part) if part.args and part.args[0].op.isdigit() and part.op == TO_NAT else _fold(part)

    return rewrite(term, fold)


def _fold(term: Term) -> Term:
    if term.op == "and":  # `a == a` is what remains of an equation whose sides got one name
        kept = [part for part in term.args if not (part.op in ("=", "<=") and part.args[0] is part.args[1])]
        return conjoin(kept or term.args)
    if term.op == "or":
        return disjoin(term.args)
    if (test := member(term.op)) and test.is_test and is_constructor(built := term.args[0].op):
        return TRUE if member(built) == test._replace(is_test=False) else FALSE
    if term.op == "<=":
        return _bound(*term.args)
    if term.op not in _SIGNS:
        return term
    left, right = term.args
    if term.op == ADD and left.op == "0":
        return right
    if term.op == SUBTRACT and left is right:
        return Term("0")
    if not right.op.isdigit():
        return term
    offset = _SIGNS[term.op] * int(right.op)
    if left.op in _SIGNS and left.args[1].op.isdigit():
        left, offset = left.args[0], offset + _SIGNS[left.op] * int(left.args[1].op)
    if left.op.isdigit() and int(left.op) + offset >= 0:
        return Term(str(int(left.op) + offset))
    return Term(ADD if offset > 0 else SUBTRACT, left, Term(str(abs(offset)))) if offset else left


def _bound(low: Term, high: Term) -> Term:
    if low.op == ADD and low.args[1].op == "1":
        return Term("<", low.args[0], high)
    if low.op.isdigit() and high.op == SUBTRACT and high.args[1].op == "1":
        return Term("<", low, high.args[0])
    return Term("<=", low, high)
