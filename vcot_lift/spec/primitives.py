"""The meaning of the symbols that Verus's encoding leaves without a definition.

Integers are Python's, a `Seq` is a tuple, a `Set` is a frozenset, and a `Multiset` is a sorted tuple.
A type is a tuple of its constructor and arguments.
"""

import operator
import re
from collections.abc import Callable
from functools import reduce

from vcot_lift.spec.types import CHAR, WORD_BITS, Scalar, integer
from vcot_lift.spec.values import Value, Values

_MAX_BITS = 4096


class Undecided(Exception):
    """Verus leaves this value unspecified, or we cannot compute it."""


TRANSPARENT = re.compile(r"%?(I|B|Poly%.*)|mk_fun|succ")
"""Boxing changes no value, and we have all the fuel there is."""
COLLECTION_TYPES = {"TYPE%alloc!vec.Vec.", "TYPE%alloc!string.String.", "SLICE", "ARRAY", "STRSLICE"}
"""The types whose values are their own views."""


def integer_range(type_: Values) -> tuple[int | None, int | None] | None:
    """The least and greatest value of an integer type. None for any other type."""
    scalar: Scalar
    match type_:
        case ("INT",) | ("NAT",):
            return (0 if type_ == ("NAT",) else None), None
        case ("UINT" | "SINT", bits):
            scalar = integer(type_[0] == "SINT", bits)
        case ("USIZE",) | ("ISIZE",):
            scalar = integer(type_ == ("ISIZE",), WORD_BITS)
        case ("CHAR",):
            scalar = CHAR
        case _:
            return None
    return scalar.low, scalar.high


def _has_type(value: Value, type_: Values) -> bool:
    low, high = integer_range(type_) or (None, None)
    return (low is None or low <= value) and (high is None or value <= high)


def _given(condition: bool, value: Value = None) -> Value:
    if not condition:
        raise Undecided
    return value


def _clip(kind: str) -> Callable[[int, int], int]:
    # Verus says only that a cast which does not fit gives some value that does.
    return lambda bits, number: int(_given(_has_type(number, (kind, bits)), number))


def _index(items: Values, position: int) -> Value:
    if 0 <= position < len(items):
        return items[position]
    raise Undecided


def _remainder(left: int, right: int) -> int:
    return left % abs(int(_given(right != 0, right)))


def _multiply(*factors: int) -> int:
    product = reduce(operator.mul, factors)
    return int(_given(product.bit_length() <= _MAX_BITS, product))


OPERATORS: dict[str, Callable[..., Value]] = {
    "not": operator.not_, "xor": operator.xor, "=": operator.eq,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "+": lambda *terms: sum(terms), "Add": operator.add,
    "-": lambda first, *rest: first - sum(rest) if rest else -first, "Sub": operator.sub,
    "*": _multiply, "Mul": _multiply,
    "EucMod": _remainder, "EucDiv": lambda left, right: (left - _remainder(left, right)) // right,
    "bitand": operator.and_, "bitor": operator.or_, "bitxor": operator.xor, "bitnot": operator.invert,
    "bitshr": lambda number, by: number >> _given(by >= 0, by),
    "bitshl": lambda number, by: number << _given(0 <= by <= _MAX_BITS, by),
    "SZ": lambda: WORD_BITS, "uHi": lambda bits: 1 << bits,
    "iLo": lambda bits: -(1 << bits - 1), "iHi": lambda bits: 1 << bits - 1,
    "uClip": _clip("UINT"), "iClip": _clip("SINT"), "nClip": lambda number: _given(number >= 0, number),
    "charClip": lambda number: _given(_has_type(number, ("CHAR",)), number),
    "uInv": lambda bits, number: _has_type(number, ("UINT", bits)),
    "iInv": lambda bits, number: _has_type(number, ("SINT", bits)),
    "has_type": _has_type, "sized": lambda _: True, "const_int": lambda type_: type_[1],
    "ext_eq": lambda _deep, _type, left, right: left == right,
}  # fmt: skip

VSTD: dict[str, Callable[..., Value]] = {
    "array_new": lambda _length, items: items,
    "array_index": _index,
    "array::spec_array_as_slice": lambda items: items,
    "slice::spec_slice_len": len,
    "std_specs::vec::spec_vec_len": len,
    "seq::empty": tuple,
    "seq::len": len,
    "seq::index": _index,
    "seq::push": lambda items, item: (*items, item),
    "seq::add": operator.add,
    "seq::update": lambda items, at, item: _given(
        0 <= at < len(items), (*items[:at], item, *items[at + 1 :])
    ),
    "seq::subrange": lambda items, start, end: _given(0 <= start <= end <= len(items), items[start:end]),
    "seq_lib::contains": operator.contains,
    "seq_lib::to_set": frozenset,
    "seq_lib::to_multiset": lambda items: tuple(sorted(items)),
    "multiset::count": lambda items, item: items.count(item),
    "multiset::len": len,
    "set::empty": frozenset,
    "set::to_iset": lambda items: items,
    "set::len": len,
    "set::contains": operator.contains,
    "iset::contains": operator.contains,
    "set::insert": lambda items, item: items | {item},
    "set::remove": lambda items, item: items - {item},
    "set::union": operator.or_,
    "set::intersect": operator.and_,
    "set::difference": operator.sub,
    "set::subset_of": operator.le,
}
"""By `vstd_name`. They are not given their type arguments."""


def vstd_name(symbol: str) -> str:
    """`seq::len` of `vstd!seq.Seq.len.?`: without the type or the numbered `impl`, which may change."""
    if not symbol.startswith("vstd!"):
        return symbol
    *path, name = symbol.removeprefix("vstd!").removesuffix(".?").split(".")
    return "::".join([*(part for part in path if part.islower() and "%" not in part), name])
