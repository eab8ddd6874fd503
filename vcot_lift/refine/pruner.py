"""The pruner: take out steps that say nothing. Every removal has a justification, and is checked."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from vcot_lift.coverage.cover import places_of
from vcot_lift.edit.removal import without
from vcot_lift.lifting.records import Justification, Removal
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.refine.assessor import Candidate
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.versions import AddedStep, LiftedFile, numbered
from vcot_lift.verus.syntax import Source

_SINGLE_TRIALS = 12  # each is a run of Verus


class Cut(BaseModel):
    step: int
    justification: Justification


class Cuts(BaseModel):
    cuts: list[Cut]


def _idle(candidate: Candidate, steps: Sequence[AddedStep]) -> list[Cut]:
    """Without a model's word: an assertion that repeats an earlier one, or whose proof needs no fact."""
    coverage = candidate.total
    working = frozenset(place for chain in coverage.chains if chain.facts for place in places_of(chain))
    cuts, said = [], set()
    for number, step in enumerate(steps):
        claim = step.text, step.hint.statement.block
        if claim in said and len(step.lines) == 1:
            cuts.append(Cut(step=number, justification="reassertion"))
        elif step.hint.kind == "assertion" and not step.holds_any(working):
            cuts.append(Cut(step=number, justification="trivial"))
        said.add(claim)
    return cuts


def prune(assignment: Assignment, candidate: Candidate) -> Candidate:
    """The candidate without the steps whose removal uncovers no fact and opens no leap.

    The model can name only the steps that were added, so the author's hints are out of reach.
    """
    steps = candidate.steps(list(candidate.versions))
    try:
        prompt = render("prune", files=assignment.lifted(candidate), steps=numbered(steps))
        named = assignment.model.ask(prompt, Cuts).cuts
    except UnreadableReply:
        named = _idle(candidate, steps)
    cuts = {steps[cut.step]: cut for cut in named if 0 <= cut.step < len(steps)}
    gone = list(cuts)
    if (best := _without(assignment, candidate, gone)) is None:
        best, gone = candidate, []
        for step in list(cuts)[:_SINGLE_TRIALS]:
            if smaller := _without(assignment, candidate, [*gone, step]):
                best, gone = smaller, [*gone, step]
    assignment.removals += [Removal(step.text, cut.justification, step in gone) for step, cut in cuts.items()]
    return best


def _without(assignment: Assignment, candidate: Candidate, steps: list[AddedStep]) -> Candidate | None:
    files = {
        file: LiftedFile(
            lifted.original, Source(without(lifted.source, [s.hint for s in steps if s.file == file]))
        )
        for file, lifted in candidate.files.items()
    }
    outcome = assignment.assess(
        {target: files[target.file].version(target.function) for target in candidate.versions}
    )
    if not isinstance(outcome, Candidate):
        return None
    kept = (
        outcome.coverage[target].is_no_worse_than(candidate.coverage[target]) for target in assignment.targets
    )
    return outcome if all(kept) else None
