"""Concrete values. They are immutable, and compare by view.

A character is its code point, and a pointer is its target. A sequence, vector or string is a tuple, a set
is a frozenset, and a multiset is a sorted tuple. A type or a closure is a tuple of its symbol and arguments.
"""

import re
from typing import Any, NamedTuple

from vcot_lift.encoding.theory import WORD_BITS

Value = Any
Values = tuple[Value, ...]
Limits = tuple[int | None, int | None]


class Variant(NamedTuple):
    """A value of a datatype. A tuple's variant has no name."""

    name: str
    fields: Values


class Undecided(Exception):
    """Verus leaves this value unspecified, or we cannot compute it."""


def machine_limits(type_: str) -> tuple[int, int] | None:
    """The least and greatest value of a type such as `u8`, `isize` or `char`."""
    if found := re.fullmatch(r"([iu])(\d+|size)", type_):
        count = 1 << (WORD_BITS if found[2] == "size" else int(found[2]))
        return (-count // 2, count // 2 - 1) if found[1] == "i" else (0, count - 1)
    return (0, 0x10FFFF) if type_ == "char" else None
