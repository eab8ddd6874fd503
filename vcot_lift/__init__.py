"""Turn Z3's proof of a Verus program into readable Verus steps.

Each command is a function here, such as `vcot_lift.lift(path)`. They load when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vcot_lift.errors import BadInput, Refused, ToolFailure, VcotError
    from vcot_lift.proof.load import read_proof_file
    from vcot_lift.stages.pipeline import Lift
    from vcot_lift.stages.start import capture, lift

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Lift",
    "Refused",
    "ToolFailure",
    "VcotError",
    "capture",
    "lift",
    "read_proof_file",
]

_HOMES = {
    "errors": ("BadInput", "Refused", "ToolFailure", "VcotError"),
    "proof.load": ("read_proof_file",),
    "stages.pipeline": ("Lift",),
    "stages.start": ("capture", "lift"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
