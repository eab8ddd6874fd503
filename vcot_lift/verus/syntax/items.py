"""Items and the functions among them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

from vcot_lift.verus.syntax.blocks import Block, SpecClause
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import Group, Node, comments
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS, Reader, item_keyword

Mode = Literal["exec", "proof", "spec"]

_SIGNATURE_ENDS = CLAUSE_KEYWORDS | {"where", "by", "atomically", "{", ";"}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    """`self`, a variable (also the `g` of `Ghost(g)`), or the text of any other pattern."""
    type: str
    """For `self`, the receiver as written, such as `&mut self`."""


@dataclass(frozen=True, slots=True)
class Scope:
    """What surrounds an item."""

    module: tuple[str, ...] = ()
    in_verus_macro: bool = False
    container: int | None = None


@dataclass(eq=False)
class Item:
    keyword: str
    """`fn`, `impl`, `use` and so on; `verus` for that macro, `macro` for any other, `#` for `#![..]`."""
    name: str
    start: int
    """Before its attributes and doc comments."""
    end: int
    nodes: Sequence[Node] = field(repr=False)
    module: tuple[str, ...]
    in_verus_macro: bool
    container: int | None
    """Where the enclosing `impl` or `trait` starts."""
    members: list[Item] | None = field(default=None, repr=False, kw_only=True)
    """The items inside a `mod`, `impl`, `trait` or `verus!`."""


@dataclass(eq=False)
class Function(Item):
    mode: Mode
    generics: str
    """With the angle brackets, or empty."""
    parameters: list[Parameter]
    return_name: str | None
    return_type: str | None
    clauses: list[SpecClause]
    braces: Group | None = field(repr=False)
    _text: str = field(repr=False)

    @property
    def has_spec_attribute(self) -> bool:
        """Whether it is plain Rust under `#[verus_spec]`, whose proofs stand in `proof! { }`."""
        attributes = takewhile(lambda node: node.text in ("#", "["), self.nodes)
        return any(
            isinstance(a, Group) and a.children and a.children[0].text == "verus_spec" for a in attributes
        )

    @cached_property
    def body(self) -> Block | None:
        if self.braces is None:
            return None
        return Reader(self._text).body(self.braces, ghost=self.mode != "exec", spec=self.mode == "spec")


def read_items(text: str, nodes: Sequence[Node], scope: Scope, gap_start: int = 0) -> list[Item]:
    """The items that `nodes` spell. Every node belongs to one. The text before them starts at `gap_start`."""
    items = []
    at = Cursor(nodes)
    while at:
        start = _documented_start(text, at.end if at.index else gap_start, nodes[at.index].start)
        items.append(_item(text, at, start, scope))
    return items


def all_items(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from all_items(item.members or ())


def _item(text: str, at: Cursor, start: int, scope: Scope) -> Item:
    first = at.index
    place = (scope.module, scope.in_verus_macro, scope.container)
    if (at.peek(), at.peek(1), at.peek(2)) == ("#", "!", "["):
        at.skip(3)
        return Item("#", "", start, at.end, at.since(first), *place)
    at.skip_attributes()
    ahead = item_keyword(at)
    if ahead is None:
        keyword, name = _macro(at)
    else:
        header = Cursor(at.nodes)
        header.index = at.index
        keyword = at.peek(ahead)
        ahead_name = ahead + 1 + (at.peek(ahead + 1) in ("mut", "!"))
        named = keyword not in ("impl", "use") and at.kind(ahead_name) == "name"
        name = at.peek(ahead_name) if named else ""
        clauses = Reader(text).item(at, ahead)
        if keyword == "fn":
            modifiers = {header.take().text for _ in range(ahead)}
            mode: Mode = (
                "spec" if "spec" in modifiers else "proof" if modifiers & {"proof", "axiom"} else "exec"
            )
            header.skip(2)
            last = at.nodes[at.index - 1]
            braces = last if isinstance(last, Group) and last.text == "{" else None
            common = (keyword, name, start, at.end, at.since(first), *place)
            generics, parameters, result, output = _signature(text, header)
            return Function(*common, mode, generics, parameters, result, output, clauses, braces, text)
    item = Item(keyword, name, start, at.end, at.since(first), *place)
    inside = next((node for node in reversed(item.nodes[-2:]) if isinstance(node, Group)), None)
    if inside and keyword in ("verus", "mod", "impl", "trait") and (keyword == "verus" or inside.text == "{"):
        inner = Scope(
            (*scope.module, name) if keyword == "mod" else scope.module,
            scope.in_verus_macro or keyword == "verus",
            start if keyword in ("impl", "trait") else scope.container,
        )
        item.members = read_items(text, inside.children, inner, inside.start + 1)
    return item


def _macro(at: Cursor) -> tuple[str, str]:
    """Step over a macro call, or else over at least one node of something unknown."""
    first = at.index
    at.skip_path()
    if at.index > first and at.peek() == "!" and at.kind(1) == "group":
        name = at.nodes[at.index - 1].text
        at.skip(2)
        at.accept(";")
        return "verus" if name in ("verus", "verus_impl") else "macro", name
    at.skip(at.index == first)
    return "", ""


def _signature(text: str, at: Cursor) -> tuple[str, list[Parameter], str | None, str | None]:
    first = at.index
    at.skip_generics()
    generics = _spelling(text, at.since(first))
    inputs = at.take() if at else None
    parts = Cursor(inputs.children).split_types() if isinstance(inputs, Group) else []
    parameters = [_parameter(text, part) for part in parts]
    if not at.accept("->"):
        return generics, parameters, None, None
    first = at.index
    at.skip_types_to(_SIGNATURE_ENDS)
    match at.since(first):
        case [Group("(", children)] if any(child.text == ":" for child in children):
            result = _parameter(text, children)
            return generics, parameters, result.name, result.type
        case output:
            return generics, parameters, None, _spelling(text, output)


def _parameter(text: str, nodes: Sequence[Node]) -> Parameter:
    at = Cursor(nodes)
    at.skip_attributes()
    while at.peek(1) != ":" and at.accept("tracked", "ghost", "mut"):
        pass
    first = at.index
    at.skip_to({":"})
    if not at:
        return Parameter("self", _spelling(text, nodes))
    pattern = at.since(first)
    if pattern and pattern[0].text in ("Ghost", "Tracked") and isinstance(pattern[-1], Group):
        pattern = pattern[-1].children[-1:]
    return Parameter(_spelling(text, pattern), _spelling(text, nodes[at.index + 1 :]))


def _spelling(text: str, nodes: Sequence[Node]) -> str:
    return text[nodes[0].start : nodes[-1].end] if nodes else ""


def _documented_start(text: str, gap_start: int, first_token: int) -> int:
    for start, _ in comments(text, gap_start, first_token):
        if text.startswith(("///", "/**"), start) and not text.startswith(("////", "/***", "/**/"), start):
            return start
    return first_token
