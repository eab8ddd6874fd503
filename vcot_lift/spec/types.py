"""The Rust types whose values we can invent, run and describe to Verus."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from vcot_lift.edit.patch import Splice
from vcot_lift.errors import BadInput
from vcot_lift.evaluate.values import machine_limits
from vcot_lift.verus.syntax import Item, Source
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import Group, Node
from vcot_lift.verus.syntax.types import WrittenType, type_item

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
    element: ValueType
    length: int | None = None


@dataclass(frozen=True)
class Pointer:
    """A shared reference or a box. Its values are those of its target."""

    rust: str
    target: ValueType


@dataclass(eq=False)
class Adt:
    """A tuple, option, struct or enum: the typed fields of each variant. It may hold itself."""

    rust: str
    name: str = ""
    is_enum: bool = False
    variants: dict[str, dict[str, ValueType]] = field(default_factory=dict, repr=False)


ValueType = Scalar | Collection | Pointer | Adt

BOOL = Scalar("bool", 0, 1)
CHAR = Scalar("char", 0, 0x10FFFF)


def is_integer(type_: ValueType) -> bool:
    return isinstance(type_, Scalar) and type_ not in (BOOL, CHAR)


def bare(type_: ValueType) -> Scalar | Collection | Adt:
    """The type behind any pointers."""
    return bare(type_.target) if isinstance(type_, Pointer) else type_


def tuple_of(types: Sequence[ValueType]) -> Adt:
    fields = {str(position): type_ for position, type_ in enumerate(types)}
    return Adt("(" + "".join(f"{type_.rust}," for type_ in types) + ")", variants={"": fields})


def parts(type_: ValueType, expression: str) -> Iterator[tuple[str, list[tuple[ValueType, str]]]]:
    """For each variant of a datatype: Verus's test for it, and the type and expression of each field."""
    assert isinstance(type_, Adt)
    for variant, fields in type_.variants.items():
        access = f"->{variant}_" if type_.is_enum else "."
        test = f"({expression} is {variant})" if type_.is_enum else "true"
        yield test, [through(inner, f"{expression}{access}{name}") for name, inner in fields.items()]


def through(type_: ValueType, expression: str) -> tuple[ValueType, str]:
    """What lies behind any pointers, and its expression. A collection's `@` sees through them itself."""
    while isinstance(type_, Pointer):
        type_ = type_.target
        expression = expression if isinstance(bare(type_), Collection) else f"(*{expression})"
    return type_, expression


class TypeResolver:
    """Finds what the types in one function's signature stand for. `datatypes` gathers the file's own."""

    def __init__(self, source: Source, module: tuple[str, ...]) -> None:
        self._source = source
        self._modules = [module]
        self.datatypes: dict[str, Adt] = {}
        self.declarations: set[Item] = set()

    def resolve(self, written: WrittenType, names: Mapping[str, ValueType] = {}) -> ValueType:
        """`names` stand for types in it."""
        form, text, args = written
        if form in ("&mut", "other") or (form == "tuple" and len(args) > _MAX_TUPLE):
            raise Unsupported(f"values of type `{text}` are not supported")
        if form == "array":
            element, length = self.resolve(args[0], names), self._length(args[1].text)
            return Collection(f"[{element.rust}; {length}]", element, length)
        inner = [self.resolve(arg, names) for arg in args]
        if form == "&":
            return Pointer(f"&{inner[0].rust}", inner[0])
        if form == "slice":
            return Collection(f"[{inner[0].rust}]", inner[0])
        return tuple_of(inner) if form == "tuple" else self._named(text.split("::"), inner, names)

    def _named(
        self, path: Sequence[str], arguments: list[ValueType], names: Mapping[str, ValueType]
    ) -> ValueType:
        name = path[-1]
        if name in names:
            return names[name]
        if item := self._item(path, "struct", "enum", "type"):
            if len(self._modules) > _MAX_NESTING:  # A generic type can hold ever larger instances of itself.
                raise Unsupported(f"`{name}` nests more than {_MAX_NESTING} declared types")
            self._modules.append(item.module)  # Its fields are spelt as its own module sees them.
            declared = self._declared(item, arguments)
            self._modules.pop()
            return declared
        if limits := machine_limits(name):
            return Scalar(name, *limits)
        match name, arguments:
            case "bool", []:
                return BOOL
            case "String" | "str", []:
                return Collection(name, CHAR)
            case "Vec", [inner]:
                return Collection(f"Vec<{inner.rust}>", inner)
            case "Box", [inner]:
                return Pointer(f"Box<{inner.rust}>", inner)
            case "Option", [inner]:
                return Adt(f"Option<{inner.rust}>", name, True, {"None": {}, "Some": {"0": inner}})
            case "Result", [ok, error]:
                variants = {"Ok": {"0": ok}, "Err": {"0": error}}
                return Adt(f"::core::result::Result<{ok.rust}, {error.rust}>", name, True, variants)
        raise Unsupported(f"values of type `{name}` are not supported")

    def _declared(self, item: Item, arguments: list[ValueType]) -> ValueType:
        written = type_item(item, self._source.text)
        names = dict(zip(written.generics, arguments, strict=False))
        if written.alias:
            return self.resolve(written.alias, names)
        if written.has_ghost_fields:
            raise Unsupported("values with ghost fields are not supported")
        spelt = ["'static"] * written.lifetimes + [argument.rust for argument in arguments]
        rust = "::".join(["crate", *item.module, item.name]) + f"<{', '.join(spelt)}>" * bool(spelt)
        self.declarations.add(item)
        if rust not in self.datatypes:
            names["Self"] = self.datatypes[rust] = Adt(rust, item.name, item.keyword == "enum")
            for variant, fields in written.variants.items():
                self.datatypes[rust].variants[variant] = {
                    n: self.resolve(t, names) for n, t in fields.items()
                }
        return self.datatypes[rust]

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
        module = self._modules[-1]
        for word in qualifiers:
            module = {"crate": (), "super": module[:-1], "self": module}.get(word, (*module, word))
        items = [i for i in all_items(self._source.items) if i.name == name and i.keyword in keywords]
        items = [item for item in items if item.container is None]
        # If it is not declared where the path leads, it is imported, and only a unique name tells from where.
        items = [item for item in items if item.module == module] or items
        if len(items) > 1:
            raise Unsupported(f"the file declares `{name}` more than once")
        return items[0] if items else None


def exposure(source: Source, declarations: Iterable[Item], module: tuple[str, ...]) -> Iterator[Splice]:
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


def _made_visible(nodes: Sequence[Node]) -> Iterator[Splice]:
    at = Cursor(nodes)
    at.skip_attributes()
    start = nodes[at.index].start
    if not at.accept("pub"):
        yield Splice(start, start, "pub(crate) ")
    elif isinstance(limit := at.take(), Group) and limit.text == "(" and at:
        yield Splice(start, limit.end, "pub(crate)")
