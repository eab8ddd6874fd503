"""Types as they are written, and the items that declare them. No name is resolved."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.items import Item
from vcot_lift.verus.syntax.lexer import Group, Node, leaves, token_tree


class WrittenType(NamedTuple):
    """It has no lifetimes. An array's `args` are its element and its length."""

    form: Literal["path", "&", "&mut", "tuple", "slice", "array", "other"]
    text: str  # of a path, without its arguments
    args: tuple[WrittenType, ...] = ()


class TypeItem(NamedTuple):
    """A `type`, which has an `alias`, or an enum or a struct. A struct is its own one variant."""

    lifetimes: int
    generics: list[str]
    alias: WrittenType | None
    variants: dict[str, dict[str, WrittenType]]
    has_ghost_fields: bool


def written_type(text: str) -> WrittenType:
    return _type(token_tree(re.sub(r"(?<=[>&])(?=[>&])", " ", text)))


def _type(nodes: Sequence[Node]) -> WrittenType:
    text = " ".join(token.text for token in leaves(nodes))
    match [node for node in nodes if node.kind != "lifetime"]:
        case [first, second, *rest] if (first.text, second.text) == ("&", "mut"):
            return WrittenType("&mut", text, (_type(rest),))
        case [first, *rest] if first.text == "&":
            return WrittenType("&", text, (_type(rest),))
        case [Group("(", children)]:
            members = tuple(map(_type, Cursor(children).split_types()))
            is_bracketed = len(members) == 1 and children[-1].text != ","
            return members[0] if is_bracketed else WrittenType("tuple", text, members)
        case [Group("[", children)]:
            (at := Cursor(children)).skip_to({";"})
            parts = (at.since(0), children[at.index + 1 :]) if at else (children,)
            return WrittenType("array" if at else "slice", text, tuple(map(_type, parts)))
    (at := Cursor(nodes)).skip_to({"<"})
    path, arguments = at.since(0), Cursor(nodes[at.index + 1 : -1]).split_types()
    if path and all(node.kind == "name" for node in path[::2]) and {n.text for n in path[1::2]} <= {"::"}:
        types = (_type(argument) for argument in arguments if argument[0].kind != "lifetime")
        return WrittenType("path", "".join(node.text for node in path), tuple(types))
    return WrittenType("other", text)


def type_item(item: Item, source: str) -> TypeItem:
    def read(nodes: Sequence[Node]) -> WrittenType:
        return written_type(source[nodes[0].start : nodes[-1].end])

    at = Cursor(item.nodes)
    at.skip_to({item.keyword})
    at.skip(2)
    first = at.index
    at.skip_generics()
    parameters = Cursor(at.since(first)[1:-1]).split_types()
    generics = [part[0].text for part in parameters if part[0].kind != "lifetime"]
    lifetimes, rest = len(parameters) - len(generics), item.nodes[at.index :]
    if item.keyword == "type":
        return TypeItem(lifetimes, generics, read(rest[1:-1]), {}, has_ghost_fields=False)
    body: Sequence[Node] = [node for node in rest if isinstance(node, Group)][-1:]
    brackets = {v[0].text: v[1:] for v in _members(body)} if item.keyword == "enum" else {item.name: body}
    variants: dict[str, dict[str, WrittenType]] = {name: {} for name in brackets}
    has_ghost_fields = False
    for name, group in brackets.items():
        for position, field in enumerate(_members(group)):
            is_ghost = field[0].text in ("ghost", "tracked") and Cursor(field).peek(1) not in (":", "")
            has_ghost_fields |= is_ghost
            if group[0].text == "{":
                variants[name][field[is_ghost].text] = read(field[is_ghost + 2 :])
            else:
                variants[name][str(position)] = read(field[is_ghost:])
    return TypeItem(lifetimes, generics, None, variants, has_ghost_fields)


def _members(brackets: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """The fields or variants in `brackets`, if there are any, without their attributes and visibility."""
    inside = brackets[0].children if brackets and isinstance(brackets[0], Group) else ()
    for member in Cursor(inside).split_types():
        at = Cursor(member)
        at.skip_attributes()
        if at.accept("pub") and at.peek() == "(" and at.peek(1):
            at.skip()
        yield member[at.index :]
