"""Verifying a Cargo package through `cargo verus`.

Cargo writes `Cargo.lock`, so it always works in a mirror. The mirror and the target folder keep their
place in the cache from run to run, because Cargo rebuilds a dependency whose path has changed.
"""

import fcntl
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vcot_lift import processes
from vcot_lift.cache import private_shelf
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import read_text
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.mirror import build_mirror, mirrored

_CACHE = "cargo-v1"
_METADATA_SECONDS = 120
_BUILD_FAILED = 101


@dataclass(frozen=True)
class _CargoTarget:
    workspace: Path
    package: str
    option: str
    root: Path


@contextmanager
def cargo_command(
    verus: Verus, package: Path, texts: Mapping[Path, str], verus_args: Sequence[str]
) -> Iterator[tuple[list[str], Path]]:
    """The command that verifies the package in the folder `package`, and the folder to run it in."""
    package = package.resolve()
    target = _find_target(package)
    workspace = target.workspace
    with _workplace(package) as place:
        mirror = place / "mirror"
        locks = _lock_file(workspace, mirror)
        shutil.rmtree(mirror, ignore_errors=True)
        routes = [package / "Cargo.toml", workspace / "Cargo.toml", *target.root.parent.rglob("*.rs")]
        build_mirror(mirror, {**locks, target.root: read_text(target.root), **texts}, routes)
        # Cargo skips a package that it finds up to date, by time or checksum, and Verus then says nothing.
        for record in list(place.glob(f"target/**/.fingerprint/{target.package}-{'[0-9a-f]' * 16}")):
            shutil.rmtree(record)
        # `focus` compiles dependencies without proving them again, and gives them none of our arguments.
        command = [
            str(verus.beside("cargo-verus")),
            *("focus", "--package", target.package, "--target-dir", str(place / "target")),
            *(target.option, "--quiet", "--message-format=json", "--"),
            *verus_args,
        ]
        if package != workspace:  # Cargo names files from the workspace's root.
            command.append(f"--remap-path-prefix={os.path.relpath(package, workspace)}=")
        yield command, mirrored(package, mirror)


def without_cargo(finished: processes.Finished) -> processes.Finished:
    """The run as Verus alone would have left it: diagnostics on stderr, and status 1 for errors."""
    diagnostics = []
    for line in finished.stdout.split("\n"):
        with suppress(ValueError, KeyError, TypeError):
            diagnostics.append(json.dumps(json.loads(line)["message"]))
    status = 1 if finished.status == _BUILD_FAILED else finished.status
    return replace(finished, status=status, stderr="\n".join([*diagnostics, finished.stderr]))


def _find_target(package: Path) -> _CargoTarget:
    manifest = package / "Cargo.toml"
    if not manifest.is_file():
        raise BadInput(f"{package} is a folder without a Cargo.toml; name the crate's root file")
    command = [os.environ.get("CARGO", "cargo"), "metadata", "--no-deps", "--format-version=1"]
    finished = processes.run(command, timeout=_METADATA_SECONDS, cwd=package)
    if finished.status != 0:
        failure = BadInput if finished.status == _BUILD_FAILED else ToolFailure
        raise failure(f"Cargo cannot read {manifest}:\n{finished.stderr.strip()}")
    metadata = json.loads(finished.stdout)
    entry = next((entry for entry in metadata["packages"] if entry["manifest_path"] == str(manifest)), None)
    if entry is None:
        raise BadInput(f"{manifest} is a workspace; name the folder of one of its packages")
    if not (entry["metadata"] or {}).get("verus", {}).get("verify"):
        raise BadInput(f"{manifest} needs `verify = true` under [package.metadata.verus]")
    option, target = _choose_target(entry)
    return _CargoTarget(Path(metadata["workspace_root"]), entry["name"], option, Path(target["src_path"]))


def _choose_target(package: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """One target only, because the logs of a second would overwrite those of the first."""
    for target in package["targets"]:
        if any(kind.endswith("lib") for kind in target["kind"]):
            return "--lib", target
    programs = [
        target
        for target in package["targets"]
        if target["kind"] == ["bin"] and package["default_run"] in (None, target["name"])
    ]
    if len(programs) != 1:
        raise BadInput(f"{package['name']} needs a library, a single binary or a `default-run`")
    return f"--bin={programs[0]['name']}", programs[0]


def _lock_file(workspace: Path, mirror: Path) -> dict[Path, str]:
    """A copy that Cargo may change: of the user's lock file, else of the one that it made last time."""
    lock = workspace / "Cargo.lock"
    known = next((path for path in (lock, mirrored(lock, mirror)) if path.is_file()), None)
    return {lock: read_text(known)} if known else {}


@contextmanager
def _workplace(package: Path) -> Iterator[Path]:
    """The first of the package's cache folders that no other run is using."""
    name = hashlib.sha256(bytes(package)).hexdigest()[:16]
    for number in itertools.count():
        place = private_shelf(_CACHE).resolve() / f"{name}-{number}"
        place.mkdir(parents=True, exist_ok=True)
        with (place / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield place
            return
