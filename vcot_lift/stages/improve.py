"""Let a model try to better the mechanical lift. Whatever goes wrong, the best lift so far is kept."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from vcot_lift.errors import ToolFailure
from vcot_lift.model.client import Model
from vcot_lift.model.errors import BudgetSpent, TooLarge
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Usage
from vcot_lift.stages.choice import Contest
from vcot_lift.stages.credit import credited
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.driver import Stages, drive
from vcot_lift.stages.report import ModelRecord, Report
from vcot_lift.stages.verdicts import Round
from vcot_lift.stages.workshop import Candidate, Workshop


@dataclass(frozen=True)
class Improved:
    record: ModelRecord
    rounds: list[Round] = field(default_factory=list)
    won: tuple[Workshop, Candidate] | None = None

    @property
    def files(self) -> dict[Path, str]:
        """The new text of each file in which the model's lift of some function won."""
        if self.won is None:
            return {}
        workshop, winner = self.won
        return {
            workshop.draft.program.folder / t.file: winner.files[t.file].source.text for t in winner.pieces
        }

    def added_to(self, report: Report) -> Report:
        report = replace(report, rounds=report.rounds + self.rounds, model=self.record)
        return credited(report, *self.won) if self.won else report


class _TimeUp(Exception):
    pass


def improve(workshop: Workshop | None, settings: ModelSettings, deadline: float) -> Improved:
    if workshop is None:
        return Improved(
            ModelRecord(settings.model, failure="only Verus can check a model's steps, and it is missing")
        )
    if not workshop.targets:
        return Improved(ModelRecord(settings.model))
    mechanical = workshop.trial({}, workshop.targets)
    if not isinstance(mechanical, Candidate):
        return Improved(
            ModelRecord(settings.model, failure=f"cannot measure the mechanical lift: {mechanical[0]}")
        )
    session = _Session(workshop, Contest(workshop, mechanical), deadline)
    failure = session.run(settings)
    winner = session.contest.winner()
    record = ModelRecord(
        settings.model,
        session.usage,
        session.contest.choices(winner),
        [removal for desk in session.desks for removal in desk.removals],
        session.notes,
        failure,
    )
    rounds = [one for desk in session.desks for one in desk.rounds]
    return Improved(record, rounds, (workshop, winner) if winner.pieces else None)


@dataclass
class _Session:
    workshop: Workshop
    contest: Contest
    deadline: float
    usage: Usage = field(default_factory=Usage)
    desks: list[Desk] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, settings: ModelSettings) -> str:
        """Why the service failed, if it did."""
        try:
            with Model(settings) as model:
                try:
                    self._lift(Stages.backed_by(model))
                finally:
                    self.usage = model.usage
        except _TimeUp:
            self.notes.append("the time ran out; allow it longer with --timeout")
        except BudgetSpent as spent:
            self.notes.append(str(spent))
        except ToolFailure as failure:
            return str(failure)
        return ""

    def _lift(self, stages: Stages) -> None:
        try:
            self._drive(stages, Desk(self.workshop, self.workshop.targets))
        except TooLarge:
            self.notes.append(
                "the program is too large for the model, so it was shown one function at a time"
            )
            for target in self.workshop.targets:
                try:
                    self._drive(stages, Desk(self.workshop, [target], whole=False))
                except TooLarge:
                    self.notes.append(f"{target.path} alone is too large for the model")

    def _drive(self, stages: Stages, desk: Desk) -> None:
        self.desks.append(desk)
        request = self.workshop.request
        for doing in drive(stages, desk, self.contest, request.rounds):
            if time.monotonic() >= self.deadline:
                raise _TimeUp
            request.progress(doing)
