"""Try out versions of some functions in place of the mechanical lift's: the gate, then what they cover."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from vcot_lift.coverage.completeness import fact_ids
from vcot_lift.coverage.cover import Coverage, cover
from vcot_lift.edit.functions import FilePatch
from vcot_lift.edit.trial import Judge, Objection, Trial, trial
from vcot_lift.errors import BadInput, ToolFailure, contained
from vcot_lift.lifting.confirm import results_of
from vcot_lift.lifting.pipeline import Mechanical
from vcot_lift.lifting.result import file_patches
from vcot_lift.refine.versions import AddedStep, LiftedFile, Target, Version
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import LOGS, rerun_seconds
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Run
from vcot_lift.verus import gate

Versions = Mapping[Target, Version]


@dataclass(frozen=True)
class Fault:
    """Why the gate refused. Without `targets`, it cannot be laid at any function's door."""

    reason: str
    targets: tuple[Target, ...] = ()
    line: str = ""  # the text of the line that it points at
    rendered: str = ""  # in Verus's own words

    def __str__(self) -> str:
        return f"{self.reason}, at `{self.line}`" if self.line else self.reason


@dataclass(frozen=True)
class Candidate:
    """A program that passed the gate: the mechanical lift, with other `versions` of some functions."""

    versions: Versions
    files: dict[str, LiftedFile] = field(repr=False)
    coverage: dict[Target, Coverage] = field(repr=False)
    added: dict[Target, list[AddedStep]] = field(repr=False)

    @property
    def total(self) -> Coverage:
        return Coverage.total(self.coverage.values())

    def steps(self, targets: Sequence[Target]) -> list[AddedStep]:
        found = (step for target in targets for step in self.added[target])
        return list({(step.file, step.hint.span): step for step in found}.values())  # lemmas may be shared


class Assessor:
    def __init__(self, mechanical: Mechanical, verus: Verus, original: Run) -> None:
        self.mechanical, self.program = mechanical, mechanical.program
        self._verus, self._original = verus, original
        self.ids = fact_ids(mechanical.chains)
        self.targets = [
            Target(function, self.program.source(function.file), function.syntax, chains)
            for function, chains in mechanical.chains.items()
            if function.syntax and any(chain.unstated for chain in chains)
        ]
        self._seconds = rerun_seconds(mechanical.request.timeout, original.seconds)
        self._assessed: dict[object, Candidate | list[Fault]] = {}
        self._files = self._lifted(mechanical.confirmed)

    def mechanical_version(self, target: Target) -> Version:
        return self._files[target.file].version(target.function)

    def assess(self, versions: Versions, measured: Sequence[Target]) -> Candidate | list[Fault]:
        """The program with these versions, and its coverage of the `measured` functions, if it passes."""
        key = frozenset(versions.items()), tuple(measured)
        if key not in self._assessed:
            # Text that we did not write can hang Verus or outrun our readers. That must not cost the lift.
            try:
                refusals = list(self._refusals(versions))
                outcome = refusals or self.measure(versions, self._tried(versions), measured)
            except (ToolFailure, BadInput) as failure:
                outcome = [Fault(str(failure))]
            except Exception as bug:
                outcome = [Fault(contained(bug))]
            self._assessed[key] = outcome
        return self._assessed[key]

    def _refusals(self, versions: Versions) -> Iterator[Fault]:
        """The token check stops at its first objection, so each version is shown to it alone."""
        for target, version in versions.items():
            patch = FilePatch(target.source, {target.function: version.patch(target.function)})
            for objection in self._trial({target.file: patch}, gate.check_edits).objections:
                yield Fault(objection.reason, (target,), objection.line)

    def patches(self, versions: Versions) -> dict[str, FilePatch]:
        patches = {result.name: result.patch for result in results_of(self.mechanical.drafts)}
        patches |= {target.path: version.patch(target.function) for target, version in versions.items()}
        return file_patches(self.program, patches)

    def measure(
        self, versions: Versions, tried: Trial, measured: Sequence[Target]
    ) -> Candidate | list[Fault]:
        """What to make of the gate's answer about these versions."""
        mechanical = self.mechanical
        if not tried.passed:
            faults = [_fault(found, versions) for found in tried.objections if not found.is_warning]
            return [fault for fault in faults if fault.targets] or faults[:1]
        texts = {file: edit.text for file, edit in tried.edits.items()}
        lifted = self.program.edited(texts, tried.run or self._original)
        with Solver(mechanical.z3, time.monotonic() + self._seconds) as solver:
            chains = {target.vc: target.chains for target in measured}
            coverage = cover(chains, self.program, lifted, solver, mechanical.request.detail)
        files = self._lifted(tried)
        steps = {target: list(files[target.file].steps(target)) for target in measured}
        return Candidate(dict(versions), files, {target: coverage[target.path] for target in measured}, steps)

    def _tried(self, versions: Versions) -> Trial:
        return self._trial(self.patches(versions), self._gate) if versions else self.mechanical.confirmed

    def _trial(self, patches: Mapping[str, FilePatch], judge: Judge) -> Trial:
        return trial(self.program.folder, self.program.source, patches, judge)

    def _gate(self, edits: list[gate.Edit]) -> gate.Verdict:
        crate = self.mechanical.request.crate
        return gate.check(
            self._verus, crate, edits, original=self._original, logs=LOGS, timeout=self._seconds
        )

    def _lifted(self, passed: Trial) -> dict[str, LiftedFile]:
        """Each file that has steps or could have."""
        unchanged = {target.file: LiftedFile(target.source, target.source) for target in self.targets}
        return unchanged | {
            file: LiftedFile(edit.original, edit.candidate) for file, edit in passed.edits.items()
        }


def _fault(objection: Objection, versions: Versions) -> Fault:
    function = objection.owners[0][0] if objection.owners else objection.function
    blamed = tuple(target for target in versions if target.function is function)
    return Fault(objection.reason, blamed, objection.line, objection.rendered)
