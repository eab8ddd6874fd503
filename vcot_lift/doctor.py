"""Whether the tools on this machine work."""

from dataclasses import dataclass
from pathlib import Path

from vcot_lift import __version__
from vcot_lift.api import demo
from vcot_lift.errors import VcotError
from vcot_lift.files import cache_folder
from vcot_lift.toolchain.find import VERUS_MISSING, Verus, find_verus, find_z3, z3_version

_EXPECTED = (8, 1, 0, 0)  # the demo's obligations, its opaque ones before and after, and its steps withdrawn
_EXPECTED_STEPS = ("lemma_subrange_push(items@, i as int);", "assert(prefix.len() == i);")


@dataclass(frozen=True)
class Tool:
    """A tool's place and version, or what is wrong with it."""

    path: str | None = None
    version: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Checkup:
    """What `doctor` shows. Without any Verus the tools are still `usable`, on captures and proofs."""

    version: str
    verus: Tool
    z3: Tool
    cache: str
    usable: bool


def examine(explicit: Path | None = None) -> Checkup:
    """Find Verus and Z3, lift a small program, and compare the result with what it should be."""
    found = None
    try:
        found = find_verus(explicit)
        verus = _lifting(found) if found else Tool(problem=VERUS_MISSING)
    except VcotError as error:
        verus = Tool(str(found.path) if found else None, problem=str(error))
    try:
        path = find_z3(found)
        z3 = Tool(str(path), z3_version(path))
    except VcotError as error:
        z3 = Tool(problem=str(error))
    usable = z3.problem is None and verus.problem in (None, VERUS_MISSING)
    return Checkup(__version__, verus, z3, str(cache_folder()), usable)


def _lifting(verus: Verus) -> Tool:
    """A release may verify all that it should, and yet write logs that give another lift."""
    lifted = demo(verus=verus.path)
    summary, version = lifted.summary, lifted.report.versions["verus"]
    found = (summary.obligations, summary.opaque_before, summary.opaque_after, summary.steps_withdrawn)
    if (
        lifted.report.warnings
        or found != _EXPECTED
        or not all(step in lifted.text for step in _EXPECTED_STEPS)
    ):
        said = "".join(f"\n  {warning}" for warning in lifted.report.warnings)
        return Tool(
            str(verus.path),
            version,
            f"with Verus {version}, `vcot-lift demo` does not give the lift that it should{said}",
        )
    return Tool(str(verus.path), version)
