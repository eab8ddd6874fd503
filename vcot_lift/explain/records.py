"""An explanation as plain data. This is the schema of `explain --json`; docs/debugging.md describes it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from vcot_lift.explain.support import ProofStatus
from vcot_lift.explain.verdicts import HintVerdict
from vcot_lift.vc.origins import OriginKind
from vcot_lift.verus.syntax.hints import HintKind

FORMAT = 1


@dataclass(frozen=True)
class Place:
    """Lines and columns start at 1, and the end is exclusive. `text` is a name if the file is a library's."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str

    def is_on(self, file: str, line: int) -> bool:
        return self.file == file and self.line <= line <= self.end_line


@dataclass(frozen=True)
class Citation(Place):
    """Something that a proof rests on."""

    kind: OriginKind
    trusted: bool = False
    unproved: bool = False
    proved_by: list[int] = field(default_factory=list)  # obligations


@dataclass(frozen=True)
class ChainLine:
    text: str
    source: Citation | None


@dataclass(frozen=True)
class ObligationEntry(Place):
    id: int
    function: str
    claim: str  # such as "invariant before loop"
    checked_at: int  # a line: for an invariant or a postcondition, that of the loop or the exit
    status: ProofStatus
    leap: int | None
    cost: int
    prover: str  # "nonlinear_arith" or "bit_vector", if not the usual one
    chain: list[ChainLine]
    rests_on: list[Citation]
    traced: bool = True  # False if Z3 did not prove it alone, so that `rests_on` says nothing


@dataclass(frozen=True)
class HintEntry(Place):
    function: str
    kind: HintKind
    verdict: HintVerdict
    is_goal: bool  # an assertion in a function without `ensures`, which `trim` keeps
    used_by: list[int]


@dataclass(frozen=True)
class FunctionEntry(Place):
    name: str
    status: ProofStatus
    unused_preconditions: list[Citation]
    trusted: list[Citation]


@dataclass(frozen=True)
class WarningEntry(Place):
    kind: Literal["vacuous"]
    function: str
    message: str
    causes: list[Citation]


@dataclass(frozen=True)
class Explanation:
    """Why a program verifies, or how much of it does. Obligations come failures first, then hardest first."""

    verified: bool
    errors: list[str]  # as Verus printed them
    warnings: list[WarningEntry]
    functions: list[FunctionEntry]
    hints: list[HintEntry]
    obligations: list[ObligationEntry]
    folder: Path  # that file names start from
    sources: dict[str, str] = field(repr=False)
    tool_warnings: list[str] = field(default_factory=list)  # logs that we do not understand, and our bugs

    def as_record(self) -> dict[str, Any]:
        """What `--json` prints."""
        record = {name: value for name, value in asdict(self).items() if name not in ("folder", "sources")}
        return {"format": FORMAT, "verdicts": "solver-checked"} | record
