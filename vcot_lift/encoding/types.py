"""Rust's types, and how the solver's terms spell them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vcot_lift.encoding.symbols import rust_path
from vcot_lift.smt.terms import Term

_PLAIN = {
    "BOOL": "bool", "INT": "int", "NAT": "nat", "CHAR": "char",
    "USIZE": "usize", "ISIZE": "isize", "STRSLICE": "str",
}  # fmt: skip
_FORMERS = {"MUTREF": "&mut", "SLICE": "slice", "ARRAY": "array"}
_DECORATIONS = {"REF": "&", "BOX": "Box", "RC": "Rc", "ARC": "Arc", "GHOST": "Ghost", "TRACKED": "Tracked"}


class Type(NamedTuple):
    """`name` is a primitive, a datatype's path, a type parameter, `&`, `&mut`, `tuple`, or `?` if unknown."""

    name: str
    args: tuple[Type, ...] = ()

    def given(self, parameters: Mapping[str, Type]) -> Type:
        return parameters.get(self.name) or Type(self.name, tuple(arg.given(parameters) for arg in self.args))

    def mentions(self, name: str) -> bool:
        return self.name == name or any(arg.mentions(name) for arg in self.args)


UNKNOWN, INT, NAT, BOOL = Type("?"), Type("int"), Type("nat"), Type("bool")


def integer_type(term: Term) -> Type:
    """The type that a cast, a range check or a limit is about."""
    if term.op == "nClip":
        return NAT
    bits = term.args[0].op
    return Type(("i" if term.op[0] in "iS" else "u") + ("size" if bits == "SZ" else bits))


def is_lower_limit(limit: Term) -> bool:
    """The lower limit is a type's `MIN`. The upper is one more than its `MAX`."""
    return limit.op == "iLo"


def type_arguments(terms: Sequence[Term]) -> tuple[Type, ...]:
    """Each type argument is a pair: its references and wrappers, then the bare type."""
    return tuple(map(_decorated, terms[::2], terms[1::2]))


def _decorated(decoration: Term, bare: Term) -> Type:
    if decoration.op not in _DECORATIONS:
        return bare_type(bare)
    return Type(_DECORATIONS[decoration.op], (_decorated(decoration.args[-1], bare),))


def bare_type(term: Term) -> Type:
    if term.op in _PLAIN:
        return Type(_PLAIN[term.op])
    if term.op in ("UINT", "SINT"):
        return integer_type(term)
    if term.op == "FLOAT":
        return Type(f"f{term.args[0].op}")
    if term.op == "CONST_INT":
        return Type(term.args[0].op)
    if term.op in _FORMERS:
        return Type(_FORMERS[term.op], type_arguments(term.args))
    if term.op.startswith("TYPE%"):
        name = "spec_fn" if term.op.startswith("TYPE%fun%") else rust_path(term.op.removeprefix("TYPE%"))
        return Type(name, type_arguments(term.args))
    if term.op.endswith("&"):
        return Type(term.op.removesuffix("&").removesuffix("%"))
    if term.op.startswith("proj%") and term.args:
        trait, _, name = term.op.removeprefix("proj%").partition("/")
        return Type(f"{rust_path(trait)}/{name}", type_arguments(term.args))
    return UNKNOWN
