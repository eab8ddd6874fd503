"""The paper's loop: transform and check until complete, then prune. Repair precedes every check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vcot_lift.model.errors import UnreadableReply
from vcot_lift.stages.check import Checker, ModelChecker, ask_z3
from vcot_lift.stages.choice import Contest
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.proposal import Proposal
from vcot_lift.stages.prune import ModelPruner, Pruner, cut_idle_steps, pruned
from vcot_lift.stages.repair import ModelRepairer, Repaired, Repairer, repaired, withdraw_faulty
from vcot_lift.stages.transform import ModelTransformer, Transformer, keep_mechanical_steps
from vcot_lift.stages.verdicts import Author, Round, verdicts
from vcot_lift.stages.workshop import Candidate

if TYPE_CHECKING:
    from vcot_lift.model.client import Model


@dataclass(frozen=True)
class Stages:
    author: Author = "mechanical"
    transform: Transformer = keep_mechanical_steps
    repair: Repairer = withdraw_faulty
    check: Checker = ask_z3
    prune: Pruner = cut_idle_steps

    @staticmethod
    def backed_by(model: Model) -> Stages:
        return Stages(
            "model", ModelTransformer(model), ModelRepairer(model), ModelChecker(model), ModelPruner(model)
        )


def drive(stages: Stages, desk: Desk, contest: Contest, rounds: int) -> Iterator[str]:
    """Enter each candidate in `contest`. Yields before each stage, so that the caller can stop there."""
    proposal = None
    for number in range(1, rounds + 1):
        yield f"Round {number}: transforming"
        attempt = _attempt(stages, desk, proposal)
        proposal, candidate = attempt.proposal, attempt.candidate
        if candidate is None:
            nothing = verdicts(desk.chains, (), desk.workshop.ids)
            desk.rounds.append(Round(stages.author, nothing, attempt.faults))
            continue
        contest.enter(candidate)
        yield f"Round {number}: checking"
        desk.rounds.append(Round(stages.author, stages.check(desk, candidate), attempt.faults))
        if desk.rounds[-1].complete:
            break
    if (leaders := contest.leaders(desk.targets)) and isinstance(best := desk.trial(leaders), Candidate):
        yield "Pruning"
        contest.enter(pruned(desk, best, stages.prune))


def _attempt(stages: Stages, desk: Desk, previous: Proposal | None) -> Repaired:
    try:
        return repaired(desk, stages.transform(desk, previous), stages.repair)
    except UnreadableReply as error:
        return Repaired(keep_mechanical_steps(desk, previous), None, [str(error)])
