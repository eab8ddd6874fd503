"""`doctor`, captures of failing programs, and releases of Verus that are too old."""

import lzma
import re
import shutil

import pytest
from candidates import path_of
from faults import change_capture, script
from program import cli
from small_program import PROGRAM, SUMS, with_steps

import vcot_lift
from vcot_lift import doctor
from vcot_lift.toolchain.find import Verus

TOO_OLD = "Verus 0.2026.04.19.abcdef0 is too old: vcot-lift needs release 0.2026.04.24 or a later one"


def test_doctor_notices_a_lift_that_is_not_the_expected_one(verus, monkeypatch):
    monkeypatch.setattr(doctor, "_EXPECTED_STEPS", ("assert(never_written);",))
    checkup = vcot_lift.examine()
    assert not checkup.usable
    assert checkup.verus.problem == (
        f"with Verus {verus.version()}, `vcot-lift demo` does not give the lift that it should"
    )


def test_doctor_expects_the_lift_that_the_demo_s_capture_gives(no_verus, monkeypatch, tmp_path):
    monkeypatch.setattr(doctor, "demo", lambda verus: vcot_lift.demo())
    assert doctor._lifting(Verus(tmp_path)).problem is None


def test_a_failing_program_is_captured_without_the_folders_of_the_machine(verus, tmp_path, request):
    (program := tmp_path / "a.rs").write_text(with_steps({SUMS: "let far = v[7]; Some(1u8).unwrap();"}))
    library = f"-L{tmp_path}"
    result = cli("capture", program, "--", library)
    assert (result.returncode, "a.rs.vcot was stored" in result.stderr) == (1, True)
    stored = lzma.decompress(program.with_suffix(".rs.vcot").read_bytes()).decode()
    assert re.findall(r'[" =L]/[\w.-]+/[^ "]*', stored) == []
    request.getfixturevalue("no_verus")
    with pytest.raises(vcot_lift.Refused, match="precondition not"):
        vcot_lift.lift(program, verus_args=[library])


def test_a_capture_of_a_failing_program_is_refused_with_verus_s_errors(no_verus):
    result = cli("lift", path_of("false"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "does not verify:\nerror: assertion failed" in result.stderr
    assert "assert(last == 0);" in result.stderr


@pytest.mark.parametrize("command", ["lift", "explain"])
def test_a_capture_from_an_old_verus_is_refused_by_name(no_verus, tmp_path, command):
    program = shutil.copytree(path_of("original").parent, tmp_path / "copy") / "small.rs"
    change_capture(program, "verus_version", lambda _: "0.2026.04.19.abcdef0")
    result = cli(command, program)
    assert (result.returncode, result.stderr) == (2, f"vcot-lift: {TOO_OLD}\n")


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} a.rs" for name in ("lift", "capture", "explain", "trim", "spec stress")),
        *("demo", "doctor", "check a.rs a.rs", "dataset build . -o out", "bench build . -o out"),
    ],
)
def test_an_old_verus_is_refused_by_name(verus, tmp_path, monkeypatch, command):
    """The real Verus does the work, and only its version is changed."""
    renaming = f"s/{verus.version()}/0.2026.04.19.abcdef0/"
    monkeypatch.setenv("VERUS", str(script(tmp_path / "verus", f'"{verus.path}" "$@" | sed {renaming}')))
    (tmp_path / "a.rs").write_text(PROGRAM.replace("< 100,\n", "< 100,\n    ensures sum < 200,\n"))
    result = cli(*command.split(), cwd=tmp_path)
    assert (result.returncode, TOO_OLD in result.stdout + result.stderr) == (3, True)
