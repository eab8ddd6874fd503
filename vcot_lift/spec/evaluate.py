"""Deciding specifications on concrete values.

We evaluate Verus's own translation of a clause, so casts, operators and vstd's definitions mean what
Verus makes them mean. There are three answers: whatever is unspecified or too costly stays None.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from vcot_lift.encoding.log import Log
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import Term, conjoin, negate, rewrite, split_implication
from vcot_lift.spec import domains
from vcot_lift.spec.primitives import (
    COLLECTION_TYPES,
    OPERATORS,
    TRANSPARENT,
    VSTD,
    Undecided,
    integer_range,
    vstd_name,
)
from vcot_lift.spec.values import Value, Values, Variant

Bindings = dict[str, Value]
Code = Callable[[Bindings], Value]
Predicate = Callable[[Values], bool | None]

_MAX_STEPS = 40_000
_APPLY = "%%apply%%"
_EQUATED = re.compile(r"\(\s*=\s*\(?\s*(%%apply%%|[^\s()]+)")
_DEFINING = re.compile(r"(?!.*_fuel_to_zero)(internal_.*_definition)?")
_SYMBOLIC_SORTS = ("Type", "Dcr", "Fuel")


class _Exhausted(Exception):
    """One evaluation took too many steps."""


class _Rule(NamedTuple):
    """`symbol(patterns) == body` where `condition` holds."""

    patterns: tuple[Term, ...]
    variables: frozenset[Term]
    condition: Code
    body: Code


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    """Conjunction, where None is either."""
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        result = result and answer
    return result


class Evaluator:
    """The spec functions of one SMT log."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._steps = 0
        self._function = cache(self._new_function)
        self._rules = cache(self._read_rules)
        self._higher_order: dict[str, Callable[..., Values]] = {
            "seq::new": self._new_sequence,
            "seq_lib::filter": self._filter,
        }
        self._equations: dict[str, list[str]] = {}
        for command in log.commands:
            for symbol in set(_EQUATED.findall(command.text)):
                self._equations.setdefault(symbol, []).append(command.text)

    def predicate(self, name: str) -> Predicate:
        """The boolean spec function whose path ends in `name`."""
        symbol = next(symbol for symbol in self._log.declarations if symbol.endswith(f".{name}.?"))
        function, signature = self._function(symbol), self._log.signature(symbol)
        assert signature is not None

        def decide(arguments: Values) -> bool | None:
            self._steps = 0
            with suppress(Undecided, _Exhausted, RecursionError):
                # Verus gives a function without parameters a dummy one.
                return bool(function(*(arguments or (0,) * len(signature.parameters))))
            return None

        return decide

    def _compile(self, term: Term, bound: frozenset[Term]) -> Code:
        op = term.op
        if term in bound:
            return lambda bindings: bindings[op]
        if term.binder:
            return self._quantifier(term, bound)
        if op.isdecimal() or op in ("true", "false"):
            return _Constant(int(op) if op.isdecimal() else op == "true")
        if op == "=>":
            return self._compile(Term("or", negate(term.args[0]), term.args[1]), bound)
        arguments = term.args
        if (name := vstd_name(op)) in VSTD or name in self._higher_order:
            arguments = self._without_types(term)
        codes = [self._compile(argument, bound) for argument in arguments]
        if op in ("and", "or"):
            decisive = op == "or"
            return lambda bindings: _connect(decisive, codes, lambda code: code(bindings))
        if op == "ite":
            condition, then, otherwise = codes
            return lambda bindings: then(bindings) if condition(bindings) else otherwise(bindings)
        function = self._function(op)
        if self._is_symbolic(op) and all(isinstance(code, _Constant) for code in codes):
            return _Constant(function(*(code({}) for code in codes)))
        if len(codes) == 2:
            left, right = codes
            return lambda bindings: function(left(bindings), right(bindings))
        return lambda bindings: function(*[code(bindings) for code in codes])

    def _without_types(self, call: Term) -> tuple[Term, ...]:
        signature = self._log.signature(call.op)
        sorts = signature.parameters if signature else ()
        return call.args[sum(sort in _SYMBOLIC_SORTS for sort in sorts) :]

    def _is_symbolic(self, symbol: str) -> bool:
        """Whether it builds a type, fuel or a closure, which stand for themselves."""
        signature = self._log.signature(symbol)
        return symbol.startswith("%%lambda%%") or bool(signature and signature.result in _SYMBOLIC_SORTS)

    def _new_function(self, symbol: str) -> Callable[..., Value]:
        name = vstd_name(symbol)
        if primitive := OPERATORS.get(symbol) or VSTD.get(name) or self._of_datatype(symbol):
            return primitive
        if symbol.startswith("proj%"):
            return lambda *_: ("?",)  # An associated type, which matches no rule that names a type.
        if self._is_symbolic(symbol):
            return lambda *arguments: (symbol, *arguments)
        if symbol.startswith("tr_bound%"):
            return lambda *_: True
        if symbol.startswith("%%array%%"):
            return lambda *items: items
        if name in self._higher_order:
            return self._higher_order[name]
        defined = cache(lambda *arguments: self._unfold(symbol, arguments))
        if name == "view::view":
            return lambda kind, type_, value: (
                value if type_[0] in COLLECTION_TYPES else defined(kind, type_, value)
            )
        return defined

    def _new_sequence(self, length: int, closure: Value) -> Values:
        return tuple(self._unfold(_APPLY, (closure, position)) for position in range(length))

    def _filter(self, items: Values, closure: Value) -> Values:
        return tuple(item for item in items if self._unfold(_APPLY, (closure, item)))

    def _of_datatype(self, symbol: str) -> Callable[..., Value] | None:
        constructors = self._log.constructors
        owner, _, field = symbol.rpartition("/")
        if symbol in constructors:
            name = _variant(symbol)
            return lambda *fields: Variant(name, fields)
        if symbol.removeprefix("is-") in constructors:
            name = _variant(symbol)
            return lambda value: value.name == name
        if owner not in constructors:
            return None
        name, position = _variant(owner), list(constructors[owner][1]).index(f"{owner}/?{field.lstrip('?')}")

        def access(*arguments: Value) -> Value:
            if arguments[-1].name != name:
                raise Undecided
            return arguments[-1].fields[position]

        return access

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _Exhausted

    def _unfold(self, symbol: str, arguments: Values) -> Value:
        self._step()
        for rule in self._rules(symbol):
            bindings: Bindings = {}
            if _match(rule.patterns, arguments, rule.variables, bindings) and rule.condition(bindings):
                return rule.body(bindings)
        raise Undecided

    def _read_rules(self, symbol: str) -> list[_Rule]:
        rules = []
        for text in self._equations.get(symbol, ()):
            _, axiom = split_implication(read_term(text).args[-1])
            variables = frozenset(axiom.variables)
            if not _DEFINING.fullmatch(axiom.qid):
                continue
            conditions, equation = split_implication(rewrite(axiom.body if variables else axiom, _unboxed))
            if equation.op == "=" and equation.args[0].op == symbol:
                condition, body = (
                    self._compile(t, variables) for t in (conjoin(conditions), equation.args[1])
                )
                rules.append(_Rule(equation.args[0].args, variables, condition, body))
        return rules

    def _quantifier(self, term: Term, bound: frozenset[Term]) -> Code:
        assert term.binder is not None
        bound |= set(term.variables)
        code = self._compile(term.body, bound)
        for (name, sort), guard in reversed(
            list(zip(term.binder.variables, domains.guards(term), strict=True))
        ):
            code = self._bind(name, self._domain(sort, guard, bound), code, decisive=term.op == "exists")
        return code

    def _bind(self, name: str, domain: Code, body: Code, *, decisive: bool) -> Code:
        def quantify(bindings: Bindings) -> bool:
            def instance(value: Value) -> Value:
                self._step()
                return body({**bindings, name: value})

            values, complete = domain(bindings)
            if _connect(decisive, values, instance) == decisive:
                return decisive
            if not complete:
                raise Undecided
            return not decisive

        return quantify

    def _domain(self, sort: str, guard: domains.Guard, bound: frozenset[Term]) -> Code:
        """Code for the values to try, and whether they are all that matter."""
        type_of = self._compile(guard.type, bound) if guard.type else _Constant((sort.upper(),))
        collections = [self._compile(term, bound) for term in guard.members_of]
        lower, upper = (
            [(self._compile(term, bound), offset) for term, offset in side]
            for side in (guard.lower, guard.upper)
        )

        def domain(bindings: Bindings) -> tuple[Iterable[Value], bool]:
            if collections:
                return collections[0](bindings), True
            if (type_ := type_of(bindings)) == ("BOOL",):
                return (False, True), True
            if (limits := integer_range(type_)) is None:
                return (), False
            return domains.integers(
                _tightest(max, limits[0], lower, bindings), _tightest(min, limits[1], upper, bindings)
            )

        return domain


@dataclass(frozen=True)
class _Constant:
    constant: Value

    def __call__(self, _: Bindings) -> Value:
        return self.constant


def _connect(decisive: bool, operands: Iterable[Value], evaluate: Callable[[Value], Value]) -> bool:
    """`or` when True is decisive, else `and`. One decisive operand outweighs any undecided ones."""
    undecided = False
    for operand in operands:
        try:
            if evaluate(operand) == decisive:
                return decisive
        except Undecided:
            undecided = True
    if undecided:
        raise Undecided
    return not decisive


def _tightest(
    choose: Callable[[int, int], int],
    limit: int | None,
    bounds: Sequence[tuple[Code, int]],
    bindings: Bindings,
) -> int | None:
    for code, offset in bounds:
        try:
            bound = code(bindings) + offset
        except Undecided:
            continue
        limit = bound if limit is None else choose(limit, bound)
    return limit


def _match(patterns: Sequence[Term], values: Values, variables: frozenset[Term], bindings: Bindings) -> bool:
    """Bind `variables` so that `patterns` spell `values`. All but variables spell types or closures."""
    if len(patterns) != len(values):
        return False
    for pattern, value in zip(patterns, values, strict=True):
        if pattern in variables:
            bindings[pattern.op] = value
        elif isinstance(value, int):
            if pattern.op != str(value):
                return False
        elif value[:1] != (pattern.op,) or not _match(pattern.args, value[1:], variables, bindings):
            return False
    return True


def _unboxed(term: Term) -> Term:
    if len(term.args) == 1 and TRANSPARENT.fullmatch(term.op):
        return term.args[0]
    return Term(_APPLY, *term.args) if term.op.startswith(_APPLY) else term


def _variant(constructor: str) -> str:
    name = constructor.rpartition("/")[2]
    return "" if name.startswith("tuple%") else name
