"""Check a candidate against its original: the gate, then the five completeness verdicts."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from vcot_lift.argue.chains import build_chains
from vcot_lift.coverage.completeness import Completeness, fact_ids, verdicts
from vcot_lift.coverage.cover import Coverage, cover
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.render.writer import describe
from vcot_lift.solve.derivation import is_opaque
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import FIRST_RUN_SECONDS, LOGS, Capture, recording, rerun_seconds
from vcot_lift.toolchain.find import Verus, find_z3, require_verus
from vcot_lift.toolchain.run import Crate, Run, start_verus
from vcot_lift.vc.program import Program
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source

FORMAT = 1


@dataclass(frozen=True)
class Remark:
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}"


@dataclass(frozen=True)
class Checked:
    """There are `verdicts` only if the gate passed and the original has a proof to compare with."""

    passed: bool
    refusal: Remark | None = None
    verdicts: list[Completeness] = field(default_factory=list)
    uncovered: dict[int, Remark] = field(default_factory=dict)  # by id, each at its line in the original
    opaque_before: int | None = None
    opaque_after: int | None = None
    unread: int = 0  # the original's obligations whose proof, and so whose facts, we do not have
    format: int = FORMAT


def check(
    original: str | PathLike[str],
    candidate: str | PathLike[str],
    *,
    crate: Path | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
) -> Checked:
    """Whether `candidate` is `original` with only proof added, and how complete that proof is.

    `crate` is the crate root or Cargo package, if `original` is one of its modules.
    """
    path, shown = Path(original), os.fspath(candidate)
    edit = gate.Edit(path, Source(read_text(path)), read_text(Path(candidate)))
    if refusal := edit.check_tokens():
        return Checked(False, Remark(shown, refusal.line, refusal.reason))
    found, whole = require_verus(verus), Crate(crate or path, tuple(verus_args))
    before, after = _runs(found, whole, edit, timeout)
    program, file = Program(Capture.of(whole, before), whole.folder), os.path.relpath(path, whole.folder)
    if file not in program.capture.sources:
        raise BadInput(f"{path} is not a file of the crate {whole.root}")
    verdict = gate.check_run(whole, [replace(edit, path=whole.folder / file)], after, before)
    if verdict.refusal:
        where = shown if verdict.path == whole.folder / file else str(verdict.path)
        return Checked(False, Remark(where, verdict.refusal.line, verdict.refusal.reason))
    if not before.verified:
        return Checked(True)
    with Solver(find_z3(found), time.monotonic() + rerun_seconds(timeout, before.seconds)) as solver:
        return compare(program, program.edited({file: edit.text}, after), solver)


def _runs(verus: Verus, crate: Crate, edit: gate.Edit, timeout: float | None) -> tuple[Run, Run]:
    """Without the edit and with it. A second Cargo at the same time would build the dependencies anew."""
    texts = {edit.path: edit.text}
    with recording(verus, crate, timeout) as before:
        seconds = rerun_seconds(timeout, before().seconds if crate.is_package else FIRST_RUN_SECONDS)
        with start_verus(verus, crate, texts=texts, logs=LOGS, timeout=seconds) as after:
            return before(), after()


def compare(original: Program, candidate: Program, solver: Solver) -> Checked:
    chains = build_chains(map(original.function, original.queries), solver)
    coverage, ids = Coverage.total(cover(chains, original, candidate, solver).values()), fact_ids(chains)
    every, uncovered = [chain for own in chains.values() for chain in own], set(coverage.uncovered)
    return Checked(
        passed=True,
        verdicts=verdicts(chains, coverage.covered),
        uncovered={
            ids[fact]: Remark(*chain.vc.locate(chain.obligation)[:2], describe(chain, fact))
            for chain in every
            for fact in chain.facts
            if fact in uncovered
        },
        opaque_before=sum(is_opaque(chain.leap_before) for chain in every),
        opaque_after=coverage.opaque,
        unread=sum(chain.derivation is None for chain in every),
    )
