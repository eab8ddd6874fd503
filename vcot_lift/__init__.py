"""Turn Z3's proof of a Verus program into readable Verus steps.

Each command is a function here, such as `vcot_lift.lift(path)`. They load when first used.
`doctor` is `examine`, and the `spec` commands are in `vcot_lift.spec`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vcot_lift.api import capture, demo, lift
    from vcot_lift.bench.build import build_bench
    from vcot_lift.bench.run import run_bench
    from vcot_lift.bench.scoring import score_bench
    from vcot_lift.coverage.check import check
    from vcot_lift.dataset.export import export_dataset
    from vcot_lift.dataset.records import build_dataset
    from vcot_lift.dataset.stats import dataset_stats
    from vcot_lift.doctor import examine
    from vcot_lift.errors import BadInput, Refused, ToolFailure, VcotError
    from vcot_lift.explain.records import Explanation
    from vcot_lift.explain.start import explain_program
    from vcot_lift.lifting.pipeline import Lift
    from vcot_lift.solve.load import read_proof_file
    from vcot_lift.toolchain.install import install_verus
    from vcot_lift.trimming.pipeline import Trim
    from vcot_lift.trimming.start import trim

__version__ = "0.3.0"
__all__ = [
    "BadInput",
    "Explanation",
    "Lift",
    "Refused",
    "ToolFailure",
    "Trim",
    "VcotError",
    "build_bench",
    "build_dataset",
    "capture",
    "check",
    "dataset_stats",
    "demo",
    "examine",
    "explain_program",
    "export_dataset",
    "install_verus",
    "lift",
    "read_proof_file",
    "run_bench",
    "score_bench",
    "trim",
]

_HOMES = {
    "bench.build": ("build_bench",),
    "dataset.export": ("export_dataset",),
    "dataset.records": ("build_dataset",),
    "bench.run": ("run_bench",),
    "bench.scoring": ("score_bench",),
    "dataset.stats": ("dataset_stats",),
    "errors": ("BadInput", "Refused", "ToolFailure", "VcotError"),
    "explain.records": ("Explanation",),
    "explain.start": ("explain_program",),
    "trimming.start": ("trim",),
    "trimming.pipeline": ("Trim",),
    "solve.load": ("read_proof_file",),
    "coverage.check": ("check",),
    "lifting.pipeline": ("Lift",),
    "api": ("capture", "demo", "lift"),
    "doctor": ("examine",),
    "toolchain.install": ("install_verus",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
