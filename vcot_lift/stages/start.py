"""The way in to lifting, from Python and from the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.chain.detail import Detail
from vcot_lift.model.settings import ROUNDS, ModelSettings
from vcot_lift.stages.request import Request
from vcot_lift.verus.capture import recording, store_capture
from vcot_lift.verus.run import Crate
from vcot_lift.verus.toolchain import find_verus, require_verus

if TYPE_CHECKING:
    from vcot_lift.stages.pipeline import Lift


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
    lift keep their steps, and the result has a `summary` but no `report`.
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
        from vcot_lift.stages.pipeline import run_pipeline  # loads while Verus runs

        original = collect() if collect else None
    if original:
        original.require_verified(crate.root)
    return run_pipeline(request, found, original)


def capture(
    path: str | PathLike[str],
    *,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
) -> Path:
    """Verify a program and store what lifting needs beside it. Returns the capture's path."""
    return store_capture(require_verus(verus), Crate(Path(path), tuple(verus_args)), timeout)
