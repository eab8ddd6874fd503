"""Correct the mechanical lift's report for the functions that a model's lift took over."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from vcot_lift.chain.facts import Fact, Status
from vcot_lift.chain.lifter import Chain
from vcot_lift.proof.derivation import is_opaque
from vcot_lift.proof.rules import Category
from vcot_lift.stages.counterparts import counterparts
from vcot_lift.stages.cover import Coverage, by_function, unstated
from vcot_lift.stages.pieces import Lifted, Target
from vcot_lift.stages.report import ObligationRecord, Report, StepRecord
from vcot_lift.stages.workshop import Candidate, Workshop


def credited(report: Report, workshop: Workshop, winner: Candidate) -> Report:
    records = dict(zip(workshop.draft.chains, report.obligations, strict=True))
    taken = {target.path for target in winner.pieces}
    steps = [
        moved
        for step in report.steps
        if report.obligations[step.obligation].function not in taken
        and (moved := _moved(step, workshop.mechanical[step.file], winner.files[step.file]))
    ]
    count = sum(step.kind != "snapshot" for step in steps)
    for target in winner.pieces:
        records |= _obligations(target, winner.coverage[target], records)
        own = list(_steps(target, winner, records, workshop.ids))
        steps, count = steps + own, count + len(own)
    obligations = list(records.values())
    statuses = Counter(fact.status for record in obligations for fact in record.facts)
    summary = replace(
        report.summary,
        opaque_after=sum(is_opaque(r.leap_after) for r in obligations if r.function not in taken)
        + sum(winner.coverage[target].opaque for target in winner.pieces),
        steps=count,
        facts={str(status): statuses[status] for status in Status},
    )
    ordered = sorted(steps, key=lambda step: (step.file, step.line))
    return replace(report, summary=summary, obligations=obligations, steps=ordered)


def _moved(step: StepRecord, before: Lifted, after: Lifted) -> StepRecord | None:
    """A mechanical step keeps its place in its function, wherever that now starts."""
    lemmas = {lemma.name: lemma for lemma in after.lemmas}
    pairs = [(old, after.versions[original]) for original, old in before.versions.items()]
    for old, new in pairs + [(old, lemmas[old.name]) for old in before.lemmas if old.name in lemmas]:
        if (start := before.source.line(old.start)) <= step.line <= before.source.line(old.end):
            return replace(step, line=step.line - start + after.source.line(new.start))
    return None


def _obligations(
    target: Target, coverage: Coverage, records: dict[Chain, ObligationRecord]
) -> dict[Chain, ObligationRecord]:
    now = counterparts(target.chains, by_function(coverage.chains).get(target.path, []))
    added = [chain.leap_before for chain in coverage.chains if chain not in now.values()]
    settled = dict.fromkeys(coverage.covered, (Status.LIFTED, ""))
    settled |= dict.fromkeys(coverage.uncovered, (Status.MISSING, "the model's steps do not cover it"))
    revised = {}
    for chain in target.chains:
        leaps = [now[chain].leap_before if chain in now else None, *(added if unstated(chain) else ())]
        facts = [
            replace(record, status=settled[fact][0], why=settled[fact][1]) if fact in settled else record
            for fact, record in zip(chain.facts, records[chain].facts, strict=True)
        ]
        leap = None if None in leaps else max(leap or 0 for leap in leaps)
        revised[chain] = replace(records[chain], leap_after=leap, facts=facts)
    return revised


def _steps(
    target: Target, winner: Candidate, records: dict[Chain, ObligationRecord], ids: dict[Fact, int]
) -> Iterator[StepRecord]:
    """A step that covers no fact itself is put down to the first obligation that needed any."""
    serving = {record.id: (records[c], record) for c in target.chains for record in records[c].facts}
    first = next(records[chain] for chain in target.chains if unstated(chain))
    covered = winner.coverage[target].covered
    for step in winner.steps([target]):
        facts = sorted(ids[fact] for fact, places in covered.items() if step.holds_any(places))
        obligation = serving[facts[0]][0] if facts else first
        yield StepRecord(
            "assert" if step.hint.kind == "assertion" else step.hint.kind,
            step.text,
            step.file,
            step.lines[0],
            obligation.id,
            obligation.line,
            facts,
            sorted({node for fact in facts for node in serving[fact][1].nodes}),
            Category.QUANTIFIER,
            author="model",
        )
