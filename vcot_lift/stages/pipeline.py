"""A whole lift: the mechanical one, and then what a model can make of it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.chain.chains import build_chains
from vcot_lift.chain.facts import Status
from vcot_lift.decompile.program import Program
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.log import Query
from vcot_lift.stages.confirm import accepts, confirm
from vcot_lift.stages.draft import Draft
from vcot_lift.stages.report import Assurance, Report, Summary, build_report, summarise
from vcot_lift.stages.request import Request
from vcot_lift.stages.reuse import LastLift
from vcot_lift.stages.verdicts import Round, fact_ids, verdicts
from vcot_lift.stages.workshop import Workshop
from vcot_lift.verus.capture import Capture, load_capture
from vcot_lift.verus.run import Run
from vcot_lift.verus.toolchain import Verus, find_z3, z3_version

if TYPE_CHECKING:
    from vcot_lift.stages.improve import Improved

_SHARE_FOR_SEARCH = 0.7  # the rest of the time is kept for Verus to confirm what was found


@dataclass(frozen=True)
class Lift:
    """A lifted program: `verified` if Verus accepted it, `solver-checked` if only Z3 was at hand."""

    status: Assurance
    files: dict[Path, str]  # the new text of each file that gained steps
    sources: list[Path]  # every file of the crate
    request: Request = field(repr=False)
    draft: Draft = field(repr=False)
    z3: Path = field(repr=False)
    workshop: Workshop | None = field(default=None, repr=False)  # None without Verus
    improved: Improved | None = field(default=None, repr=False)  # None without a model
    reused: Summary | None = field(default=None, repr=False)  # if `draft` lacks functions that the cache had

    @property
    def text(self) -> str:
        """The lifted text of the file that was named."""
        root = self.request.crate.root
        return self.files.get(root) or read_text(root)

    @property
    def failure(self) -> str:
        """Why the model could not finish its work. The lift is good nonetheless."""
        return self.improved.record.failure if self.improved else ""

    @cached_property
    def summary(self) -> Summary:
        if self.improved:
            return self.report.summary
        return self.reused or summarise(self.draft.chains, self.status, self.draft.withdrawn)

    @cached_property
    def report(self) -> Report:
        if self.request.reuses:
            raise BadInput("a lift that may use the cache has no report; leave out `cache=True`")
        report = build_report(self.draft, self.status, self.request.detail, z3_version(self.z3))
        report = replace(report, rounds=[self._first_round()])
        return self.improved.added_to(report) if self.improved else report

    def _first_round(self) -> Round:
        chains, workshop = (
            self.draft.chains,
            self.workshop if self.request.remeasure or self.improved else None,
        )
        coverage = workshop.mechanical_coverage() if workshop else None
        replayed = {fact for chain in chains for fact in chain.facts if fact.status is Status.LIFTED}
        found = verdicts(chains, coverage.covered if coverage else replayed, fact_ids(chains))
        return Round("mechanical", found, measured=coverage is not None)


def run_pipeline(request: Request, verus: Verus | None, original: Run | None) -> Lift:
    """`original` is the run of `verus` on the crate as it stands. Without it, a stored capture is used."""
    crate = request.crate
    deadline, search_deadline = request.deadline(original), request.deadline(original, _SHARE_FOR_SEARCH)
    program = Program(Capture.of(crate, original) if original else load_capture(crate), crate.folder)
    z3 = find_z3(verus)
    sources = [crate.folder / file for file in program.capture.sources]

    def search(wanted: Callable[[Query], bool]) -> Draft:
        with Prover(z3, search_deadline) as prover:
            return Draft(program, build_chains(program, prover, request.detail, wanted, request.progress))

    last = LastLift(program, request, z3_version(z3)) if request.reuses and original else None
    if last and last.entries and verus and original:
        draft = search(last.lacks)
        if whole := last.renewed(draft, lambda edits: accepts(edits, request, verus, original, deadline)):
            files = {edit.path: edit.text for edit in whole.edits}
            return Lift("verified", files, sources, request, draft, z3, reused=whole.summary)
    draft = search(lambda query: request.selects(query.function))
    request.require_found(draft.chains)
    confirmed = confirm(draft, request, verus, original, deadline)
    if last:
        last.keep(draft)
    workshop = Workshop(draft, request, verus, original, confirmed, z3) if verus and original else None
    improved = None
    if request.model:
        from vcot_lift.stages.improve import improve  # loads the SDK

        improved = improve(workshop, request.model, deadline if request.timeout else math.inf)
    files = {edit.path: edit.text for edit in draft.edits.values()} | (improved.files if improved else {})
    status: Assurance = "verified" if original else "solver-checked"
    return Lift(status, files, sources, request, draft, z3, workshop, improved)
