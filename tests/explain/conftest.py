import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vcot_lift

FIXTURES = Path(__file__).parents[2] / "fixtures" / "explain"
_explained = {}


@pytest.fixture
def program(tmp_path):
    """A private copy of a fixture, or of a text."""

    def write(name, text=None):
        path = tmp_path / name
        path.write_bytes((FIXTURES / name).read_bytes() if text is None else text.encode())
        return path

    return write


@pytest.fixture
def explained(request):
    """The explanation of a fixture, made once. Where there is no Verus, its capture will do."""

    def explain(name, *, needs_verus=False):
        if needs_verus or not (FIXTURES / f"{name}.vcot").exists():
            request.getfixturevalue("verus")
        if name not in _explained:
            _explained[name] = vcot_lift.explain_program(FIXTURES / name)
        return _explained[name]

    return explain


@pytest.fixture
def command(tmp_path):
    def run(*args):
        program = shutil.which("vcot-lift", path=Path(sys.executable).parent)
        return subprocess.run([program, *args], cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run
