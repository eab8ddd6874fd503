"""The inputs of a batch and the tools that check them, in a form that can be sent to another machine."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from vcot_lift import __version__
from vcot_lift.dataset.workers import JobFailure, Pool
from vcot_lift.errors import BadInput, ToolFailure, VcotError
from vcot_lift.files import read_text, real
from vcot_lift.outputs import Folder
from vcot_lift.toolchain.capture import FIRST_RUN_SECONDS, capture_path
from vcot_lift.toolchain.find import VERUS_MISSING, find_verus, find_z3, require_verus, z3_version
from vcot_lift.toolchain.run import Crate, Run, run_verus

_ORIGIN = ".vcot-lift-from"


@dataclass(frozen=True)
class SourceFile:
    name: str
    text: str
    capture: bytes = b""
    error: str = ""
    """Why it could not be read."""

    @staticmethod
    def read(path: Path, name: str) -> SourceFile:
        capture = capture_path(Crate(path))
        try:
            return SourceFile(name, read_text(path), capture.read_bytes() if capture.is_file() else b"")
        except (BadInput, OSError) as error:
            return SourceFile(name, "", error=_printable(str(error).replace(str(path), name)))

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """The program as a file, alone in a folder that errors do not mention."""
        if self.error:
            raise BadInput(self.error)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, re.sub(r"[^\w. -]", "_", Path(self.name).name))
            path.write_bytes(self.text.encode())
            if self.capture:
                capture_path(Crate(path)).write_bytes(self.capture)
            try:
                yield path
            except VcotError as error:
                raise type(error)(str(error).replace(folder + os.sep, "")) from None


@dataclass(frozen=True)
class VerusSettings:
    """How to run Verus. It is looked for on the machine that does the work."""

    path: Path | None = field(repr=False)
    args: tuple[str, ...]
    timeout: float

    @staticmethod
    def of(path: Path | None, args: Sequence[str], timeout: float | None) -> VerusSettings:
        return VerusSettings(path, tuple(args), timeout or FIRST_RUN_SECONDS)

    def run(self, name: str, text: str, *extra_args: str, logs: Sequence[str] = ()) -> Run:
        with SourceFile(name, text).staged() as path:
            verus, crate = require_verus(self.path), Crate(path, self.args)
            return run_verus(verus, crate, logs=logs, extra_args=extra_args, timeout=self.timeout)

    def versions(self, pool: Pool, *, need_verus: bool = True) -> dict[str, str]:
        """The tools that `pool` has."""
        ((_, found),) = pool.map(_versions, [self.path], FIRST_RUN_SECONDS)
        if isinstance(found, JobFailure):
            raise ToolFailure(found.error)
        if need_verus and "verus" not in found:
            raise ToolFailure(VERUS_MISSING)
        return found


def find_programs(folder: Path, outputs: Collection[Path] = ()) -> dict[str, Path]:
    """Each `.rs` file under `folder` by its name there, without hidden ones and the folders of `outputs`."""
    ours = {output.resolve() for output in outputs}
    if any(map(folder.resolve().is_relative_to, ours)):
        raise BadInput(f"the results would overwrite the programs in {folder}: choose another --output")

    def refuse(error: OSError) -> None:
        raise BadInput(f"cannot read the folder {error.filename}: {error.strerror}")

    found, linked = {}, {real(folder), *ours}

    def is_new(path: Path) -> bool:
        """A link is followed unless what it leads to has a name here already."""
        if real(path) in linked or (path.is_symlink() and any(map(real(path).is_relative_to, linked))):
            return False
        linked.update([real(path)] if path.is_symlink() else ())
        return True

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in sorted(folders) if name[0] != "." and is_new(Path(parent, name))]
        for path in (Path(parent, name) for name in files if name.endswith(".rs") and name[0] != "."):
            if not path.is_fifo():
                found[_printable(path.relative_to(folder).as_posix())] = path
    if not found:
        raise BadInput(f"there is no .rs file under {folder}")
    return dict(sorted(found.items()))


def require_same_origin(output: Folder, folder: Path, earlier: set[str], names: Collection[str]) -> None:
    """The results of `earlier` programs may go only if these are gone from the folder that they came from."""
    origin, stored = os.fsencode(os.path.relpath(real(folder), real(output.path))), output.path / _ORIGIN
    if gone := earlier.difference(names):
        is_part = any((parent / name).exists() for parent in real(folder).parents for name in gone)
        if stored.read_bytes() != origin if stored.exists() else is_part or gone == earlier:
            raise BadInput(
                f"{output.path} was built from another folder than {folder}, and would lose"
                f" {len(gone):,} programs such as {min(gone)}: name that folder, or choose another --output"
            )
    output.update({_ORIGIN: origin})


def _versions(path: Path | None) -> dict[str, str]:
    verus = find_verus(path)
    found = {"vcot-lift": __version__, "z3": z3_version(find_z3(verus))}
    return found | ({"verus": verus.version()} if verus else {})


def _printable(text: str) -> str:
    """A file's name need not be UTF-8, but JSON must be."""
    return os.fsencode(text).decode(errors="backslashreplace")
