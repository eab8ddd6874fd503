"""Seeds and type-aware mutation, with a pool of ingredients taken from the task."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from vcot_lift.evaluate.values import Value, Values, Variant
from vcot_lift.spec.target import Formals, SpecTarget
from vcot_lift.spec.types import BOOL, CHAR, Adt, Collection, Scalar, Unsupported, ValueType, bare, is_integer
from vcot_lift.spec.values import children, fits
from vcot_lift.verus.syntax.lexer import Token, leaves

_LONGEST = 64
_DEEPEST = 4
_CHARACTERS = "aabbcAZ09 ,é"
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0o[0-7]+|\d+)(?:[iu](?:\d+|size)|int|nat)?", re.IGNORECASE)


def literal_values(token: Token) -> list[int]:
    """The integer that a token spells, or the characters that it quotes."""
    if token.kind == "number" and (found := _INTEGER.fullmatch(token.text.replace("_", ""))):
        return [int(found[1]) if found[1].isdecimal() else int(found[1], 0)]
    if token.kind in ("char", "string") and "\\" not in token.text:
        return [ord(character) for character in token.text.lstrip("bcr#").rstrip("#")[1:-1]]
    return []


def constants(target: SpecTarget) -> list[int]:
    """The literals of the function and of the file's other verified items, its own first."""
    others = [function for function in target.source.functions if function.mode != "proof"]
    items = [target.function, *others, *(m for item in target.source.items for m in item.members or ())]
    tokens = leaves(node for item in items if item.in_verus_macro for node in item.nodes)
    return list(dict.fromkeys(value for token in tokens for value in literal_values(token)))


def smallest(type_: ValueType, visiting: frozenset[Adt] = frozenset()) -> Value:
    match type_ := bare(type_):
        case Scalar():
            return False if type_ == BOOL else ord("a") if type_ == CHAR else 0
        case Collection(element=element, length=length):
            return tuple(smallest(element, visiting) for _ in range(length or 0))
    for name, fields in type_.variants.items() if type_ not in visiting else ():
        try:
            return Variant(name, tuple(smallest(inner, visiting | {type_}) for inner in fields.values()))
        except Unsupported:
            continue
    raise Unsupported(f"`{type_.name}` has no finite value")


def neighbours(type_: ValueType, value: Value) -> Iterator[Value]:
    """The values that are one small edit away."""
    match type_ := bare(type_):
        case Scalar() if type_ == BOOL:
            yield not value
        case Scalar():
            yield from (near for near in (value + 1, value - 1, 0) if near != value and fits(type_, near))
        case Collection(element=element, length=length):
            edits = [(*value, smallest(element)), value[:-1], value[1:], value + value[-1:], ()]
            yield from (edit for edit in (edits if length is None else []) if edit != value)
            yield from [value[::-1]] * (value[::-1] != value)
            yield from _with_one_changed([element] * len(value), value)
        case Adt(variants=variants):
            for name, fields in variants.items():
                if name == value.name:
                    yield from (
                        Variant(name, near) for near in _with_one_changed(list(fields.values()), value[1])
                    )
                else:
                    yield Variant(name, tuple(map(smallest, fields.values())))


def _with_one_changed(types: Sequence[ValueType], values: Values) -> Iterator[Values]:
    for position, type_ in enumerate(types):
        yield from (_replaced(values, position, near) for near in neighbours(type_, values[position]))


def near_outputs(outputs: Formals, values: Values) -> Iterator[Values]:
    return _with_one_changed([variable.type for variable in outputs], values)


def _replaced(values: Values, position: int, value: Value) -> Values:
    return (*values[:position], value, *values[position + 1 :])


class Generator:
    """Random values. Whatever it makes has the type that was asked for."""

    def __init__(self, random: Random, constants: Iterable[int]) -> None:
        self.random = random
        self._constants = [constant + step for constant in constants for step in (0, 0, -1, 1)] or [0]
        self._ingredients: dict[ValueType, list[Value]] = defaultdict(list)

    def learn(self, variables: Formals, values: Values) -> None:
        """Let later mutations reuse these values and their members."""
        pending = [(variable.type, value) for variable, value in zip(variables, values, strict=True)]
        while pending:
            type_, value = pending.pop()
            self._ingredients[bare(type_)].append(value)
            pending += children(type_, value)

    def seed(self, variables: Formals) -> Values:
        """Fresh inputs. Lengths and integers often agree, because preconditions often ask for that."""
        common = self.random.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, self.random.choice(self._constants)])
        common = common if 0 <= common <= _LONGEST else 7
        return tuple(self._seed(bare(variable.type), common) for variable in variables)

    def _seed(self, type_: ValueType, common: int) -> Value:
        draw = self.random.random()
        if isinstance(type_, Collection) and draw < 0.85:
            return self._collection(type_, common if draw < 0.65 else 1, depth=0)
        if is_integer(type_) and draw < 0.6:
            return common if draw < 0.35 else self.random.randint(0, common)
        return self.value(type_)

    def value(self, type_: ValueType, depth: int = 0) -> Value:
        if depth > _DEEPEST:
            return smallest(type_)
        match type_ := bare(type_):
            case Scalar():
                return self._scalar(type_)
            case Collection():
                return self._collection(type_, self.random.randint(0, 3 if depth else 6), depth)
        name, fields = self.random.choice(list(type_.variants.items()))
        return Variant(name, tuple(self.value(inner, depth + 1) for inner in fields.values()))

    def _scalar(self, type_: Scalar) -> Value:
        draw = self.random.random()
        if type_ == BOOL:
            return draw < 0.5
        if draw < 0.2:
            number = self.random.choice(self._constants)
        elif type_ == CHAR:
            number = ord(self.random.choice(_CHARACTERS))
        elif draw < 0.26:
            number = self.random.choice([type_.low, type_.high, type_.high - 1, type_.high // 2])
        else:
            number = self.random.randint(-100, 127) if draw < 0.36 else self.random.randint(-3, 8)
        return number if fits(type_, number) else abs(number) % 128

    def _collection(self, type_: Collection, length: int, depth: int) -> Values:
        length = length if type_.length is None else type_.length
        elements = [self.value(type_.element, depth + 1) for _ in range(length)]
        draw = self.random.random()
        return tuple(sorted(elements) if draw < 0.2 else elements[:1] * length if draw < 0.3 else elements)

    def mutate_one(self, variables: Formals, values: Values) -> Values:
        """`values` with one of them mutated."""
        return self._mutate_member([variable.type for variable in variables], values)

    def _mutate_member(self, types: Sequence[ValueType], values: Values) -> Values:
        if not values:
            return values
        position = self.random.randrange(len(values))
        return _replaced(values, position, self.mutate(types[position], values[position]))

    def mutate(self, type_: ValueType, value: Value) -> Value:
        type_, draw = bare(type_), self.random.random()
        if draw < 0.15 and self._ingredients[type_]:
            return self.random.choice(self._ingredients[type_])
        if draw < 0.3 or type_ == BOOL:
            return self.value(type_)
        match type_:
            case Scalar():
                number = self.random.choice([value + 1, value - 1, -value, value * 2, value // 2, 0])
                return number if fits(type_, number) else value
            case Collection():
                return self._mutate_collection(type_, value)
        types = list(type_.variants[value.name].values())
        return Variant(value.name, self._mutate_member(types, value.fields))

    def _mutate_collection(self, type_: Collection, value: Values) -> Values:
        if value and self.random.random() < 0.5:
            return self._mutate_member([type_.element] * len(value), value)
        start, end = sorted(self.random.randint(0, len(value)) for _ in range(2))
        results = [tuple(sorted(value)), value[::-1], value[end:] + value[:end]]
        if type_.length is None:
            inserted = (*value[:start], self.value(type_.element, 1), *value[start:])
            results += [inserted, inserted, value[:start] + value[start + 1 :], value[start:end]]
            results.append(value + value[start:end])
        return self.random.choice(results)[: type_.length or _LONGEST]
