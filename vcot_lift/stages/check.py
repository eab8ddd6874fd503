"""The five checkers: is every unstated fact of a category covered by a step?"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel, Field

from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import Prompt, render
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.digest import digest
from vcot_lift.stages.pieces import numbered
from vcot_lift.stages.verdicts import Verdict, categorised, verdicts
from vcot_lift.stages.workshop import Candidate

if TYPE_CHECKING:
    from vcot_lift.model.client import Model


class Checker(Protocol):
    def __call__(self, desk: Desk, candidate: Candidate) -> list[Verdict]: ...


def ask_z3(desk: Desk, candidate: Candidate) -> list[Verdict]:
    """The mechanical form."""
    return verdicts(desk.chains, candidate.total.covered, desk.workshop.ids)


class Claim(BaseModel):
    fact: int
    step: int = Field(description="The step that states the fact.")


class Mapping(BaseModel):
    claims: list[Claim]


@dataclass(frozen=True)
class ModelChecker:
    """A checker can make a verdict stricter than Z3's, and never kinder."""

    model: Model

    def __call__(self, desk: Desk, candidate: Candidate) -> list[Verdict]:
        ids, steps = desk.workshop.ids, candidate.steps(desk.targets)
        covered = candidate.total.covered
        confirmed = {
            (ids[fact], number)
            for fact, places in covered.items()
            for number, step in enumerate(steps)
            if step.holds_any(places)
        }
        shared = {"files": desk.lifted(candidate), "steps": numbered(steps)}
        prompts = {
            category: render("check", **shared, category=category, facts=digest(desk.chains, ids, set(facts)))
            for category, facts in categorised(desk.chains).items()
            if facts
        }

        def judge(verdict: Verdict) -> Verdict:
            prompt = prompts.get(verdict.category)
            return self._validated(verdict, prompt, confirmed) if prompt else verdict

        with ThreadPoolExecutor(len(prompts) or 1) as pool:
            return list(pool.map(judge, ask_z3(desk, candidate)))

    def _validated(self, verdict: Verdict, prompt: Prompt, confirmed: set[tuple[int, int]]) -> Verdict:
        try:
            claims = self.model.ask(prompt, Mapping).claims
        except UnreadableReply as error:
            return replace(verdict, complete=False, unsupported=verdict.facts, note=str(error))
        mapped = {claim.fact for claim in claims if (claim.fact, claim.step) in confirmed}
        unsupported = [fact for fact in verdict.facts if fact not in mapped]
        return replace(verdict, complete=not unsupported, unsupported=unsupported)
