"""Whatever goes wrong in a lift, no file is lost, no process stays, and nothing unchecked is claimed."""

import hashlib
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from faults import all_end, change_capture, change_log, eventually, hanging_program, script
from program import COMMAND, cli

import vcot_lift
from vcot_lift.toolchain.find import find_z3


def start(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([*COMMAND, *args], text=True, **options)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def z3_that(tmp_path, no_verus, monkeypatch):
    """Put a shell script in Z3's place. `$Z3` is the real one."""
    monkeypatch.setenv("Z3", str(find_z3(None)))
    return lambda body: monkeypatch.setenv("VERUS_Z3_PATH", str(script(tmp_path / "z3", body)))


def test_ctrl_c_in_the_search_keeps_the_old_output(captured, z3_that):
    hanging, pids = hanging_program(captured.with_name("hang"))
    # Of the solvers that start together, one is real and one never answers.
    z3_that(f'mkdir "{captured.parent}/first" && exec "{hanging}"\nexec "$Z3" "$@"')
    (output := captured.with_name("out.rs")).write_text("old")
    with start(
        "lift", captured, "-o", output, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert eventually(pids.exists)
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert (process.returncode, output.read_text()) == (130, "old")
    assert all_end(pids)


def test_warnings_from_z3_change_nothing(captured, z3_that):
    clean = vcot_lift.lift(captured).text
    z3_that('printf "WARNING: \\377 (\\n"; echo unsat >&2; exec "$Z3" "$@"')
    assert vcot_lift.lift(captured).text == clean != captured.read_text()


@pytest.mark.parametrize(
    ("body", "words"),
    [('yes "noise\nvcot-lift: end of answer"', "no verdict"), ("yes unsat", "lines")],
    ids=["instead of verdicts", "without end"],
)
def test_noise_from_z3_is_no_proof(captured, z3_that, body, words):
    z3_that(body)
    with pytest.raises(vcot_lift.ToolFailure, match=words):
        vcot_lift.lift(captured)


def test_a_read_only_folder_is_lifted_but_not_written(captured):
    before = names(captured.parent)
    captured.parent.chmod(0o555)
    try:
        assert "by the invariant" in cli("lift", captured, check=True).stdout
        # Permissions do not bind root, but nobody can make a file in /proc.
        output = (Path("/proc") if os.access(captured.parent, os.W_OK) else captured.parent) / "out.rs"
        result = cli("lift", captured, "-o", output)
    finally:
        captured.parent.chmod(0o755)
    assert result.returncode == 3
    assert re.fullmatch(f"vcot-lift: cannot write {re.escape(str(output))}: .*\n", result.stderr)
    assert names(captured.parent) == before


@pytest.mark.usefixtures("unmeasured")
def test_a_full_disk_keeps_a_program_that_is_lifted_in_place(captured):
    text, before = captured.read_text(), names(captured.parent)
    result = cli(
        *("lift", captured, "-o", captured),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (result.returncode, result.stderr) == (3, f"vcot-lift: cannot write {captured}: File too large\n")
    assert (captured.read_text(), names(captured.parent)) == (text, before)


def test_two_runs_at_once_leave_one_whole_output(captured):
    output, details = captured.with_name("out.rs"), ("steps", "full")
    runs = [start("lift", captured, "-o", output, "--detail", detail, "--json") for detail in details]
    lifts = {json.loads(run.communicate()[0])["files"][str(captured)] for run in runs}
    assert [run.returncode for run in runs] == [0, 0]
    assert len(lifts) == 2
    assert output.read_text() in lifts
    assert names(captured.parent) == ["clamp.rs", "clamp.rs.vcot", "out.rs"]


def test_a_closed_pipe_is_no_success(captured):
    with start("lift", captured) as process:
        process.stdout.close()
        assert "vcot-lift:" not in (messages := process.stderr.read())
    assert (process.returncode, "Traceback" in messages) == (141, False)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda log: log[: log.rindex("%%location_label%%")], "ends inside a list"),
        (lambda log: log[: log.rindex("(check-sat)")], "ends inside a query"),
        (lambda log: log.replace("(check-sat)", "(assert) (check-sat)"), "SMT log is damaged"),
        (lambda log: log.replace(";;", ";"), "unknown section"),
    ],
)
def test_a_damaged_smt_log_is_refused(captured, damage, words):
    change_log(captured, "root.smt2", damage)
    with pytest.raises(vcot_lift.BadInput, match=words):
        vcot_lift.lift(captured)


def test_a_log_that_z3_rejects_says_what_was_skipped(captured, monkeypatch):
    monkeypatch.delenv("VCOT_LIFT_STRICT")
    change_log(captured, "root.smt2", lambda log: log.replace("(declare-sort Poly", "(declare-sort Other"))
    lifted = vcot_lift.lift(captured)
    assert lifted.summary.skipped == lifted.summary.obligations > 0
    assert lifted.text == captured.read_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda log: "",
        lambda log: log[: log.rindex(":exec_proof_check") + 200],
        lambda log: log.replace(":typ ", ":type "),
        lambda log: log.replace(":body", ":corps"),
    ],
    ids=["empty", "truncated", "no types", "no bodies"],
)
def test_a_damaged_sst_log_is_refused_or_reported(captured, damage):
    change_log(captured, "root-sst.vir", damage)
    result = cli("lift", captured, "--json")
    if result.returncode:
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    else:
        summary = json.loads(result.stdout)["summary"]
        assert (summary["steps"], summary["facts"]["lifted"]) == (0, 0)
        assert summary["skipped"] or summary["facts"]["missing"]


@pytest.mark.parametrize("name", ["../private.rs", "inner/../../private.rs", "{folder}/private.rs"])
def test_a_capture_cannot_reach_outside_its_folder(captured, name):
    outer = captured.parent
    (outer / "private.rs").write_text("private")
    (outer / "crate/inner").mkdir(parents=True)
    for path in list(outer.glob("clamp.*")):
        path.rename(outer / "crate" / path.name)
    listed = {name.format(folder=outer): hashlib.sha256(b"private").hexdigest()}
    change_capture(program := outer / "crate/clamp.rs", "sources", lambda sources: sources | listed)
    with pytest.raises(vcot_lift.BadInput, match="outside the program's folder"):
        vcot_lift.lift(program)


def test_a_module_that_the_program_itself_places_outside_is_captured(tmp_path, verus, request):
    (tmp_path / "crate").mkdir()
    (tmp_path / "shared.rs").write_text("vstd::prelude::verus! { proof fn f(b: bool) { assert(b || !b); } }")
    (program := tmp_path / "crate/a.rs").write_text('use vstd::prelude::*;\n#[path = "../shared.rs"] mod m;')
    vcot_lift.capture(program)
    request.getfixturevalue("no_verus")
    assert vcot_lift.lift(program).summary.obligations == 1
