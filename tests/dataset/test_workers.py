import errno
import itertools
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from dataset.samples import TINY, folder
from distributed import LocalCluster

import vcot_lift
from vcot_lift.dataset import workers
from vcot_lift.dataset.journal import read_rows
from vcot_lift.dataset.records import Record
from vcot_lift.dataset.workers import JobFailure, open_pool
from vcot_lift.errors import BadInput, Refused, ToolFailure
from vcot_lift.toolchain.run import TimedOut


def test_a_job_that_raises_dies_or_hangs_costs_only_itself(monkeypatch):
    monkeypatch.setattr(workers, "_GRACE_SECONDS", 0)
    with open_pool(1) as pool:
        results = [
            result
            for work, job, seconds in [
                (int, "x", 60),
                (os._exit, 9, 60),
                (time.sleep, 600, 0.2),
                (print, "", 60),
            ]
            for _, result in pool.map(work, [job], seconds)
        ]
    assert results == [
        JobFailure("failed", """internal error: ValueError("invalid literal for int() with base 10: 'x'")"""),
        JobFailure("failed", "its process ended with status 9"),
        JobFailure("timeout", "not finished in 0.2 s"),
        None,
    ]


def test_jobs_are_drawn_only_as_there_is_room():
    endless = itertools.count()
    with open_pool(2) as pool:
        first = list(itertools.islice(pool.map(str, endless, 60, in_order=True), 10))
    assert first == [(n, str(n)) for n in range(10)]
    assert next(endless) <= 14


@pytest.fixture
def cluster():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        yield cluster


def test_a_cluster_loses_nothing_when_a_worker_is_killed(verus, cluster, tmp_path, monkeypatch):
    names = [f"p{n}.rs" for n in range(4)]
    folder(tmp_path / "in", dict.fromkeys(names, TINY))
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere, so these paths mean nothing to them.
    killed = []

    def kill_a_busy_worker(_):
        if not killed:
            busy = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
            killed.append(len(busy.processing))
            os.kill(busy.pid, signal.SIGKILL)

    tally = vcot_lift.build_dataset(
        "in", "out", scheduler=cluster.scheduler_address, progress=kill_a_busy_worker
    )
    assert killed[0] > 0
    assert tally.statuses == {"verified": 4}
    assert [record.id for record in read_rows(tmp_path / "out/records.jsonl", Record)] == names


def test_losing_the_scheduler_ends_the_run(cluster):
    with (
        pytest.raises(ToolFailure, match="lost the scheduler"),
        open_pool(None, cluster.scheduler_address) as pool,
    ):
        for _ in pool.map(time.sleep, [0, 600, 600], 600):
            cluster.close()


def test_a_scheduler_that_goes_unnoticed_ends_the_run(cluster, monkeypatch):
    def unreachable(client):
        raise OSError("Timed out trying to connect")

    monkeypatch.setattr("distributed.Client.nthreads", unreachable)
    with (
        pytest.raises(ToolFailure, match="lost the scheduler"),
        open_pool(None, cluster.scheduler_address) as pool,
    ):
        next(pool.map(time.sleep, [0], 600))


def test_an_absent_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr("vcot_lift.dataset.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ToolFailure, match="no Dask scheduler answers"), open_pool(None, address):
            pass


def test_workers_run_neither_the_callers_script_nor_modules_of_the_working_folder(tmp_path):
    code = "from vcot_lift.dataset.workers import open_pool\nwith open_pool(1) as pool:\n"
    files = {
        "own/unguarded.py": f"{code}    print(*pool.map(abs, [-1], 60))",
        "pickle.py": "raise SystemExit(7)",
    }
    command = [sys.executable, folder(tmp_path, files) / "own/unguarded.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("(-1, 1)\n", "")


@pytest.mark.parametrize(
    ("error", "seconds", "status"),
    [
        (Refused("it does not verify"), 60, "unverified"),
        (Refused(f"error: {os.strerror(errno.ENOSPC)}"), 60, "failed"),
        (BadInput("it is empty"), 60, "bad-input"),
        (TimedOut("Verus did not finish"), 60, "timeout"),
        (ToolFailure("Z3 ended"), 60, "failed"),
        (ToolFailure("Z3 ended"), 0, "timeout"),
    ],
)
def test_only_a_fault_of_the_tools_counts_as_failed(error, seconds, status):
    def fail(_):
        raise error

    assert workers._attempt(fail, None, seconds) == JobFailure(status, str(error))
