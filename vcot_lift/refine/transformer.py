"""The transformer: from one view of the whole program and proof, propose the steps."""

from __future__ import annotations

from vcot_lift.model.prompts import render
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.digest import digest
from vcot_lift.refine.proposal import Proposal, result_name


def transform(assignment: Assignment, previous: Proposal | None) -> Proposal:
    """`previous` is the proposal that the last round found incomplete."""
    last = assignment.rounds[-1] if assignment.rounds else None
    prompt = render(
        "transform",
        **overview(assignment),
        round=len(assignment.rounds) + 1,
        previous=previous and previous.model_dump_json(),
        faults=last.faults if last else [],
        incomplete=[verdict for verdict in last.verdicts if not verdict.complete] if last else [],
    )
    return assignment.model.ask(prompt, Proposal)


def overview(assignment: Assignment) -> dict[str, object]:
    """The same in every round and every repair, so that the service can cache it."""
    versions = [assignment.assessor.mechanical_version(target) for target in assignment.targets]
    return {
        "files": assignment.original(),
        "digest": digest(
            assignment.assessor.mechanical.chains if assignment.whole else assignment.chains,
            assignment.assessor.ids,
        ),
        "mechanical": "\n\n".join(text for version in versions for text in (*version.lemmas, version.text)),
        "results": "\n".join(f"{target.path}: {result_name(target)}" for target in assignment.targets),
    }
