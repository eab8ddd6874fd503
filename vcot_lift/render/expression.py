"""Verus expressions as text that knows its precedence and type, so as to add only what is needed."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from vcot_lift.encoding.types import UNKNOWN, Type

LITERAL = Type("{integer}")

_DEREFERENCED = ("&", "&mut", "Box", "Rc", "Arc")
_VIEWED = ("Ghost", "Tracked")
_INTEGER = re.compile(r"int|nat|[ui](\d+|size)")


class Unwritable(Exception):
    """A term has no Verus spelling that we know of."""


class Precedence(IntEnum):
    OPEN = auto()  # quantifiers, `if` and struct literals
    IMPLIES = auto()
    OR = auto()
    AND = auto()
    COMPARISON = auto()
    BITWISE = auto()
    SUM = auto()
    PRODUCT = auto()
    CAST = auto()
    PREFIX = auto()
    POSTFIX = auto()


@dataclass(frozen=True)
class Expression:
    text: str
    type: Type = UNKNOWN
    precedence: Precedence = Precedence.POSTFIX

    def at_least(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def then(self, suffix: str, result: Type = UNKNOWN) -> Expression:
        """A method call, field or index. Rust sees through references there, but not through `Ghost`."""
        receiver = self
        while _holds_ghost(receiver.type):
            receiver = receiver._unwrapped()
        return Expression(receiver.at_least(Precedence.POSTFIX) + suffix, result)

    def typed(self, type_: Type) -> Expression:
        """As `converted`, for a place where Rust could not infer a literal's type."""
        if self.type == LITERAL and is_integer(type_):
            return replace(self, text=self.text + type_.name, type=type_)
        return self.converted(type_)

    def value(self) -> Expression:
        """This expression without its references and wrappers."""
        return self._unwrapped().value() if _is_wrapper(self.type) else self

    def converted(self, wanted: Type) -> Expression:
        """This expression where Rust expects the type `wanted`."""
        if UNKNOWN in (self.type, wanted) or self.type == wanted:
            return self
        have, want = _wrappers(self.type), _wrappers(wanted)
        if have and have != want[len(want) - len(have) :]:
            return self._unwrapped().converted(wanted)
        if len(want) > len(have):
            return self.converted(wanted.args[0])._wrapped(wanted)
        if self.type == LITERAL and wanted.name == "char":
            return Expression(_character(int(self.text, 0)), wanted)
        if self.type == LITERAL and not is_integer(wanted):
            raise Unwritable  # such as the bits of a float
        if is_integer(self.type) and is_integer(wanted):
            return Expression(f"{self.at_least(Precedence.PREFIX)} as {wanted.name}", wanted, Precedence.CAST)
        return self

    def _unwrapped(self) -> Expression:
        inner = self.type.args[0]
        if self.type.name in _VIEWED:
            return Expression(self.at_least(Precedence.POSTFIX) + "@", inner)
        return Expression("*" + self.at_least(Precedence.PREFIX), inner, Precedence.PREFIX)

    def _wrapped(self, wanted: Type) -> Expression:
        if wanted.name in ("&", "&mut"):
            return Expression("&" + self.at_least(Precedence.PREFIX), wanted, Precedence.PREFIX)
        if wanted.name == "Tracked":
            raise Unwritable  # only proof code can make one
        maker = wanted.name if wanted.name == "Ghost" else f"{wanted.name}::new"
        return replace(self, text=f"{maker}({self.text})", type=wanted, precedence=Precedence.POSTFIX)


def infix(
    left: Expression, operator: str, right: Expression, result: Type, precedence: Precedence
) -> Expression:
    """Comparisons and bit operators get parentheses on both sides, since few know how they associate."""
    associates = precedence in (Precedence.OR, Precedence.AND, Precedence.SUM, Precedence.PRODUCT)
    tighter = Precedence.CAST if precedence is Precedence.BITWISE else precedence + 1
    first = left.at_least(precedence if associates else tighter)
    if operator in ("<", "<<") and ends_in_cast(first):
        first = f"({first})"
    return Expression(f"{first} {operator} {right.at_least(tighter)}", result, precedence)


def ends_in_cast(text: str) -> bool:
    """A `<` after it would open generic arguments."""
    return re.search(r" as \w+$", text) is not None


def is_integer(type_: Type) -> bool:
    return _INTEGER.fullmatch(type_.name) is not None


def bare(type_: Type) -> Type:
    return bare(type_.args[0]) if _is_wrapper(type_) else type_


def _is_wrapper(type_: Type) -> bool:
    return type_.name in _DEREFERENCED + _VIEWED


def _wrappers(type_: Type) -> list[str]:
    return [type_.name, *_wrappers(type_.args[0])] if _is_wrapper(type_) else []


def _holds_ghost(type_: Type) -> bool:
    return any(wrapper in _VIEWED for wrapper in _wrappers(type_))


def _character(code: int) -> str:
    plain = 32 <= code < 127 and chr(code) not in "'\\"
    return f"'{chr(code)}'" if plain else f"'\\u{{{code:x}}}'"
