"""What one Verus run leaves that lifting needs. Stored, it lets a program be lifted without Verus.

A capture holds inputs, never results: it is one JSON object, compressed with xz.
"""

from __future__ import annotations

import codecs
import hashlib
import lzma
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from vcot_lift.encoding.positions import files_with_queries, without_outside_folders
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import head, read_text
from vcot_lift.outputs import Inputs
from vcot_lift.toolchain.crate_files import crate_files
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.toolchain.find import VERUS_MISSING, Verus, find_z3, z3_version
from vcot_lift.toolchain.run import Crate, Run, start_verus

FORMAT = 2
MAX_BYTES = 256 * 2**20
LOGS = ("smt", "vir-sst", "vir", "vir-option=no_type")
FIRST_RUN_SECONDS = 240
_FIRST_CARGO_RUN_SECONDS = 3600  # it may have to build every dependency
_XZ_MAGIC = b"\xfd7zXZ\0"
_FOLDER_IN_ARGUMENT = re.compile(r"(^|^-[A-Za-z]|=)/.*/(?=.)")
_PATH_ATTRIBUTE = re.compile(rb"#\[\s*path\s*=")


@dataclass(frozen=True)
class Capture:
    verus_version: str
    args: tuple[str, ...]
    sources: dict[str, str]  # the hash of each source file, by its path from the crate's folder
    logs: dict[str, str]
    z3_version: str = ""  # asked for only when the capture is stored
    format: int = FORMAT
    # Format 1 lacks the rest. It was made only of programs that verify.
    queries: int = 0  # how many Verus says that it verified
    verified: bool = True
    errors: tuple[Diagnostic, ...] = ()

    @staticmethod
    def of(crate: Crate, run: Run) -> Capture:
        named = {
            file
            for name, log in run.logs.items()
            if name.endswith(".smt2")
            for file in files_with_queries(log)
        }
        named |= {os.path.relpath(path, crate.folder.resolve()) for path in _files(crate, run)}
        ours = [
            file for file in sorted(named) if not Path(file).is_absolute() and (crate.folder / file).is_file()
        ]
        sources = {file: _hash(crate.folder / file) for file in ours}
        return Capture(
            run.verus_version,
            crate.args,
            sources,
            run.logs,
            queries=run.queries,
            verified=run.verified,
            errors=tuple(run.errors),
        )


def _files(crate: Crate, run: Run) -> list[Path]:
    if crate.is_package:
        return [*crate.folder.resolve().glob("src/**/*.rs"), crate.folder.resolve() / "Cargo.toml"]
    return [path for path in run.files if path.suffix == ".rs"] + [crate.folder.resolve() / crate.root.name]


@contextmanager
def recording(
    verus: Verus, crate: Crate, timeout: float | None, extra_args: Sequence[str] = ()
) -> Iterator[Callable[[], Run]]:
    """Start the Verus run whose logs make a capture."""
    if not crate.is_package:
        read_text(crate.root)  # says more clearly than rustc what is wrong with a file
    seconds = timeout or (_FIRST_CARGO_RUN_SECONDS if crate.is_package else FIRST_RUN_SECONDS)
    with start_verus(verus, crate, logs=LOGS, extra_args=extra_args, timeout=seconds) as collect:
        from vcot_lift.smt import sexp

        sexp.prepare()  # the logs will need it, and Verus takes longer
        yield collect


def rerun_seconds(timeout: float | None, plain: float) -> float:
    """How long to allow an edit of a program whose own run took `plain` seconds."""
    return timeout or max(FIRST_RUN_SECONDS, 2 * plain)


def capture_path(crate: Crate) -> Path:
    return (
        crate.folder / "Cargo.vcot" if crate.is_package else crate.root.with_name(crate.root.name + ".vcot")
    )


def store_capture(verus: Verus, crate: Crate, timeout: float | None = None) -> Path:
    """Verify `crate` and store its capture beside it. A proof that fails is stored, and then refused."""
    from pydantic import TypeAdapter

    path, inputs = capture_path(crate), Inputs(crate_files(crate.root))
    if path.is_file() and not _XZ_MAGIC.startswith(head(path, len(_XZ_MAGIC))):
        raise BadInput(f"{path} is not a capture, and would be overwritten: move it")
    with recording(verus, crate, timeout) as collect:
        run = collect()
    if not any(map(files_with_queries, run.logs.values())):
        run.require_verified(crate.root)  # it did not compile
    capture = replace(_anonymous(Capture.of(crate, run)), z3_version=z3_version(find_z3(verus)))
    if len(data := TypeAdapter(Capture).dump_json(capture)) > MAX_BYTES:
        raise BadInput(f"the capture of {crate.root} would unpack to more than {MAX_BYTES >> 20} MiB")
    # Otherwise the logs of the old text would be stored under the hash of the new.
    inputs.include(sources := [crate.folder / file for file in capture.sources])
    inputs.require_unchanged(sources)
    inputs.write(path, lzma.compress(data))
    run.require_verified(f"{path} was stored for `explain`, but {crate.root}")
    return path


def _anonymous(capture: Capture) -> Capture:
    """A capture is made to be shared."""
    errors = tuple(
        replace(
            error,
            rendered=without_outside_folders(error.rendered),
            spans=tuple(replace(span, file=without_outside_folders(span.file)) for span in error.spans),
        )
        for error in capture.errors
    )
    logs = {name: without_outside_folders(log) for name, log in capture.logs.items()}
    return replace(capture, args=_without_folders(capture.args), logs=logs, errors=errors)


def _without_folders(args: Sequence[str]) -> tuple[str, ...]:
    return tuple(_FOLDER_IN_ARGUMENT.sub(r"\1/", arg) for arg in args)


def load_capture(crate: Crate) -> Capture:
    """The stored capture of `crate`, for when there is no Verus to make a new one."""
    if not crate.is_package:
        read_text(crate.root)
    path = capture_path(crate)
    if not path.exists():
        raise ToolFailure(f"{VERUS_MISSING}. There is no capture {path} to use instead")
    capture = _read(path)
    again = "run `vcot-lift capture` again where Verus is installed"
    if not crate.is_package and crate.root.name not in capture.sources:
        raise BadInput(f"{path} was made from a file with another name; {again}")
    if (stray := _stray_source(crate, capture)) is not None:
        raise BadInput(f"{path} names {stray}, which is outside the program's folder")
    for file, digest in capture.sources.items():
        if not (crate.folder / file).is_file() or _hash(crate.folder / file) != digest:
            raise BadInput(f"{path} does not match {crate.folder / file}; {again}")
    if crate.args and _without_folders(crate.args) != _without_folders(capture.args):
        raise BadInput(f"{path} was made with other arguments to Verus; {again}")
    return capture


def _stray_source(crate: Crate, capture: Capture) -> str | None:
    """A lift reads and copies what a capture lists. Only the program's own `#[path]` may lead outside."""
    outside = [file for file in capture.sources if Path(file).is_absolute() or ".." in Path(file).parts]
    inside = (crate.folder / file for file in capture.sources if file not in outside)
    if outside and any(path.is_file() and _PATH_ATTRIBUTE.search(path.read_bytes()) for path in inside):
        outside = [file for file in outside if Path(file).is_absolute() or not file.endswith(".rs")]
    return next(iter(outside), None)


def _read(path: Path) -> Capture:
    from pydantic import TypeAdapter, ValidationError

    try:
        with path.open("rb") as stored:
            unpacker = lzma.LZMADecompressor(memlimit=MAX_BYTES)  # the header alone can ask for gigabytes
            data = unpacker.decompress(stored.read(MAX_BYTES), MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadInput(f"{path} unpacks to more than {MAX_BYTES >> 20} MiB")
        if not unpacker.eof:  # its checksum comes last
            raise EOFError
        if (found := TypeAdapter(_Versioned).validate_json(data).format) not in range(1, FORMAT + 1):
            raise BadInput(
                f"{path} has capture format {found}, and this vcot-lift reads up to {FORMAT}; upgrade it"
            )
        return TypeAdapter(Capture).validate_json(data)
    except (lzma.LZMAError, EOFError, ValidationError):
        raise BadInput(f"{path} is damaged, or is not a capture") from None


@dataclass(frozen=True)
class _Versioned:
    format: int


def _hash(path: Path) -> str:
    """Line ends and a BOM do not move Verus's spans, so a checkout that changes them keeps its capture."""
    return hashlib.sha256(path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")).hexdigest()
