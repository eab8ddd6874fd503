"""The spec functions of an SMT log as equations, in words that are the same for every release of Verus.

An equation's terms have no boxes and no fuel. Their operators are Rust's (`+`, `/`, `<<`), SMT-LIB's
connectives, an `Op`, or a symbol that the `Theory` can say more about.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from vcot_lift.encoding import symbols
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.log import Log
from vcot_lift.encoding.types import bare_type
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import TRUE, Term, conjoin, rewrite, split_implication

WORD_BITS = 64


class Op(StrEnum):
    """What Verus or vstd leaves without a definition. Each value lists the names that it goes by."""

    HAS_TYPE = "has_type"  # a value and a type
    CAST = "cast as"  # the same
    CONST_GENERIC = "const_int"
    ASSOCIATED_TYPE = "proj%"
    APPLY = "%%apply%%"
    ARRAY = "%%array%%"
    VIEW = symbols.VIEW  # a decoration, a type and a value
    # These lose their type arguments.
    SAME_ITEMS = "array_new array::spec_array_as_slice set::to_iset"  # those of the last argument
    LENGTH = "seq::len set::len multiset::len slice::spec_slice_len std_specs::vec::spec_vec_len"
    INDEX = "seq::index array_index"
    CONTAINS = "seq_lib::contains set::contains iset::contains multiset::contains"
    EMPTY_SEQUENCE, TABULATE, FILTER = "seq::empty", "seq::new", "seq_lib::filter"
    PUSH, CONCATENATE, UPDATE, SUBRANGE = "seq::push", "seq::add", "seq::update", "seq::subrange"
    TO_SET, TO_MULTISET, COUNT = "seq_lib::to_set", "seq_lib::to_multiset", "multiset::count"
    EMPTY_SET, INSERT, REMOVE, SUBSET = "set::empty", "set::insert", "set::remove", "set::subset_of"
    UNION, INTERSECTION, DIFFERENCE = "set::union", "set::intersect", "set::difference"


_OF_COLLECTIONS = {name: op for op in Op for name in op.split() if "::" in op}
_RUST_OPERATORS = symbols.ARITHMETIC | symbols.BITWISE
_INTEGER_TYPES = {"u": "UINT", "i": "SINT", "n": "NAT", "c": "CHAR"}  # by the first letter of a cast
_TYPE_SORTS = ("Type", "Dcr")
_EQUATED = re.compile(r"\(\s*=\s*\(?\s*(%%apply%%|[^\s()]+)")
_DEFINING = re.compile(r"(internal_.*_definition)?")


class Equation(NamedTuple):
    """A function of `patterns` is `body`, for all `variables` that meet `condition`."""

    variables: frozenset[Term]
    patterns: tuple[Term, ...]
    condition: Term
    body: Term


class DatatypeOp(NamedTuple):
    """A variant's constructor, its test, or the accessor of the field at `position`."""

    variant: str  # empty for a tuple
    is_test: bool
    position: int | None


class Theory:
    def __init__(self, log: Log) -> None:
        self._log, self._boxes = log, Boxes(log, {})
        self._axioms: dict[str, list[str]] = {}
        for command in log.commands:
            for symbol in {found.replace("rec%", "") for found in _EQUATED.findall(command.text)}:
                self._axioms.setdefault(symbol, []).append(command.text)

    @property
    def has_own_recursion(self) -> bool:
        """Whether it defines a recursive function that is not vstd's."""
        return any(re.search("[.!]rec%", name) for name in self._log.declarations if "vstd!" not in name)

    def spec_function(self, name: str) -> tuple[str, int]:
        """Its symbol and arity. Verus gives a dummy parameter to a function that has none."""
        symbol = next(each for each in self._log.declarations if each.endswith((f".{name}.?", f"!{name}.?")))
        return symbol, len(self._parameters(symbol))

    def equations(self, symbol: str) -> Iterator[Equation]:
        for text in self._axioms.get(symbol, ()):
            _, axiom = split_implication(read_term(text).args[-1])
            if _DEFINING.fullmatch(axiom.qid):
                plain = self._boxes.plain(axiom.body if axiom.binder else axiom)
                conditions, equation = split_implication(rewrite(plain, self._reworded))
                match equation.op, equation.args:
                    # Without fuel, the axioms that only hand it on have equal sides.
                    case "=", (call, body) if call.op == symbol and call is not body:
                        yield Equation(frozenset(axiom.variables), call.args, conjoin(conditions), body)

    def is_symbolic(self, symbol: str) -> bool:
        """Whether it builds a type or a closure, which stand for themselves."""
        signature = self._log.signature(symbol)
        return symbols.is_closure(Term(symbol)) or bool(signature and signature.result in _TYPE_SORTS)

    def datatype_op(self, symbol: str) -> DatatypeOp | None:
        constructors, position = self._log.constructors, None
        owner = symbol.removeprefix("is-")
        if owner not in constructors:
            if (owner := symbol.rpartition("/")[0]) not in constructors:
                return None
            accessors = [*map(symbols.typed_accessor, constructors[owner][1])]
            position = accessors.index(symbols.typed_accessor(symbol))
        variant = owner.rpartition("/")[2]
        return DatatypeOp("" if variant.startswith("tuple%") else variant, symbol.startswith("is-"), position)

    def _parameters(self, symbol: str) -> tuple[str, ...]:
        return signature.parameters if (signature := self._log.signature(symbol)) else ()

    def _reworded(self, term: Term) -> Term:
        op, args = term.op, term.args
        if builtin := _OF_COLLECTIONS.get(_short_name(op)):
            return Term(builtin, *args[sum(sort in _TYPE_SORTS for sort in self._parameters(op)) :])
        if op in _RUST_OPERATORS:
            return Term(_RUST_OPERATORS[op], *args)
        if op in (*symbols.CASTS, "charClip", *symbols.RANGES):
            type_ = Term(_INTEGER_TYPES[op[0]], *args[:-1])
            return Term(Op.HAS_TYPE if op in symbols.RANGES else Op.CAST, args[-1], type_)
        if op in symbols.LIMITS:
            power = Term("<<", one := Term("1"), args[0] if op == "uHi" else Term("-", args[0], one))
            return Term("-", power) if op == "iLo" else power
        if op == "SZ":
            return Term(str(WORD_BITS))
        if op == symbols.EXTENSIONALLY_EQUAL:
            return Term("=", *args[-2:])
        if op == "sized" or op.startswith("tr_bound%"):
            return TRUE
        if symbols.is_function_box(op):
            return args[0]
        numbered = (family for family in (Op.APPLY, Op.ARRAY, Op.ASSOCIATED_TYPE) if op.startswith(family))
        return next((Term(family, *args) for family in numbered), term)


def type_name(constructor: str, *arguments: object) -> str:
    """Rust's name for a type, without its type arguments: `u8`, `nat`, `slice` or `alloc::vec::Vec`."""
    return bare_type(Term(constructor, *(Term(str(n)) for n in arguments if isinstance(n, int)))).name


def type_of_sort(sort: str) -> Term:
    """The type of a variable of which nothing but its sort is said."""
    return Term({"Int": "INT", "Bool": "BOOL"}.get(sort, Op.ASSOCIATED_TYPE))


def _short_name(symbol: str) -> str:
    """`seq::len` of `vstd!seq.Seq.len.?`: without the type or the numbered `impl`, which may change."""
    if not (symbol.startswith("vstd!") and symbols.is_spec_function(symbol)):
        return symbol
    *path, name = symbol.removeprefix("vstd!").removesuffix(".?").split(".")
    return "::".join([*(part for part in path if part.islower() and "%" not in part), name])
