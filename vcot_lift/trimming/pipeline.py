"""Trim a program: Z3 chooses the hints that can go together, and the gate confirms that they can."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vcot_lift.explain.asking import removals
from vcot_lift.explain.records import FORMAT
from vcot_lift.explain.replay import Rechecker
from vcot_lift.explain.support import Support, blame, trace
from vcot_lift.explain.verdicts import HintJudge
from vcot_lift.files import read_text
from vcot_lift.lifting.report import warnings
from vcot_lift.lifting.request import Request
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import Capture
from vcot_lift.toolchain.find import Verus, find_z3
from vcot_lift.toolchain.run import Run
from vcot_lift.trimming.choice import dispensable
from vcot_lift.trimming.confirm import Gate, confirmed
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.origins import Origin
from vcot_lift.vc.program import Program
from vcot_lift.verus.gate import Edit, Verdict, check_trim
from vcot_lift.verus.syntax import Span
from vcot_lift.verus.syntax.hints import HintKind

_SHARE_FOR_SEARCH = 0.5  # the rest of the time is kept for Verus


@dataclass(frozen=True)
class Removed:
    """A hint, by its place in the original."""

    file: str
    line: int
    kind: HintKind
    text: str


@dataclass(frozen=True)
class Size:
    """`cost` is what Z3's replay of the chosen functions takes, in its resource units."""

    hints: int
    lines: int
    cost: int


@dataclass(frozen=True)
class Trim:
    """A program without the hints that it can spare. It has passed the gate."""

    removed: list[Removed]
    before: Size
    after: Size
    files: dict[Path, str]  # the new text of each file that lost hints
    sources: list[Path]  # every file of the crate
    request: Request = field(repr=False)
    tool_warnings: list[str]  # about logs that we do not understand

    @property
    def text(self) -> str:
        """The trimmed text of the file that was named."""
        root = self.request.crate.root
        return self.files.get(root) or read_text(root)

    def as_record(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "before": asdict(self.before),
            "after": asdict(self.after),
            "removed": list(map(asdict, self.removed)),
            "files": {str(path): text for path, text in self.files.items()},
            "tool_warnings": self.tool_warnings,
        }


def trim_run(request: Request, verus: Verus, run: Run) -> Trim:
    """`run` is the one in which `verus` verified the crate."""
    crate, deadline = request.crate, request.deadline(run)

    def check(edits: list[Edit], spans: dict[Path, list[Span]]) -> Verdict:
        return check_trim(verus, crate, edits, spans, original=run, timeout=deadline - time.monotonic())

    with Solver(find_z3(verus), request.deadline(run, _SHARE_FOR_SEARCH)) as solver:
        return trim_program(request, Program(Capture.of(crate, run), crate.folder), solver, check)


def trim_program(request: Request, program: Program, solver: Solver, check: Gate) -> Trim:
    names = [name for name in program.queries if request.selects(name)]
    request.require_found(names)
    graph = CallGraph(program, names)
    judges, chosen, cost_before, blamed = [], list[Origin](), 0, blame(graph)
    for proof in graph.chosen:
        request.progress(f"Trimming {proof.function.name}")
        with Rechecker(solver, graph) as rechecker:
            traces = trace(proof, blamed, rechecker) if proof.hints else {}
            judge = HintJudge(proof, Support(graph, blamed, traces), rechecker)
            chosen += dispensable(judge) if proof.hints else []
            cost_before += judge.cost()
        judges.append((judge, rechecker))
    request.progress("Confirming with Verus")
    gone, cost_after = set(confirmed(chosen, program, check)), 0
    for judge, rechecker in judges:
        with rechecker:
            cost_after += judge.cost(gone)
    hints = [hint for proof in graph.chosen for hint in proof.hints]
    removed = sorted((hint for hint in hints if hint.goes_with(gone)), key=lambda hint: hint.at)
    files = {program.folder / file: patch.text for file, patch in removals(gone, program).items()}
    sources = [program.folder / file for file in program.capture.sources]
    originals = {p: read_text(p) for p in sources if p.suffix == ".rs" or p == request.crate.root}
    return Trim(
        [Removed(h.at.file, h.at.line, h.hint.kind, program.text(h.at)) for h in removed if h.hint],
        Size(len(hints), _lines(originals), cost_before),
        Size(len(hints) - len(removed), _lines(originals | files), cost_after),
        files,
        sources,
        request,
        warnings([proof.function for proof in graph.chosen]),
    )


def _lines(texts: dict[Path, str]) -> int:
    return sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values())
