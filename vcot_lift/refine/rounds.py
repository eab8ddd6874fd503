"""The paper's loop: transform and check until complete, then prune. Repair precedes every check."""

from __future__ import annotations

from collections.abc import Iterator

from vcot_lift.coverage.completeness import Round
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.refine.assessor import Candidate
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.checkers import check
from vcot_lift.refine.contest import Contest
from vcot_lift.refine.proposal import Proposal
from vcot_lift.refine.pruner import prune
from vcot_lift.refine.repair import Repaired, repair
from vcot_lift.refine.transformer import transform


def run_rounds(assignment: Assignment, contest: Contest, rounds: int) -> Iterator[str]:
    """Enter each candidate in `contest`. Yields before each stage, so that the caller can stop there."""
    proposal = None
    for number in range(1, rounds + 1):
        yield f"Round {number}: transforming"
        try:
            proposal, candidate, faults = repair(assignment, transform(assignment, proposal))
        except UnreadableReply as error:
            proposal, candidate, faults = Repaired(Proposal(insertions=[], lemmas=[]), None, [str(error)])
        if candidate is None:
            assignment.rounds.append(Round("model", assignment.verdicts(()), faults))
            continue
        contest.enter(candidate)
        yield f"Round {number}: checking"
        assignment.rounds.append(Round("model", check(assignment, candidate), faults))
        if assignment.rounds[-1].complete:
            break
    if (leaders := contest.leaders(assignment.targets)) and isinstance(
        best := assignment.assess(leaders), Candidate
    ):
        yield "Pruning"
        contest.enter(prune(assignment, best))
