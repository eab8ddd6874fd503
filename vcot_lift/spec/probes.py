"""The questions that we put to Verus about a function, as spec functions and lemmas."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.evaluate.values import Value, Values
from vcot_lift.spec.target import Formal, Formals, SpecTarget, header, is_nameable, qualified_name
from vcot_lift.spec.types import BOOL, Adt, Collection, Scalar, ValueType, parts, through
from vcot_lift.verus.syntax.lexer import Group, Node, token_tree

MODULE = "vcot_probes"
_FUEL = 10


def in_module(target: SpecTarget, additions: Mapping[str, str]) -> Patch:
    """The file with `additions` in a child of the function's module, which sees all that it sees."""
    end = target.enclosing.end
    items = [Splice(end, end, f"{text}\n", name) for name, text in additions.items()]
    module = [Splice(end, end, f"\nmod {MODULE} {{ use super::*;\n"), *items, Splice(end, end, "}\n")]
    return Patch(target.source.text, [*module, *target.exposure])


def local(variable: Formal, suffix: str = "") -> str:
    """What a probe calls the variable."""
    # Verus passes the `#` of a raw name on to Z3, which cannot read it.
    name = "vcot_self" if variable.name == "self" else variable.name.replace("r#", "vcot_raw_")
    return (f"vcot_final_{name}" if variable.mutable and variable.is_output else name) + suffix


def parameters(variables: Sequence[Formal], suffix: str = "") -> list[str]:
    return [f"{local(v, suffix)}: {'&' * v.mutable}{v.type.rust}" for v in variables]


def contents(variable: Formal, suffix: str = "") -> tuple[ValueType, str]:
    """The type and the expression of what a probe's parameter holds, behind any pointers."""
    name = local(variable, suffix)
    is_reference = variable.mutable and not isinstance(variable.type, Collection)
    return through(variable.type, f"(*{name})" if is_reference else name)


def definition(target: SpecTarget, name: str, clause: str, *, post: bool, more: Sequence[str] = ()) -> str:
    """The clause as a spec function of the inputs, of the outputs if it is a postcondition, and of `more`."""
    signature = [*parameters(target.inputs), *parameters(target.outputs if post else ()), *more]
    return f"spec fn {name}({', '.join(signature)}) -> bool {{\n{_restated(target, clause, post)}\n}}"


def lemma(
    name: str, signature: Sequence[str], given: Sequence[str], goals: Sequence[str], body: str = ""
) -> str:
    requires = "".join(f"    {condition},\n" for condition in given or ["true"])
    ensures = "".join(f"    {goal},\n" for goal in goals or ["true"])
    header = f"#[verifier::rlimit(2)] proof fn {name}({', '.join(signature)})"
    return f"{header}\nrequires\n{requires}ensures\n{ensures}{{ {body} }}"


def claim(
    target: SpecTarget, name: str, input_: Values, output: Values | None = None, *, holds: bool = True
) -> str:
    """A lemma: the precondition holds of `input_` (or does not), and the postcondition of `output`."""
    variables = [*target.inputs, *(() if output is None else target.outputs)]
    signature = parameters(variables)
    given: list[str] = []
    for variable, value in zip(variables, (*input_, *(output or ())), strict=True):
        type_, expression = contents(variable)
        given += _pinned(type_, expression, value)
        if isinstance(type_, Collection) and isinstance(type_.element, Scalar):
            # `exists|i| in_range(i) ==> ..` is a common slip, and its witness is an index out of range.
            outside = f"vcot_outside_{len(signature)}"
            signature.append(f"{outside}: {type_.element.rust}")
            given.append(f"{outside} == {expression}@[-1]")
    # Written out, not called, so that Verus compares collections as it would in the function's `ensures`.
    goals = [_restated(target, clause, post=False) for clause in target.requires]
    if output is not None:
        goals += [_restated(target, clause, post=True) for clause in target.ensures]
    goals = goals if holds else [f"!({' && '.join(goals)})"]
    return lemma(name, signature, given, goals, revelations(target, _FUEL))


def _pinned(type_: ValueType, expression: str, value: Value) -> Iterator[str]:
    match type_:
        case Scalar() if type_ == BOOL:
            yield expression if value else f"!{expression}"
        case Scalar():
            yield f"{expression} as int == {value}int"
        case Collection():
            yield f"{expression}@.len() == {len(value)}"
            for position, item in enumerate(value):
                yield from _pinned(*through(type_.element, f"{expression}@[{position}]"), item)
        case Adt():
            test, fields = list(parts(type_, expression))[list(type_.variants).index(value.name)]
            yield from [test] * type_.is_enum
            for field, item in zip(fields, value.fields, strict=True):
                yield from _pinned(*field, item)


def revelations(target: SpecTarget, fuel: int = 1) -> str:
    """Statements that let the solver unfold the recursive and opaque functions that it may."""
    module, statements = target.function.module, []
    for function in target.source.functions:
        is_recursive = any(clause.keyword == "decreases" for clause in function.clauses)
        words = header(function)
        hides_body = is_recursive or not words.isdisjoint(("opaque", "opaque_outside_module"))
        has_body = function.braces and words.isdisjoint(("cfg", "external", "external_body"))
        visible = function.module == module[: len(function.module)] and is_nameable(target.source, function)
        if function.mode == "spec" and hides_body and has_body and visible:
            path = qualified_name(target.source, function)
            statements.append(f"reveal_with_fuel(crate::{path}, {fuel if is_recursive else 1});")
    if fuel > 1 and "filter" in target.source.identifiers:
        statements.append(f"reveal_with_fuel(vstd::seq::Seq::filter, {fuel});")
    return " ".join(statements)


def _restated(target: SpecTarget, clause: str, post: bool) -> str:
    """The clause in parentheses, about a probe's parameters."""
    names = {v.name: local(v) for v in (*target.inputs, *(target.outputs if post else ()))}
    names |= {"Self": target.owner.rust.replace("<", "::<", 1)} if target.owner else {}
    return f"({Patch(clause, _renamings(token_tree(clause), names, target.inputs, target.outputs)).text})"


def _renamings(nodes: Sequence[Node], names: dict[str, str], old: Formals, new: Formals) -> Iterator[Splice]:
    for index, node in enumerate(nodes):
        before = nodes[index - 1].text if index else ""
        match nodes[index : index + 2]:
            case [state, Group("(", [name]) as argument] if state.text in ("old", "final") and before != ".":
                for variable in old if state.text == "old" else new:
                    if variable.mutable and variable.name == name.text:
                        yield Splice(state.start, argument.end, local(variable))
        after = nodes[index + 1].text if index + 1 < len(nodes) else ""
        if isinstance(node, Group):
            labels = _field_labels(node) if node.text == "{" and before[:1].isupper() else ()
            yield from (e for e in _renamings(node.children, names, old, new) if e.start not in labels)
        elif node.text in ("self", "super") and after == "::" and before != "::":
            # A probe is a level down.
            yield Splice(node.start, node.end, "super" + "::super" * (node.text == "super"))
        elif node.text in names and before not in (".", "->", "::"):
            yield Splice(node.start, node.end, names[node.text])


def _field_labels(braces: Group) -> set[int]:
    """Where the `name` of each `name: value` starts."""
    nodes = braces.children
    return {
        name.start
        for n, (name, colon) in enumerate(pairwise(nodes))
        if colon.text == ":" and (n == 0 or nodes[n - 1].text == ",")
    }
