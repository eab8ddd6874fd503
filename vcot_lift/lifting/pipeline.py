"""A mechanical lift, as its list of passes."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vcot_lift import __version__
from vcot_lift.argue.chains import Chains, build_chains
from vcot_lift.coverage.completeness import Round, verdicts
from vcot_lift.coverage.cover import Coverage, cover
from vcot_lift.edit.trial import Trial
from vcot_lift.files import read_text
from vcot_lift.lifting.cache import LastLift
from vcot_lift.lifting.confirm import Confirmation, Drafts, results_of
from vcot_lift.lifting.records import FORMAT, Assurance, ModelRecord, Report, Summary
from vcot_lift.lifting.report import records, replayed_round, summarise, warnings
from vcot_lift.lifting.request import Request
from vcot_lift.lifting.result import Draft, FunctionLift, file_patches
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import Capture, load_capture
from vcot_lift.toolchain.diagnostics import does_not_verify
from vcot_lift.toolchain.find import Verus, find_z3, z3_version
from vcot_lift.toolchain.run import Run
from vcot_lift.vc.program import Program

_SHARE_FOR_SEARCH = 0.7  # the rest of the time is kept for Verus to confirm what was found


@dataclass(frozen=True)
class Lift:
    """A lifted program: `verified` if Verus accepted it, `solver-checked` if only Z3 was at hand."""

    files: dict[Path, str]  # the new text of each file that gained steps
    sources: list[Path]  # every file of the crate
    report: Report = field(repr=False)
    request: Request = field(repr=False)

    @property
    def text(self) -> str:
        """The lifted text of the file that was named."""
        root = self.request.crate.root
        return self.files.get(root) or read_text(root)

    @property
    def summary(self) -> Summary:
        return self.report.summary

    @property
    def status(self) -> Assurance:
        return self.summary.status

    @property
    def failure(self) -> str:
        """Why the model could not finish its work. The lift is good nonetheless."""
        return self.report.model.failure if self.report.model else ""


@dataclass(frozen=True)
class Mechanical:
    """The confirmed steps, with all that a model needs to go on from them."""

    request: Request
    program: Program
    verus: Verus | None
    original: Run | None
    z3: Path
    deadline: float
    drafts: Drafts
    confirmed: Trial

    @property
    def chains(self) -> Chains:
        return {draft.function: draft.chains for draft in self.drafts.values() if isinstance(draft, Draft)}

    def lift(
        self,
        better: Mapping[str, FunctionLift] = {},
        rounds: Sequence[Round] = (),
        model: ModelRecord | None = None,
    ) -> Lift:
        """With `better` results for some functions, and the `rounds` that found them."""
        program, own = self.program, results_of(self.drafts)
        if not rounds and (found := self._remeasured()) is not None:
            own = [replace(r, opaque_after=found[r.name].opaque) if r.name in found else r for r in own]
            rounds = [Round("mechanical", verdicts(self.chains, Coverage.total(found.values()).covered))]
        results = [better.get(result.name, result) for result in own]
        patches = file_patches(program, {result.name: result.patch for result in results})
        obligations, steps = records(program, results, patches)
        report = Report(
            FORMAT,
            {"vcot-lift": __version__, "verus": program.capture.verus_version, "z3": z3_version(self.z3)},
            self.request.detail,
            summarise(results, steps, "verified" if self.original else "solver-checked"),
            obligations,
            steps,
            list(rounds) or [replayed_round(own)],
            model,
            warnings(results),
            estimated=not rounds or bool(self.request.model),
        )
        files = {program.folder / file: patch.text for file, patch in patches.items()}
        return Lift(files, [program.folder / file for file in program.capture.sources], report, self.request)

    def _remeasured(self) -> dict[str, Coverage] | None:
        """Each function, as the lifted program's own proofs show it, if that is wanted and done in time."""
        if not (self.request.remeasure and self.original):
            return None
        texts, run = {file: edit.text for file, edit in self.confirmed.edits.items()}, self.confirmed.run
        lifted = self.program.edited(texts, run) if run else self.program
        wanted = {f: own for f, own in self.chains.items() if any(c.steps or c.unstated for c in own)}
        with Solver(self.z3, self.deadline) as solver:
            found = cover(wanted, self.program, lifted, solver, self.request.detail)
        return found if time.monotonic() < self.deadline else None


def lift_mechanically(request: Request, verus: Verus | None, original: Run | None) -> Mechanical:
    """`original` is the run of `verus` on the crate as it stands. Without it, a stored capture is used."""
    crate, z3 = request.crate, find_z3(verus)
    deadline, search_ends = request.deadline(original), request.deadline(original, _SHARE_FOR_SEARCH)
    capture = Capture.of(crate, original) if original else load_capture(crate)
    if not capture.verified:
        raise does_not_verify(crate.root, capture.errors)
    program = Program(capture, crate.folder)
    names = [name for name in program.queries if request.selects(name)]
    request.require_found(names)
    last = LastLift(program, request, z3_version(z3)) if request.reuses and original else None
    known = last.results if last else {}

    def drafted(wanted: Sequence[str]) -> dict[str, Draft]:
        with Solver(z3, search_ends) as solver:
            chains = build_chains(map(program.function, wanted), solver, request.detail, request.progress)
        return {function.name: Draft.of(function, own) for function, own in chains.items()}

    fresh = drafted([name for name in names if name not in known])
    confirmation = Confirmation(
        program, request, verus, original, deadline, lambda name: drafted([name])[name]
    )
    drafts, confirmed = confirmation.settle({name: fresh.get(name) or known[name] for name in names})
    if last:
        last.keep(results_of(drafts))
    return Mechanical(request, program, verus, original, z3, deadline, drafts, confirmed)
