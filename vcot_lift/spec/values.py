"""Values of known types, written as Rust, as JSON and as the numbers that a harness reads."""

import json
from collections.abc import Iterator
from typing import Any

from vcot_lift.evaluate.values import Value, Variant
from vcot_lift.spec.types import BOOL, CHAR, Adt, Collection, Scalar, ValueType, bare


def fits(type_: Scalar, number: int) -> bool:
    return type_.low <= number <= type_.high and not (type_ == CHAR and 0xD800 <= number < 0xE000)


def children(type_: ValueType, value: Value) -> list[tuple[ValueType, Value]]:
    """The elements or fields of `value`, with their types."""
    match bare(type_):
        case Collection(element=element):
            return [(element, item) for item in value]
        case Adt(variants=variants):
            return list(zip(variants[value.name].values(), value.fields, strict=True))
    return []


def size(value: Value) -> int:
    """How hard a value is to read. The smallest make the best examples."""
    if isinstance(value, Variant):
        return size(value.fields)
    if isinstance(value, tuple):
        return sum(8 + size(item) for item in value)
    return int(abs(value).bit_length() + (value < 0))


def to_rust(type_: ValueType, value: Value) -> str:
    """The value as `{:?}` would roughly print it."""
    members = [to_rust(*child) for child in children(type_, value)]
    match type_ := bare(type_):
        case Scalar() if type_ == CHAR:
            return repr(chr(value)) if value != ord("'") else r"'\''"
        case Scalar() | Collection(rust="String" | "str"):
            return json.dumps(to_json(type_, value), ensure_ascii=False)
        case Collection():
            return f"[{', '.join(members)}]"
    if _is_positional(fields := type_.variants[value.name]):
        return f"{value.name}({', '.join(members)})" if members or not value.name else str(value.name)
    return f"{value.name} {{ {', '.join(f'{n}: {m}' for n, m in zip(fields, members, strict=True))} }}"


def to_json(type_: ValueType, value: Value) -> Any:
    members = [to_json(*child) for child in children(type_, value)]
    match type_ := bare(type_):
        case Scalar():
            return chr(value) if type_ == CHAR else value
        case Collection(rust="String" | "str"):
            return "".join(members)
        case Collection() | Adt(name=""):
            return members
    fields = type_.variants[value.name]
    return {value.name: members if _is_positional(fields) else dict(zip(fields, members, strict=True))}


def from_json(type_: ValueType, data: Any) -> Value:
    """The inverse of `to_json`. Data of any other type is a `ValueError`."""
    match type_ := bare(type_), data:
        case Scalar(rust="bool"), bool():
            return data
        case Scalar(rust="char"), str() if len(data) == 1 and fits(CHAR, ord(data)):
            return ord(data)
        case Scalar() as scalar, int() if (
            type(data) is int and type_ not in (BOOL, CHAR) and fits(scalar, data)
        ):
            return data
        case Collection(element=element, length=length), list() | str() if length in (None, len(data)):
            return tuple(from_json(element, item) for item in data)
        case Adt(name="") as datatype, list():
            return _variant_from_json(datatype, "", data)
        case Adt() as datatype, dict() if len(data) == 1 and data.keys() <= datatype.variants.keys():
            return _variant_from_json(datatype, *next(iter(data.items())))
    raise ValueError(f"{json.dumps(data)[:60]} is not a value of type `{type_.rust}`")


def _variant_from_json(type_: Adt, name: str, data: Any) -> Variant:
    fields = type_.variants[name]
    if isinstance(data, dict) and data.keys() == fields.keys():
        data = [data[field] for field in fields]
    if not isinstance(data, list) or len(data) != len(fields):
        raise ValueError(f"{json.dumps(data)[:60]} is not the fields of `{name or type_.rust}`")
    return Variant(name, tuple(map(from_json, fields.values(), data)))


def _is_positional(fields: dict[str, ValueType]) -> bool:
    return not fields or "0" in fields


def to_numbers(type_: ValueType, value: Value) -> Iterator[int]:
    """A scalar, or else a length or a variant's position followed by the members."""
    match bare(type_):
        case Scalar():
            yield int(value)
        case Collection():
            yield len(value)
        case Adt(variants=variants, is_enum=True):
            yield list(variants).index(value.name)
    for child in children(type_, value):
        yield from to_numbers(*child)


def from_numbers(type_: ValueType, numbers: Iterator[int]) -> Value:
    """The inverse of `to_numbers`."""
    match type_ := bare(type_):
        case Scalar():
            return bool(next(numbers)) if type_ == BOOL else next(numbers)
        case Collection(element=element):
            return tuple([from_numbers(element, numbers) for _ in range(next(numbers))])
    name, fields = list(type_.variants.items())[next(numbers) if type_.is_enum else 0]
    return Variant(name, tuple([from_numbers(inner, numbers) for inner in fields.values()]))
