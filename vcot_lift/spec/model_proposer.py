"""A model as the proposer of `infer`."""

from typing import Literal

from pydantic import BaseModel, Field

from vcot_lift.model.client import Model
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.spec.search import Examples, History, Move, Proposer

_CALLS_SHOWN = 12
_MOST_CLAUSES = 20


class NextMove(BaseModel):
    reasoning: str = Field(description="What the history shows, and what this move is for.")
    kind: Literal["probe", "submit", "stop"]
    clauses: list[str] = Field(description="Each is one Verus expression, without `ensures`.")


def model_proposer(model: Model, examples: Examples) -> Proposer:
    target = examples.target
    calls = examples.calls[:: max(1, len(examples.calls) // _CALLS_SHOWN)]
    facts = {
        "program": target.with_postcondition([]),
        "name": target.name,
        "calls": "\n".join(examples.show(*call) for call in calls),
        "tests": len(examples.calls),
        "mutants": len(examples.wrong),
    }

    def propose(history: History) -> Move:
        try:
            move = model.ask(render("spec_infer", history=history, **facts), NextMove)
        except UnreadableReply as error:
            return Move("probe", reasoning=f"This turn was lost: {error}")
        clauses = [clause.strip().removesuffix(",") for clause in move.clauses[:_MOST_CLAUSES]]
        return Move(move.kind, clauses, move.reasoning)

    return propose
