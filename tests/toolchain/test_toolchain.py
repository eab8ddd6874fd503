import os
import re

import pytest
from faults import script

from vcot_lift.errors import ToolFailure
from vcot_lift.toolchain.find import Verus, find_verus, find_z3, installed_folder, z3_version

pytestmark = pytest.mark.usefixtures("no_verus")


def program(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return script(path, "exit 1")


def test_each_way_of_naming_verus_overrides_the_one_before(tmp_path, monkeypatch):
    assert find_verus() is None
    stored = program(installed_folder() / "verus")
    assert find_verus().path == stored
    on_path, named, explicit = (program(tmp_path / folder / "verus") for folder in "abc")
    monkeypatch.setenv("PATH", str(on_path.parent), prepend=os.pathsep)
    assert find_verus().path == on_path
    monkeypatch.setenv("VERUS", str(named))
    assert find_verus().path == named
    assert find_verus(explicit).path == find_verus(explicit.parent).path == explicit


def test_a_named_program_that_is_missing_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(ToolFailure, match="--verus names"):
        find_verus(tmp_path / "missing")
    monkeypatch.setenv("VERUS_Z3_PATH", str(tmp_path / "missing"))
    with pytest.raises(ToolFailure, match="VERUS_Z3_PATH names"):
        find_z3(None)


def test_z3_is_the_one_that_verus_would_use(tmp_path, monkeypatch):
    link = tmp_path / "link"
    link.symlink_to(program(tmp_path / "release/verus"))
    assert re.fullmatch(r"\d+\.\d+\.\d+", z3_version(find_z3(Verus(link))))
    beside = program(tmp_path / "release/z3")
    assert find_z3(Verus(link)) == beside
    monkeypatch.setenv("VERUS_Z3_PATH", str(program(tmp_path / "other")))
    assert find_z3(Verus(link)) == tmp_path / "other"
