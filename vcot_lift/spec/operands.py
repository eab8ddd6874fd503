"""The typed expressions that clause templates are filled with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations, product

from vcot_lift.evaluate.values import Value, Values
from vcot_lift.spec.generate import literal_values
from vcot_lift.spec.mutants import without_proof
from vcot_lift.spec.search import Examples
from vcot_lift.spec.target import Formal
from vcot_lift.spec.types import BOOL, CHAR, Adt, Collection, Scalar, ValueType, bare, is_integer, through
from vcot_lift.spec.values import fits, to_rust
from vcot_lift.verus.syntax.lexer import tokenize

_LENGTH = Scalar("nat", 0, 2**64 - 1)
_MOST_LITERALS = 4
_MOST_APPLICATIONS = 6
_MOST_FITS = 3
_DEEPEST = 2


@dataclass(frozen=True)
class Operand:
    """A scalar or the view of a collection, which means something where `guard` holds."""

    text: str
    type: ValueType
    value: Callable[[Values], Value]
    """From a call's inputs and outputs. Where there is none, a `LookupError`."""
    guard: str = ""

    @property
    def element(self) -> ValueType:
        assert isinstance(self.type, Collection)
        return self.type.element

    @property
    def length(self) -> str:
        return f"{self.text}.len()"

    @property
    def size(self) -> Operand:
        return replace(self, text=self.length, type=_LENGTH, value=lambda call: len(self.value(call)))

    @property
    def first(self) -> Operand:
        return replace(self, text=self.at("0"), type=self.element, value=lambda call: self.value(call)[0])

    def at(self, index: str = "i") -> str:
        return f"{self.text}[{index}]"

    def trigger(self, index: str = "i") -> str:
        return f"(#[trigger] {self.at(index)})"

    def guarded(self, clause: str) -> str:
        return f"{self.guard} ==> ({clause})" if self.guard else clause


class Grammar:
    """What a function's clauses can speak of: its variables, its literals and the file's spec functions."""

    def __init__(self, examples: Examples) -> None:
        self._target = target = examples.target
        self.calls = [input_ + output for input_, output in examples.calls]
        self.options: list[str] = []
        terms = [list(self._of_variable(v, n)) for n, v in enumerate([*target.inputs, *target.outputs])]
        inputs = [term for group in terms[: len(target.inputs)] for term in group if not term.guard]
        self.outputs = [term for group in terms[len(target.inputs) :] for term in group]
        self.sequences = [term for term in inputs if isinstance(term.type, Collection)]
        self.scalars = [term for term in inputs if isinstance(term.type, Scalar)]
        self.numbers = [s for s in self.scalars if is_integer(s.type)] + [
            items.size for items in self.sequences
        ]
        literals = (
            value for token in tokenize(without_proof(target.body)) for value in literal_values(token)
        )
        self._literals = sorted(set(literals), reverse=True)[:_MOST_LITERALS]
        self._functions = [
            function
            for function in target.source.functions
            if function.mode == "spec" and function.container is None and not function.generics
            if function.module == target.function.module
        ]

    def _of_variable(self, variable: Formal, position: int) -> Iterator[Operand]:
        is_reference = variable.mutable and isinstance(variable.type, Scalar)
        term = Operand("*" * is_reference + variable.written, variable.type, lambda call: call[position])
        return self._parts(term, 0, variable.is_output)

    def _parts(self, term: Operand, depth: int, is_output: bool) -> Iterator[Operand]:
        type_, text = through(term.type, term.text)
        if not isinstance(type_, Adt):
            yield replace(term, text=text + "@" * isinstance(type_, Collection), type=type_)
            return
        self.options += [text] * (is_output and type_.name == "Option" and not term.guard)
        for variant, fields in type_.variants.items() if depth < _DEEPEST else ():
            guard = " && ".join(filter(None, [term.guard, f"{text} is {variant}" * type_.is_enum]))
            for position, (name, inner) in enumerate(fields.items()):
                field = f"{text}->{variant}_{name}" if type_.is_enum else f"{text}.{name}"
                yield from self._parts(
                    Operand(field, inner, _field(term, variant, position), guard), depth + 1, is_output
                )

    def fresh(self, name: str) -> str:
        return self.fresh(f"{name}_") if any(v.name == name for v in self._target.inputs) else name

    def like(self, term: Operand) -> list[Operand]:
        """The other inputs whose views have the type of this one's."""
        if isinstance(term.type, Collection):
            return [other for other in self.sequences if other.element == term.element and other is not term]
        return [other for other in self.scalars if other.type == term.type and other is not term]

    def operands(self, type_: ValueType) -> list[str]:
        """The inputs and the literals of a scalar type."""
        if not isinstance(type_, Scalar) or type_ == BOOL:
            return []
        literals = [
            value for value in self._literals if fits(type_, value) and (type_ != CHAR or 31 < value < 127)
        ]
        return [s.text for s in self.scalars if s.type == type_] + [
            to_rust(type_, value) for value in literals
        ]

    def tests(self, type_: ValueType) -> list[str]:
        """Conditions on one scalar, which takes the place of `{}`."""
        tests = ["{}", "!{}"] if type_ == BOOL else []
        for operand in self.operands(type_):
            orders = ("==", "!=", "<", "<=", ">", ">=") if is_integer(type_) else ("==", "!=")
            tests += [f"{{}} {order} {operand.replace('{', '{{').replace('}', '}}')}" for order in orders]
            if is_integer(type_) and operand not in ("0", "1"):
                tests += [f"{{}} % {operand} {order} 0" for order in ("==", "!=")]
        return self.predicates(type_) + tests

    def predicates(self, type_: ValueType) -> list[str]:
        """Those `tests` that are spec functions of the file."""
        unary = [f for f in self._functions if f.return_type == "bool" and len(f.parameters) == 1]
        return [f"{f.name}({{}})" for f in unary if f.parameters[0].type == type_.rust]

    def applications(self, result: ValueType, index: str | None = None) -> Iterator[str]:
        """Calls of spec functions that could equal a `result`, on the inputs or else on `index`."""
        for function in self._functions:
            if _stands_for(function.return_type or "", result):
                choices = [self._arguments(parameter.type, index) for parameter in function.parameters]
                distinct = (chosen for chosen in product(*choices) if len(set(chosen)) == len(chosen))
                yield from (f"{function.name}({', '.join(c)})" for c in islice(distinct, _MOST_APPLICATIONS))

    def _arguments(self, written: str, index: str | None) -> list[str]:
        if written in ("int", "nat"):
            return [f"{name} as {written}" for name in ([index] if index else [n.text for n in self.numbers])]
        elements = [items.at(index) for items in self.sequences if index and items.element.rust == written]
        return elements + [
            term.text for term in [*self.scalars, *self.sequences] if _stands_for(written, term.type)
        ]


def _stands_for(written: str, type_: ValueType) -> bool:
    """Whether a spec function's type is that of the view of `type_`."""
    if isinstance(type_ := bare(type_), Collection):
        return "".join(written.split()) == f"Seq<{type_.element.rust}>"
    return written == type_.rust or (is_integer(type_) and written in ("int", "nat"))


def _field(record: Operand, variant: str, position: int) -> Callable[[Values], Value]:
    def value(call: Values) -> Value:
        if (whole := record.value(call)).name != variant:
            raise LookupError(variant)
        return whole.fields[position]

    return value


def fitted(output: Operand, numbers: Sequence[Operand], calls: Sequence[Values]) -> Iterator[str]:
    """Expressions `a * x + b` that give `output` on all calls. `x` is a number, or two of them combined."""
    observed = []
    for call in calls:
        with suppress(LookupError):
            observed.append((call, output.value(call)))
    if len(constant := {value for _, value in observed}) == 1:
        yield str(*constant)
        return
    columns = {number.text: [number.value(call) for call, _ in observed] for number in numbers}
    for (left, xs), (right, ys) in permutations(list(columns.items()), 2):
        for sign, combine in (("-", int.__sub__), ("+", int.__add__), ("*", int.__mul__)):
            if sign == "-" or f"{right} {sign} {left}" not in columns:
                columns[f"{left} {sign} {right}"] = list(map(combine, xs, ys))
    lines = []
    for text, xs in columns.items():
        if line := _line(set(zip(xs, (value for _, value in observed), strict=True))):
            slope, offset = line
            scaled = text if slope == 1 else f"{slope} * ({text})" if " " in text else f"{slope} * {text}"
            lines.append(f"{scaled} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else scaled)
    yield from sorted(lines, key=len)[:_MOST_FITS]


def _line(points: set[tuple[int, int]]) -> tuple[int, int] | None:
    """The whole slope and offset of a line through three or more points."""
    if len(points) < 3 or (first := min(points))[0] == (last := max(points))[0]:
        return None
    slope = (last[1] - first[1]) // (last[0] - first[0])
    offset = first[1] - slope * first[0]
    return (slope, offset) if all(slope * x + offset == y for x, y in points) else None
