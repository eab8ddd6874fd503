"""Finding Verus and Z3. Nothing here starts a process until a version is asked for."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from vcot_lift import processes
from vcot_lift.errors import ToolFailure
from vcot_lift.files import data_folder

VERUS_MISSING = (
    "Verus was not found: pass --verus, set VERUS, put verus on PATH, or run `vcot-lift install-verus`"
)
_VERSION_SECONDS = 30


@dataclass(frozen=True)
class Verus:
    """A Verus launcher, by its absolute path."""

    path: Path

    def beside(self, name: str) -> Path:
        """A file of the same installation, which a link to the launcher does not stand in."""
        return self.path.resolve().with_name(name)

    def version(self) -> str:
        """Ask Verus for its version. Every `Run` has it already."""
        return _version(self.path, r"Version: (\S+)")


def find_verus(explicit: Path | None = None) -> Verus | None:
    """The Verus named by `explicit`, `$VERUS` or `PATH`, else the one that `install-verus` stored."""
    if explicit is not None:
        return Verus(_named_program(str(explicit), "verus", named_by="--verus"))
    if named := os.environ.get("VERUS"):
        return Verus(_named_program(named, "verus", named_by="VERUS"))
    found = shutil.which("verus") or shutil.which(installed_folder() / "verus")
    return Verus(Path(found).absolute()) if found else None


def require_verus(explicit: Path | None = None) -> Verus:
    """As `find_verus`, for work that cannot be done without it."""
    if (verus := find_verus(explicit)) is None:
        raise ToolFailure(VERUS_MISSING)
    return verus


def installed_folder() -> Path:
    """Where `install-verus` puts a release."""
    return data_folder() / "verus"


def find_z3(verus: Verus | None) -> Path:
    """The Z3 that `verus` uses, else the one that comes with the z3-solver package."""
    if named := os.environ.get("VERUS_Z3_PATH"):
        return _named_program(named, "z3", named_by="VERUS_Z3_PATH")
    if verus is not None and (beside := verus.beside("z3")).is_file():
        return beside
    return _packaged_z3()


def z3_version(z3: Path) -> str:
    """Ask Z3 for its version."""
    return _version(z3, r"Z3 version (\S+)")


def _packaged_z3() -> Path:
    from importlib.metadata import distribution

    # The program lands in a scripts folder that depends on how the package was installed.
    package = distribution("z3-solver")
    for line in (package.read_text("RECORD") or "").splitlines():
        entry = line.partition(",")[0]
        if entry.endswith("bin/z3") and (path := Path(str(package.locate_file(entry)))).is_file():
            return path.resolve()
    raise ToolFailure("Z3 was not found: reinstall the z3-solver package, or set VERUS_Z3_PATH")


def _named_program(name: str, program: str, *, named_by: str) -> Path:
    """The executable that `name` gives as a file, as the folder that holds it, or as a command."""
    path = Path(name).expanduser().absolute()
    found = shutil.which(path) or shutil.which(path / program) or shutil.which(name)
    if found is None:
        raise ToolFailure(f"{named_by} names {name}, which is not an executable program")
    return Path(found).absolute()


def _version(program: Path, pattern: str) -> str:
    finished = processes.run([program, "--version"], timeout=_VERSION_SECONDS)
    if match := re.search(pattern, finished.stdout):
        return match[1]
    raise ToolFailure(f"{program} did not report its version\n{finished.stderr}".strip())
