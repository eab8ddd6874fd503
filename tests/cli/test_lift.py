import json
import lzma
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from faults import all_end, change_log, hanging_program, script
from program import cli

import vcot_lift
from vcot_lift.toolchain.run import Crate, run_verus

FIXTURES = Path(__file__).parents[2] / "fixtures"
CLAMP = (FIXTURES / "clamp.rs").read_text(encoding="utf-8")


def refused(program, code, words, *args):
    output = program.parent / "out.rs"
    result = cli("lift", program, "-o", output, *args)
    assert (result.returncode, result.stdout, output.exists()) == (code, "", False)
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_without_verus_a_lift_is_never_called_verified(captured):
    report = captured.with_name("report.json")
    result = cli("lift", captured, "--report", report)
    assert "by the invariant" in result.stdout
    assert "solver-checked" in result.stderr
    assert "verified" not in result.stderr
    assert json.loads(report.read_text())["summary"]["status"] == "solver-checked"
    assert captured.read_text() == CLAMP


def test_two_runs_give_the_same_bytes(no_verus, monkeypatch):
    def lifted(seed):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        return cli("lift", FIXTURES / "sorted.rs", check=True).stdout

    assert lifted("1") == lifted("2")


@pytest.mark.parametrize(("content", "words"), [(None, "a.rs"), (b"", "empty"), (b"\xff\x00\x01", "a.rs")])
def test_a_file_that_is_no_program(tmp_path, no_verus, content, words):
    if content is not None:
        (tmp_path / "a.rs").write_bytes(content)
    refused(tmp_path / "a.rs", 2, words)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("i += 1", "i += 2", "invariant not satisfied"), ("i += 1", "j += 1", "cannot find value `j`")],
)
def test_a_program_that_verus_refuses(tmp_path, verus, old, new, words):
    (tmp_path / "a.rs").write_text(CLAMP.replace(old, new))
    refused(tmp_path / "a.rs", 1, words)


def test_no_verus_and_no_capture(captured):
    captured.with_suffix(".rs.vcot").unlink()
    refused(captured, 3, "no capture")


def test_a_capture_of_other_text_is_refused(captured):
    captured.write_text(CLAMP.replace("ceiling", "limit"))
    refused(captured, 2, "does not match")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-100], "damaged"),
        (lambda data: lzma.compress(b'{"format": 1}'), "damaged"),
        (lambda data: lzma.compress(b'{"format": 99}'), "format 99"),
    ],
)
def test_a_capture_that_cannot_be_read(captured, damage, words):
    stored = captured.with_suffix(".rs.vcot")
    stored.write_bytes(damage(stored.read_bytes()))
    refused(captured, 2, words)


def test_a_capture_cannot_make_z3_write_a_file(captured):
    target = captured.with_name("written")
    redirect = f'(set-option :regular-output-channel "{target}")\n'
    change_log(captured, "root.smt2", lambda log: redirect + log)
    assert vcot_lift.lift(captured).summary.steps > 0
    change_log(captured, "root.smt2", lambda log: log.replace(redirect, redirect + '(echo "x")\n'))
    refused(captured, 2, "unknown command `echo`")
    assert not target.exists()


def test_a_stored_capture_serves_without_verus(tmp_path, verus, request):
    (program := tmp_path / "a.rs").write_text(CLAMP)
    stored = vcot_lift.capture(program)
    assert not re.search(rb'[" ]/[\w.-]+/', lzma.decompress(stored.read_bytes()))
    request.getfixturevalue("no_verus")
    assert "by the invariant" in vcot_lift.lift(program).text


def test_a_verus_that_never_ends_is_stopped(captured):
    hanging, pids = hanging_program(captured.with_name("verus"))
    refused(captured, 3, "--timeout", "--verus", hanging, "--timeout", "2")
    assert all_end(pids)


def test_a_z3_that_crashes_is_a_tool_failure(captured, monkeypatch):
    monkeypatch.setenv("VERUS_Z3_PATH", str(script(captured.with_name("z3"), "exit 9")))
    refused(captured, 3, "Z3 ended")


def test_a_search_that_runs_out_of_time_says_what_it_skipped(captured, monkeypatch):
    hanging, pids = hanging_program(captured.with_name("hanging"))
    z3 = script(captured.with_name("z3"), f'[ "$1" = --version ] && echo Z3 version 0 || exec "{hanging}"')
    monkeypatch.setenv("VERUS_Z3_PATH", str(z3))
    lifted = vcot_lift.lift(captured, timeout=3)
    assert lifted.text == CLAMP
    assert lifted.summary.skipped == lifted.summary.obligations > 0
    assert all_end(pids)


def test_the_report_cannot_overwrite_the_program(captured):
    refused(captured, 2, "would overwrite", "--report", captured)
    assert captured.read_text() == CLAMP


def words(text):
    return re.sub(r"//.*|\s|\ufeff", "", text)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t").rstrip(),
        lambda text: " ".join(re.sub("//.*", "", text).split()),
        lambda text: text.replace("levels.set", "/* größer → 上限 🙂 */ levels.set"),
    ],
    ids=["BOM and CRLF", "tabs and no final newline", "one line", "non-ASCII"],
)
def test_a_file_as_people_save_it_gets_the_same_lift(tmp_path, verus, save):
    assert save(CLAMP) != CLAMP
    (program := tmp_path / "my clämp-v1.2.rs").write_bytes(save(CLAMP).encode())
    lifted, clean = vcot_lift.lift(program).text, vcot_lift.lift(FIXTURES / "clamp.rs").text
    assert words(lifted) == words(save(clean))
    assert lifted.count("\r\n") == (lifted.count("\n") if "\r" in save(CLAMP) else 0)


def test_a_patch_and_a_tree_agree(tmp_path, no_verus):
    crate = shutil.copytree(FIXTURES / "modules", tmp_path / "my crate")
    patch = cli("lift", "my crate/lib.rs", "--diff", cwd=tmp_path, check=True).stdout
    cli("lift", crate / "lib.rs", "-o", tmp_path / "tree", check=True)
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    patched, written = (
        {path.relative_to(folder): path.read_text() for path in folder.rglob("*.rs")}
        for folder in (crate, tmp_path / "tree")
    )
    assert patched == written
    assert "assert forall" in written[Path("store/shrink.rs")]


def test_a_cargo_package(tmp_path, verus, prebuilt_vstd):
    package = tmp_path / "package"
    shutil.copytree(FIXTURES / "modules", package / "src")
    manifest = 'package = { name = "store", edition = "2021", metadata.verus.verify = true }'
    (package / "Cargo.toml").write_text(manifest)
    result = cli("lift", package, "-o", tmp_path / "out", "--", *prebuilt_vstd)
    assert "verified by Verus" in result.stderr
    assert "assert forall" in (tmp_path / "out/src/store/shrink.rs").read_text()
    assert run_verus(verus, Crate(tmp_path / "out", prebuilt_vstd), timeout=600).verified
