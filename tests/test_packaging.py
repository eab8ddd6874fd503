"""Each way to install gives a whole vcot-lift, which works far from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = {"vcot_lift": "", "grammars": "grammars", "prompts": "prompts"}
IMPORT_EVERYTHING = """
import importlib, pkgutil, vcot_lift
for module in pkgutil.walk_packages(vcot_lift.__path__, "vcot_lift."):
    if module.name != "vcot_lift.dataset.cluster":  # which needs Dask
        importlib.import_module(module.name)
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


def pip(*args):
    run(sys.executable, "-m", "pip", "--disable-pip-version-check", *args)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in files}


@pytest.fixture
def checkout(tmp_path):
    """The work tree as a repository of its own, so that nothing stale or ignored can help the build."""
    copy = tmp_path / "checkout"
    for folder in [*SHIPPED, "fixtures"]:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message", "test"]):
        run(*git, *command, cwd=copy)
    return copy


def as_wheel(checkout):
    pip("wheel", "--no-deps", "--wheel-dir", checkout / "dist", checkout)
    return next(checkout.glob("dist/*.whl"))


def as_repository(checkout):
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [as_wheel, as_repository])
@pytest.mark.usefixtures("unmeasured")
def test_an_install_is_whole_and_lifts(source, checkout, tmp_path, no_verus):
    venv.create(home := tmp_path / "venv", symlinks=True)
    pip("--python", home / "bin/python", "install", "--no-compile", source(checkout))
    expected = {Path(inside, file) for name, inside in SHIPPED.items() for file in contents(checkout / name)}
    shutil.rmtree(checkout)
    (packages,) = home.glob("lib/python*/site-packages")
    assert expected <= contents(packages / "vcot_lift")

    isolated = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(home / "bin/python", "-c", IMPORT_EVERYTHING, cwd=tmp_path, env=isolated)
    demo = run(home / "bin/vcot-lift", "demo", cwd=tmp_path, env=isolated)
    assert str(packages.resolve()) in demo.stderr
    assert "solver-checked" in demo.stderr
    assert "assert forall" in demo.stdout
    for file in (packages / "vcot_lift/fixtures").glob("prefix.*"):
        shutil.copy(file, tmp_path)
    assert run(home / "bin/vcot-lift", "lift", "prefix.rs", cwd=tmp_path, env=isolated).stdout == demo.stdout
