"""Fixtures for every test: the real Verus or none, and no trace in the user's own folders."""

import os
import shutil

import pytest

from vcot_lift.toolchain.find import find_verus

# Looked up before any test redirects the folder that `install-verus` fills.
FOUND_VERUS = find_verus()


@pytest.fixture(autouse=True)
def private_folders(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))


@pytest.fixture(autouse=True)
def bugs_raise(monkeypatch):
    """A user's lift goes on past a bug of ours. A test must see it."""
    monkeypatch.setenv("VCOT_LIFT_STRICT", "1")


@pytest.fixture(autouse=True)
def no_model_account(monkeypatch):
    """Keep the machine's keys and proxies away from the tests' loopback servers."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "VCOT_LIFT_API_KEY"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])))


@pytest.fixture
def unmeasured(monkeypatch):
    """No line coverage in subprocesses: it slows pip, and cannot write its data to a full disk."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def verus(monkeypatch):
    """The real Verus, which commands run by the test find too."""
    if FOUND_VERUS is None:
        pytest.skip("needs Verus: set VERUS or put verus on PATH")
    monkeypatch.setenv("VERUS", str(FOUND_VERUS.path))
    return FOUND_VERUS


@pytest.fixture
def no_verus(monkeypatch):
    """A machine without Verus or its Z3."""
    monkeypatch.delenv("VERUS", raising=False)
    monkeypatch.delenv("VERUS_Z3_PATH", raising=False)
    folders = [folder for folder in os.get_exec_path() if not shutil.which("verus", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


@pytest.fixture
def cargo_verus(verus):
    if not verus.beside("cargo-verus").exists():
        pytest.skip("needs cargo-verus beside Verus")
    return verus


@pytest.fixture
def prebuilt_vstd(cargo_verus):
    """Arguments that supply the release's own vstd, so that Cargo has nothing to download or build."""
    libraries = {
        name: next(cargo_verus.beside("verus").parent.glob(f"lib{name}.*"))
        for name in ("vstd", "verus_builtin", "verus_builtin_macros")
    }
    externs = [f"--extern={name}={path}" for name, path in libraries.items()]
    return *externs, f"--import=vstd={cargo_verus.beside('vstd.vir')}", f"-L{libraries['vstd'].parent}"
