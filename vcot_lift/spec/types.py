"""The Rust types whose values we can invent, run and describe to Verus."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from vcot_lift.errors import BadInput
from vcot_lift.spec.edits import Edit
from vcot_lift.verus.syntax import Item, Source
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import Group, Node, leaves, token_tree

WORD_BITS = 64
_MAX_ARRAY = 256
_MAX_TUPLE = 6
_MAX_NESTING = 8


class Unsupported(BadInput):
    """One function cannot be examined. The message is the reason for its `unknown`."""


@dataclass(frozen=True)
class Scalar:
    """An integer, `bool` or `char`, with its least and greatest value."""

    rust: str
    low: int
    high: int


@dataclass(frozen=True)
class Collection:
    """A vector, slice, string or array. Only an array has a `length`."""

    rust: str
    element: Type
    length: int | None = None


@dataclass(frozen=True)
class Pointer:
    """A shared reference or a box. Its values are those of its target."""

    rust: str
    target: Type


@dataclass(eq=False)
class Datatype:
    """A tuple, option, struct or enum: the typed fields of each variant. It may hold itself."""

    rust: str
    name: str = ""
    is_enum: bool = False
    variants: dict[str, dict[str, Type]] = field(default_factory=dict, repr=False)


Type = Scalar | Collection | Pointer | Datatype

BOOL = Scalar("bool", 0, 1)
CHAR = Scalar("char", 0, 0x10FFFF)


def integer(signed: bool, bits: int, name: str = "") -> Scalar:
    return Scalar(name, -(1 << bits - 1), (1 << bits - 1) - 1) if signed else Scalar(name, 0, (1 << bits) - 1)


def is_integer(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_ not in (BOOL, CHAR)


def bare(type_: Type) -> Scalar | Collection | Datatype:
    """The type behind any pointers."""
    return bare(type_.target) if isinstance(type_, Pointer) else type_


def tuple_of(types: Sequence[Type]) -> Datatype:
    fields = {str(position): type_ for position, type_ in enumerate(types)}
    return Datatype("(" + "".join(f"{type_.rust}," for type_ in types) + ")", variants={"": fields})


def parts(type_: Type, expression: str) -> Iterator[tuple[str, list[tuple[Type, str]]]]:
    """For each variant of a datatype: Verus's test for it, and the type and expression of each field."""
    assert isinstance(type_, Datatype)
    for variant, fields in type_.variants.items():
        access = f"->{variant}_" if type_.is_enum else "."
        test = f"({expression} is {variant})" if type_.is_enum else "true"
        yield test, [through(inner, f"{expression}{access}{name}") for name, inner in fields.items()]


def through(type_: Type, expression: str) -> tuple[Type, str]:
    """What lies behind any pointers, and its expression. A collection's `@` sees through them itself."""
    while isinstance(type_, Pointer):
        type_ = type_.target
        expression = expression if isinstance(bare(type_), Collection) else f"(*{expression})"
    return type_, expression


class TypeReader:
    """Reads types as one function's signature spells them. `datatypes` gathers the file's own."""

    def __init__(self, source: Source, module: tuple[str, ...]) -> None:
        self._source = source
        self._module = module
        self._nesting = 0
        self.datatypes: dict[str, Datatype] = {}
        self.declarations: set[Item] = set()

    def read(self, text: str, names: Mapping[str, Type] = {}) -> Type:
        """The type that `text` spells, in which `names` stand for types."""
        return self._type(token_tree(re.sub(r"(?<=[>&])(?=[>&])", " ", text)), names)

    def _type(self, nodes: Sequence[Node], names: Mapping[str, Type]) -> Type:
        match [node for node in nodes if node.kind != "lifetime"]:
            case [first, second, *rest] if first.text == "&" and second.text != "mut":
                target = self._type([second, *rest], names)
                return Pointer(f"&{target.rust}", target)
            case [Group("(", children)] if len(members := Cursor(children).split_types()) <= _MAX_TUPLE:
                types = [self._type(member, names) for member in members]
                return types[0] if len(types) == 1 and children[-1].text != "," else tuple_of(types)
            case [Group("[", [*element, separator, length])] if separator.text == ";":
                inner, count = self._type(element, names), self._length(length.text)
                return Collection(f"[{inner.rust}; {count}]", inner, count)
            case [Group("[", children)]:
                inner = self._type(children, names)
                return Collection(f"[{inner.rust}]", inner)
        at = Cursor(nodes)
        at.skip_to({"<"})
        path, arguments = at.since(0), Cursor(nodes[at.index + 1 : -1]).split_types()
        if path and all(node.kind == "name" for node in path[::2]) and {n.text for n in path[1::2]} <= {"::"}:
            return self._named(
                [node.text for node in path[::2]],
                [self._type(a, names) for a in arguments if not _is_lifetime(a)],
                names,
            )
        raise Unsupported(f"values of type `{' '.join(t.text for t in leaves(nodes))}` are not supported")

    def _named(self, path: Sequence[str], arguments: list[Type], names: Mapping[str, Type]) -> Type:
        name = path[-1]
        if name in names:
            return names[name]
        if item := self._item(path, "struct", "enum", "type"):
            if self._nesting == _MAX_NESTING:  # A generic type can hold ever larger instances of itself.
                raise Unsupported(f"`{name}` nests more than {_MAX_NESTING} declared types")
            self._nesting += 1
            outer, self._module = (
                self._module,
                item.module,
            )  # Its fields are spelt as its own module sees them.
            declared = self._declared(item, arguments)
            self._nesting, self._module = self._nesting - 1, outer
            return declared
        if found := re.fullmatch(r"([iu])(8|16|32|64|128|size)", name):
            return integer(found[1] == "i", WORD_BITS if found[2] == "size" else int(found[2]), name)
        match name, arguments:
            case "bool" | "char", []:
                return BOOL if name == "bool" else CHAR
            case "String" | "str", []:
                return Collection(name, CHAR)
            case "Vec", [inner]:
                return Collection(f"Vec<{inner.rust}>", inner)
            case "Box", [inner]:
                return Pointer(f"Box<{inner.rust}>", inner)
            case "Option", [inner]:
                return Datatype(f"Option<{inner.rust}>", name, True, {"None": {}, "Some": {"0": inner}})
            case "Result", [ok, error]:
                variants = {"Ok": {"0": ok}, "Err": {"0": error}}
                return Datatype(f"::core::result::Result<{ok.rust}, {error.rust}>", name, True, variants)
        raise Unsupported(f"values of type `{name}` are not supported")

    def _declared(self, item: Item, arguments: list[Type]) -> Type:
        at = Cursor(item.nodes)
        at.skip_to({item.keyword})
        at.skip(2)
        first = at.index
        at.skip_generics()
        parameters = Cursor(at.since(first)[1:-1]).split_types()
        generics = [part[0].text for part in parameters if not _is_lifetime(part)]
        names = dict(zip(generics, arguments, strict=False))
        if item.keyword == "type":
            return self._read_nodes(item.nodes[at.index + 1 : -1], names)
        rust = "::".join(["crate", *item.module, item.name])
        spelt = ["'static"] * (len(parameters) - len(generics)) + [argument.rust for argument in arguments]
        rust += f"<{', '.join(spelt)}>" * bool(spelt)
        self.declarations.add(item)
        if rust not in self.datatypes:
            names["Self"] = datatype = self.datatypes[rust] = Datatype(
                rust, item.name, item.keyword == "enum"
            )
            body = [node for node in item.nodes[at.index :] if isinstance(node, Group)][-1:]
            if datatype.is_enum:
                for name, *rest in _members(body[0]):
                    datatype.variants[name.text] = self._fields(rest, names)
            else:
                datatype.variants[item.name] = self._fields(body, names)
        return self.datatypes[rust]

    def _fields(self, brackets: Sequence[Node], names: Mapping[str, Type]) -> dict[str, Type]:
        match brackets:
            case [Group("{") as group]:
                return {name.text: self._read_nodes(rest, names) for name, _, *rest in _members(group)}
            case [Group("(") as group]:
                return {str(n): self._read_nodes(member, names) for n, member in enumerate(_members(group))}
        return {}

    def _read_nodes(self, nodes: Sequence[Node], names: Mapping[str, Type]) -> Type:
        return self.read(self._source.text[nodes[0].start : nodes[-1].end], names)

    def _length(self, text: str) -> int:
        if constant := self._item([text], "const"):
            text = constant.nodes[-2].text if constant.nodes[-3].text == "=" else text
        if not text.isdecimal() or int(text) > _MAX_ARRAY:
            raise Unsupported(f"an array's length must be a plain number up to {_MAX_ARRAY}, not `{text}`")
        return int(text)

    def _item(self, path: Sequence[str], *keywords: str) -> Item | None:
        *qualifiers, name = path
        if qualifiers and qualifiers[0] in ("std", "core", "alloc"):
            return None
        module = self._module
        for word in qualifiers:
            module = {"crate": (), "super": module[:-1], "self": module}.get(word, (*module, word))
        items = [i for i in all_items(self._source.items) if i.name == name and i.keyword in keywords]
        items = [item for item in items if item.container is None]
        # If it is not declared where the path leads, it is imported, and only a unique name tells from where.
        items = [item for item in items if item.module == module] or items
        if len(items) > 1:
            raise Unsupported(f"the file declares `{name}` more than once")
        return items[0] if items else None


def _is_lifetime(nodes: Sequence[Node]) -> bool:
    return nodes[0].kind == "lifetime"


def exposure(source: Source, declarations: Iterable[Item], module: tuple[str, ...]) -> Iterator[Edit]:
    """Edits that let code in `module` name these types and their fields, wherever they are declared."""
    foreign = [item for item in declarations if item.module != module[: len(item.module)]]
    for item in all_items(source.items):
        path = (*item.module, item.name)
        if item in foreign or (item.keyword == "mod" and any(d.module[: len(path)] == path for d in foreign)):
            yield from _made_visible(item.nodes)
        if item in foreign and item.keyword == "struct":
            *_, body = (None, *(node for node in item.nodes[-2:] if node.text in ("{", "(")))
            for field_ in Cursor(body.children).split_types() if isinstance(body, Group) else ():
                yield from _made_visible(field_)


def _made_visible(nodes: Sequence[Node]) -> Iterator[Edit]:
    at = Cursor(nodes)
    at.skip_attributes()
    start = nodes[at.index].start
    if not at.accept("pub"):
        yield start, start, "pub(crate) "
    elif isinstance(limit := at.take(), Group) and limit.text == "(" and at:
        yield start, limit.end, "pub(crate)"


def _members(brackets: Group) -> Iterator[Sequence[Node]]:
    """The fields or variants in `brackets`, without their attributes and visibility."""
    for member in Cursor(brackets.children).split_types():
        at = Cursor(member)
        at.skip_attributes()
        if at.accept("pub") and at.peek() == "(" and at.peek(1):
            at.skip()
        if at.peek() in ("ghost", "tracked") and at.peek(1) != ":":
            raise Unsupported("values with ghost fields are not supported")
        yield member[at.index :]
