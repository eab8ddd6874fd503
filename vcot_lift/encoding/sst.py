"""Read Verus's `vir-sst` log: the types of functions, fields and variables.

The log is large, so it is cut into items as text, and an item is parsed only when it is needed.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NoReturn

from vcot_lift.encoding.positions import Position, position
from vcot_lift.encoding.types import UNKNOWN, Type
from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.sexp import Sexp

_ITEM = re.compile(
    r'^\(@\s+"[^"]*"\s+\(\s*(FunctionSst|Datatype)\s+:name\s+\(\s*\w+\s+:?[pP]ath\s+([^\s)]+)', re.M
)
_DECORATIONS = {"Ref": "&", "Box": "Box", "Rc": "Rc", "Arc": "Arc", "Ghost": "Ghost", "Tracked": "Tracked"}
_BRACKETS = {"Braces": "{}", "Parens": "()", "Tuple": "()", "Const": ""}
_PRIMITIVES = {"Array": "array", "Slice": "slice", "StrSlice": "str"}
reading_sst = sexp.expecting("Verus's SST log")


@dataclass(frozen=True)
class Declaration:
    """The signature of a function or a constant."""

    generics: tuple[str, ...]
    parameters: dict[str, Type]
    result: Type
    is_constant: bool
    of_trait: bool
    is_lemma: bool


@dataclass(frozen=True)
class Datatype:
    generics: tuple[str, ...]
    variants: dict[str, dict[str, Type]]
    brackets: dict[str, str]  # what each variant's fields stand in: "{}", "()" or nothing


class Sst:
    def __init__(self, text: str) -> None:
        self._items: dict[tuple[str, str], str] = {}
        self._declarations: dict[str, Declaration] = {}
        self.datatype = cache(self._read_datatype)
        for item in _ITEM.finditer(text):
            end = text.find("\n\n", item.end())
            self._items[item[1], item[2]] = text[item.start() : end if end > 0 else None]

    @reading_sst
    def declaration(self, path: str) -> Declaration | None:
        if path not in self._declarations and (text := self._items.get(("FunctionSst", path))):
            record = _header(text)
            listed = (fields(unspanned(parameter)) for parameter in sexp.items(record[":pars"]))
            parameters = [(unquoted(sexp.items(p[":name"])[1]), read_type(p[":typ"])) for p in listed]
            self._declarations[path] = Declaration(
                generics=tuple(map(unquoted, sexp.items(record[":typ_params"]))),
                parameters={name: type_ for name, type_ in parameters if "%" not in name},
                result=read_type(fields(unspanned(record[":ret"]))[":typ"]),
                is_constant=variant(record[":item_kind"]) != "Function",
                of_trait=variant(record[":kind"]) != "Static",
                is_lemma=record[":mode"] == "Proof",
            )
        return self._declarations.get(path)

    def header(self, path: str) -> str:
        """The text of a function's signature."""
        return self._items.get(("FunctionSst", path), "").partition(":attrs")[0]

    def definition(self, path: str) -> str:
        """The text of a datatype."""
        return self._items.get(("Datatype", path), "")

    def declared_at(self, path: str) -> Position | None:
        """Where a function's signature stands."""
        text = self._items.get(("FunctionSst", path))
        return position(text.split('"', 2)[1]) if text else None

    @reading_sst
    def _read_datatype(self, path: str) -> Datatype | None:
        if (text := self._items.get(("Datatype", path))) is None:
            return None
        record = fields(unspanned(sexp.parse(text)[0]))
        variants = {unquoted(v[":name"]): v for v in map(fields, sexp.items(record[":variants"]))}
        return Datatype(
            generics=tuple(unquoted(sexp.items(pair)[1]) for pair in sexp.items(record[":typ_params"])),
            variants={name: _field_types(record[":fields"]) for name, record in variants.items()},
            brackets={name: _BRACKETS[variant(record[":ctor_style"])] for name, record in variants.items()},
        )

    @reading_sst
    def body(self, function: str, span: str) -> str:
        """The signature and statements of the function, named as in the SMT log, that holds a span."""
        named = self._by_last_segment.get(function.rpartition("::")[2], [])
        text = next((text for text in named if f'"{span}"' in text), "")
        if not text:
            return ""
        header = text[text.index(":name") : text.index(":attrs")]
        return (
            f"(FunctionSst {header}{text[text.index(':exec_proof_check') : text.index(':recommends_check')]})"
        )

    @reading_sst
    def check(self, function: str, span: str) -> dict[str, Sexp] | None:
        """The fields of `body`, if Verus checks the function's statements."""
        record = fields(sexp.parse(text)[0]) if (text := self.body(function, span)) else None
        if record is None or record[":exec_proof_check"] == "None":
            return None
        return _Fields(fields(record[":exec_proof_check"]) | record)

    @cached_property
    def _by_last_segment(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for (kind, path), text in self._items.items():
            if kind == "FunctionSst":
                index.setdefault(path.rpartition("::")[2], []).append(text)
        return index


def _header(function: str) -> dict[str, Sexp]:
    return fields(sexp.parse(f"(_ {function[function.index(':name') : function.index(':attrs')]})")[0])


class _Fields(dict[str, Sexp]):
    def __missing__(self, key: str) -> NoReturn:
        raise BadInput(f"Verus's SST log has no `{key}` where this vcot-lift expects one")


def fields(record: Sexp) -> dict[str, Sexp]:
    """The `:key value` pairs of a struct or a struct-like variant."""
    parts = sexp.items(record)
    return _Fields({key: value for key, value in pairwise(parts) if isinstance(key, str) and key[0] == ":"})


def variant(value: Sexp) -> str:
    """`Sized` of `(Sizedness Sized)`."""
    return sexp.show(sexp.items(value)[1])


def unspanned(node: Sexp) -> Sexp:
    """`X` of `(@ "span" X)`."""
    parts = sexp.items(node)
    if len(parts) < 3:
        raise BadInput(f"expected a span in Verus's SST log, not `{sexp.show(node)[:60]}`")
    return parts[2]


def unquoted(text: Sexp) -> str:
    return sexp.show(text).strip('"')


def solver_name(identifier: Sexp) -> str:
    """What the SMT log calls a variable, short of any version number."""
    _, name, kind = sexp.items(identifier)
    match sexp.items(kind)[1:]:
        case ["VirParam"]:
            return f"{unquoted(name)}!"
        case ["VirTemp", number]:
            return f"{unquoted(name)}{number}"
        case ["VirRenumbered", *_, number] if fields(kind)[":is_stmt"] == "true":
            return f"{unquoted(name)}@" if number == "0" else f"{unquoted(name)}${number}@"
    return unquoted(name)


def _field_types(binders: Sexp) -> dict[str, Type]:
    named = map(sexp.items, sexp.items(binders))
    return {sexp.show(name): read_type(sexp.items(details)[1]) for _, name, details in named}


def read_type(node: Sexp) -> Type:
    def each(types: Sexp) -> tuple[Type, ...]:
        return tuple(map(read_type, sexp.items(types)))

    match sexp.items(node)[1:]:
        case ["Bool"]:
            return Type("bool")
        case ["Int", range_]:
            return Type("".join(map(sexp.show, sexp.items(range_)[1:])).lower())
        case ["TypParam", name]:
            return Type(unquoted(name))
        case ["Datatype", name, args, *_]:
            return Type("tuple" if variant(name) == "Tuple" else sexp.show(sexp.items(name)[2]), each(args))
        case ["Primitive", kind, args] if variant(kind) in _PRIMITIVES:
            return Type(_PRIMITIVES[variant(kind)], each(args))
        case ["Decorate", kind, _, inner] if variant(kind) in _DECORATIONS:
            return Type(_DECORATIONS[variant(kind)], (read_type(inner),))
        case ["MutRef", inner]:
            return Type("&mut", (read_type(inner),))
        case ["Boxed", inner]:
            return read_type(inner)
        case ["SpecFn", parameters, result]:
            return Type("spec_fn", (*each(parameters), read_type(result)))
    return UNKNOWN
