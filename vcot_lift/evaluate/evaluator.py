"""Deciding specifications on concrete values.

We evaluate Verus's own translation of a clause, so casts, operators and vstd's definitions mean what
Verus makes them mean. There are three answers: whatever is unspecified or too costly stays None.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from vcot_lift.encoding.theory import DatatypeOp, Equation, Op, Theory, type_name, type_of_sort
from vcot_lift.evaluate import domains
from vcot_lift.evaluate.primitives import PRIMITIVES, integer_limits, is_own_view
from vcot_lift.evaluate.values import Undecided, Value, Values, Variant
from vcot_lift.smt.terms import Term, negate

Bindings = dict[str, Value]
Code = Callable[[Bindings], Value]
Predicate = Callable[[Values], bool | None]

_MAX_STEPS = 40_000


class _Exhausted(Exception):
    """One evaluation took too many steps."""


def all_hold(answers: Iterable[bool | None]) -> bool | None:
    """Conjunction, where None is either."""
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        result = result and answer
    return result


class Evaluator:
    def __init__(self, theory: Theory) -> None:
        self._theory = theory
        self._steps = 0
        self._function = cache(self._new_function)
        self._rules = cache(self._compile_equations)

    def predicate(self, name: str) -> Predicate:
        """The boolean spec function whose path ends in `name`."""
        symbol, arity = self._theory.spec_function(name)
        function = self._function(symbol)

        def decide(arguments: Values) -> bool | None:
            self._steps = 0
            with suppress(Undecided, _Exhausted, RecursionError):
                return bool(function(*(arguments or (0,) * arity)))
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
        codes = [self._compile(argument, bound) for argument in term.args]
        if op in ("and", "or"):
            decisive = op == "or"
            return lambda bindings: _connect(decisive, codes, lambda code: code(bindings))
        if op == "ite":
            condition, then, otherwise = codes
            return lambda bindings: then(bindings) if condition(bindings) else otherwise(bindings)
        function = self._function(op)
        if self._theory.is_symbolic(op) and all(isinstance(code, _Constant) for code in codes):
            return _Constant(function(*(code({}) for code in codes)))
        if len(codes) == 2:
            left, right = codes
            return lambda bindings: function(left(bindings), right(bindings))
        return lambda bindings: function(*[code(bindings) for code in codes])

    def _new_function(self, symbol: str) -> Callable[..., Value]:
        if symbol in PRIMITIVES:
            return PRIMITIVES[symbol]
        if of_datatype := self._theory.datatype_op(symbol):
            return _of_datatype(of_datatype)
        if self._theory.is_symbolic(symbol):
            return lambda *arguments: (symbol, *arguments)
        defined = cache(lambda *arguments: self._unfold(symbol, arguments))
        match symbol:
            case Op.TABULATE:
                return lambda length, item: tuple(self._unfold(Op.APPLY, (item, n)) for n in range(length))
            case Op.FILTER:
                return lambda items, test: tuple(x for x in items if self._unfold(Op.APPLY, (test, x)))
            case Op.VIEW:
                return lambda kind, type_, value: value if is_own_view(type_) else defined(kind, type_, value)
        return defined

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _Exhausted

    def _unfold(self, symbol: str, arguments: Values) -> Value:
        self._step()
        for (variables, patterns, *_), condition, body in self._rules(symbol):
            bindings: Bindings = {}
            if _match(patterns, arguments, variables, bindings) and condition(bindings):
                return body(bindings)
        raise Undecided

    def _compile_equations(self, symbol: str) -> list[tuple[Equation, Code, Code]]:
        return [
            (each, self._compile(each.condition, each.variables), self._compile(each.body, each.variables))
            for each in self._theory.equations(symbol)
        ]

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
        type_of = self._compile(guard.type or type_of_sort(sort), bound)
        collections = [self._compile(term, bound) for term in guard.members_of]
        lower, upper = (
            [(self._compile(term, bound), offset) for term, offset in side]
            for side in (guard.lower, guard.upper)
        )

        def domain(bindings: Bindings) -> tuple[Iterable[Value], bool]:
            if collections:
                return collections[0](bindings), True
            if (limits := integer_limits(type_ := type_of(bindings))) is None:
                return ((False, True), True) if type_name(*type_) == "bool" else ((), False)
            return domains.integers(
                _tightest(max, limits[0], lower, bindings), _tightest(min, limits[1], upper, bindings)
            )

        return domain


@dataclass(frozen=True)
class _Constant:
    constant: Value

    def __call__(self, _: Bindings) -> Value:
        return self.constant


def _of_datatype(op: DatatypeOp) -> Callable[..., Value]:
    def access(*arguments: Value) -> Value:
        if arguments[-1].name != op.variant:
            raise Undecided
        return arguments[-1].fields[op.position]

    if op.is_test:
        return lambda value: value.name == op.variant
    return access if op.position is not None else lambda *fields: Variant(op.variant, fields)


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
