"""Let a model try to better the mechanical lift. Whatever goes wrong, the best lift so far is kept."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from vcot_lift.coverage.completeness import Round, verdicts
from vcot_lift.errors import ToolFailure
from vcot_lift.lifting.confirm import results_of
from vcot_lift.lifting.pipeline import Lift, Mechanical
from vcot_lift.lifting.records import ModelRecord
from vcot_lift.model.client import Model
from vcot_lift.model.errors import BudgetSpent, TooLarge
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Usage
from vcot_lift.refine.assessor import Assessor, Candidate
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.contest import Contest
from vcot_lift.refine.results import model_result
from vcot_lift.refine.rounds import run_rounds


def refine(mechanical: Mechanical, settings: ModelSettings) -> Lift:
    def unchanged(failure: str) -> Lift:
        return mechanical.lift(model=ModelRecord(settings.model, failure=failure))

    if not (mechanical.verus and mechanical.original):
        return unchanged("only Verus can check a model's steps, and it is missing")
    assessor = Assessor(mechanical, mechanical.verus, mechanical.original)
    if not assessor.targets:
        return unchanged("")
    if not isinstance(holder := assessor.assess({}, assessor.targets), Candidate):
        return unchanged(f"cannot measure the mechanical lift: {holder[0]}")
    work = _Work(assessor, Contest(assessor, holder))
    failure = work.run(settings)
    winner = work.contest.winner()
    results = {result.name: result for result in results_of(mechanical.drafts)}
    removals = [removal for assignment in work.assignments for removal in assignment.removals]
    return mechanical.lift(
        {target.path: model_result(target, winner, results[target.path]) for target in winner.versions},
        [
            Round("mechanical", verdicts(mechanical.chains, holder.total.covered)),
            *(one for assignment in work.assignments for one in assignment.rounds),
        ],
        ModelRecord(settings.model, work.usage, work.contest.choices(winner), removals, work.notes, failure),
    )


class _TimeUp(Exception):
    pass


@dataclass
class _Work:
    assessor: Assessor
    contest: Contest
    usage: Usage = field(default_factory=Usage)
    assignments: list[Assignment] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, settings: ModelSettings) -> str:
        """Why the service failed, if it did."""
        try:
            with Model(settings) as model:
                try:
                    self._lift(model)
                finally:
                    self.usage = model.usage
        except _TimeUp:
            self.notes.append("the time ran out; allow it longer with --timeout")
        except BudgetSpent as spent:
            self.notes.append(str(spent))
        except ToolFailure as failure:
            return str(failure)
        return ""

    def _lift(self, model: Model) -> None:
        try:
            self._carry_out(Assignment(self.assessor, model, self.assessor.targets))
        except TooLarge:
            self.notes.append(
                "the program is too large for the model, so it was shown one function at a time"
            )
            for target in self.assessor.targets:
                try:
                    self._carry_out(Assignment(self.assessor, model, [target], whole=False))
                except TooLarge:
                    self.notes.append(f"{target.path} alone is too large for the model")

    def _carry_out(self, assignment: Assignment) -> None:
        self.assignments.append(assignment)
        mechanical = self.assessor.mechanical
        for doing in run_rounds(assignment, self.contest, mechanical.request.rounds):
            if mechanical.request.timeout and time.monotonic() >= mechanical.deadline:
                raise _TimeUp
            mechanical.request.progress(doing)
