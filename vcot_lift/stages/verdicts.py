"""The five completeness verdicts: one for each category of inference that rests on unstated facts."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from vcot_lift.chain.facts import Fact
from vcot_lift.chain.lifter import Chain
from vcot_lift.proof.abstraction import uses
from vcot_lift.proof.rules import Category
from vcot_lift.stages.cover import unstated

Author = Literal["mechanical", "model"]


@dataclass(frozen=True)
class Verdict:
    """Facts are given by their ids in the report."""

    category: Category
    complete: bool
    facts: list[int]
    uncovered: list[int]
    unsupported: list[int] = field(default_factory=list)  # a checker named no step that Z3 confirms
    note: str = ""


@dataclass(frozen=True)
class Round:
    author: Author
    verdicts: list[Verdict]
    faults: list[str] = field(default_factory=list)  # what the gate refused on the way
    measured: bool = True  # on the proofs of the lifted program; otherwise on the lifter's own replay

    @property
    def complete(self) -> bool:
        return all(verdict.complete for verdict in self.verdicts)


def fact_ids(chains: Iterable[Chain]) -> dict[Fact, int]:
    return {fact: number for number, fact in enumerate(fact for chain in chains for fact in chain.facts)}


def categorised(chains: Iterable[Chain]) -> dict[Category, list[Fact]]:
    """The unstated facts that each category of inference rests on. Most facts are in several."""
    facts: dict[Category, list[Fact]] = {category: [] for category in Category}
    for chain in chains:
        for fact in unstated(chain):
            assert chain.derivation is not None
            for category in uses(chain.derivation, fact.inference):
                facts[category].append(fact)
    return facts


def verdicts(chains: Sequence[Chain], covered: Container[Fact], ids: dict[Fact, int]) -> list[Verdict]:
    found = []
    for category, facts in categorised(chains).items():
        uncovered = [ids[fact] for fact in facts if fact not in covered]
        found.append(Verdict(category, not uncovered, [ids[fact] for fact in facts], uncovered))
    return found
