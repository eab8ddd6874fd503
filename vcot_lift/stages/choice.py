"""Keep the best version of each function. Only the gate, Z3 and a count of tokens have a say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from vcot_lift.stages.cover import Coverage
from vcot_lift.stages.pieces import Piece, Target
from vcot_lift.stages.report import Choice, Measure
from vcot_lift.stages.workshop import Candidate, Workshop

LARGEST_GROWTH = 1.25


class _Entry(NamedTuple):
    piece: Piece
    coverage: Coverage

    @property
    def measure(self) -> Measure:
        return Measure(len(self.coverage.uncovered), self.coverage.opaque, self.piece.size)


class Contest:
    def __init__(self, workshop: Workshop, mechanical: Candidate) -> None:
        self._workshop, self._mechanical = workshop, mechanical
        self._holders = {t: _Entry(workshop.mechanical_piece(t), c) for t, c in mechanical.coverage.items()}
        self._entries: dict[Target, list[_Entry]] = {}

    def enter(self, candidate: Candidate) -> None:
        for target, piece in candidate.pieces.items():
            self._entries.setdefault(target, []).append(_Entry(piece, candidate.coverage[target]))

    def leaders(self, targets: Sequence[Target]) -> dict[Target, Piece]:
        """The entries worth pruning: those that would win if they were small enough."""
        return {
            target: min(good, key=lambda entry: entry.measure).piece
            for target in targets
            if (
                good := [
                    entry for entry in self._entries.get(target, ()) if self._proves_enough(target, entry)
                ]
            )
        }

    def winner(self) -> Candidate:
        """The winning entries together. They come from different rounds, so they pass the gate once more."""
        targets = self._workshop.targets
        won = {
            target: entry.piece for target in self._entries if self._wins(target, entry := self._best(target))
        }
        if together := self._confirmed(won, targets):
            return together
        best = self._mechanical
        for target, piece in won.items():  # such as two lemmas with one name
            best = self._confirmed({**best.pieces, target: piece}, targets) or best
        return best

    def choices(self, winner: Candidate) -> list[Choice]:
        return [
            Choice(
                target.path,
                "model" if target in winner.pieces else "mechanical",
                holder.measure,
                self._best(target).measure if target in self._entries else None,
            )
            for target, holder in self._holders.items()
        ]

    def _confirmed(self, pieces: dict[Target, Piece], targets: Sequence[Target]) -> Candidate | None:
        outcome = self._workshop.trial(pieces, targets)
        if not isinstance(outcome, Candidate):
            return None
        wins = (
            self._wins(target, _Entry(piece, outcome.coverage[target])) for target, piece in pieces.items()
        )
        return outcome if all(wins) else None

    def _best(self, target: Target) -> _Entry:
        return min(self._entries[target], key=lambda entry: (not self._wins(target, entry), entry.measure))

    def _proves_enough(self, target: Target, entry: _Entry) -> bool:
        """Where the mechanical lift has nothing to say, steps that cover nothing are still no gain."""
        return bool(entry.coverage.covered) and entry.coverage.is_no_worse_than(
            self._holders[target].coverage
        )

    def _wins(self, target: Target, entry: _Entry) -> bool:
        small = entry.piece.size <= LARGEST_GROWTH * self._holders[target].piece.size
        return small and self._proves_enough(target, entry)
