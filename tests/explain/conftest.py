import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import vcot_lift
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import load_capture
from vcot_lift.toolchain.find import find_z3
from vcot_lift.toolchain.run import Crate
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.program import Program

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


@pytest.fixture
def captured():
    """A fixture as its capture has it."""
    return lambda name: Program(load_capture(Crate(FIXTURES / name)), (FIXTURES / name).parent)


@pytest.fixture
def graph_of(captured):
    """The call graph of some functions of a fixture, by their last names. By default, of all."""

    def graph(name, *functions):
        program = captured(name)
        wanted = [n for n in program.queries if not functions or n.rpartition("::")[2] in functions]
        return CallGraph(program, wanted)

    return graph


@pytest.fixture
def solver():
    with Solver(find_z3(None), time.monotonic() + 300) as opened:
        yield opened
