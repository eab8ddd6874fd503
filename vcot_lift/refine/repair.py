"""Repair: change a proposal that the gate refused, until it passes or nothing is left of it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from vcot_lift.edit.trial import retry
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.refine.assessor import Candidate, Fault
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.proposal import Insertion, Misplaced, Proposal, version_of
from vcot_lift.refine.transformer import overview

_MODEL_ATTEMPTS = 2
_PATIENT_ATTEMPTS = 6  # after these, a function with a fault loses all its insertions
_FAULTS_SHOWN = 10


class Repaired(NamedTuple):
    proposal: Proposal
    candidate: Candidate | None  # None if nothing that was proposed is left
    faults: list[str]


def repair(assignment: Assignment, proposal: Proposal) -> Repaired:
    """The model has the first attempts. After them, what is at fault is withdrawn."""
    met: dict[str, None] = {}

    def mend(proposal: Proposal, outcome: Candidate | list[Fault], attempt: int) -> Proposal | None:
        if isinstance(outcome, Candidate):
            return None
        met.update(dict.fromkeys(map(str, outcome)))
        if proposal.insertions and attempt < _MODEL_ATTEMPTS:
            with suppress(UnreadableReply):
                return _ask(assignment, proposal, outcome, attempt)
        return _without_faulty(proposal, outcome, attempt) if proposal.insertions else None

    proposal, outcome = retry(proposal, partial(_trial, assignment), mend)
    emptied = bool(met) and not proposal.insertions
    return Repaired(proposal, outcome if isinstance(outcome, Candidate) and not emptied else None, list(met))


def _ask(assignment: Assignment, proposal: Proposal, faults: Sequence[Fault], attempt: int) -> Proposal:
    said = "\n".join(fault.rendered or str(fault) for fault in faults[:_FAULTS_SHOWN])
    shown = overview(assignment) | {
        "proposal": proposal.model_dump_json(),
        "faults": said,
        "attempt": attempt + 1,
    }
    return assignment.model.ask(render("repair", **shown), Proposal)


def _without_faulty(proposal: Proposal, faults: Sequence[Fault], attempt: int) -> Proposal:
    """Take out the insertion that a fault points at, or else all in its function."""
    gone: set[Insertion] = set()
    for fault in faults:
        suspects = [i for i in proposal.insertions if not fault.targets or any(map(i.is_in, fault.targets))]
        pointed = [fault.insertion] if isinstance(fault, _Unplaced) else []
        pointed += [i for i in suspects if fault.line and fault.line in map(str.strip, i.text.split("\n"))]
        gone.update(pointed if pointed and attempt < _PATIENT_ATTEMPTS else pointed + suspects)
    return Proposal(insertions=[i for i in proposal.insertions if i not in gone], lemmas=proposal.lemmas)


@dataclass(frozen=True, kw_only=True)
class _Unplaced(Fault):
    insertion: Insertion


def _trial(assignment: Assignment, proposal: Proposal) -> Candidate | list[Fault]:
    faults: list[Fault] = [
        _Unplaced(f"line {stray.line} is in no function that has facts to state", insertion=stray)
        for stray in proposal.insertions
        if not any(map(stray.is_in, assignment.targets))
    ]
    versions = {}
    for target in assignment.targets:
        if insertions := [insertion for insertion in proposal.insertions if insertion.is_in(target)]:
            try:
                versions[target] = version_of(target, insertions, proposal.lemmas)
            except Misplaced as fault:
                faults.append(_Unplaced(str(fault), (target,), insertion=fault.insertion))
    return faults or assignment.assess(versions)
