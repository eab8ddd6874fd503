"""A first lift that needs no file of the user's, and no Verus."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.stages.start import lift

if TYPE_CHECKING:
    from vcot_lift.stages.pipeline import Lift


def demo(*, verus: Path | None = None) -> Lift:
    """Lift the small program that comes with the package. Without Verus, its capture is used."""
    return lift(str(files("vcot_lift.fixtures") / "prefix.rs"), verus=verus)
