"""The questions that we put to Verus about a function, as spec functions and lemmas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from vcot_lift.spec.edits import Edit, edited
from vcot_lift.spec.target import Target, Variable, Variables
from vcot_lift.spec.types import BOOL, Collection, Record, Scalar, Type, parts, through
from vcot_lift.spec.values import Value, Values
from vcot_lift.verus.cursor import Cursor
from vcot_lift.verus.lexer import Group, Node, token_tree

MODULE = "vcot_probes"
TIGHT = "vcot_tight"
_FUEL = 10


def in_module(target: Target, pieces: Sequence[str]) -> str:
    """The file with `pieces` in a child of the function's module, which sees all that the function sees."""
    end = target.enclosing.end
    module = "\n".join(["", f"mod {MODULE} {{ use super::*;", *pieces, "}", ""])
    return edited(target.source.text, [(end, end, module)])


def local(variable: Variable, suffix: str = "") -> str:
    """What a probe calls the variable."""
    name = "vcot_self" if variable.name == "self" else variable.name
    return (f"vcot_final_{name}" if variable.mutable and variable.is_output else name) + suffix


def parameters(variables: Sequence[Variable], suffix: str = "") -> list[str]:
    return [f"{local(v, suffix)}: {'&' * v.mutable}{v.type.rust}" for v in variables]


def contents(variable: Variable, suffix: str = "") -> tuple[Type, str]:
    """The type and the expression of what a probe's parameter holds, behind any pointers."""
    name = local(variable, suffix)
    is_reference = variable.mutable and not isinstance(variable.type, Collection)
    return through(variable.type, f"(*{name})" if is_reference else name)


def definition(target: Target, name: str, clause: str, *, post: bool) -> str:
    """The clause as a spec function of the inputs, and of the outputs if it is a postcondition."""
    variables = [*target.inputs, *(target.outputs if post else ())]
    return f"spec fn {name}({', '.join(parameters(variables))}) -> bool {{\n{_restated(target, clause, post)}\n}}"


def lemma(
    name: str, signature: Sequence[str], given: Sequence[str], goals: Sequence[str], body: str = ""
) -> str:
    requires = "".join(f"    {condition},\n" for condition in given or ["true"])
    ensures = "".join(f"    {goal},\n" for goal in goals or ["true"])
    header = f"#[verifier::rlimit(2)] proof fn {name}({', '.join(signature)})"
    return f"{header}\nrequires\n{requires}ensures\n{ensures}{{ {body} }}"


def claim(
    target: Target, name: str, input_: Values, output: Values | None = None, *, holds: bool = True
) -> str:
    """A lemma: the precondition holds of `input_` (or does not), and the postcondition of `output`."""
    variables = [*target.inputs, *(() if output is None else target.outputs)]
    pairs = zip(variables, (*input_, *(output or ())), strict=True)
    given = [fact for variable, value in pairs for fact in _pinned(*contents(variable), value)]
    # Written out, not called, so that Verus compares collections as it would in the function's `ensures`.
    goals = [_restated(target, clause, post=False) for clause in target.requires]
    if output is not None:
        goals += [_restated(target, clause, post=True) for clause in target.ensures]
    goals = goals if holds else [f"!({' && '.join(goals)})"]
    return lemma(name, parameters(variables), given, goals, _revelations(target, _FUEL))


def _pinned(type_: Type, expression: str, value: Value) -> Iterator[str]:
    match type_:
        case Scalar():
            yield (
                f"{expression} == {str(value).lower()}"
                if type_ == BOOL
                else f"{expression} as int == {value}int"
            )
        case Collection():
            yield f"{expression}@.len() == {len(value)}"
            for position, item in enumerate(value):
                yield from _pinned(*through(type_.element, f"{expression}@[{position}]"), item)
        case Record():
            test, fields = list(parts(type_, expression))[list(type_.variants).index(value.name)]
            yield test
            for field, item in zip(fields, value.fields, strict=True):
                yield from _pinned(*field, item)


def _revelations(target: Target, fuel: int) -> str:
    """Statements that let the solver unfold the recursive and opaque functions that it may."""
    module, statements = target.function.module, []
    for function in target.source.functions:
        visible = function.container is None and function.module == module[: len(function.module)]
        if function.mode == "spec" and function.braces and visible:
            depth = fuel if any(clause.keyword == "decreases" for clause in function.clauses) else 1
            statements.append(
                f"reveal_with_fuel({'::'.join(['crate', *function.module, function.name])}, {depth});"
            )
    if fuel > 1 and "filter" in target.source.identifiers:
        statements.append(f"reveal_with_fuel(vstd::seq::Seq::filter, {fuel});")
    return " ".join(statements)


class TwoOutputs:
    """One valid input with two outputs that the postcondition accepts, as the premise of a lemma."""

    SUFFIXES = ("_vcot_1", "_vcot_2")

    def __init__(self, target: Target, pre: Sequence[str], post: Sequence[str]) -> None:
        self._target = target
        self.signature = parameters(target.inputs)
        self.valid = [f"{name}({self._arguments(())})" for name in pre]
        self.accepted = []
        for suffix in self.SUFFIXES:
            self.signature += parameters(target.outputs, suffix)
            self.accepted += [f"{name}({self._arguments(target.outputs, suffix)})" for name in post]
        # An arbitrary index for each depth of nesting says "at every index" without a quantifier.
        self.indices: list[str] = []
        first, second = ([contents(v, suffix) for v in target.outputs] for suffix in self.SUFFIXES)
        self.same = (
            " && ".join(self._same(a[0], a[1], b[1], ()) for a, b in zip(first, second, strict=True))
            or "true"
        )
        self.signature += [f"{index}: int" for index in self.indices]

    def _arguments(self, outputs: Sequence[Variable], suffix: str = "", *more: str) -> str:
        return ", ".join([*map(local, self._target.inputs), *(local(v, suffix) for v in outputs), *more])

    def _same(self, type_: Type, left: str, right: str, inside: tuple[Type, ...]) -> str:
        if isinstance(type_, Collection):
            index = f"vcot_index_{sum(isinstance(outer, Collection) for outer in inside)}"
            self.indices += [index] * (index not in self.indices)
            (element, first), (_, second) = (
                through(type_.element, f"{side}@[{index}]") for side in (left, right)
            )
            items = self._same(element, first, second, (*inside, type_))
            return f"({left}@.len() == {right}@.len() && (0 <= {index} < {left}@.len() ==> {items}))"
        if not isinstance(type_, Record) or type_ in inside:
            return f"{left} == {right}"
        cases = []
        for (test, fields), (other_test, others) in zip(parts(type_, left), parts(type_, right), strict=True):
            same = [
                self._same(a[0], a[1], b[1], (*inside, type_)) for a, b in zip(fields, others, strict=True)
            ]
            cases.append(f"({test} ==> {' && '.join([other_test, *same])})")
        return f"({' && '.join(cases)})"

    def tightness(self) -> dict[str, str]:
        """The lemma that the outputs are the same, and what it calls.

        The author's triggers suit the author's proof. So each `forall` over an index is also
        mentioned at the index that we compare, as the value of a parameter that means nothing.
        """
        target, pieces, hints = self._target, {}, []
        variables = parameters([*target.inputs, *target.outputs])
        for number, (index, body) in enumerate(
            i for clause in target.ensures for i in _over_an_index(clause)
        ):
            name, signature = f"vcot_instance_{number}", ", ".join([*variables, f"{index}: int"])
            if self.indices and index not in map(local, [*target.inputs, *target.outputs]):
                pieces[name] = f"spec fn {name}({signature}) -> bool {{\n{_restated(target, body, True)}\n}}"
                hints += [
                    f"{name}({self._arguments(target.outputs, s, self.indices[0])})" for s in self.SUFFIXES
                ]
        signature_ = [*self.signature, *(f"vcot_hint_{n}: bool" for n in range(len(hints)))]
        given = [*self.valid, *self.accepted, *(f"vcot_hint_{n} == {hint}" for n, hint in enumerate(hints))]
        return pieces | {TIGHT: lemma(TIGHT, signature_, given, [self.same], _revelations(target, 1))}


def _over_an_index(clause: str) -> Iterator[tuple[str, str]]:
    """The variable and the body, without triggers, if the clause is `forall|i: int| body`."""
    nodes = token_tree(clause)
    match [node.text for node in nodes[:7]]:
        case ["forall", "|", index, ":", "int", "|", _]:
            yield index, edited(clause, [(0, nodes[5].end, ""), *_attributes(nodes[6:])])


def _attributes(nodes: Sequence[Node]) -> Iterator[Edit]:
    """Edits that remove the attributes of a quantifier's body, up to any inner quantifier."""
    at = Cursor(nodes)
    while at and at.peek() not in ("forall", "exists", "choose"):
        first = at.index
        at.skip_attributes()
        if at.index > first:
            yield nodes[first].start, at.end, ""
        elif isinstance(node := at.take(), Group):
            yield from _attributes(node.children)


def _restated(target: Target, clause: str, post: bool) -> str:
    """The clause in parentheses, about a probe's parameters."""
    names = {v.name: local(v) for v in (*target.inputs, *(target.outputs if post else ()))}
    names |= {"Self": target.owner.rust.replace("<", "::<", 1)} if target.owner else {}
    return f"({edited(clause, _renamings(token_tree(clause), names, target.inputs, target.outputs))})"


def _renamings(
    nodes: Sequence[Node], names: dict[str, str], old: Variables, new: Variables
) -> Iterator[Edit]:
    for index, node in enumerate(nodes):
        before = nodes[index - 1].text if index else ""
        match nodes[index : index + 2]:
            case [state, Group("(", [name]) as argument] if state.text in ("old", "final") and before != ".":
                for variable in old if state.text == "old" else new:
                    if variable.mutable and variable.name == name.text:
                        yield state.start, argument.end, local(variable)
        if isinstance(node, Group):
            yield from _renamings(node.children, names, old, new)
        elif node.text in names and before not in (".", "->", "::"):
            yield node.start, node.end, names[node.text]
