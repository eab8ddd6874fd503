"""No command writes over what is not ours, or makes a private program readable."""

import json
import os
import shutil
from pathlib import Path

import pytest
from faults import script
from model_server import ModelServer, reply
from program import cli

import vcot_lift
from vcot_lift.cache import Cached
from vcot_lift.errors import BadInput
from vcot_lift.files import cache_folder
from vcot_lift.model.client import Model
from vcot_lift.spec import stress, write_suites
from vcot_lift.toolchain.crate_files import crate_files
from vcot_lift.toolchain.find import find_z3

FIXTURES = Path(__file__).parents[2] / "fixtures"
EDIT = "// saved meanwhile\n"


@pytest.fixture(autouse=True)
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


@pytest.fixture
def crate(tmp_path, no_verus):
    return shutil.copytree(FIXTURES / "modules", tmp_path / "crate")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def modes(*paths):
    return {path.stat().st_mode & 0o777 for path in paths}


def refused(folder, name, *command):
    before, result = contents(folder), cli(*command)
    assert (result.returncode, name in result.stderr) == (2, True), result.stderr
    assert contents(folder) == before


def editing(tool, program):
    """The real tool, while an editor saves `program` once."""
    once = program.with_name("saved")
    save = f"mkdir '{once}' 2> /dev/null && printf '{EDIT}' >> '{program}'"
    return script(program.with_name("tool"), f'{save}\nexec "{tool}" "$@"')


def test_an_edit_saved_during_a_lift_in_place_is_kept(captured, monkeypatch):
    text = captured.read_text()
    monkeypatch.setenv("VERUS_Z3_PATH", str(editing(find_z3(None), captured)))
    result = cli("lift", captured, "-o", captured)
    assert (result.returncode, "clamp.rs was changed during the run" in result.stderr) == (2, True)
    assert captured.read_text() == text + EDIT


@pytest.mark.parametrize("command", ["trim", "capture"])
def test_an_edit_saved_while_verus_runs_is_noticed(verus, tmp_path, monkeypatch, command):
    program = Path(shutil.copy(FIXTURES / "clamp.rs", tmp_path))
    monkeypatch.setenv("VERUS_Z3_PATH", str(editing(find_z3(verus), program)))
    result = cli(command, program, *["-o", program] * (command == "trim"))
    assert (result.returncode, "changed during the run" in result.stderr) == (2, True)
    assert program.read_text().endswith(EDIT)
    assert not program.with_suffix(".rs.vcot").exists()


def test_a_lift_in_place_keeps_the_mode(captured):
    captured.chmod(0o660)
    cli("lift", captured, "-o", captured, check=True)
    assert ("by the invariant" in captured.read_text(), modes(captured)) == (True, {0o660})


@pytest.mark.parametrize(
    "option",
    ["lift -o", "lift --report", "lift --transcript", "trim -o", "explain --html", "spec stress --suite"],
)
def test_no_option_overwrites_another_source_of_the_crate(crate, option):
    (crate / "alias").symlink_to("store/shrink.rs")
    for name in ("store/shrink.rs", "alias"):
        refused(crate, name, *option.split(), crate / name, crate / "lib.rs")


def test_the_sources_of_a_crate_include_what_no_build_reads(tmp_path):
    files = {
        "lib.rs": '#[cfg(test)] mod tests;\nmod a { pub mod b; }\n#[path = "x/y.rs"] mod c;\n// mod old;',
        "tests.rs": 'mod deep;\nconst T: &str = include_str!("table.json");',
        **dict.fromkeys(["tests/deep/mod.rs", "a/b.rs", "x/y.rs", "table.json"], ""),
    }
    for name, text in {**files, "old.rs": "", "out.rs": ""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert set(crate_files(tmp_path / "lib.rs")) == {tmp_path / name for name in files}


def test_a_tree_replaces_only_what_we_wrote(crate, tmp_path):
    command = "lift", crate / "lib.rs", "-o", tmp_path / "tree"
    cli(*command, check=True)
    module = tmp_path / "tree/store/shrink.rs"
    first = module.read_text()
    cli(*command, "--detail", "full", check=True)
    assert module.read_text() != first
    module.write_text(first + EDIT)
    refused(tmp_path, "tree/store/shrink.rs", *command)


def test_a_tree_without_a_ledger_is_ours_if_it_is_what_we_would_write(crate, tmp_path):
    cli(*(command := ("lift", crate / "lib.rs", "-o", tmp_path / "tree")), check=True)
    (tmp_path / "tree/.vcot-lift-written").unlink()
    assert cli(*command).returncode == 0


def test_a_crate_is_lifted_in_place_without_a_ledger(crate):
    names = contents(crate).keys()
    cli("lift", crate / "lib.rs", "-o", crate, check=True)
    assert "assert forall" in (crate / "store/shrink.rs").read_text()
    assert contents(crate).keys() == names


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_added_to(captured, name):
    (log := captured.with_name("log")).write_text("earlier\n")
    with log.open("a") as stdout:
        cli("lift", captured, "-o", name, stdout=stdout, check=True)
    assert log.read_text() == "earlier\n" + vcot_lift.lift(captured).text


def test_the_outputs_of_a_private_program_are_private(captured):
    captured.chmod(0o600)
    output, report, page = (captured.with_name(name) for name in ("out.rs", "report.json", "page.html"))
    report.write_text("an earlier, readable one")
    cli("lift", captured, "-o", output, "--report", report, check=True)
    cli("explain", captured, "--html", page, check=True)
    assert modes(output, report, page) == {0o600}


def test_the_outputs_of_a_public_program_follow_the_umask(captured):
    captured.chmod(0o444)
    cli("lift", captured, "-o", captured.with_name("out.rs"), check=True)
    assert modes(captured.with_name("out.rs")) == {0o644}


def test_the_graph_of_a_private_proof_is_private(tmp_path):
    (problem := tmp_path / "a.smt2").write_text("(declare-const p Bool)(assert p)(assert (not p))(check-sat)")
    problem.chmod(0o600)
    cli("proof", problem, "--dag", tmp_path / "a.json", check=True)
    assert modes(tmp_path / "a.json") == {0o600}


def test_the_capture_and_suite_of_a_private_program_are_private(verus, tmp_path):
    program = tmp_path / "a.rs"
    program.write_text("use vstd::prelude::*;\nverus! { fn same(x: u8) -> (r: u8) ensures r == x { x } }")
    program.chmod(0o600)
    (result,) = stress(program)
    write_suites(tmp_path / "full", [result.full])
    write_suites(tmp_path / "reduced", [result.reduced])
    assert modes(vcot_lift.capture(program), tmp_path / "full", tmp_path / "reduced") == {0o600}
    with pytest.raises(BadInput, match="would overwrite"):
        write_suites(program, [result.full])


def test_a_capture_replaces_only_a_capture(captured):
    captured.with_suffix(".rs.vcot").write_text("my notes")
    verus = script(captured.with_name("verus"), "exit 101")
    refused(captured.parent, "clamp.rs.vcot", "capture", captured, "--verus", verus)


def test_a_cache_that_was_readable_becomes_private():
    (cache_folder() / "shelf").mkdir(parents=True)
    Cached("shelf", "key").write(json.dumps("secret"))
    assert modes(cache_folder(), cache_folder() / "shelf") == {0o700}
    assert modes(*cache_folder().glob("shelf/*")) == {0o600}


def test_a_transcript_is_private_and_is_added_to_nothing_else(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with ModelServer(reply("")) as server:
        with Model(server.settings(transcript=tmp_path / "new")):
            assert modes(tmp_path / "new") == {0o600}
        with pytest.raises(BadInput, match="notes is not a transcript"):
            Model(server.settings(transcript=tmp_path / "notes"))
