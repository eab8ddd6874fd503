"""Downloading an official Verus release into the user's data folder, when asked to."""

import hashlib
import json
import platform
import re
import shlex
import stat
import tempfile
import urllib.request
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath

from vcot_lift.errors import BadInput, ToolFailure, VcotError
from vcot_lift.toolchain.find import Verus, installed_folder
from vcot_lift.toolchain.run import Crate, run_verus

DEFAULT_RELEASE = "0.2026.07.12.0b42f4c"
OFFICIAL_RELEASES = "https://github.com/verus-lang/verus/releases/download/release"
MAX_RELEASE_BYTES = 4 * 2**30

_PLATFORMS = {
    ("Linux", "x86_64"): "x86-linux",
    ("Darwin", "x86_64"): "x86-macos",
    ("Darwin", "arm64"): "arm64-macos",
}
_SILENT_SECONDS = 60
_TRIAL = "use vstd::prelude::*;\nverus! { proof fn trial(n: nat) ensures n + 1 > 0 {} }\n"
_TRIAL_SECONDS = 120
_NO_TOOLCHAIN = re.compile(
    r"required rust toolchain \S+ not found|rustup not found|toolchain \S+ is not installed"
)


@dataclass(frozen=True)
class Installed:
    """The launcher, the Rust toolchain that it needs from rustup, and the archive's checksum."""

    path: str
    version: str
    toolchain: str
    sha256: str


def install_verus(
    release: str | None = None, *, source: str | None = None, sha256: str | None = None
) -> Installed:
    """Download `SOURCE/RELEASE/verus-RELEASE-PLATFORM.zip` and make it the stored Verus.

    The one stored before stays until the new one has proved a lemma.
    """
    url = archive_url(release or DEFAULT_RELEASE, source or OFFICIAL_RELEASES)
    target = installed_folder()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".download-") as name:
            work = Path(name)
            digest = _download(url, work / "release.zip")
            if sha256 is not None and digest != sha256.lower():
                raise ToolFailure(f"{url} has the SHA-256 {digest}, not the expected {sha256}")
            _unpack(work / "release.zip", work / "unpacked")
            folder, version, toolchain = _identify(work / "unpacked")
            _require_working(folder, version, toolchain)
            _swap(folder, target, work / "previous")
    except OSError as error:
        raise ToolFailure(f"cannot install into {target}: {error.strerror}") from error
    return Installed(str(target / "verus"), version, toolchain, digest)


def archive_url(release: str, source: str) -> str:
    if not re.fullmatch(r"\d[0-9a-z.]*", release):
        raise BadInput(f"{release} does not name a Verus release, as {DEFAULT_RELEASE} does")
    if not source.startswith(("https://", "http://")):
        raise BadInput(f"{source} is not an http or https address")
    machine = platform.system(), platform.machine()
    if machine not in _PLATFORMS:
        raise ToolFailure(f"Verus has no release for {' '.join(machine)}: build it, and set VERUS")
    return f"{source.rstrip('/')}/{release}/verus-{release}-{_PLATFORMS[machine]}.zip"


def _download(url: str, archive: Path) -> str:
    digest = hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=_SILENT_SECONDS) as response, archive.open("wb") as file:
            while chunk := response.read(2**20):
                digest.update(chunk)
                file.write(chunk)
                if file.tell() > MAX_RELEASE_BYTES:
                    raise ToolFailure(f"{url} is larger than the limit of {MAX_RELEASE_BYTES:,} bytes")
    except (OSError, HTTPException, ValueError) as error:
        raise ToolFailure(f"cannot download {url}: {error}") from error
    return digest.hexdigest()


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as release:
            members = release.infolist()
            if sum(member.file_size for member in members) > MAX_RELEASE_BYTES:
                raise ToolFailure(
                    f"the archive unpacks to more than the limit of {MAX_RELEASE_BYTES:,} bytes"
                )
            for member in members:
                path, mode = PurePosixPath(member.filename), member.external_attr >> 16
                if path.is_absolute() or ".." in path.parts or stat.S_ISLNK(mode):
                    raise ToolFailure(f"the archive is unsafe: {member.filename!r} could leave its folder")
                extracted = Path(release.extract(member, folder))
                if mode & stat.S_IXUSR:
                    extracted.chmod(0o755)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ToolFailure(f"the archive is damaged or incomplete: {error}") from error


def _identify(unpacked: Path) -> tuple[Path, str, str]:
    """The release's folder, version and Rust toolchain."""
    try:
        (launcher,) = (path for path in unpacked.glob("*/verus") if path.is_file())
        build = json.loads(launcher.with_name("version.json").read_bytes())["verus"]
        version, toolchain = build["version"], build["toolchain"].split()[0]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ToolFailure("the archive is not a Verus release: it lacks verus or version.json") from error
    launcher.chmod(0o755)
    return launcher.parent, version, toolchain


def _require_working(folder: Path, version: str, toolchain: str) -> None:
    """Have it prove one small lemma, which needs its Rust toolchain, its vstd and its Z3."""
    try:
        with tempfile.TemporaryDirectory(prefix="vcot-lift-") as private:
            (trial := Path(private, "trial.rs")).write_text(_TRIAL)
            run_verus(Verus(folder / "verus"), Crate(trial), timeout=_TRIAL_SECONDS).require_verified(
                "a trivial lemma"
            )
    except VcotError as error:
        if _NO_TOOLCHAIN.search(str(error)):
            reason = (
                "it needs a Rust toolchain from rustup (https://rustup.rs). Run this, then try again:\n"
                f"  rustup install {shlex.quote(toolchain)}"
            )
        elif re.search(r"GLIBC(XX)?_[\d.]+' not found", str(error)):
            reason = (
                f"it cannot start with this system's older glibc. Build Verus here, and set VERUS.\n{error}"
            )
        else:
            reason = f"it cannot start, or cannot prove a trivial lemma.\n{error}"
        raise ToolFailure(f"Verus {version} was not installed: {reason}") from error


def _swap(new: Path, target: Path, aside: Path) -> None:
    try:
        if target.exists():
            target.rename(aside)
        new.rename(target)
    finally:
        if aside.exists() and not target.exists():
            aside.rename(target)
