"""Strip Verus's boxing and fuel from a term, and put them back as Verus would.

Verus wraps every value that crosses a generic boundary in the sort `Poly`. A *plain* term has no boxes,
so it has the shape of the source. Boxing it again gives what Verus will make of our own steps.
"""

from collections.abc import Mapping

from vcot_lift.encoding.log import Log
from vcot_lift.encoding.symbols import is_fuelled, typed_accessor
from vcot_lift.smt.terms import PATTERN, Term, rewrite, subterms

POLY = "Poly"
_BOXES = {"Int": "I", "Bool": "B", "Real": "R"}
_CONNECTIVES = ("and", "or", "not", "=>", "xor")
_ORDERS = ("<", "<=", ">", ">=")
_ARITHMETIC = ("+", "-", "*", "div", "mod")


def _box(sort: str) -> str:
    return _BOXES.get(sort, f"Poly%{sort}")


class Boxes:
    def __init__(self, log: Log, constants: Mapping[str, str]) -> None:
        self._log = log
        self._sorts = dict(constants)
        self._plain: dict[Term, Term] = {}
        self._boxed: dict[Term, Term] = {}

    def declare(self, sorts: Mapping[str, str]) -> None:
        self._sorts |= sorts

    def plain(self, term: Term) -> Term:
        return rewrite(term, self._strip, self._plain)

    def boxed(self, formula: Term) -> Term:
        if formula.quantified:
            for quantifier in subterms(formula, descend=lambda term: term.quantified):
                self.declare(dict(quantifier.binder.variables if quantifier.binder else ()))
        # Two quantifiers may bind one name with different sorts, so their parts are not remembered.
        done = {} if formula.quantified else self._boxed
        return self._coerce(rewrite(formula, self._fit_arguments, done), "Bool")

    def is_type(self, term: Term) -> bool:
        return self.sort(term) in ("Type", "Dcr")

    def is_integer(self, term: Term) -> bool:
        """A boxed value is known to be one if it is an element of a collection of integers."""
        element = term.args[-3] if term.op.endswith(".index.?") and len(term.args) > 2 else term
        plain = element is term or term.args[-4].op == "$"
        return self.sort(term) == "Int" or (
            plain and element.op in ("INT", "NAT", "USIZE", "ISIZE", "UINT", "SINT")
        )

    def sort(self, term: Term) -> str:
        if term.op in self._sorts:
            return self._sorts[term.op]
        if signature := self._log.signature(term.op):
            return signature.result
        if term.op == "ite":
            return self.sort(term.args[1])
        return "Int" if term.op.isdigit() or term.op in _ARITHMETIC else "Bool"

    def _strip(self, term: Term) -> Term:
        if is_fuelled(term):
            return Term(term.op.replace("rec%", ""), *term.args[:-1])
        if term.op == "as_type":
            return term.args[0]
        if len(term.args) == 1 and "%" + min(term.op, inner := term.args[0].op, key=len) in (term.op, inner):
            return term.args[0].args[0]  # a box undone, or the reverse
        if term.args and (projected := self._projected(term)):
            return projected
        if len(term.args) == 1 and (signature := self._log.signature(term.op)):
            # Closures and arrays share one sort, so their boxes could not be restored.
            unboxing = term.op == "%" + _box(signature.result)
            if unboxing or term.op == _box(signature.parameters[0]):
                return term.args[0]
        return term

    def _projected(self, term: Term) -> Term | None:
        """`(a, b).0` is `a`, and `(p.0, p.1)` is `p`. Patterns and inlining leave many of both."""
        inner = term.args[-1]
        if inner.op in self._log.constructors:
            fields = [typed_accessor(field) for field in self._log.constructors[inner.op][1]]
            if (field := typed_accessor(term.op)) in fields:
                return inner.args[fields.index(field)]
        if term.op.startswith("tuple%") and term.op in self._log.constructors and inner.args:
            parts = (Term(f"{term.op}/{n}", inner.args[-1]) for n in range(len(term.args)))
            return inner.args[-1] if tuple(parts) == term.args else None
        return self.field(term.op, inner) if typed_accessor(term.op) != term.op else None

    def field(self, accessor: str, owner: Term) -> Term | None:
        """A field of `owner`, unless its accessor also takes type arguments."""
        signature = self._log.signature(typed_accessor(accessor))
        return Term(typed_accessor(accessor), owner) if signature and len(signature.parameters) == 1 else None

    def _fit_arguments(self, term: Term) -> Term:
        if not term.args or term.op == PATTERN:
            return term
        if term.binder:
            return term.with_args([self._coerce(term.body, "Bool"), *term.patterns])
        if signature := self._log.signature(term.op):
            return term.with_args(map(self._coerce, term.args, signature.parameters))
        if term.op in _CONNECTIVES:
            return term.with_args(self._coerce(arg, "Bool") for arg in term.args)
        conditions, operands = (term.args[:1], term.args[1:]) if term.op == "ite" else ((), term.args)
        default = "Int" if term.op in _ORDERS + _ARITHMETIC else POLY
        sort = next((sort for sort in map(self.sort, operands) if sort != POLY), default)
        fitted = [self._coerce(condition, "Bool") for condition in conditions]
        return term.with_args(fitted + [self._coerce(operand, sort) for operand in operands])

    def _coerce(self, term: Term, wanted: str) -> Term:
        actual = self.sort(term)
        if actual == wanted:
            return term
        return Term(_box(actual), term) if wanted == POLY else Term("%" + _box(wanted), term)
