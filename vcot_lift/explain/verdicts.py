"""Whether each of the author's hints matters. Z3 goes first, by replay."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple

from vcot_lift.explain.asking import Question
from vcot_lift.explain.doubts import Doubts
from vcot_lift.explain.replay import Outcome, Rechecker
from vcot_lift.explain.support import Support
from vcot_lift.solve.session import Result
from vcot_lift.vc.origins import Origin, Provenance
from vcot_lift.vc.program import QueryVc

HintVerdict = Literal["removable", "used", "trigger-only", "unknown"]


class Standard(NamedTuple):
    """What a query must do without some hints: hold under each seed, at a bounded cost."""

    factor: int  # it may cost this many times as much as with them,
    margin: int  # or this much more
    seeds: tuple[int, ...] = (0,)


_HOLDS = Standard(10, 1_000_000)  # where Z3 finds no proof, it may search for minutes
_BRITTLE_COST = 1_000_000  # a longer search may take another turn in Verus's own wording of the query


class HintJudge:
    """Judges the hints of one function whose obligations have been traced."""

    def __init__(self, proof: Provenance, support: Support, rechecker: Rechecker) -> None:
        self.proof, self.support, self.doubts = proof, support, Doubts(proof, support.graph)
        self._rechecker, self._users = rechecker, support.users(proof) if proof.hints else {}
        self._origins = {vc: proof.origins_in(vc) for vc in proof.function.queries}
        self._outcomes: dict[tuple[QueryVc, frozenset[Origin], int], Outcome] = {}

    def verdicts(self) -> tuple[dict[Origin, HintVerdict], list[Question]]:
        """Z3's verdicts. A hint that only Verus can judge is `unknown`, and is in one of the questions."""
        proof, doubts = self.proof, self.doubts
        verdicts: dict[Origin, HintVerdict] = dict.fromkeys(proof.hints, "unknown")
        alone, together = list[list[Origin]](), list[list[Origin]]()
        for hint in proof.hints:
            if not self.support.holds(proof):  # a failing obligation may need any hint
                verdicts[hint] = (
                    "used" if hint in self._users and not self.support.is_doubted(hint) else "unknown"
                )
            elif doubts.is_inactive(hint):
                continue
            elif vc := self.obstacle({hint}, _HOLDS, hint):
                verdicts[hint] = self._need(hint, vc)
                if verdicts[hint] == "unknown" and self._outcome(vc, {hint}).result is not Result.EXHAUSTED:
                    alone.append([hint])
            elif doubts.is_opaque(hint) or self._is_brittle(hint):
                alone.append([hint])
            elif doubts.is_exact(hint):
                verdicts[hint] = "removable"
            elif group := next((g for g in together if not self.obstacle({*g, hint}, _HOLDS, hint)), None):
                group.append(hint)
            else:
                together.append([hint])
        return verdicts, [Question(proof, g, not any(map(doubts.keeps_axioms, g))) for g in alone + together]

    def cost(self, gone: Collection[Origin] = ()) -> int:
        return sum(self._outcome(vc, gone).cost for vc in self._origins)

    def obstacle(
        self, gone: Collection[Origin], standard: Standard, newest: Origin | None = None
    ) -> QueryVc | None:
        """A query that falls short without these hints. Given the `newest`, the others are known to pass."""
        using = {obligation.query for obligation in self._users.get(newest, ())} if newest else set()
        affected = [vc for vc in self._origins if self._absent(vc, [newest] if newest else gone)]
        for seed in standard.seeds:
            for vc in sorted(affected, key=lambda vc: vc.query not in using):  # likeliest first
                before = self._outcome(vc, (), seed=seed)
                if seed and not before.holds:
                    continue  # it was brittle already
                budget = max(standard.factor * before.cost, before.cost + standard.margin)
                if not self._outcome(vc, gone, budget, seed).holds:
                    return vc
        return None

    def _need(self, hint: Origin, vc: QueryVc) -> HintVerdict:
        """How a query needs a hint, without which Z3 found no proof."""
        if hint in self._users:
            return "used"
        traced = (
            self.proof.traced and hint not in self.proof.untraced and self.support.are_traced(vc.obligations)
        )
        gave_up = self._outcome(vc, {hint}).result is not Result.EXHAUSTED
        return "trigger-only" if traced and gave_up and self._outcome(vc, ()).holds else "unknown"

    def _is_brittle(self, hint: Origin) -> bool:
        """Whether a proof without it is one that Verus may miss, or find only beyond its limit."""
        costs = (
            (self._outcome(vc, {hint}).cost, vc.query) for vc in self._origins if self._absent(vc, [hint])
        )
        return any(cost > _BRITTLE_COST or 0 < query.rlimit < 4 * cost for cost, query in costs)

    def _absent(self, vc: QueryVc, gone: Collection[Origin]) -> frozenset[Origin]:
        return frozenset(origin for origin in self._origins[vc] if origin.goes_with(gone))

    def _outcome(self, vc: QueryVc, gone: Collection[Origin], budget: int = 0, seed: int = 0) -> Outcome:
        key = (vc, self._absent(vc, gone), seed)
        if key not in self._outcomes:
            self._outcomes[key] = self._rechecker.whole(vc, gone, budget, seed)
        return self._outcomes[key]
