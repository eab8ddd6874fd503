"""The meaning of the operators that no equation defines."""

import operator
from collections.abc import Callable
from functools import cache
from math import prod

from vcot_lift.encoding.theory import Op, type_name
from vcot_lift.evaluate.values import Limits, Undecided, Value, Values, machine_limits

_MAX_BITS = 4096
_UNBOUNDED: dict[str, Limits] = {"int": (None, None), "nat": (0, None)}
_OWN_VIEWS = {"alloc::vec::Vec", "alloc::string::String", "slice", "array", "str"}


@cache
def integer_limits(type_: Values) -> Limits | None:
    """None for a type that is not one of integers."""
    return _UNBOUNDED.get(name := type_name(*type_)) or machine_limits(name)


@cache
def is_own_view(type_: Values) -> bool:
    return type_name(*type_) in _OWN_VIEWS


def _has_type(value: Value, type_: Values) -> bool:
    low, high = integer_limits(type_) or (None, None)
    return (low is None or low <= value) and (high is None or value <= high)


def _given(condition: bool, value: Value) -> Value:
    if not condition:
        raise Undecided
    return value


def _remainder(left: int, right: int) -> Value:
    return left % abs(_given(right != 0, right))


PRIMITIVES: dict[str, Callable[..., Value]] = {
    "not": operator.not_, "xor": operator.xor, "=": operator.eq,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": lambda *terms: sum(terms),
    "-": lambda first, *rest: first - sum(rest) if rest else -first,
    "*": lambda *factors: _given((product := prod(factors)).bit_length() <= _MAX_BITS, product),
    "%": _remainder, "/": lambda left, right: (left - _remainder(left, right)) // right,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "!": operator.invert,
    ">>": lambda number, by: number >> _given(by >= 0, by),
    "<<": lambda number, by: number << _given(0 <= by <= _MAX_BITS, by),
    Op.HAS_TYPE: _has_type,
    # Verus says only that a cast which does not fit gives some value that does.
    Op.CAST: lambda number, type_: _given(_has_type(number, type_), number),
    Op.CONST_GENERIC: lambda type_: type_[1],
    Op.ASSOCIATED_TYPE: lambda *_: ("?",),  # which matches no equation that names a type
    Op.ARRAY: lambda *items: items, Op.SAME_ITEMS: lambda *arguments: arguments[-1],
    Op.LENGTH: len, Op.CONTAINS: operator.contains, Op.COUNT: operator.countOf,
    Op.INDEX: lambda items, at: items[_given(0 <= at < len(items), at)],
    Op.EMPTY_SEQUENCE: tuple, Op.PUSH: lambda items, item: (*items, item), Op.CONCATENATE: operator.add,
    Op.UPDATE: lambda items, at, item: _given(0 <= at < len(items), (*items[:at], item, *items[at + 1 :])),
    Op.SUBRANGE: lambda items, start, end: _given(0 <= start <= end <= len(items), items[start:end]),
    Op.TO_SET: frozenset, Op.TO_MULTISET: lambda items: tuple(sorted(items)),
    Op.EMPTY_SET: frozenset, Op.SUBSET: operator.le,
    Op.INSERT: lambda items, item: items | {item}, Op.REMOVE: lambda items, item: items - {item},
    Op.UNION: operator.or_, Op.INTERSECTION: operator.and_, Op.DIFFERENCE: operator.sub,
}  # fmt: skip
