import hashlib
import json
import resource
import signal
import subprocess
from functools import partial

import pytest
from dataset.samples import TINY, folder
from faults import all_end, eventually, hanging_program, script
from model_server import ModelServer, failure
from program import COMMAND, cli

import vcot_lift
from vcot_lift.errors import BadInput

BLANKS = {f"blank{n}.rs": "\n" for n in range(6)}  # Each gets its record without Verus being run.


def records(output):
    return [json.loads(line) for line in (output / "records.jsonl").read_text().splitlines()]


@pytest.fixture
def stuck(tmp_path, monkeypatch):
    """A Verus that says its version and otherwise hangs, and the file that lists its processes."""
    hang, pids = hanging_program(tmp_path / "hang")
    verus = script(tmp_path / "verus", f'[ "$1" = --version ] && echo "Version: 0" || exec "{hang}"')
    monkeypatch.setenv("VERUS", str(verus))
    return pids


def test_every_input_gets_a_record_and_only_changes_are_redone(verus, tmp_path):
    saved = "\ufeff" + TINY.replace("\n", "\r\n")
    files = {
        "deep/é x.rs": saved,
        "false.rs": TINY.replace("== 7", "== 8"),
        "latin.rs": b"// \xe9",
        "a.txt": "",
    }
    source, output = folder(tmp_path, files), tmp_path / "out"
    tally = vcot_lift.build_dataset(source, output)
    good, false, latin = records(output)
    assert tally.statuses == {"verified": 1, "unverified": 1, "bad-input": 1}
    assert (good["format"], good["id"], good["source"]) == (1, "deep/é x.rs", saved)
    assert good["source_sha256"] == hashlib.sha256((source / good["id"]).read_bytes()).hexdigest()
    assert good["versions"].keys() == {"vcot-lift", "verus", "z3"}
    assert (output / "lifted" / good["id"]).read_bytes().decode() == good["lift"] != saved
    assert {step["author"] for step in good["steps"]} == {"mechanical"}
    assert good["obligations"][good["steps"][0]["obligation"]]["leap_before"] > 0
    assert "postcondition not satisfied" in false["error"]
    assert latin["error"] == "latin.rs is not UTF-8 text: see line 1"

    (output / "lifted" / good["id"]).unlink()
    (source / "false.rs").write_text("")
    assert vcot_lift.build_dataset(source, output).reused == 2
    assert [record["status"] for record in records(output)] == ["verified", "bad-input", "bad-input"]
    assert (output / "lifted" / good["id"]).exists()

    (source / good["id"]).unlink()
    tally = vcot_lift.build_dataset(source, output, detail="outline")
    assert (tally.reused, tally.dropped) == (0, [good["id"]])
    assert not (output / "lifted" / good["id"]).exists()


def test_spec_verdicts_are_recorded_on_request(verus, tmp_path):
    vcot_lift.build_dataset(folder(tmp_path, {"a.rs": TINY}), tmp_path, specs=True)
    assert [(spec["function"], spec["verdict"]) for spec in records(tmp_path)[0]["specs"]] == [
        ("grow", "weak")
    ]


def test_a_lift_whose_model_failed_is_not_passed_off_as_its_work(verus, tmp_path):
    with ModelServer(lambda _: failure(401, "authentication_error")) as server:
        vcot_lift.build_dataset(folder(tmp_path, {"a.rs": TINY}), tmp_path, model=server.settings())
    (record,) = records(tmp_path)
    assert (record["status"], record["lift"], record["versions"]["model"]) == ("failed", None, "scripted")
    assert "status 401" in record["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_resumes(stuck, tmp_path, number):
    source, output = folder(tmp_path / "in", BLANKS | {"slow.rs": TINY}), tmp_path / "out"
    command = ["dataset", "build", source, "-o", output, "-j", "1", "--json"]
    journal = output / "records.jsonl"
    default = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background shell ignores it.
    with subprocess.Popen([*COMMAND, *command], preexec_fn=default) as driver:
        reached = eventually(lambda: stuck.exists() and journal.read_text().count("\n") == 6, seconds=120)
        driver.send_signal(number)
    assert reached
    assert all_end(stuck)
    (source / "slow.rs").write_text("")
    assert json.loads(cli(*command).stdout)["reused"] == 6
    assert [record["id"] for record in records(output)] == [*BLANKS, "slow.rs"]


@pytest.mark.usefixtures("unmeasured")
def test_a_full_disk_ends_the_run_and_it_resumes(stuck, tmp_path):
    command = ["dataset", "build", folder(tmp_path / "in", BLANKS), "-o", tmp_path, "-j", "1", "--json"]
    full = cli(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)))
    assert (full.returncode, "The same command will resume" in full.stderr) == (3, True)
    whole = (tmp_path / "records.jsonl").read_text().count("\n")
    assert json.loads(cli(*command).stdout)["reused"] == whole > 0
    assert [record["id"] for record in records(tmp_path)] == list(BLANKS)


def test_a_slow_program_is_recorded_as_such(stuck, tmp_path):
    tally = vcot_lift.build_dataset(folder(tmp_path, BLANKS | {"a.rs": TINY}), tmp_path, timeout=1, jobs=1)
    assert tally.statuses == {"timeout": 1, "bad-input": 6}


def test_a_crash_of_verus_is_tried_again(tmp_path):
    verus = script(tmp_path / "verus", '[ "$1" = --version ] && echo "Version: 0" || exit 101')
    for _ in range(2):
        result = cli("dataset", "build", folder(tmp_path, {"a.rs": TINY}), "-o", tmp_path, "--verus", verus)
        assert (result.returncode, "a.rs: Verus ended with status 101" in result.stderr) == (3, True)
        assert "earlier run" not in result.stdout
        assert [record["status"] for record in records(tmp_path)] == ["failed"]


def test_without_verus_or_captures_nothing_is_written(no_verus, tmp_path):
    result = cli("dataset", "build", folder(tmp_path, {"a.rs": TINY}), "-o", tmp_path / "out")
    assert (result.returncode, "Verus was not found" in result.stderr) == (3, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("none", "cannot read the folder"), ("text", "no .rs file"), ("lifted", "overwrite")],
)
def test_a_wrong_folder_is_refused(tmp_path, name, message):
    folder(tmp_path, {"text/a.txt": "", "lifted/a.rs": TINY})
    with pytest.raises(BadInput, match=message):
        vcot_lift.build_dataset(tmp_path / name, tmp_path)
