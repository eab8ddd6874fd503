"""A lift as a file, a tree, a patch or JSON."""

from __future__ import annotations

import difflib
import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from vcot_lift.errors import BadInput
from vcot_lift.files import is_stream, read_text

if TYPE_CHECKING:
    from vcot_lift.lifting.pipeline import Lift
    from vcot_lift.lifting.request import Request
    from vcot_lift.outputs import Inputs


class Rewritten(Protocol):
    """A crate with new text for some of its files: a lift, or a trim."""

    @property
    def request(self) -> Request: ...
    @property
    def files(self) -> dict[Path, str]: ...
    @property
    def sources(self) -> list[Path]: ...
    @property
    def text(self) -> str: ...


def spans_files(lifted: Rewritten) -> bool:
    """Whether the lift is more than a new text for the file that was named."""
    crate = lifted.request.crate
    return crate.is_package or any(path != crate.root for path in lifted.files)


def write_program(lifted: Rewritten, output: Path, inputs: Inputs) -> None:
    """Write one file, or into a folder every source file of the crate."""
    crate = lifted.request.crate
    inputs.include(lifted.sources)
    names_folder = len(lifted.sources) > 1 and output.suffix != ".rs" and not is_stream(output)
    if not (output.is_dir() or spans_files(lifted) or names_folder):
        inputs.write(output, lifted.text, origin=crate.root)
        return
    if output.is_file() or is_stream(output) or output.suffix == ".rs":
        raise BadInput(f"this lift changes several files, so --output must name a folder, not {output}")
    base = os.path.commonpath([crate.folder.resolve(), *(path.parent.resolve() for path in lifted.sources)])
    origins = {os.path.relpath(path.parent.resolve() / path.name, base): path for path in lifted.sources}
    inputs.write_tree(output, origins, lifted.files)


def printed(lifted: Rewritten, diff: bool) -> bytes:
    """What goes to standard output: the program, or a patch if one is wanted or one file will not do."""
    return (patch(lifted) if diff or spans_files(lifted) else lifted.text).encode()


def patch(lifted: Rewritten) -> str:
    """A unified diff whose paths start from the working folder."""
    lines: list[str] = []
    for path, text in lifted.files.items():
        name = Path(os.path.relpath(path)).as_posix()
        before, after = (re.findall(r"[^\n]*\n|[^\n]+", version) for version in (read_text(path), text))
        # Git needs the tab to find the end of a name that holds a space.
        lines += difflib.unified_diff(before, after, f"a/{name}\t", f"b/{name}\t")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def write_report(lifted: Lift, path: Path, inputs: Inputs) -> None:
    inputs.include(lifted.sources)
    inputs.write(path, json.dumps(asdict(lifted.report), indent=2) + "\n")


def as_record(lifted: Lift) -> dict[str, Any]:
    """The report, and the new text of each file that changed."""
    return asdict(lifted.report) | {"files": {str(path): text for path, text in lifted.files.items()}}
