"""The five completeness verdicts: one for each category of inference that rests on unstated facts."""

from __future__ import annotations

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import Literal

from vcot_lift.argue.chains import Chains
from vcot_lift.argue.facts import Fact
from vcot_lift.solve.abstraction import uses
from vcot_lift.solve.rules import Category

Author = Literal["mechanical", "model"]


@dataclass(frozen=True)
class Completeness:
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
    verdicts: list[Completeness]
    faults: list[str] = field(default_factory=list)  # what the gate refused on the way
    measured: bool = True  # on the proofs of the lifted program; otherwise on the lifter's own replay

    @property
    def complete(self) -> bool:
        return all(verdict.complete for verdict in self.verdicts)


def completeness(unstated: Mapping[int, Collection[Category]], covered: Container[int]) -> list[Completeness]:
    """`unstated` has the categories of inference that rest on each fact. Most facts are in several."""
    found = []
    for category in Category:
        facts = [fact for fact, categories in unstated.items() if category in categories]
        uncovered = [fact for fact in facts if fact not in covered]
        found.append(Completeness(category, not uncovered, facts, uncovered))
    return found


def fact_ids(chains: Chains) -> dict[Fact, int]:
    """The ids that the report gives."""
    return {fact: n for n, fact in enumerate(f for own in chains.values() for c in own for f in c.facts)}


def verdicts(
    chains: Chains, covered: Container[Fact], among: Container[Fact] | None = None
) -> list[Completeness]:
    """About all the unstated facts of a program's chains, or only those `among` some."""
    ids = fact_ids(chains)
    unstated = {
        ids[fact]: uses(chain.derivation, fact.inference)
        for own in chains.values()
        for chain in own
        for fact in chain.unstated
        if chain.derivation and (among is None or fact in among)
    }
    return completeness(unstated, {number for fact, number in ids.items() if fact in covered})
