"""What a model is shown: the program with line numbers, and its whole proof as facts in Verus syntax."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from vcot_lift.argue.chains import Chains
from vcot_lift.argue.facts import Fact
from vcot_lift.argue.query import Chain
from vcot_lift.render.writer import describe
from vcot_lift.verus.syntax import Function, Item, Source
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import leaves


def digest(chains: Chains, ids: Mapping[Fact, int], only: Container[Fact] | None = None) -> str:
    """Every essential fact, or `only` some, under the obligation that rests on it."""
    lines = []
    for function, own in chains.items():
        if found := [line for chain in own for line in _obligation(chain, ids, only)]:
            lines += [f"fn {function.name}", *found]
    return "\n".join(lines)


def _obligation(chain: Chain, ids: Mapping[Fact, int], only: Container[Fact] | None) -> Iterator[str]:
    facts = [fact for fact in chain.facts if only is None or fact in only]
    if facts:
        file, line, *_ = chain.vc.locate(chain.obligation)
        yield f"  {file}:{line}, against `{chain.obligation.message}`, leap {chain.leap_before}"
    wanted = set(chain.unstated)
    for fact in facts:
        reason = f" // by {fact.reason.phrase}" if fact.reason.phrase else ""
        yield f"    {'*' if fact in wanted else ' '}[{ids[fact]}] {describe(chain, fact)}{reason}"


def listing(source: Source, functions: Sequence[Function] | None = None) -> str:
    """The numbered lines of a file, or only those that it takes to understand `functions`."""
    lines = source.text.removeprefix("\ufeff").removesuffix("\n").split("\n")
    shown: Iterable[int] = range(1, len(lines) + 1)
    if functions is not None:
        spans = _needed(source, functions)
        shown = sorted({n for start, end in spans for n in range(source.line(start), source.line(end) + 1)})
    return "\n".join(f"{number}| {lines[number - 1].rstrip()}" for number in shown)


def _needed(source: Source, functions: Sequence[Function]) -> Iterator[tuple[int, int]]:
    """The functions, the definitions that they reach, and the contracts of what they call."""
    others = [item for item in all_items(source.items) if item.members is None and item not in functions]
    reached: list[Item] = list(functions)
    for item in reached:  # grows as names are met
        opaque = isinstance(item, Function) and item not in functions and item.mode != "spec"
        nodes = item.nodes[:-1] if opaque else item.nodes
        yield item.start, nodes[-1].end
        if item.container is not None:
            yield item.container, item.container
        names = {token.text for token in leaves(nodes)}
        reached += [other for other in others if other.name in names and other not in reached]
