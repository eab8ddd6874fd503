"""Keep the best version of each function. Only the gate, Z3 and a count of tokens have a say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from vcot_lift.coverage.cover import Coverage
from vcot_lift.lifting.records import Choice, Measure
from vcot_lift.refine.assessor import Assessor, Candidate
from vcot_lift.refine.versions import Target, Version

LARGEST_GROWTH = 1.25


class _Contender(NamedTuple):
    version: Version
    coverage: Coverage

    @property
    def measure(self) -> Measure:
        return Measure(len(self.coverage.uncovered), self.coverage.opaque, self.version.size)


class Contest:
    def __init__(self, assessor: Assessor, mechanical: Candidate) -> None:
        self._assessor, self._mechanical = assessor, mechanical
        self._holders = {
            t: _Contender(assessor.mechanical_version(t), c) for t, c in mechanical.coverage.items()
        }
        self._entries: dict[Target, list[_Contender]] = {}

    def enter(self, candidate: Candidate) -> None:
        for target, version in candidate.versions.items():
            self._entries.setdefault(target, []).append(_Contender(version, candidate.coverage[target]))

    def leaders(self, targets: Sequence[Target]) -> dict[Target, Version]:
        """The entries worth pruning: those that would win if they were small enough."""
        return {
            target: min(good, key=lambda entry: entry.measure).version
            for target in targets
            if (
                good := [
                    entry for entry in self._entries.get(target, ()) if self._proves_enough(target, entry)
                ]
            )
        }

    def winner(self) -> Candidate:
        """The winning entries together. They come from different rounds, so they pass the gate once more."""
        targets = self._assessor.targets
        won = {
            target: entry.version
            for target in self._entries
            if self._wins(target, entry := self._best(target))
        }
        if together := self._confirmed(won, targets):
            return together
        best = self._mechanical
        for target, version in won.items():  # such as two lemmas with one name
            best = self._confirmed({**best.versions, target: version}, targets) or best
        return best

    def choices(self, winner: Candidate) -> list[Choice]:
        return [
            Choice(
                target.path,
                "model" if target in winner.versions else "mechanical",
                holder.measure,
                self._best(target).measure if target in self._entries else None,
            )
            for target, holder in self._holders.items()
        ]

    def _confirmed(self, versions: dict[Target, Version], targets: Sequence[Target]) -> Candidate | None:
        outcome = self._assessor.assess(versions, targets)
        if not isinstance(outcome, Candidate):
            return None
        wins = (
            self._wins(target, _Contender(version, outcome.coverage[target]))
            for target, version in versions.items()
        )
        return outcome if all(wins) else None

    def _best(self, target: Target) -> _Contender:
        return min(self._entries[target], key=lambda entry: (not self._wins(target, entry), entry.measure))

    def _proves_enough(self, target: Target, entry: _Contender) -> bool:
        """Where the mechanical lift has nothing to say, steps that cover nothing are still no gain."""
        return bool(entry.coverage.covered) and entry.coverage.is_no_worse_than(
            self._holders[target].coverage
        )

    def _wins(self, target: Target, entry: _Contender) -> bool:
        small = entry.version.size <= LARGEST_GROWTH * self._holders[target].version.size
        return small and self._proves_enough(target, entry)
