"""Whether each of the author's hints matters, and which can go together. Z3 goes first, by replay."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple

from vcot_lift.explain.asking import Question
from vcot_lift.explain.doubts import Doubts
from vcot_lift.explain.proofs import Ground, Problem, Proof
from vcot_lift.explain.replay import Outcome, Replay
from vcot_lift.explain.support import foundations, is_doubted, used_by, users

Verdict = Literal["removable", "used", "trigger-only", "unknown"]


class _Standard(NamedTuple):
    """What a query must do without some hints: hold under each seed, at a bounded cost."""

    factor: int  # it may cost this many times as much as with them,
    margin: int  # or this much more
    seeds: tuple[int, ...] = (0,)


_HOLDS = _Standard(10, 1_000_000)  # where Z3 finds no proof, it may search for minutes
_CHEAP = _Standard(3, 150_000)  # the margin is half a percent of what Verus allows by default
_BRITTLE_COST = 1_000_000  # a longer search may take another turn in Verus's own wording of the query
_STURDY = _CHEAP._replace(seeds=(0, 1, 2))


class Judge:
    """Judges the hints of one proof whose goals have been traced."""

    def __init__(self, proof: Proof, replay: Replay, doubts: Doubts) -> None:
        self._proof, self._replay, self._doubts = proof, replay, doubts
        self._outcomes: dict[tuple[Problem, frozenset[Ground], int], Outcome] = {}
        self._grounds = {problem: set(problem.grounds.values()) for problem in proof.problems}
        self._users = users(proof)

    def verdicts(self) -> tuple[dict[Ground, Verdict], list[Question]]:
        """Z3's verdicts. A hint that only Verus can judge is `unknown`, and is in one of the questions."""
        proof, doubts = self._proof, self._doubts
        verdicts: dict[Ground, Verdict] = dict.fromkeys(proof.hints, "unknown")
        alone, together = list[list[Ground]](), list[list[Ground]]()
        for hint in proof.hints:
            if not proof.holds:  # a failing goal may need any hint
                verdicts[hint] = "used" if hint in self._users and not is_doubted(hint) else "unknown"
            elif doubts.is_inactive(hint):
                continue
            elif problem := self._obstacle({hint}, _HOLDS, hint):
                verdicts[hint] = self._need(hint, problem)
                if verdicts[hint] == "unknown" and not self._outcome(problem, {hint}).exhausted:
                    alone.append([hint])
            elif doubts.is_opaque(hint) or self._is_brittle(hint):
                alone.append([hint])
            elif doubts.is_exact(hint):
                verdicts[hint] = "removable"
            elif group := next((g for g in together if not self._obstacle({*g, hint}, _HOLDS, hint)), None):
                group.append(hint)
            else:
                together.append([hint])
        return verdicts, [Question(proof, g, not any(map(doubts.keeps_axioms, g))) for g in alone + together]

    def _need(self, hint: Ground, problem: Problem) -> Verdict:
        """How a query needs a hint, without which Z3 found no proof."""
        if hint in self._users:
            return "used"
        traced = self._proof.traced and hint.traced and all(goal.traced for goal in problem.goals)
        settled = traced and self._outcome(problem, ()).holds and not self._outcome(problem, {hint}).exhausted
        return "trigger-only" if settled else "unknown"

    def _is_brittle(self, hint: Ground) -> bool:
        """Whether a proof without it is one that Verus may miss, or find only beyond its limit."""
        for problem in (problem for problem in self._proof.problems if self._absent(problem, [hint])):
            cost, limit = self._outcome(problem, {hint}).cost, problem.query.rlimit
            if cost > _BRITTLE_COST or 0 < limit < 4 * cost:
                return True
        return False

    def dispensable(self) -> list[Ground]:
        """Hints that can go together, leaving a proof that is little costlier and no more brittle."""
        gone = self._shed(_CHEAP)
        if self._obstacle(gone, _STURDY):  # other seeds seldom object, so at first they see only the result
            gone = self._shed(_STURDY)
        return [hint for hint in self._proof.hints if hint.goes_with(gone)]

    def cost(self, gone: Collection[Ground] = ()) -> int:
        return sum(self._outcome(problem, gone).cost for problem in self._proof.problems)

    def _shed(self, standard: _Standard) -> set[Ground]:
        proof = self._proof
        aims = {ground for aim in proof.aims for ground in aim.lineage}
        if not proof.traced or self._doubts.is_configurable:  # any hint may serve code that is turned off
            return set()
        kept = aims | {
            outer for hint in filter(self._doubts.changes_state, proof.hints) for outer in hint.lineage
        }
        candidates = [hint for hint in proof.hints if hint.traced and hint not in kept]
        # Hints that only support each other can go together and not one by one, so try all those first.
        needed = foundations([*kept, *used_by(proof.essential_goals)], through_calls=False)
        gone = set(candidates) - {ground for used in needed for ground in used.lineage}
        if self._obstacle(gone, standard):
            gone = set()
        size = -1
        while size < len(gone):
            size = len(gone)
            for hint in reversed(candidates):  # a hint serves those after it, and is freed when they go
                if not hint.goes_with(gone) and not self._obstacle({*gone, hint}, standard, hint):
                    gone.add(hint)
        return gone

    def _obstacle(
        self, gone: Collection[Ground], standard: _Standard, newest: Ground | None = None
    ) -> Problem | None:
        """A query that falls short without these hints. Given the `newest`, the others are known to pass."""
        using = {goal.problem for goal in self._users.get(newest, ())} if newest else set()
        affected = [p for p in self._proof.problems if self._absent(p, [newest] if newest else gone)]
        for seed in standard.seeds:
            for problem in sorted(affected, key=lambda problem: problem not in using):  # likeliest first
                before = self._outcome(problem, (), seed=seed)
                if seed and not before.holds:
                    continue  # it was brittle already
                budget = max(standard.factor * before.cost, before.cost + standard.margin)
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
