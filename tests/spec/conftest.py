import time
from pathlib import Path

import pytest
from spec_logs import whole_program

from vcot_lift.spec.engine import Engine
from vcot_lift.spec.runner import Runner
from vcot_lift.spec.target import SpecTarget, select
from vcot_lift.toolchain.run import Crate
from vcot_lift.verus.syntax import Source


@pytest.fixture
def programs():
    return Path(__file__).parents[2] / "fixtures" / "spec"


@pytest.fixture
def target_of():
    """The function `f` among some items."""

    def read(items):
        source = Source(whole_program(items))
        return SpecTarget(source, select(source, "f")[0])

    return read


@pytest.fixture
def file_of(tmp_path):
    def write(items, name="program.rs"):
        (path := tmp_path / name).write_text(whole_program(items))
        return path

    return write


@pytest.fixture
def engine_of(verus, file_of, target_of):
    def start(items):
        target = target_of(items)
        return Engine(Runner(verus, Crate(file_of(items)), target.source, time.monotonic() + 600), target, 0)

    return start
