"""The variables that the author wrote, and where each is in scope."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from vcot_lift.encoding.sites import Local
from vcot_lift.encoding.types import Type
from vcot_lift.verus.syntax import Function, Source, Span, Statement
from vcot_lift.verus.syntax.gaps import Gap, Room, enclosing
from vcot_lift.verus.syntax.lexer import leaves

_MACRO_BINDER = re.compile(r",\s*(\w+)\s*(?::[^={]*)?=>\s*\{")


@dataclass(frozen=True)
class Variable(Local):
    scope: Span


def variables_of(
    locals_: list[Local], first_mentions: Mapping[str, int | None], source: Source, function: Function
) -> list[Variable]:
    """Verus also declares temporaries and the variables of macros, which have no binding in the source."""
    found, of_macros = [], list(_bound_by_macros(source, function))
    for local in locals_:
        name, type_, mention = local.name, local.type, first_mentions.get(local.symbol)
        scope: Span | None = None
        if local.is_result or (local.is_parameter and any(p.name == name for p in function.parameters)):
            scope = Span(function.start, function.end)
        elif mention is not None and name in source.identifiers:
            scope = _scope(name, mention, source)
        elif binding := next((pair for pair in of_macros if pair[0] == name), None):
            of_macros.remove(binding)
            scope = binding[1]
        if local.is_parameter and _is_unwrapped(name, type_, source, function):
            type_ = type_.args[0]
        if scope is not None:
            found.append(Variable(local.symbol, name, type_, local.is_parameter, local.is_result, scope))
    return found


def _bound_by_macros(source: Source, function: Function) -> Iterator[tuple[str, Span]]:
    """As `x` is in `assert_sets_equal!(a == b, x => { .. })`. Verus first mentions it inside vstd."""
    for found in _MACRO_BINDER.finditer(source.text, function.start, function.end):
        block = source.block_at(found.end())
        if block and block.kind == "by":
            yield found[1], Span(block.start, block.end - 1)


def _is_unwrapped(name: str, type_: Type, source: Source, function: Function) -> bool:
    """Verus logs the `g` of `Ghost(g): Ghost<T>` as a `Ghost<T>`, though it is a `T` in the source."""
    header = source.text[function.start : function.braces.start if function.braces else function.end]
    return type_.name in re.findall(rf"\b(Ghost|Tracked)\s*\(\s*(?:mut\s+)?{name}\s*\)\s*:", header)


def visible_at(variables: list[Variable], gap: Gap) -> list[Variable]:
    """The result has a name only after the function's tail expression has been given one."""
    returned = gap.room is Room.TAIL and gap.block.parent is None
    in_scope = [v for v in variables if v.scope.start <= gap.offset <= v.scope.end and not v.is_result]
    innermost = {variable.name: variable for variable in sorted(in_scope, key=lambda v: v.scope.start)}
    return [*innermost.values(), *(v for v in variables if v.is_result and returned)]


def _scope(name: str, mention: int, source: Source) -> Span | None:
    """The scope of the binding that Rust would resolve `name` to, had it been written at `mention`."""
    innermost = source.block_at(mention)
    for block in enclosing(innermost) if innermost else ():
        here = block.statement_at(mention)
        if here is not None and here.kind != "let" and block is innermost:
            # A pattern, a loop variable or a bound variable, for the block that comes next.
            following = next((inner for inner in here.blocks if inner.start > mention), None)
            if following and any(t.text == name and t.end <= following.start for t in leaves(here.nodes)):
                return Span(following.start, following.end - following.braced)
        for statement in reversed(block.statements):
            if statement.start <= mention and _binds(statement, name):
                return Span(statement.end, block.end - 1)
    return None


def _binds(statement: Statement, name: str) -> bool:
    if statement.kind != "let":
        return False
    end = next((n for n, node in enumerate(statement.nodes) if node.text in ("=", ":")), None)
    return any(token.text == name for token in leaves(statement.nodes[:end]))
