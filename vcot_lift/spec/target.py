"""The function under examination: its inputs, its outputs and its contract."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.errors import BadInput
from vcot_lift.evaluate.values import Values
from vcot_lift.spec.types import TypeResolver, Unsupported, ValueType, exposure, tuple_of
from vcot_lift.spec.values import from_json, to_json, to_rust
from vcot_lift.verus.syntax import Function, Item, Source
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import leaves
from vcot_lift.verus.syntax.types import written_type

_ONLY_LIFETIMES = re.compile(r"(<\s*('\w+[\s,:+]*)*>)?")


@dataclass(frozen=True)
class Formal:
    """An input or an output. Of a `&mut` parameter, `type` is what it points to."""

    name: str
    type: ValueType
    mutable: bool = False
    is_output: bool = False

    @property
    def written(self) -> str:
        """How a postcondition refers to it."""
        return f"{'final' if self.is_output else 'old'}({self.name})" if self.mutable else self.name


class Formals(tuple[Formal, ...]):
    """All the inputs of a function, or all its outputs."""

    def to_rust(self, values: Values) -> str:
        pairs = zip(self, values, strict=True)
        return ", ".join(f"{v.written} = {to_rust(v.type, value)}" for v, value in pairs) or "()"

    def to_json(self, values: Values) -> dict[str, Any]:
        return {v.name: to_json(v.type, value) for v, value in zip(self, values, strict=True)}

    def from_json(self, data: object) -> Values:
        if not isinstance(data, Mapping) or data.keys() != {variable.name for variable in self}:
            raise ValueError(f"expected values for: {', '.join(variable.name for variable in self)}")
        return tuple(from_json(variable.type, data[variable.name]) for variable in self)


class SpecTarget:
    """An executable function whose signature we support. Any other is `Unsupported`."""

    def __init__(self, source: Source, function: Function) -> None:
        self.source = source
        self.function = function
        self.name = qualified_name(source, function)
        self.line = first_line(source, function)
        self.enclosing = _container(source, function) or function
        """The item of its module that it is, or is part of."""
        self._refuse_unsupported()
        resolver = TypeResolver(source, function.module)
        owner = _owner(source, function)
        self.owner = resolver.resolve(written_type(owner)) if owner else None
        names = {"Self": self.owner} if self.owner else {}
        self.inputs = Formals(_input(p.name, p.type, resolver, names) for p in function.parameters)
        result = resolver.resolve(written_type(function.return_type or "()"), names)
        self.returns_value = result.rust != tuple_of([]).rust
        written = function.return_name or ""
        self.names_result = _is_plain(written)
        self.result_name = written if self.names_result else self._unused_name()
        self.outputs = Formals(
            [Formal(self.result_name, result, is_output=True)] * self.returns_value
            + [Formal(v.name, v.type, mutable=True, is_output=True) for v in self.inputs if v.mutable]
        )
        self.datatypes = list(resolver.datatypes.values())
        self.exposure = list(exposure(source, resolver.declarations, function.module))
        """Edits to the file, without which our code could not take apart a type of another module."""
        if self.datatypes and "type_invariant" in source.identifiers:
            raise Unsupported("values of a file's own types are not supported beside a `type_invariant`")
        self.requires = self._clauses("requires")
        # A result such as `(q, r)` is taken apart in each clause.
        binding = f"let {written} = {self.result_name};" if written and not self.names_result else ""
        self.ensures = [f"({{ {binding} ({c}) }})" if binding else c for c in self._clauses("ensures")] + [
            f"{self.result_name} == ({value})" for value in self._clauses("returns")
        ]

    @property
    def body(self) -> str:
        assert self.function.braces is not None
        return self.source.text[self.function.braces.start : self.function.braces.end]

    def with_postcondition(self, clauses: Sequence[str], more: Iterable[Splice] = ()) -> str:
        """The file, with `clauses` in place of the function's own postcondition and its result named."""
        function = self.function
        edits = [Splice(c.start, c.end, "") for c in function.clauses if c.keyword in ("ensures", "returns")]
        later = [c.start for c in function.clauses if c.keyword not in ("requires", "recommends")]
        place = min([*later, function.nodes[-1].start])
        edits.append(Splice(place, place, f"\n{ensures_text(clauses)}"))
        if self.returns_value and not self.names_result:
            first = next(after for node, after in pairwise(function.nodes) if node.text == "->")
            end = first.end if function.return_name else first.start + len(function.return_type or "")
            edits.append(Splice(first.start, end, f"({self.result_name}: {function.return_type})"))
        return Patch(self.source.text, [*edits, *more]).text

    def _clauses(self, keyword: str) -> list[str]:
        spans = (span for c in self.function.clauses if c.keyword == keyword for span in c.expressions)
        return [self.source.text[start:end] for start, end in spans]

    def _unused_name(self) -> str:
        name = "result"
        while name in {variable.name for variable in self.inputs}:
            name += "_"
        return name

    def _refuse_unsupported(self) -> None:
        if not self.function.in_verus_macro:
            raise Unsupported("functions under `#[verus_spec]` are not supported")
        if not _ONLY_LIFETIMES.fullmatch(self.function.generics):
            raise Unsupported("generic functions are not supported")
        if self.enclosing is not self.function:
            words = [node.text for node in self.enclosing.nodes]
            if self.enclosing.keyword == "trait" or "for" in words:
                raise Unsupported("a trait's methods are not supported, since they inherit clauses")
            at = Cursor(self.enclosing.nodes[words.index("impl") + 1 :])
            at.skip_generics()
            if not _ONLY_LIFETIMES.fullmatch("".join(node.text for node in at.since(0))):
                raise Unsupported("methods of generic types are not supported")


def ensures_text(clauses: Sequence[str]) -> str:
    return "ensures\n" * bool(clauses) + "".join(f"    {clause},\n" for clause in clauses)


def select(source: Source, name: str | None) -> list[Function]:
    """The executable function called `name`, or else all those that have a postcondition."""
    functions = [f for f in source.functions if f.mode == "exec" and f.braces]
    functions = [f for f in functions if f.in_verus_macro or f.has_spec_attribute]
    if name is None:
        return [
            f for f in functions if {"ensures", "returns"} & {*header(f), *(c.keyword for c in f.clauses)}
        ]
    names = {function: qualified_name(source, function) for function in functions}
    found = [f for f in functions if names[f] == name] or [
        f for f in functions if names[f].endswith(f"::{name}")
    ]
    if len(found) != 1:
        problem = "more than one" if found else "no"
        choices = _listed(names[function] for function in found or functions)
        raise BadInput(f"there is {problem} executable function called `{name}`; the file has {choices}")
    return found


def qualified_name(source: Source, function: Function) -> str:
    owner = re.sub(r"<('\w+,?)+>$", "", _owner(source, function))
    return "::".join(filter(None, [*function.module, owner, function.name]))


def header(function: Function) -> set[str]:
    """The words of its attributes and modifiers."""
    return {token.text for token in leaves(takewhile(lambda node: node.text != "fn", function.nodes))}


def is_nameable(source: Source, function: Function) -> bool:
    """Whether its qualified name is a path to it: it is free, or an inherent method of a plain type."""
    container = _container(source, function)
    return container is None or (
        container.keyword == "impl"
        and all(node.text != "for" for node in container.nodes)
        and _owner(source, function).isidentifier()
    )


def first_line(source: Source, function: Function) -> int:
    return source.line(next(node for node in function.nodes if node.text == "fn").start)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


def _container(source: Source, function: Function) -> Item | None:
    return next((item for item in all_items(source.items) if item.start == function.container), None)


def _owner(source: Source, function: Function) -> str:
    """The type or trait that a method belongs to, as written."""
    if (container := _container(source, function)) is None or container.keyword == "trait":
        return container.name if container else ""
    at = Cursor(container.nodes)
    at.skip_to({"for" if any(node.text == "for" for node in container.nodes) else "impl"})
    at.skip()
    at.skip_generics()
    first = at.index
    at.skip_to({"where", "{"})
    return "".join(node.text for node in at.since(first))


def _is_plain(name: str) -> bool:
    return name.removeprefix("r#").isidentifier() and name != "_"


def _input(name: str, written: str, resolver: TypeResolver, names: Mapping[str, ValueType]) -> Formal:
    if not _is_plain(name):
        raise Unsupported(f"the parameter `{name}` is not a plain name")
    if name == "self":
        written = re.sub(r"\bself$", "Self", written.removeprefix("mut "))
    type_ = written_type(written)
    mutable = type_.form == "&mut"
    return Formal(name, resolver.resolve(type_.args[0] if mutable else type_, names), mutable)
