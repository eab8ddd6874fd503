"""The names that Verus gives to things in the solver."""

import re
from typing import NamedTuple

from vcot_lift.smt.terms import PATTERN, Term, subterms

ADD, SUBTRACT, MULTIPLY = "Add", "Sub", "Mul"
ARITHMETIC = {
    ADD: "+", "+": "+", SUBTRACT: "-", "-": "-", MULTIPLY: "*", "*": "*",
    "EucDiv": "/", "div": "/", "EucMod": "%", "mod": "%",
}  # fmt: skip
BITWISE = {"bitand": "&", "bitor": "|", "bitxor": "^", "bitshl": "<<", "bitshr": ">>", "bitnot": "!"}
TO_NAT = "nClip"
CASTS = ("uClip", "iClip", TO_NAT)
RANGES = ("uInv", "iInv")
LIMITS = ("uHi", "iHi", "iLo")
HAS_TYPE, EXTENSIONALLY_EQUAL = "has_type", "ext_eq"
ARRAY_INDEX, CONST_GENERIC = "array_index", "const_int"
CURRENT, FUTURE, UPDATE_CURRENT = "mut_ref_current%", "mut_ref_future%", "mut_ref_update_current%"
VIEW, ARRAY_VIEW = "vstd!view.View.view.?", "vstd!array.array_view.?"
VEC_LEN = "vstd!std_specs.vec.spec_vec_len.?"
NO_FUEL = Term("zero")
BOX_BOOL, UNBOX_BOOL = "B", "%B"

_WITNESS = "%witness"
_OPERATORS = {
    "true", "false", "and", "or", "not", "=>", "=", "<", "<=", ">", ">=", "ite", "forall", "exists", PATTERN,
    HAS_TYPE, EXTENSIONALLY_EQUAL, "SZ", *LIMITS, *RANGES, *CASTS, *ARITHMETIC, *BITWISE,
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
_ENCODING = (HAS_TYPE, "fuel_bool", "sized", "tr_bound%", "%%global_location_label%%")
_MEMBER = re.compile(r"(is-)?(.+\.)/([^/]+)(?:/\??([^/]+))?")
_VERSION = re.compile(r"(?<=!)@\d+$|(?<=@)\d+$")
_SERIAL = re.compile(r"(?<=[%$])\d+")
_IMPL = "impl&%"


# Variables


def is_bound(symbol: str) -> bool:
    """Whether a symbol is a quantifier's variable, or the constant that we put in its place."""
    return re.fullmatch(rf"[^!%.]+(\$+\d*|!|~\d+)({_WITNESS}\d+)?", symbol) is not None


def usual_sort(variable: str) -> str:
    """That of a variable of a quantifier that Verus generated."""
    return "Fuel" if variable == "fuel%" else "Poly"


def is_parameter(symbol: str) -> bool:
    return symbol.endswith("!")


def parameter(name: str) -> str:
    return f"{name}!"


def is_reassigned_or_local(constant: str) -> bool:
    return bool(version(constant)) or "!" not in constant


def is_immutable_local(constant: str) -> bool:
    return constant.endswith("@") and not is_temporary(constant) and not is_loop_state(constant)


def is_temporary(symbol: str) -> bool:
    return symbol.startswith("tmp%")


def is_loop_state(symbol: str) -> bool:
    """Whether it is one of the variables that a `for` loop hides."""
    return symbol.startswith("VERUS_")


def witness_for(variable: str, number: int) -> Term:
    return Term(f"{variable}{_WITNESS}{number}")


def has_witness(*terms: Term) -> bool:
    return any(_WITNESS in part.op for part in subterms(*terms))


def source_name(symbol: str) -> str:
    """`k` for the bound variable `k$1`."""
    return re.split(r"[$!%@~]", symbol)[0]


def base_name(constant: str) -> str:
    """`i@` for the version `i@2`, and `v!` for `v!@0`."""
    return _VERSION.sub("", constant)


def version(constant: str) -> int:
    return int(constant[len(base_name(constant)) :].lstrip("@") or 0)


def without_serial(symbol: str) -> str:
    """A symbol without the numbers that change when a statement is added."""
    return _SERIAL.sub("", symbol)


# Functions and datatypes


class Member(NamedTuple):
    """A datatype's constructor, its test, or with a `field` its accessor."""

    is_test: bool
    datatype: str
    variant: str
    field: str | None


def member(symbol: str) -> Member | None:
    found = _MEMBER.fullmatch(symbol)
    return found and Member(bool(found[1]), rust_path(found[2]), found[3], found[4])


def typed_accessor(symbol: str) -> str:
    """A field has a raw accessor, `T/V/?f`, and a typed one, `T/V/f`."""
    return symbol.replace("/?", "/")


def is_constructor(symbol: str) -> bool:
    return (found := member(symbol)) is not None and not found.is_test and found.field is None


def rust_path(symbol: str) -> str:
    """`vstd::seq::Seq::len` for `vstd!seq.Seq.len.?`, and the callee's path for a contract or its fuel."""
    path = re.sub(r"^(?:req|ens|fuel)%|!!\d+", "", symbol.removesuffix("?").rstrip("."))
    return "tuple" if path.startswith("tuple%") else re.sub(r"[!.]", "::", path)


def as_called(path: str) -> str:
    """A specification may call a function with a `returns` clause, for which Verus makes a twin."""
    return path.removesuffix("%returns_clause_autospec")


def item_name(symbol: str) -> str:
    return rust_path(symbol).rpartition("::")[2]


def has_numbered_impl(path: str) -> bool:
    """Verus numbers an `impl` block where it does not name the block by its type."""
    return _IMPL in path


def without_numbered_impl(path: str) -> str:
    return re.sub(rf"{_IMPL}\d+::", "", path)


def arrow_field(method: str) -> str | None:
    """`f` for the method behind `x->f`."""
    return method.removeprefix("arrow_") if method.startswith("arrow_") else None


def is_spec_function(symbol: str) -> bool:
    return symbol.endswith(".?")


def is_of_library(symbol: str) -> bool:
    return rust_path(symbol).startswith(("vstd::", "core::", "alloc::", "std::"))


def is_of_collections(symbol: str) -> bool:
    return re.match(r"vstd!(i?(seq|set|map)|multiset)(_lib)?\.", symbol) is not None


def is_precondition(term: Term) -> bool:
    return term.op.startswith("req%")


def is_postcondition(term: Term) -> bool:
    return term.op.startswith("ens%")


def is_fuelled(term: Term) -> bool:
    """Whether a term calls the twin of a recursive function, whose last argument is the fuel left."""
    return "rec%" in term.op and bool(term.args)


def is_fuel(term: Term) -> bool:
    """A recursive function has the same value with any fuel."""
    return term.op == "succ" or term.op.startswith(("fuel_nat%", "fuel%!", "|fuel%!"))


def is_closure(term: Term) -> bool:
    return term.op.startswith("%%lambda%%")


def is_application(term: Term) -> bool:
    return term.op.startswith("%%apply%%")


def is_choice(term: Term) -> bool:
    return term.op.startswith("%%choose%%")


def is_function_box(symbol: str) -> bool:
    return symbol == "mk_fun" or symbol.lstrip("%").startswith(("Poly%fun%", "Poly%array%"))


def box_undone_by(term: Term) -> str:
    """The box of a closure, if `term` takes one out of it."""
    return term.op[1:] if term.op.startswith("%Poly%fun%") else ""


# Formulas


def is_logic(symbol: str) -> bool:
    """Whether a symbol is a literal or an operator of logic or arithmetic."""
    return symbol.isdigit() or symbol in _OPERATORS


def is_encoding(term: Term) -> bool:
    """Whether a condition is about Verus's encoding of types and fuel, not about the program."""
    return term.op.startswith(_ENCODING)


def is_typing(term: Term) -> bool:
    """Whether an assumption says no more than a value's type does."""
    return term.op in (HAS_TYPE, "has_resolved", *RANGES)


def holds_in_any_lemma(assumption: Term) -> bool:
    """A `usize` is taken for an index, which a lemma takes as an `int`, and any other for an element."""
    is_element = assumption.op in RANGES and assumption.args[0].op != "SZ"
    return is_element or assumption.op in (HAS_TYPE, "sized", "fuel_defaults")


def implied_equation(fact: Term) -> tuple[Term, Term] | None:
    """A cast of a value in its range does nothing, and a borrow that has ended changes no more."""
    if fact.op in RANGES:
        return Term(CASTS[RANGES.index(fact.op)], *fact.args), fact.args[1]
    if fact.op == "has_resolved" and fact.args[1].op == "MUTREF":
        return Term(FUTURE, fact.args[2]), Term(CURRENT, fact.args[2])
    return None


def length_of_view(vector_length: Term) -> Term:
    """`v@.len()` for `v.len()`."""
    *types, vector = vector_length.args
    view = Term(VIEW, Term("$"), Term("TYPE%alloc!vec.Vec.", *types), vector)
    return Term("vstd!seq.Seq.len.?", *types[:2], view)


def read_back(storing: Term, stored: Term) -> Term | None:
    """For `s.push(x)`, `s.update(i, x)` or `m.insert(k, x)`, where to find `x` in the result, `stored`."""
    owner, _, name = storing.op.removesuffix(".?").rpartition(".")
    if (owner, name) == ("vstd!seq.Seq", "push"):
        *types, before, _ = storing.args
        return Term(f"{owner}.index.?", *types, stored, Term(f"{owner}.len.?", *types, before))
    if (owner, name) in (("vstd!seq.Seq", "update"), ("vstd!map.impl&%0", "insert")):
        *types, _, key, _ = storing.args
        return Term(f"{owner}.index.?", *types, stored, key)
    return None


def is_of_iterators(term: Term) -> bool:
    return "std_specs.iter." in term.op or "std_specs.range." in term.op or is_loop_state(term.op)


def range_bounds(*terms: Term) -> list[Term]:
    """Where the ranges in these terms start and end."""
    return [
        bound for part in subterms(*terms) if part.op == "core!ops.range.Range./Range" for bound in part.args
    ]


def is_next_item(term: Term) -> bool:
    """Whether a term is what a `for` loop's variable means in an invariant."""
    return term.op == "ite" and any("IteratorSpec.peek" in part.op for part in subterms(term.args[0]))


def has_syntax(term: Term) -> bool:
    """Whether Verus's syntax has a way to write the term's operator."""
    symbol = term.op
    if is_logic(symbol) or symbol in (CURRENT, ARRAY_INDEX, CONST_GENERIC) or is_bound(symbol):
        return True
    if is_function_box(symbol) or is_application(term) or is_closure(term):
        return True
    return not symbol.startswith(_GENERATED) and (is_spec_function(symbol) or member(symbol) is not None)
