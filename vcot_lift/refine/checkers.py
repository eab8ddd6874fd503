"""The five checkers: is every unstated fact of a category covered by a step?"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pydantic import BaseModel, Field

from vcot_lift.coverage.completeness import Completeness
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.refine.assessor import Candidate
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.digest import digest
from vcot_lift.refine.versions import numbered


class Claim(BaseModel):
    fact: int
    step: int = Field(description="The step that states the fact.")


class Mapping(BaseModel):
    claims: list[Claim]


def check(assignment: Assignment, candidate: Candidate) -> list[Completeness]:
    """A checker can make a verdict stricter than Z3's, and never kinder."""
    ids, steps, covered = (
        assignment.assessor.ids,
        candidate.steps(assignment.targets),
        candidate.total.covered,
    )
    confirmed = {
        (ids[fact], number)
        for fact, places in covered.items()
        for number, step in enumerate(steps)
        if step.holds_any(places)
    }
    shared = {"files": assignment.lifted(candidate), "steps": numbered(steps)}

    def judge(verdict: Completeness) -> Completeness:
        if not verdict.facts:
            return verdict
        facts = digest(
            assignment.chains, ids, {fact for fact, number in ids.items() if number in verdict.facts}
        )
        try:
            prompt = render("check", **shared, category=verdict.category, facts=facts)
            claims = assignment.model.ask(prompt, Mapping).claims
        except UnreadableReply as error:
            return replace(verdict, complete=False, unsupported=verdict.facts, note=str(error))
        mapped = {claim.fact for claim in claims if (claim.fact, claim.step) in confirmed}
        unsupported = [fact for fact in verdict.facts if fact not in mapped]
        return replace(verdict, complete=not unsupported, unsupported=unsupported)

    by_z3 = assignment.verdicts(covered)
    with ThreadPoolExecutor(len(by_z3)) as pool:
        return list(pool.map(judge, by_z3))
