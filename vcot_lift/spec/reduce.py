"""A small suite that kills the same mutants and keeps the boundary cases."""

from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import replace
from typing import TypeVar

from vcot_lift.evaluate.values import Value
from vcot_lift.spec.suite import Case, Suite
from vcot_lift.spec.target import Formals
from vcot_lift.spec.types import Adt, Collection, ValueType, bare
from vcot_lift.spec.values import children, size

MAX_INPUTS = 50
SHARE = 0.12

Item = TypeVar("Item")


def greedy_cover(items: Sequence[Item], covers: Callable[[Item], Set[Hashable]]) -> list[Item]:
    """Few items that cover all that `items` do. Of equally good ones, the earliest is taken."""
    remaining = [set(covers(item)) for item in items]
    chosen = []
    while any(remaining):
        best = max(range(len(items)), key=lambda position: len(remaining[position]))
        chosen.append(items[best])
        remaining = [covered - remaining[best] for covered in remaining]
    return chosen


def reduced(suite: Suite) -> Suite:
    """The budget is `SHARE` of the inputs. Only killing every mutant may exceed it."""
    budget = max(1, min(MAX_INPUTS, int(SHARE * len(suite.cases))))
    cases = sorted(suite.cases, key=lambda case: size(case.input))
    expected = [case for case in cases if case.output is not None]
    invalid = [case for case in cases if case.valid is False]
    buckets = {case: signature(suite.target.inputs, case) for case in cases}

    def by_boundary(group: list[Case]) -> list[Case]:
        """One of each critical bucket, then one of each combination, then the rest."""
        diverse = {buckets[case]: case for case in reversed(group)}
        return [*greedy_cover(group, buckets.__getitem__), *reversed(diverse.values()), *group]

    killers = greedy_cover(expected, lambda case: case.kills)
    # A postcondition's fault may show on few inputs, so one that exposes each is kept too.
    exposing = greedy_cover(expected, lambda case: {adversary.accepted_by for adversary in case.unexpected})
    violating = list(dict.fromkeys(by_boundary(invalid)))[: budget // 3]
    boundaries = greedy_cover(expected, buckets.__getitem__)
    strongest = sorted(expected, key=lambda case: -len(case.kills))
    kept = list(dict.fromkeys([*killers, *exposing, *violating, *boundaries, *strongest]))
    return replace(suite, cases=kept[: max(budget, len(killers))])


def signature(inputs: Formals, case: Case) -> frozenset[str]:
    """The boundary buckets that an input falls in."""
    pairs = list(zip(inputs, case.input, strict=True))
    buckets = {f"{v.name} {feature}" for v, value in pairs for feature in _features(v.type, value)}
    lengths = [len(value) for v, value in pairs if isinstance(bare(v.type), Collection)]
    if len(lengths) > 1:
        buckets.add("lengths match" if len(set(lengths)) == 1 else "lengths differ")
    return frozenset(buckets | {f"breaks clause {position}" for position in case.violates})


def _features(type_: ValueType, value: Value) -> Iterator[str]:
    match type_ := bare(type_):
        case Collection() if len(value) < 2:
            yield "single" if value else "empty"
        case Collection():
            ordered = tuple(sorted(value))
            yield "ascending" if value == ordered else "descending" if value == ordered[::-1] else "unordered"
            yield "distinct" if len(set(value)) == len(value) else "repeating"
        case Adt():
            yield value.name
        case _:
            edges = {type_.low: "least", type_.high: "greatest", 0: "zero"}
            yield edges.get(value, "negative" if value < 0 else "positive")
    for child in children(type_, value):
        yield from (f"holds {feature}" for feature in _features(*child))
