"""Print a plain, named term as the Verus that a person would write: logic and arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count

from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import applied, closure
from vcot_lift.encoding.log import Log
from vcot_lift.encoding.sst import Sst
from vcot_lift.encoding.symbols import (
    ARITHMETIC,
    BITWISE,
    CASTS,
    CONST_GENERIC,
    EXTENSIONALLY_EQUAL,
    HAS_TYPE,
    LIMITS,
    RANGES,
    is_closure,
    is_constructor,
    is_function_box,
    source_name,
)
from vcot_lift.encoding.types import BOOL, INT, NAT, UNKNOWN, Type, bare_type, integer_type, is_lower_limit
from vcot_lift.render.applications import Applications
from vcot_lift.render.expression import (
    LITERAL,
    Expression,
    Precedence,
    Unwritable,
    bare,
    ends_in_cast,
    infix,
    is_integer,
)
from vcot_lift.render.paths import Paths
from vcot_lift.smt.terms import Term, conjoin, conjuncts, implies, split_implication, subterms

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!="}
_RELATIONS = {"=": "==", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_MAXIMA = {str(2**bits - 1): f"u{bits}" for bits in (32, 64, 128)} | {
    str(2 ** (bits - 1) - 1): f"i{bits}" for bits in (32, 64, 128)
}
_MINIMA = {str(2 ** (bits - 1)): f"i{bits}" for bits in (32, 64, 128)}


class Printer:
    """`lookup` gives the expression for a program value. `taken` says whether a name is in use."""

    def __init__(
        self,
        log: Log,
        sst: Sst,
        paths: Paths,
        lookup: Callable[[Term], Expression | None],
        taken: Callable[[str], bool],
    ) -> None:
        self._log, self._paths, self._lookup, self._taken = log, paths, lookup, taken
        self.applications = Applications(log, sst, paths, self.expression)
        self._bound: dict[Term, Expression] = {}
        self._closures_open = 0
        self._triggers: list[Term] = []

    def formula(self, term: Term) -> str:
        return self.expression(term).value().text

    def expression(self, term: Term, wanted: Type = UNKNOWN) -> Expression:
        """`wanted` is the type that the context expects, which a closure's parameters are taken from."""
        while is_function_box(term.op):
            term = term.args[0]
        if is_closure(term):
            return self._closure(term, wanted)
        # Verus tells closures apart by their text, so one that applies another must keep the application.
        if not self._closures_open and (value := applied(term, self._log)):
            return self.expression(Boxes(self._log, {}).plain(value))
        if term in self._triggers:
            self._triggers.remove(term)
            marked = self.expression(term)
            return Expression(
                f"#[trigger] {marked.at_least(Precedence.POSTFIX)}", marked.type, Precedence.PREFIX
            )
        known = self._bound.get(term) or self._lookup(term)
        return (
            known or self._logic(term) or self._arithmetic(term) or self.applications.expression(term, wanted)
        )

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Variables bound inside are forgotten at the end, and their names are free again."""
        outer = dict(self._bound)
        yield
        self._bound = outer

    def has_name(self, term: Term) -> bool:
        return term in self._bound

    def define(self, term: Term, wanted: str, type_: Type) -> str:
        """Print `term` as a new variable from now on, and return its name."""
        self._bound[term] = Expression(self._fresh(wanted, type_), type_)
        return self._bound[term].text

    def bind(self, quantifier: Term) -> tuple[list[str], str, Term]:
        """Name a quantifier's variables. Returns the names, `|x: T|` with any trigger, and the body."""
        assert quantifier.binder is not None
        types = {t.args[0]: bare_type(t.args[1]) for t in subterms(quantifier.body) if t.op == HAS_TYPE}
        native = {
            Term(name): {"Int": INT, "Bool": BOOL}.get(sort, UNKNOWN)
            for name, sort in quantifier.binder.variables
        }
        header = self._declare({variable: types.get(variable, type_) for variable, type_ in native.items()})
        body = _untyped(quantifier)
        trigger = tuple(dict.fromkeys(quantifier.patterns[0].args)) if quantifier.patterns else ()
        if not body.quantified and set(subterms(body)).issuperset(trigger):
            self._triggers += trigger
        elif trigger:
            header += f" #![trigger {', '.join(self.expression(term).text for term in trigger)}]"
        return [self._bound[variable].text for variable in native], header, body

    def _closure(self, term: Term, wanted: Type) -> Expression:
        function, signature = closure(term, self._log), bare(wanted)
        if function is None or signature.name != "spec_fn":
            raise Unwritable
        with self.scope():
            header = self._declare(dict(zip(function.variables, signature.args, strict=False)))
            self._closures_open += 1
            plain = Boxes(self._log, {}).plain(function.body)
            body = self.expression(plain, signature.args[-1]).typed(signature.args[-1])
            self._closures_open -= 1
            return Expression(f"{header} {body.text}", signature, Precedence.OPEN)

    def _declare(self, types: dict[Term, Type]) -> str:
        for variable, type_ in types.items():
            self.define(variable, source_name(variable.op), type_)
        return (
            "|" + ", ".join(f"{self._bound[v].text}: {self._paths.type(t)}" for v, t in types.items()) + "|"
        )

    def _fresh(self, wanted: str, type_: Type) -> str:
        used = {variable.text for variable in self._bound.values()}
        usual = ("k", "j", "m", "p") if is_integer(type_) else ("x", "y", "z")
        names = chain([wanted], usual if len(wanted) == 1 else (), (f"{wanted}{n}" for n in count(2)))
        return next(name for name in names if name not in used and name != "self" and not self._taken(name))

    def _value(self, term: Term) -> Expression:
        return self.expression(term).value()

    def _logic(self, term: Term) -> Expression | None:
        args = term.args
        match term.op:
            case "true" | "false":
                return Expression(term.op, BOOL)
            case "not" if args[0].op in _OPPOSITES:
                return self._comparison(_OPPOSITES[args[0].op], *args[0].args)
            case "not":
                return Expression(
                    "!" + self._value(args[0]).at_least(Precedence.PREFIX), BOOL, Precedence.PREFIX
                )
            case "and":
                return self._joined(
                    self._chains([part for part in conjuncts(term) if part.op != HAS_TYPE]),
                    "&&",
                    Precedence.AND,
                )
            case "or":
                return self._joined([self._value(arg) for arg in args], "||", Precedence.OR)
            case "=>":
                return infix(self._value(args[0]), "==>", self._value(args[1]), BOOL, Precedence.IMPLIES)
            case "=" | "<" | "<=" | ">" | ">=":
                return self._comparison(_RELATIONS[term.op], *args)
            case op if op == EXTENSIONALLY_EQUAL:
                return self._comparison("=~~=" if args[0].op == "true" else "=~=", *args[2:])
            case "ite":
                return self._conditional(*args)
            case "forall" | "exists":
                with self.scope():
                    _, header, body = self.bind(term)
                    return Expression(f"{term.op}{header} {self.formula(body)}", BOOL, Precedence.OPEN)
        return None

    def _joined(self, parts: list[Expression], operator: str, precedence: Precedence) -> Expression:
        first, *others = parts
        for other in others:
            first = infix(first, operator, other, BOOL, precedence)
        return first

    def _chains(self, parts: list[Term]) -> list[Expression]:
        """`a <= b && b < c` is `a <= b < c`."""
        printed: list[Expression] = []
        for previous, part in zip([None, *parts], parts, strict=False):
            if previous and {previous.op, part.op} <= {"<", "<=", "="} and previous.args[1] is part.args[0]:
                middle = self._value(part.args[0])
                if is_integer(middle.type) and (part.op != "<" or not ends_in_cast(middle.text)):
                    last = self._value(part.args[1]).at_least(Precedence.SUM)
                    printed[-1] = replace(
                        printed[-1], text=f"{printed[-1].text} {_RELATIONS[part.op]} {last}"
                    )
                    continue
            printed.append(self._value(part))
        return printed

    def _comparison(self, operator: str, *operands: Term) -> Expression:
        if is_constructor(operands[0].op):  # `Some(i + 1)` takes the type of its number from the other side
            right = self.expression(operands[1])
            left = self.expression(operands[0], right.type)
        else:
            left = self.expression(operands[0])
            right = self.expression(operands[1], left.type)
        if left.type != right.type or operator[0] in "<>":
            left, right = left.value(), right.value()
        if "char" in (left.type.name, right.type.name):
            left, right = left.converted(Type("char")), right.converted(Type("char"))
        return infix(left, operator, right, BOOL, Precedence.COMPARISON)

    def _conditional(self, condition: Term, *branches: Term) -> Expression:
        test = self.formula(condition)
        then, otherwise = map(self._value, branches)
        types = {then.type, otherwise.type} - {LITERAL}
        type_ = INT if not types or (len(types) > 1 and all(map(is_integer, types))) else min(types)
        then = then if types else then.typed(INT)
        rest = otherwise.converted(type_).text
        rest = rest if rest.startswith("if ") else f"{{ {rest} }}"
        return Expression(f"if {test} {{ {then.converted(type_).text} }} else {rest}", type_, Precedence.OPEN)

    def _arithmetic(self, term: Term) -> Expression | None:
        op, args = term.op, term.args
        if op.isdigit():
            return (
                _limit(_MAXIMA[op], "MAX") if op in _MAXIMA else Expression(self._paths.literal(op), LITERAL)
            )
        if op in LIMITS:
            limit = _limit(integer_type(term).name, "MIN" if is_lower_limit(term) else "MAX")
            return limit if is_lower_limit(term) else infix(limit, "+", Expression("1"), INT, Precedence.SUM)
        if op in RANGES:
            name = integer_type(term).name
            value = self._value(args[1]).at_least(Precedence.SUM)
            return Expression(
                f"{name + '::MIN' if name[0] == 'i' else 0} <= {value} <= {name}::MAX",
                BOOL,
                Precedence.COMPARISON,
            )
        if op in CASTS:
            return self._cast(term)
        if op in ARITHMETIC:
            return self._operation(ARITHMETIC[op], args)
        if op == CONST_GENERIC:
            return Expression(bare_type(args[0]).name, Type("usize"))
        return None

    def _cast(self, term: Term) -> Expression:
        operand = term.args[-1]
        type_ = integer_type(term)
        if (operator := BITWISE.get(operand.op)) is None:
            return self._value(operand).converted(type_)
        left, right = self._value(operand.args[0]).typed(type_), self._value(operand.args[-1])
        if operator == "!":
            return Expression("!" + left.at_least(Precedence.POSTFIX), type_, Precedence.PREFIX)
        right = right if operator in ("<<", ">>") else right.converted(type_)
        return infix(left, operator, right, type_, Precedence.BITWISE)

    def _operation(self, operator: str, args: tuple[Term, ...]) -> Expression:
        if operator == "-" and (len(args) == 1 or args[0].op == "0"):
            if signed := _MINIMA.get(args[-1].op):
                return _limit(signed, "MIN")
            negated = self._value(args[-1])
            type_ = LITERAL if negated.type == LITERAL else INT
            return Expression("-" + negated.at_least(Precedence.POSTFIX), type_, Precedence.PREFIX)
        if operator == "-" and args[0].op in LIMITS and not is_lower_limit(args[0]) and args[1].op == "1":
            return _limit(integer_type(args[0]).name, "MAX")
        left, *others = map(self._value, args)
        for right in others:
            left = _apply(left, operator, right)
        return left


def _apply(left: Expression, operator: str, right: Expression) -> Expression:
    """Verus adds and multiplies any two integers, giving `int` or `nat`, but divides only like by like."""
    types = {left.type, right.type} - {LITERAL}
    precedence = Precedence.SUM if operator in "+-" else Precedence.PRODUCT
    if operator in "+-*":
        return infix(left, operator, right, NAT if types <= {NAT} and operator != "-" else INT, precedence)
    type_ = types.pop() if len(types) == 1 else INT
    result = INT if operator == "/" and type_.name.startswith("i") else type_
    first = left.typed(type_) if right.type == LITERAL else left.converted(type_)
    return infix(first, operator, right.converted(type_), result, precedence)


def _limit(type_name: str, which: str) -> Expression:
    return Expression(f"{type_name}::{which}", Type(type_name))


def _untyped(quantifier: Term) -> Term:
    """A quantifier's body without the conditions that its variables' types stand for."""
    if quantifier.op == "exists":
        return conjoin(part for part in conjuncts(quantifier.body) if part.op != HAS_TYPE)
    premises, conclusion = split_implication(quantifier.body)
    return implies((premise for premise in premises if premise.op != HAS_TYPE), conclusion)
