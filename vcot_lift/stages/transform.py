"""The transformer: from one view of the whole program and proof, propose the steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from vcot_lift.model.prompts import render
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.digest import digest
from vcot_lift.stages.proposal import Proposal, result_name

if TYPE_CHECKING:
    from vcot_lift.model.client import Model


class Transformer(Protocol):
    def __call__(self, desk: Desk, previous: Proposal | None) -> Proposal:
        """`previous` is the proposal that the desk's last round found incomplete."""


def keep_mechanical_steps(desk: Desk, previous: Proposal | None) -> Proposal:
    """The mechanical form. A proposal is laid over the steps that the proof's decompiler wrote."""
    return Proposal(insertions=[], lemmas=[])


@dataclass(frozen=True)
class ModelTransformer:
    model: Model

    def __call__(self, desk: Desk, previous: Proposal | None) -> Proposal:
        last = desk.rounds[-1] if desk.rounds else None
        prompt = render(
            "transform",
            **overview(desk),
            round=len(desk.rounds) + 1,
            previous=previous and previous.model_dump_json(),
            faults=last.faults if last else [],
            incomplete=[verdict for verdict in last.verdicts if not verdict.complete] if last else [],
        )
        return self.model.ask(prompt, Proposal)


def overview(desk: Desk) -> dict[str, object]:
    """The same in every round and every repair, so that the service can cache it."""
    pieces = [desk.workshop.mechanical_piece(target) for target in desk.targets]
    return {
        "files": desk.original(),
        "digest": digest(desk.workshop.draft.chains if desk.whole else desk.chains, desk.workshop.ids),
        "mechanical": "\n\n".join(text for piece in pieces for text in (*piece.lemmas, piece.text)),
        "results": "\n".join(f"{target.path}: {result_name(target)}" for target in desk.targets),
    }
