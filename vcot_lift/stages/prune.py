"""The pruner: take out steps that say nothing. Every removal has a justification, and is checked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel

from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.stages.cover import places_of
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.pieces import AddedStep, Lifted, numbered
from vcot_lift.stages.report import Justification, Removal
from vcot_lift.stages.workshop import Candidate
from vcot_lift.verus.hints import without
from vcot_lift.verus.syntax import Source

if TYPE_CHECKING:
    from vcot_lift.model.client import Model

_SINGLE_TRIALS = 12  # each is a run of Verus


class Cut(BaseModel):
    step: int
    justification: Justification


class Cuts(BaseModel):
    cuts: list[Cut]


class Pruner(Protocol):
    def __call__(self, desk: Desk, candidate: Candidate, steps: Sequence[AddedStep]) -> list[Cut]:
        """Which of `steps` should go."""


def cut_idle_steps(desk: Desk, candidate: Candidate, steps: Sequence[AddedStep]) -> list[Cut]:
    """The mechanical form: an assertion that repeats an earlier one, or whose proof needs no fact."""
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


@dataclass(frozen=True)
class ModelPruner:
    model: Model

    def __call__(self, desk: Desk, candidate: Candidate, steps: Sequence[AddedStep]) -> list[Cut]:
        try:
            return self.model.ask(
                render("prune", files=desk.lifted(candidate), steps=numbered(steps)), Cuts
            ).cuts
        except UnreadableReply:
            return cut_idle_steps(desk, candidate, steps)


def pruned(desk: Desk, candidate: Candidate, prune: Pruner) -> Candidate:
    """The candidate without the steps whose removal uncovers no fact and opens no leap.

    A pruner can name only the added steps of the candidate's pieces, so the author's hints are out of reach.
    """
    steps = candidate.steps(list(candidate.pieces))
    cuts = {steps[cut.step]: cut for cut in prune(desk, candidate, steps) if 0 <= cut.step < len(steps)}
    gone = list(cuts)
    if (best := _without(desk, candidate, gone)) is None:
        best, gone = candidate, []
        for step in list(cuts)[:_SINGLE_TRIALS]:
            if smaller := _without(desk, candidate, [*gone, step]):
                best, gone = smaller, [*gone, step]
    desk.removals += [Removal(step.text, cut.justification, step in gone) for step, cut in cuts.items()]
    return best


def _without(desk: Desk, candidate: Candidate, steps: list[AddedStep]) -> Candidate | None:
    files = {
        file: Lifted(
            lifted.original, Source(without(lifted.source, [s.hint for s in steps if s.file == file]))
        )
        for file, lifted in candidate.files.items()
    }
    outcome = desk.trial({target: files[target.file].piece(target.function) for target in candidate.pieces})
    if not isinstance(outcome, Candidate):
        return None
    kept = (outcome.coverage[target].is_no_worse_than(candidate.coverage[target]) for target in desk.targets)
    return outcome if all(kept) else None
