"""The result for a function whose lift the model won."""

from __future__ import annotations

from dataclasses import replace

from vcot_lift.argue.facts import LIFTED, Fate, Status
from vcot_lift.coverage.counterparts import counterparts
from vcot_lift.coverage.cover import Coverage
from vcot_lift.lifting.records import ObligationRecord, StepRecord
from vcot_lift.lifting.result import FunctionLift
from vcot_lift.refine.assessor import Candidate
from vcot_lift.refine.versions import Target
from vcot_lift.solve.rules import Category

_UNCOVERED = Fate(Status.MISSING, "the model's steps do not cover it")


def model_result(target: Target, winner: Candidate, mechanical: FunctionLift) -> FunctionLift:
    """A step that covers no fact itself is put down to the first obligation that needed any."""
    coverage, versions = winner.coverage[target], list(winner.versions)
    listed = winner.steps(versions[: versions.index(target)])  # those of a shared lemma count once
    obligations = _obligations(target, coverage, mechanical)
    serving = {
        fact: (obligation, record)
        for chain, obligation in zip(target.chains, obligations, strict=True)
        for fact, record in zip(chain.facts, obligation.facts, strict=True)
    }
    first = serving[next(fact for chain in target.chains for fact in chain.unstated)][0]
    steps = []
    for step in (step for step in winner.added[target] if step not in listed):
        served = [serving[fact] for fact in serving if step.holds_any(coverage.covered.get(fact, ()))]
        obligation = served[0][0] if served else first
        steps.append(
            StepRecord(
                "assert" if step.hint.kind == "assertion" else step.hint.kind,
                step.text,
                step.file,
                step.lines[0],
                obligation.id,
                obligation.line,
                [fact.id for _, fact in served],
                sorted({node for _, fact in served for node in fact.nodes}),
                Category.QUANTIFIER,
                author="model",
            )
        )
    patch = winner.versions[target].patch(target.function)
    return FunctionLift(
        target.path, tuple(obligations), tuple(steps), patch, coverage.opaque, 0, mechanical.warnings
    )


def _obligations(target: Target, coverage: Coverage, mechanical: FunctionLift) -> list[ObligationRecord]:
    now = counterparts(
        target.chains, [chain for chain in coverage.chains if chain.vc.query.function == target.path]
    )
    added = [chain.leap_before for chain in coverage.chains if chain not in now.values()]
    fates = dict.fromkeys(coverage.covered, LIFTED) | dict.fromkeys(coverage.uncovered, _UNCOVERED)
    revised = []
    for chain, obligation in zip(target.chains, mechanical.obligations, strict=True):
        leaps = [now[chain].leap_before if chain in now else None, *(added if chain.unstated else ())]
        facts = [
            replace(record, **fates.get(fact, fate)._asdict())
            for (fact, fate), record in zip(chain.facts.items(), obligation.facts, strict=True)
        ]
        leap = None if None in leaps else max(leap or 0 for leap in leaps)
        revised.append(replace(obligation, leap_after=leap, facts=facts))
    return revised
