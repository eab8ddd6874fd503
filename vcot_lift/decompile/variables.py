"""The variables that the author wrote, and where each is in scope."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from vcot_lift.smt import sexp
from vcot_lift.smt.sexp import Sexp
from vcot_lift.verus.gaps import Gap, Room, enclosing
from vcot_lift.verus.lexer import leaves
from vcot_lift.verus.sst import Type, fields, read_type, solver_name, unquoted, variant
from vcot_lift.verus.syntax import Function, Source, Span, Statement


@dataclass(frozen=True)
class Variable:
    symbol: str  # in the solver, short of a version
    name: str
    type: Type
    scope: Span
    kind: str  # Verus's word, such as "Param", "Return" or "StmtLet"


def variables_of(
    check: Mapping[str, Sexp], first_mentions: Mapping[str, int | None], source: Source, function: Function
) -> list[Variable]:
    """Verus also declares temporaries and the variables of macros, which have no binding in the source."""
    found = []
    for local in map(fields, sexp.items(check[":local_decls"])):
        symbol, name = solver_name(local[":ident"]), unquoted(sexp.items(local[":ident"])[1])
        kind, mention = variant(local[":kind"]), first_mentions.get(symbol)
        if kind == "Return" or any(
            parameter.name == name for parameter in function.parameters if kind == "Param"
        ):
            scope: Span | None = Span(function.start, function.end)
        else:
            scope = (
                None if mention is None or name not in source.identifiers else _scope(name, mention, source)
            )
        if scope is not None:
            type_ = read_type(local[":typ"])
            unwrapped = kind == "Param" and _is_unwrapped(name, type_, source, function)
            found.append(Variable(symbol, name, type_.args[0] if unwrapped else type_, scope, kind))
    return found


def _is_unwrapped(name: str, type_: Type, source: Source, function: Function) -> bool:
    """Verus logs the `g` of `Ghost(g): Ghost<T>` as a `Ghost<T>`, though it is a `T` in the source."""
    header = source.text[function.start : function.braces.start if function.braces else function.end]
    return type_.name in re.findall(rf"\b(Ghost|Tracked)\s*\(\s*(?:mut\s+)?{name}\s*\)\s*:", header)


def visible_at(variables: list[Variable], gap: Gap) -> list[Variable]:
    """The result has a name only after the function's tail expression has been given one."""
    returned = gap.room is Room.TAIL and gap.block.parent is None
    in_scope = [v for v in variables if v.scope.start <= gap.offset <= v.scope.end and v.kind != "Return"]
    innermost = {variable.name: variable for variable in sorted(in_scope, key=lambda v: v.scope.start)}
    return [*innermost.values(), *(v for v in variables if v.kind == "Return" and returned)]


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
