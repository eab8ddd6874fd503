"""How much proof a dataset's lifts hold, against their sources."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from vcot_lift.dataset.records import verified_lifts
from vcot_lift.verus.syntax import Source, Span, Statement, walk
from vcot_lift.verus.syntax.hints import cuts, hints
from vcot_lift.verus.syntax.lexer import leaves

MEASURES = ("proof_lines", "assertions", "lemmas")


@dataclass(frozen=True)
class Growth:
    """A ratio is None if there was nothing before."""

    before: int
    after: int
    ratio: float | None
    largest_ratio: float | None
    """Among the programs that had any before."""


@dataclass(frozen=True)
class Stats:
    programs: int
    growth: dict[str, Growth]
    opaque_before: int
    opaque_after: int


def dataset_stats(dataset: str | PathLike[str]) -> Stats:
    """The paper's ratios, over the records that Verus verified."""
    before, after = Counter[str](), Counter[str]()
    largest: dict[str, float] = {}
    for record, lift in verified_lifts(Path(dataset)):
        old, new = measure(record.source), measure(lift)
        largest |= {name: max(largest.get(name, 0), new[name] / old[name]) for name in MEASURES if old[name]}
        before.update(old, programs=1, opaque=record.summary.opaque_before if record.summary else 0)
        after.update(new, opaque=record.summary.opaque_after if record.summary else 0)
    growth = {
        name: Growth(
            before[name], after[name], after[name] / before[name] if before[name] else None, largest.get(name)
        )
        for name in MEASURES
    }
    return Stats(before["programs"], growth, before["opaque"], after["opaque"])


def measure(program: str) -> dict[str, int]:
    """A proof line holds a token of a lemma, an invariant or a ghost statement."""
    source = Source(program)
    found = hints(source)
    is_proof = bytearray(len(program))
    for start, end in [*(span for span, _ in cuts(source, found)), *_ghost_code(source)]:
        is_proof[start:end] = b"\x01" * (end - start)
    tokens = leaves(node for item in source.items for node in item.nodes)
    return {
        "proof_lines": len({source.line(token.start) for token in tokens if is_proof[token.start]}),
        "assertions": sum(hint.kind == "assertion" for hint in found),
        "lemmas": sum(function.mode == "proof" for function in source.functions),
    }


def is_ghost(statement: Statement) -> bool:
    """Whether a statement of an executable function is proof that is not itself a hint."""
    words = [node.text for node in statement.nodes[:2]]
    return statement.kind == "proof" or words in (["let", "ghost"], ["let", "tracked"])


def _ghost_code(source: Source) -> Iterator[Span]:
    for function in source.functions:
        if function.mode == "proof":
            yield Span(function.start, function.end)
        elif function.mode == "exec" and function.body:
            yield from (Span(s.start, s.end) for s in walk(function.body) if is_ghost(s))
