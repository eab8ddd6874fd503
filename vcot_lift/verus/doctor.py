"""Whether the tools on this machine work."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from vcot_lift import __version__
from vcot_lift.errors import VcotError
from vcot_lift.files import cache_folder
from vcot_lift.verus.run import Crate, run_verus
from vcot_lift.verus.toolchain import VERUS_MISSING, Verus, find_verus, find_z3, z3_version

_TRIAL = "use vstd::prelude::*;\nverus! { proof fn trial(n: nat) ensures n + 1 > 0 {} }\n"
_TRIAL_SECONDS = 120


@dataclass(frozen=True)
class Tool:
    """A tool's place and version, or what is wrong with it."""

    path: str | None = None
    version: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Findings:
    """What `doctor` shows. Without any Verus the tools are still `usable`, on captures and proofs."""

    version: str
    verus: Tool
    z3: Tool
    cache: str
    usable: bool


def examine(explicit: Path | None = None) -> Findings:
    """Find Verus and Z3, and have Verus prove one small lemma."""
    found = None
    try:
        found = find_verus(explicit)
        verus = try_verus(found) if found else Tool(problem=VERUS_MISSING)
    except VcotError as error:
        verus = Tool(str(found.path) if found else None, problem=str(error))
    try:
        path = find_z3(found)
        z3 = Tool(str(path), z3_version(path))
    except VcotError as error:
        z3 = Tool(problem=str(error))
    usable = z3.problem is None and verus.problem in (None, VERUS_MISSING)
    return Findings(__version__, verus, z3, str(cache_folder()), usable)


def try_verus(verus: Verus) -> Tool:
    """Have it prove one small lemma, which needs its Rust toolchain, its vstd and its Z3."""
    with tempfile.TemporaryDirectory(prefix="vcot-lift-") as folder:
        trial = Path(folder, "trial.rs")
        trial.write_text(_TRIAL)
        run = run_verus(verus, Crate(trial), timeout=_TRIAL_SECONDS)
    run.require_verified("a trivial lemma")
    return Tool(str(verus.path), run.verus_version)
