"""Put the results of the functions together, as the report of a lift."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from vcot_lift.argue.facts import Status
from vcot_lift.coverage.completeness import Round, completeness
from vcot_lift.edit.functions import FilePatch
from vcot_lift.lifting.records import Assurance, ObligationRecord, StepRecord, Summary
from vcot_lift.lifting.result import FunctionLift
from vcot_lift.solve.derivation import is_opaque
from vcot_lift.vc.program import FunctionVc, Program
from vcot_lift.verus.syntax import Function

_CODE = re.compile(r"^[ \t]*((?!//)\S)", re.MULTILINE)


def records(
    program: Program, results: Sequence[FunctionLift], patches: Mapping[str, FilePatch]
) -> tuple[list[ObligationRecord], list[StepRecord]]:
    """With ids that run through the whole program, and each step at its line. A shared lemma counts once."""
    starts = [pair for patch in patches.values() for pair in _lines(patch)]
    first_lines, last_lines = dict(reversed(starts)), dict(starts)  # a call also owns its lemma, further up
    obligations: list[ObligationRecord] = []
    steps: list[StepRecord] = []
    facts = 0
    for result in results:
        (file, function), first = program.definition(result.name), len(obligations)
        for number, step in enumerate(result.steps):
            if function and (function, number) in first_lines:
                line = (last_lines if step.kind == "call" else first_lines)[function, number]
                step = replace(step, text=patches[file].renamed(function, step.text), line=line)
            if step.line:  # a model's steps were read from the finished file
                own = [facts + fact for fact in step.facts]
                steps.append(replace(step, obligation=first + step.obligation, facts=own))
        obligations += [
            replace(o, id=first + o.id, facts=[replace(fact, id=facts + fact.id) for fact in o.facts])
            for o in result.obligations
        ]
        facts += sum(len(obligation.facts) for obligation in result.obligations)
    return obligations, sorted(steps, key=lambda step: (step.file, step.line))


def _lines(patch: FilePatch) -> Iterator[tuple[tuple[Function, int], int]]:
    line, counted = 1, 0
    for span, splice in patch.placed:
        if splice.owner is not None and (code := _CODE.search(splice.text)):
            start = span.start + code.start(1)
            line, counted = line + patch.text.count("\n", counted, start), start
            yield splice.owner, line


def summarise(results: Sequence[FunctionLift], steps: Sequence[StepRecord], status: Assurance) -> Summary:
    obligations = [obligation for result in results for obligation in result.obligations]
    statuses = Counter(fact.status for obligation in obligations for fact in obligation.facts)
    return Summary(
        status=status,
        obligations=len(obligations),
        opaque_before=sum(is_opaque(obligation.leap_before) for obligation in obligations),
        opaque_after=sum(result.opaque_after for result in results),
        skipped=sum(bool(obligation.skipped) for obligation in obligations),
        steps=sum(step.kind != "let" for step in steps),
        steps_withdrawn=sum(result.withdrawn for result in results),
        facts={str(status): statuses[status] for status in Status},
    )


def replayed_round(results: Sequence[FunctionLift]) -> Round:
    """The five verdicts by the lifter's own replay."""
    facts = dict(enumerate(fact for result in results for o in result.obligations for fact in o.facts))
    unstated = {n: fact.categories for n, fact in facts.items() if fact.status.is_unstated}
    covered = {n for n, fact in facts.items() if fact.status is Status.LIFTED}
    return Round("mechanical", completeness(unstated, covered), measured=False)


def warnings(results: Sequence[FunctionLift | FunctionVc]) -> list[str]:
    """One for each thing that we did not understand, or each bug of ours, with the functions affected."""
    affected: dict[str, list[str]] = {}
    for result in results:
        for warning in result.warnings:
            affected.setdefault(warning, []).append(f"`{result.name}`")
    return [f"{warning}; this affects {', '.join(names)}" for warning, names in affected.items()]
