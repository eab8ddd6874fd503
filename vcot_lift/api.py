"""The way in to lifting, from Python and from the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.argue.detail import Detail
from vcot_lift.lifting.request import Request
from vcot_lift.model.settings import ROUNDS, ModelSettings
from vcot_lift.toolchain.capture import recording, store_capture
from vcot_lift.toolchain.find import find_verus, require_verus
from vcot_lift.toolchain.run import Crate

if TYPE_CHECKING:
    from vcot_lift.lifting.pipeline import Lift


def lift(
    path: str | PathLike[str],
    *,
    detail: Detail | str = Detail.STEPS,
    functions: Sequence[str] = (),
    modules: Sequence[str] = (),
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
    model: ModelSettings | str | None = None,
    rounds: int = ROUNDS,
    remeasure: bool = False,
    cache: bool = False,
) -> Lift:
    """Write out Z3's reasoning for a Verus file, crate root or Cargo package. No file is changed.

    Raises `Refused` if the program does not verify, `BadInput` if it cannot be read, and `ToolFailure`
    if there is neither Verus nor a capture, or a tool fails. If a `model` fails, the best lift so far
    is returned, and its `failure` says why. With `remeasure`, the report's verdicts come from the lifted
    program's own proofs, which takes longer. With `cache`, functions that have not changed since the last
    lift keep their steps.
    """
    crate = Crate(Path(path), tuple(verus_args))
    request = Request(
        crate,
        Detail(detail),
        tuple(functions),
        tuple(modules),
        verus,
        timeout,
        progress,
        model=ModelSettings(model) if isinstance(model, str) else model,
        rounds=rounds,
        remeasure=remeasure,
        cache=cache,
    )
    found = find_verus(verus)
    progress(f"Verifying {crate.root}")
    with recording(found, crate, timeout) if found else nullcontext() as collect:
        from vcot_lift.lifting.pipeline import lift_mechanically  # loads while Verus runs

        original = collect() if collect else None
    mechanical = lift_mechanically(request, found, original)
    if request.model is None:
        return mechanical.lift()
    from vcot_lift.refine.refinement import refine  # loads the SDK

    return refine(mechanical, request.model)


def demo(*, verus: Path | None = None) -> Lift:
    """Lift the small program that comes with the package. Without Verus, its capture is used."""
    from importlib.resources import files

    return lift(str(files("vcot_lift.fixtures") / "prefix.rs"), verus=verus)


def capture(
    path: str | PathLike[str],
    *,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
) -> Path:
    """Verify a program and store what lifting needs beside it. Returns the capture's path.

    If a proof fails, the capture is stored for `explain_program`, and then `Refused` is raised.
    """
    return store_capture(require_verus(verus), Crate(Path(path), tuple(verus_args)), timeout)
