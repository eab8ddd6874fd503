"""Decode the names that Verus gives to things in the solver. No other module knows their spelling."""

import re
from typing import NamedTuple

from vcot_lift.smt.log import Query
from vcot_lift.smt.terms import PATTERN, Term, subterms
from vcot_lift.verus.sst import UNKNOWN, Type

CURRENT, FUTURE, UPDATE_CURRENT = "mut_ref_current%", "mut_ref_future%", "mut_ref_update_current%"
APPLY, CLOSURE, CHOICE = "%%apply%%", "%%lambda%%", "%%choose%%"
CLIPS = ("uClip", "iClip", "nClip", "charClip")
VIEW, VEC_LEN = "vstd!view.View.view.?", "vstd!std_specs.vec.spec_vec_len.?"
ARITHMETIC = {
    "Add": "+", "+": "+", "Sub": "-", "-": "-", "Mul": "*", "*": "*",
    "EucDiv": "/", "div": "/", "EucMod": "%", "mod": "%",
}  # fmt: skip
BITWISE = {"bitand": "&", "bitor": "|", "bitxor": "^", "bitshl": "<<", "bitshr": ">>"}

_BUILT_IN = {
    "true", "false", "and", "or", "not", "=>", "=", "<", "<=", ">", ">=", "ite", "forall", "exists", PATTERN,
    "has_type", "ext_eq", "uInv", "iInv", "SZ", "uHi", "iHi", "iLo", "array_index", "const_int", "bitnot",
    CURRENT, *CLIPS, *ARITHMETIC, *BITWISE,
}  # fmt: skip
_GENERATED = (
    "req%",
    "ens%",
    "fuel%",
    "tr_bound%",
    "proj%",
    "%%",
    "vstd!std_specs.iter.",
    "is-vstd!std_specs.iter.",
)
_MEMBER = re.compile(r"(is-)?(.+\.)/([^/]+)(?:/\??([^/]+))?")
_PLAIN_TYPES = {
    "BOOL": "bool",
    "INT": "int",
    "NAT": "nat",
    "CHAR": "char",
    "USIZE": "usize",
    "ISIZE": "isize",
    "STRSLICE": "str",
}
_TYPE_FORMERS = {"MUTREF": "&mut", "SLICE": "slice", "ARRAY": "array"}
_DECORATIONS = {"REF": "&", "BOX": "Box", "RC": "Rc", "ARC": "Arc", "GHOST": "Ghost", "TRACKED": "Tracked"}


class Member(NamedTuple):
    """A datatype's constructor, its test, or with a `field` its accessor."""

    is_test: bool
    datatype: str
    variant: str
    field: str | None


def is_local(symbol: str, query: Query) -> bool:
    return symbol in query.constants


def is_bound(symbol: str) -> bool:
    """Whether a symbol is a quantifier's variable, or the constant that we put in its place."""
    return re.fullmatch(r"[^!%.]+(\$+\d*|!)(%witness\d+)?", symbol) is not None


def is_parameter(symbol: str) -> bool:
    return symbol.endswith("!")


def is_logic(symbol: str) -> bool:
    """Whether a symbol is a literal or an operator of logic or arithmetic."""
    return symbol.isdigit() or (symbol in _BUILT_IN and symbol not in (CURRENT, "array_index", "const_int"))


def is_of_collections(symbol: str) -> bool:
    return re.match(r"vstd!(i?(seq|set|map)|multiset)(_lib)?\.", symbol) is not None


def source_name(symbol: str) -> str:
    """`k` for the bound variable `k$1`."""
    return re.split(r"[$!%@]", symbol)[0]


def is_function_box(symbol: str) -> bool:
    return symbol == "mk_fun" or symbol.lstrip("%").startswith(("Poly%fun%", "Poly%array%"))


def length_of_view(vector_length: Term) -> Term:
    """`v@.len()` for `v.len()`."""
    *types, vector = vector_length.args
    view = Term(VIEW, Term("$"), Term("TYPE%alloc!vec.Vec.", *types), vector)
    return Term("vstd!seq.Seq.len.?", *types[:2], view)


def is_of_iterators(term: Term) -> bool:
    return "std_specs.iter." in term.op or "std_specs.range." in term.op or term.op.startswith("VERUS_")


def is_next_item(term: Term) -> bool:
    """Whether a term is what a `for` loop's variable means in an invariant."""
    return term.op == "ite" and any("IteratorSpec.peek" in part.op for part in subterms(term.args[0]))


def is_writable(symbol: str) -> bool:
    """Whether Verus's syntax has a way to write this operator."""
    if symbol in _BUILT_IN or symbol.isdigit() or is_bound(symbol) or is_function_box(symbol):
        return True
    if symbol.startswith((APPLY, CLOSURE)):
        return True
    return not symbol.startswith(_GENERATED) and (symbol.endswith(".?") or member(symbol) is not None)


def rust_path(symbol: str) -> str:
    """`vstd::seq::Seq::len` for `vstd!seq.Seq.len.?`."""
    path = re.sub(r"!!\d+", "", symbol.removesuffix("?").rstrip("."))
    return "tuple" if path.startswith("tuple%") else re.sub(r"[!.]", "::", path)


def member(symbol: str) -> Member | None:
    found = _MEMBER.fullmatch(symbol)
    return found and Member(bool(found[1]), rust_path(found[2]), found[3], found[4])


def integer_type(signed: bool, bits: Term) -> Type:
    return Type(("i" if signed else "u") + ("size" if bits.op == "SZ" else bits.op))


def type_arguments(terms: list[Term] | tuple[Term, ...]) -> tuple[Type, ...]:
    """Each type argument is a pair: its references and wrappers, then the bare type."""
    return tuple(map(_decorated, terms[::2], terms[1::2]))


def _decorated(decoration: Term, bare: Term) -> Type:
    if decoration.op not in _DECORATIONS:
        return bare_type(bare)
    return Type(_DECORATIONS[decoration.op], (_decorated(decoration.args[-1], bare),))


def bare_type(term: Term) -> Type:
    if term.op in _PLAIN_TYPES:
        return Type(_PLAIN_TYPES[term.op])
    if term.op in ("UINT", "SINT"):
        return integer_type(term.op == "SINT", term.args[0])
    if term.op == "FLOAT":
        return Type(f"f{term.args[0].op}")
    if term.op == "CONST_INT":
        return Type(term.args[0].op)
    if term.op in _TYPE_FORMERS:
        return Type(_TYPE_FORMERS[term.op], type_arguments(term.args))
    if term.op.startswith("TYPE%"):
        name = "spec_fn" if term.op.startswith("TYPE%fun%") else rust_path(term.op.removeprefix("TYPE%"))
        return Type(name, type_arguments(term.args))
    if term.op.endswith("&"):
        return Type(term.op.removesuffix("&").removesuffix("%"))
    if term.op.startswith("proj%") and term.args:
        trait, _, name = term.op.removeprefix("proj%").partition("/")
        return Type(f"{rust_path(trait)}/{name}", type_arguments(term.args))
    return UNKNOWN
