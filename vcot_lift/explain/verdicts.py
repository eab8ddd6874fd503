"""Whether each of the author's hints matters, and which can go together. Z3 decides, by replay."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal

from vcot_lift.explain.proofs import Ground, Problem, Proof
from vcot_lift.explain.replay import Outcome, Replay
from vcot_lift.explain.support import foundations, is_doubted, used_by, users

Verdict = Literal["removable", "used", "trigger-only", "unknown"]

# Where Z3 finds no proof it may search for minutes, so each query gets a multiple of what it costs now.
_PATIENCE, _PATIENCE_FLOOR = 10, 1_000_000
# What a query may cost after trimming: this many times as much, or this much more.
_COSTLIER, _NOISE = 2, 100_000
_OTHER_SEEDS = (1, 2)


class Judge:
    """Judges the hints of one proof whose goals have been traced."""

    def __init__(self, proof: Proof, replay: Replay) -> None:
        self._proof, self._replay = proof, replay
        self._outcomes: dict[tuple[Problem, frozenset[Ground], int], Outcome] = {}
        self._grounds = {problem: set(problem.grounds.values()) for problem in proof.problems}
        self._users = users(proof)

    def verdict(self, hint: Ground) -> Verdict:
        if not (self._proof.holds and self._proof.traced and hint.traced):  # a failing goal may need any hint
            return "used" if hint in self._users and not is_doubted(hint) else "unknown"
        problem = self._obstacle({hint}, hint, _PATIENCE, _PATIENCE_FLOOR, [0])
        if problem is None:
            return "removable"
        if hint in self._users:
            return "used"
        traced = all(goal.traced for goal in problem.goals)
        settled = traced and self._outcome(problem, ()).holds and not self._outcome(problem, {hint}).exhausted
        return "trigger-only" if settled else "unknown"

    def dispensable(self) -> list[Ground]:
        """Hints that can go together, leaving a proof that is little costlier and no more brittle."""
        for seeds in (
            [0],
            [0, *_OTHER_SEEDS],
        ):  # other seeds seldom object, so they first see only the result
            gone = self._shed(seeds)
            if self._obstacle(gone, None, _COSTLIER, _NOISE, _OTHER_SEEDS) is None:
                break
        return [hint for hint in self._proof.hints if hint.goes_with(gone)]

    def cost(self, gone: Collection[Ground] = ()) -> int:
        return sum(self._outcome(problem, gone).cost for problem in self._proof.problems)

    def _shed(self, seeds: Sequence[int]) -> set[Ground]:
        proof = self._proof
        # An assertion that stays keeps those around it.
        aims = {ground for aim in proof.aims for ground in aim.lineage}
        candidates = (
            [hint for hint in proof.hints if hint.traced and hint not in aims] if proof.traced else []
        )
        # Hints that only support each other can go together and not one by one, so try all those first.
        needed = foundations([*aims, *used_by(proof.essential_goals)], through_calls=False)
        gone = set(candidates) - {ground for used in needed for ground in used.lineage}
        if self._obstacle(gone, None, _COSTLIER, _NOISE, seeds):
            gone = set()
        size = -1
        while size < len(gone):
            size = len(gone)
            for hint in reversed(candidates):  # a hint serves those after it, and is freed when they go
                if not hint.goes_with(gone) and not self._obstacle(
                    {*gone, hint}, hint, _COSTLIER, _NOISE, seeds
                ):
                    gone.add(hint)
        return gone

    def _obstacle(
        self, gone: Collection[Ground], newest: Ground | None, factor: int, floor: int, seeds: Sequence[int]
    ) -> Problem | None:
        """A query that these hints' absence breaks. Those that use the newest are likeliest, and go first."""
        using = {goal.problem for goal in self._users.get(newest, ())} if newest else set()
        problems = sorted(self._proof.problems, key=lambda problem: problem not in using)
        for seed in seeds:
            for problem in problems:
                if not self._absent(problem, [newest] if newest else gone):
                    continue
                before = self._outcome(problem, (), seed=seed)
                if seed and not before.holds:
                    continue  # it was brittle already
                budget = max(factor * before.cost, before.cost + floor)
                if not self._outcome(problem, gone, budget, seed).holds:
                    return problem
        return None

    def _absent(self, problem: Problem, gone: Collection[Ground]) -> frozenset[Ground]:
        return frozenset(ground for ground in self._grounds[problem] if ground.goes_with(gone))

    def _outcome(self, problem: Problem, gone: Collection[Ground], budget: int = 0, seed: int = 0) -> Outcome:
        key = (problem, self._absent(problem, gone), seed)
        if key not in self._outcomes:
            self._outcomes[key] = self._replay.whole(problem, gone, budget, seed)
        return self._outcomes[key]
