"""Running Verus on a crate, or on an edited view of it, without writing to the user's folder."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vcot_lift import processes
from vcot_lift.encoding import compiled
from vcot_lift.encoding.versions import require_supported
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.toolchain.cargo import cargo_command, without_cargo
from vcot_lift.toolchain.diagnostics import Diagnostic, does_not_verify, read_diagnostics
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.mirror import build_mirror, mirrored, missed_routes

# Options that only choose what Verus prints or writes. Ours replace the user's.
_OUTPUT = {
    *("--log", "--log-dir", "--log-all", "--error-format", "--color", "--json", "--remap-path-prefix"),
    *("--emit", "--export", "--compile", "-o", "--out-dir", "--record", "-Vcapture-profiles"),
    *("--output-json", "--time", "--time-expanded", "--profile", "--profile-all"),
}
# Verus refuses an option twice, or with a rival. So one in `extra_args` replaces those among the user's.
_SELECTION = {"--verify-root", "--verify-module", "--verify-only-module", "--verify-function"}
_RIVALS = dict.fromkeys(_SELECTION, _SELECTION) | {
    "--triggers-mode": {"--triggers"},
    "--compile": {
        "--no-erasure-check",
        "--no-cheating",
    },  # what we compile has a driver, which is not verified
}
_WITH_VALUE = {
    *(
        "--log",
        "--log-dir",
        "--error-format",
        "--color",
        "--json",
        "--remap-path-prefix",
        "--emit",
        "--export",
    ),
    *("-o", "--out-dir", "--rlimit", "--multiple-errors", "--triggers-mode", "--num-threads", "--smt-option"),
    *("--verify-module", "--verify-only-module", "--verify-function", "--crate-type", "--crate-name"),
    *("--cap-lints", "--codegen", "--cfg", "--edition", "-V"),
}
_REPEATABLE = {"--smt-option", "--codegen", "--cfg", "-V"}
_MAY_READ_OTHER_FILES = re.compile(r"\bmod\b[^{;]*;|\binclude")
_BAD_OPTIONS_STATUS = 255
# Verus hands the options that it does not know to rustc.
_UNKNOWN_OPTION = re.compile(r"^error: Unrecognized option", re.MULTILINE)
_LINES_SHOWN = 12


class TimedOut(ToolFailure):
    """Verus was stopped before it gave a verdict."""


@dataclass(frozen=True)
class Crate:
    """What the user verifies: a crate-root file or a Cargo package, and their arguments to Verus."""

    root: Path
    args: tuple[str, ...] = ()

    @property
    def is_package(self) -> bool:
        return self.root.is_dir() or self.root.name == "Cargo.toml"

    @property
    def folder(self) -> Path:
        """The folder that file names in logs and diagnostics are relative to."""
        return self.root if self.root.is_dir() else self.root.parent


@dataclass(frozen=True)
class Run:
    """What Verus said. `functions` are those that it sent to the solver, as `crate::module::name`."""

    verified: bool
    functions: frozenset[str]
    diagnostics: list[Diagnostic]
    logs: dict[str, str]
    verus_version: str
    seconds: float
    files: tuple[Path, ...] = ()
    """What rustc read, unless Cargo ran it."""
    compiled: str = field(default="", repr=False)
    """The log that the gate compares. It is kept apart from `logs`, which a capture stores."""
    queries: int = 0
    """How many Verus counts as verified."""

    @property
    def errors(self) -> list[Diagnostic]:
        """The errors, without the closing count of them."""
        errors = (diagnostic for diagnostic in self.diagnostics if diagnostic.level == "error")
        return [error for error in errors if not error.message.startswith("aborting due to")]

    def require_verified(self, name: object) -> None:
        """Refuse the program called `name`, in Verus's own words, unless it verified."""
        if not self.verified:
            raise does_not_verify(name, self.errors)


def run_verus(
    verus: Verus,
    crate: Crate,
    *,
    texts: Mapping[Path, str] = {},
    logs: Sequence[str] = (),
    extra_args: Sequence[str] = (),
    timeout: float,
) -> Run:
    """Verify `crate`, with `texts` in place of some of its files, and collect the named `--log`s.

    The keys of `texts` are ordinary paths to existing files, such as `crate.folder / span.file`.
    A program that Verus rejects gives a `Run`; a timeout or a crash is a `ToolFailure`.
    """
    with start_verus(verus, crate, texts=texts, logs=logs, extra_args=extra_args, timeout=timeout) as collect:
        return collect()


@contextmanager
def start_verus(
    verus: Verus,
    crate: Crate,
    *,
    texts: Mapping[Path, str] = {},
    logs: Sequence[str] = (),
    extra_args: Sequence[str] = (),
    timeout: float,
) -> Iterator[Callable[[], Run]]:
    """Start `run_verus` in the background. Call what this yields, inside the block, for the result."""
    for path in (crate.root, *texts):
        if not path.exists():
            raise BadInput(f"cannot read {path}: No such file or directory")
    with ExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vcot-lift-"))).resolve()
        args = [
            *_merged(crate.args, extra_args),
            *("--output-json", "--time", f"--log-dir={private / 'logs'}"),
            *(f"--log={log}" for log in logs),
        ]
        if crate.is_package:
            command, cwd = stack.enter_context(cargo_command(verus, crate.folder, texts, args))
        else:
            # In our own working folder, the user's relative paths mean what they meant.
            root = _stage(crate.root, texts, private / "mirror")
            # Verus takes any first argument with `rustc` in it for a call from Cargo, so no path comes first.
            command, cwd = [str(verus.path), *_rustc_options(root, args), str(root), *args], None
            command.append(f"--emit=link,dep-info={private / 'read.d'}")
        no_crash_dumps = {**os.environ, "RUSTC_ICE": "0"}
        early = None if crate.is_package else _reports_success  # Cargo has its books to keep afterwards
        finished = stack.enter_context(
            processes.start(command, timeout=timeout, has_succeeded=early, cwd=cwd, env=no_crash_dumps)
        )

        def collect() -> Run:
            run = _read_run(finished.result(), crate, private / "logs", "--no-verify" in args)
            read = _files_read(private / "read.d")
            if missed := missed_routes(private / "mirror", texts, read):
                everywhere = {**texts, **missed}
                return run_verus(
                    verus, crate, texts=everywhere, logs=logs, extra_args=extra_args, timeout=timeout
                )
            return replace(run, files=tuple(read))

        yield collect


def _stage(root: Path, texts: Mapping[Path, str], mirror: Path) -> Path:
    """The file to hand to Verus, from which it reaches `texts` and the rest of the crate."""
    root = root.parent.resolve() / root.name
    if not texts:
        return root
    staged = mirrored(root, mirror)
    (path, text), *others = texts.items()
    if not others and path.samefile(root) and not _MAY_READ_OTHER_FILES.search(text):
        # A lone file costs the same however many neighbours it has.
        staged.parent.mkdir(parents=True)
        staged.write_bytes(text.encode())
    else:
        build_mirror(mirror, texts, [root])
    return staged


def _files_read(dep_info: Path) -> list[Path]:
    """The source files in rustc's Makefile fragment, which has an empty rule for each."""
    rules = os.fsdecode(dep_info.read_bytes()).split("\n") if dep_info.exists() else []
    return [Path(rule[:-1].replace("\\ ", " ")) for rule in rules if rule.endswith(":")]


def _merged(user_args: Sequence[str], extra_args: Sequence[str]) -> Iterator[str]:
    ours = {name for name in _names(extra_args) if name.startswith("--")} - _REPEATABLE
    replaced = _OUTPUT.union(ours, *(_RIVALS.get(name, ()) for name in ours))
    remaining = iter(user_args)
    for arg in remaining:
        option = [arg, *islice(remaining, arg in _WITH_VALUE)]
        if replaced.isdisjoint(_names([arg, "".join(option)])):
            yield from option
    yield from extra_args


def _names(args: Sequence[str]) -> set[str]:
    return {arg.partition("=")[0] for arg in args}


def _rustc_options(root: Path, args: Sequence[str]) -> Iterator[str]:
    yield "--error-format=json"
    yield f"--remap-path-prefix={root.parent}="
    if not root.name.isascii():
        yield f"--remap-path-prefix={root}={_ascii_name(root)}"
    given = _names(args)
    if "--crate-type" not in given:
        # In a library `main` is verified like any other function, so there is no need to look for one.
        yield "--crate-type=lib"
    if "--crate-name" not in given and not re.fullmatch(r"\w[\w-]*", root.stem, re.ASCII):
        yield "--crate-name=" + (re.sub(r"\W", "_", root.stem, flags=re.ASCII).strip("_") or "program")


def _ascii_name(root: Path) -> str:
    """Verus panics when it logs any other name, so it is told this one, and its output is put right."""
    return root.name if root.name.isascii() else quote(os.fsencode(root.name))


def _read_run(finished: processes.Finished, crate: Crate, log_folder: Path, skipped: bool) -> Run:
    if finished.timed_out:
        raise TimedOut(
            f"Verus did not finish {crate.root} in {finished.seconds:.0f} s; allow it longer with --timeout"
        )
    if crate.is_package:
        finished = without_cargo(finished)
    renaming = _ascii_name(crate.root), crate.root.name
    diagnostics, other_lines = read_diagnostics(finished.stderr.replace(*renaming), crate.folder)
    report = _report(finished.stdout)
    if finished.status == _BAD_OPTIONS_STATUS or _UNKNOWN_OPTION.search(finished.stderr):
        raise BadInput(f"Verus refused its arguments{_quoted(diagnostics, other_lines)}")
    if report is None or finished.status not in (0, 1):
        status = finished.status
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise ToolFailure(f"Verus {ending} and gave no verdict{_quoted(diagnostics, other_lines)}")
    if finished.status and not any("error" in diagnostic.level for diagnostic in diagnostics):
        raise ToolFailure(f"Verus crashed{_quoted(diagnostics, other_lines)}")
    require_supported(report["verus"]["version"], ToolFailure)
    results = report["verification-results"]
    modules = report.get("times-ms", {}).get("smt", {}).get("smt-run-module-times", [])
    logs = {path.name: path.read_bytes().decode().replace(*renaming) for path in sorted(log_folder.glob("*"))}
    return Run(
        verified=finished.status == 0 and results.get("errors") == 0 and not skipped,
        functions=frozenset(row["function"] for module in modules for row in module["function-breakdown"]),
        diagnostics=diagnostics,
        compiled=logs.pop(compiled.FILE, ""),
        logs=logs,
        verus_version=report["verus"]["version"],
        seconds=finished.seconds,
        queries=results.get("verified", 0),
    )


def _report(stdout: str) -> dict[str, Any] | None:
    """Verus's closing JSON object, whatever a macro or a wrapper script printed around it."""
    for opening in reversed(list(re.finditer(r"^\{$", stdout, re.MULTILINE))):
        try:
            report: dict[str, Any] = json.JSONDecoder().raw_decode(stdout, opening.start())[0]
        except ValueError:
            continue
        if {"verification-results", "verus"} <= report.keys():
            return report
    return None


def _reports_success(stdout: str) -> bool:
    """After such a report, Verus spends a quarter of a small run on freeing memory, and then exits with 0."""
    report = _report(stdout)
    return report is not None and report["verification-results"].get("encountered-error") is False


def _quoted(diagnostics: list[Diagnostic], other_lines: list[str]) -> str:
    errors = [diagnostic.rendered.strip() for diagnostic in diagnostics if "error" in diagnostic.level]
    said = "".join(f"\n{line[:400]}" for line in [*errors, *other_lines][:_LINES_SHOWN])
    return said and f":{said}"
