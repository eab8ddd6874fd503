"""Repair: change a proposal that the gate refused, until it passes or nothing is left of it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.stages.desk import Desk
from vcot_lift.stages.proposal import Insertion, Misplaced, Proposal, piece_of
from vcot_lift.stages.transform import overview
from vcot_lift.stages.workshop import Candidate, Fault

if TYPE_CHECKING:
    from vcot_lift.model.client import Model

_MODEL_ATTEMPTS = 2
_PATIENT_ATTEMPTS = 6  # after these, a function with a fault loses all its insertions
_FAULTS_SHOWN = 10


class Repairer(Protocol):
    def __call__(self, desk: Desk, proposal: Proposal, faults: Sequence[Fault], attempt: int) -> Proposal:
        """Another proposal. From some `attempt` on, it must be a smaller one."""


@dataclass(frozen=True)
class Repaired:
    proposal: Proposal
    candidate: Candidate | None  # None if nothing that was proposed is left
    faults: list[str]


def repaired(desk: Desk, proposal: Proposal, repair: Repairer) -> Repaired:
    met: list[str] = []
    attempt = 0
    while not isinstance(outcome := _trial(desk, proposal), Candidate):
        met += [str(fault) for fault in outcome if str(fault) not in met]
        if proposal.insertions:
            proposal, attempt = repair(desk, proposal, outcome, attempt), attempt + 1
        if not proposal.insertions:
            return Repaired(proposal, None, met)
    return Repaired(proposal, outcome, met)


def withdraw_faulty(desk: Desk, proposal: Proposal, faults: Sequence[Fault], attempt: int) -> Proposal:
    """The mechanical form: take out the insertion that a fault points at, or else all in its function."""
    gone: set[Insertion] = set()
    for fault in faults:
        suspects = [i for i in proposal.insertions if not fault.targets or any(map(i.is_in, fault.targets))]
        pointed = [fault.insertion] if isinstance(fault, _Unplaced) else []
        pointed += [i for i in suspects if fault.line and fault.line in map(str.strip, i.text.split("\n"))]
        gone.update(pointed if pointed and attempt < _PATIENT_ATTEMPTS else pointed + suspects)
    return Proposal(insertions=[i for i in proposal.insertions if i not in gone], lemmas=proposal.lemmas)


@dataclass(frozen=True)
class ModelRepairer:
    model: Model

    def __call__(self, desk: Desk, proposal: Proposal, faults: Sequence[Fault], attempt: int) -> Proposal:
        if attempt < _MODEL_ATTEMPTS:
            said = "\n".join(fault.rendered or str(fault) for fault in faults[:_FAULTS_SHOWN])
            prompt = render(
                "repair",
                **overview(desk),
                proposal=proposal.model_dump_json(),
                faults=said,
                attempt=attempt + 1,
            )
            with suppress(UnreadableReply):
                return self.model.ask(prompt, Proposal)
        return withdraw_faulty(desk, proposal, faults, attempt)


@dataclass(frozen=True, kw_only=True)
class _Unplaced(Fault):
    insertion: Insertion


def _trial(desk: Desk, proposal: Proposal) -> Candidate | list[Fault]:
    faults: list[Fault] = [
        _Unplaced(f"line {stray.line} is in no function that has facts to state", insertion=stray)
        for stray in proposal.insertions
        if not any(map(stray.is_in, desk.targets))
    ]
    pieces = {}
    for target in desk.targets:
        if insertions := [insertion for insertion in proposal.insertions if insertion.is_in(target)]:
            try:
                pieces[target] = piece_of(target, insertions, proposal.lemmas)
            except Misplaced as fault:
                faults.append(_Unplaced(str(fault), (target,), insertion=fault.insertion))
    return faults or desk.trial(pieces)
