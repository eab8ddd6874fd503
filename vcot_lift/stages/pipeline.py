"""The stages of a lift, in order."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vcot_lift.chain.chains import build_chains
from vcot_lift.decompile.program import Program
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.proof.prover import Prover
from vcot_lift.stages.confirm import confirm
from vcot_lift.stages.draft import Draft
from vcot_lift.stages.report import Assurance, Report, Summary, build_report, summarise
from vcot_lift.stages.request import Request
from vcot_lift.verus.capture import FIRST_RUN_SECONDS, Capture, load_capture
from vcot_lift.verus.run import Run
from vcot_lift.verus.toolchain import Verus, find_z3, z3_version

_PLAIN_RUNS_ALLOWED = 20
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

    @property
    def text(self) -> str:
        """The lifted text of the file that was named."""
        root = self.request.crate.root
        return self.files.get(root) or read_text(root)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.draft, self.status)

    @cached_property
    def report(self) -> Report:
        return build_report(self.draft, self.status, self.request.detail, z3_version(self.z3))


def run_pipeline(request: Request, verus: Verus | None, original: Run | None) -> Lift:
    """`original` is the run of `verus` on the crate as it stands. Without it, a stored capture is used."""
    crate, plain = request.crate, original.seconds if original else 0
    started = time.monotonic() - plain
    allowed = request.timeout or max(FIRST_RUN_SECONDS, _PLAIN_RUNS_ALLOWED * plain)
    program = Program(Capture.of(crate, original) if original else load_capture(crate), crate.folder)
    z3 = find_z3(verus)
    with Prover(z3, started + allowed * _SHARE_FOR_SEARCH) as prover:
        chains = build_chains(
            program, prover, request.detail, lambda q: request.selects(q.function), request.progress
        )
    if not chains and (request.functions or request.modules):
        raise BadInput(
            f"Verus proves nothing about {', '.join(request.functions or request.modules)} in {crate.root}"
        )
    draft = Draft(program, chains)
    confirm(draft, request, verus, original, started + allowed)
    files = {edit.path: edit.text for edit in draft.edits}
    sources = [crate.folder / file for file in program.capture.sources]
    return Lift("verified" if original else "solver-checked", files, sources, request, draft, z3)
