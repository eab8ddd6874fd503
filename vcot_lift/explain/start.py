"""The way in to explaining, from Python and from the command line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.lifting.request import Request
from vcot_lift.toolchain.capture import recording
from vcot_lift.toolchain.find import find_verus
from vcot_lift.toolchain.run import Crate

if TYPE_CHECKING:
    from vcot_lift.explain.records import Explanation


def explain_program(
    path: str | PathLike[str],
    *,
    functions: Sequence[str] = (),
    line: int | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Explanation:
    """Say why each obligation of a Verus file, crate root or Cargo package holds, and which hints matter.

    A proof that fails is explained as far as it holds. Raises `Refused` if the program does not compile,
    `BadInput` if it cannot be read, and `ToolFailure` if there is neither Verus nor a capture.
    """
    crate = Crate(Path(path), tuple(verus_args))
    request = Request(crate, functions=tuple(functions), verus=verus, timeout=timeout, progress=progress)
    found = find_verus(verus)
    progress(f"Verifying {crate.root}")
    with recording(found, crate, timeout) if found else nullcontext() as collect:
        from vcot_lift.explain.explanation import explain_run  # loads while Verus runs

        run = collect() if collect else None
    return explain_run(request, line, found, run)
