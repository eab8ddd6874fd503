import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import all_end, eventually, hanging_program

from vcot_lift import processes
from vcot_lift.errors import ToolFailure


def test_a_run_gives_status_and_output_even_if_that_is_not_text():
    finished = processes.run(["sh", "-c", r"printf 'a\377'; echo b >&2; exit 4"], timeout=float("inf"))
    assert (finished.status, finished.stdout, finished.stderr) == (4, "a\ufffd", "b\n")
    assert not finished.timed_out


def test_a_timeout_in_a_thread_kills_descendants(tmp_path):
    program, pids = hanging_program(tmp_path / "hang")
    with ThreadPoolExecutor() as pool:
        assert pool.submit(processes.run, [program], timeout=1).result().timed_out
    assert all_end(pids)


def test_an_error_kills_descendants(tmp_path):
    program, pids = hanging_program(tmp_path / "hang")
    with pytest.raises(KeyboardInterrupt), processes.start([program], timeout=600):
        assert eventually(pids.exists)
        raise KeyboardInterrupt
    assert all_end(pids)


def test_a_child_that_ends_leaves_no_orphan(tmp_path):
    assert processes.run(["sh", "-c", "sleep 600 & echo $! > pids"], timeout=600, cwd=tmp_path).status == 0
    assert all_end(tmp_path / "pids")


def test_input_that_a_child_never_read_is_dropped():
    with processes.child(["sleep", "600"], stdin=subprocess.PIPE) as process:
        processes.kill(process)
        process.wait()
        process.stdin.write(b"still in the buffer")
    assert process.stdin.closed


def test_a_missing_program_is_a_tool_failure(tmp_path):
    with pytest.raises(ToolFailure, match="cannot run"):
        processes.run([tmp_path / "missing"], timeout=1)


def test_a_child_that_has_succeeded_is_not_waited_for(tmp_path):
    hanging, pids = hanging_program(tmp_path / "hang")
    command = ["sh", "-c", f'"{hanging}" & until [ -e "{pids}" ]; do echo -n .; done; echo done; wait']
    with processes.start(command, timeout=60, has_succeeded=lambda text: "done" in text) as started:
        assert (started.result().status, started.result().timed_out) == (0, False)
        assert all_end(pids)
