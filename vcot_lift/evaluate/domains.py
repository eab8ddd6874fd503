"""Which values a quantified variable has to range over, read from the quantifier's guard."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from vcot_lift.encoding.theory import Op
from vcot_lift.smt.terms import Term, conjuncts, mentions, split_implication

MAX_RANGE = 10_000
_SAMPLE = 12
# How far the right side exceeds the left at least, and the left the right.
_GAPS = {"<": (1, None), "<=": (0, None), ">": (None, 1), ">=": (None, 0), "=": (0, 0)}


@dataclass
class Guard:
    """What must hold of one variable for an instance to matter. It mentions only earlier variables."""

    type: Term | None = None
    lower: list[tuple[Term, int]] = field(default_factory=list)
    upper: list[tuple[Term, int]] = field(default_factory=list)
    """Each bound is a term plus a number."""
    members_of: list[Term] = field(default_factory=list)


def guards(quantifier: Term) -> list[Guard]:
    """The guard of each variable of a quantifier."""
    body, variables = quantifier.body, quantifier.variables
    conditions = split_implication(body)[0] if quantifier.op == "forall" else conjuncts(body)
    orders = [
        (condition.args[side], condition.args[1 - side], gap)
        for condition in conditions
        for side, gap in enumerate(_GAPS.get(condition.op, ()))
        if gap is not None
    ]
    reversed_orders = [(high, low, -gap) for low, high, gap in orders]
    found = []
    for position, variable in enumerate(variables):
        unbound = variables[position:]
        guard = Guard(
            lower=list(_bounds(variable, reversed_orders, unbound, unbound[1:])),
            upper=list(_bounds(variable, orders, unbound, unbound[1:])),
        )
        for condition in conditions:
            if condition.op == Op.HAS_TYPE and condition.args[0] is variable:
                guard.type = condition.args[1]
            elif condition.op == Op.CONTAINS:
                collection, member = condition.args
                guard.members_of += [collection] * (member is variable and not mentions(collection, unbound))
        found.append(guard)
    return found


def _bounds(
    variable: Term, orders: Sequence[tuple[Term, Term, int]], unbound: Sequence[Term], later: Collection[Term]
) -> Iterator[tuple[Term, int]]:
    """Follow `orders` from `variable`, through `later` variables, to terms that can be evaluated."""
    for near, far, gap in orders:
        if near is variable and far in later:
            onward = _bounds(far, orders, unbound, [other for other in later if other is not far])
            yield from ((term, offset - gap) for term, offset in onward)
        elif near is variable and not mentions(far, unbound):
            yield far, -gap


def integers(low: int | None, high: int | None) -> tuple[Sequence[int], bool]:
    """The integers between two bounds, and True. Where there are too many, a few of them and False."""
    if low is not None and high is not None and high - low < MAX_RANGE:
        return range(low, high + 1), True
    near = [
        anchor + step for anchor in (low, high, 0) if anchor is not None for step in range(-_SAMPLE, _SAMPLE)
    ]
    return [n for n in near if (low is None or low <= n) and (high is None or n <= high)], False
