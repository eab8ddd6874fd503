"""The way in to trimming, from Python and from the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.lifting.request import Request
from vcot_lift.toolchain.capture import recording
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.run import Crate

if TYPE_CHECKING:
    from vcot_lift.trimming.pipeline import Trim


def trim(
    path: str | PathLike[str],
    *,
    functions: Sequence[str] = (),
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Trim:
    """Remove the hints that a program's proof can spare, as Verus confirms. No file is changed.

    Raises `Refused` if the program does not verify, `BadInput` if it cannot be read, and `ToolFailure`
    if Verus is missing or a tool fails.
    """
    crate = Crate(Path(path), tuple(verus_args))
    request = Request(crate, functions=tuple(functions), verus=verus, timeout=timeout, progress=progress)
    found = require_verus(verus)
    progress(f"Verifying {crate.root}")
    with recording(found, crate, timeout) as collect:
        from vcot_lift.trimming.pipeline import trim_run  # loads while Verus runs

        run = collect()
    run.require_verified(crate.root)
    return trim_run(request, found, run)
