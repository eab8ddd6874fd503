"""Running jobs in other processes, here or on a Dask cluster, so that a bad one costs only itself.

Either way a thread hands the job to a Python process of ours, which it kills if the job overruns.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeVar

from vcot_lift import processes
from vcot_lift.errors import BadInput, Refused, ToolFailure, VcotError
from vcot_lift.toolchain.run import TimedOut

Job = TypeVar("Job")
Result = TypeVar("Result")
Reason = Literal["unverified", "bad-input", "timeout", "failed"]

_GRACE_SECONDS = 20  # for a job to wind up by itself once its time is over
_JOBS_PER_PROCESS = 100  # so that caches cannot grow without end
_CONNECT_SECONDS = 10
_SERVE = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


@dataclass(frozen=True)
class Failure:
    """Why a job has no result. Only `failed` blames the machine or this tool rather than the input."""

    status: Reason
    error: str


@dataclass(frozen=True)
class Pool:
    executor: Executor
    call: Callable[..., Any]
    width: Callable[[], int]
    lost: tuple[type[Exception], ...] = ()
    """What the executor raises for a job whose machines kept dying."""

    def map(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], seconds: float, *, in_order: bool = False
    ) -> Iterator[tuple[Job, Result | Failure]]:
        """Each job with its result, by default as they finish. Jobs are drawn only as there is room."""
        waiting = iter(jobs)
        running: dict[Future[Result | Failure], Job] = {}
        while True:
            for job in islice(waiting, max(0, 2 * self.width() - len(running))):
                running[self.executor.submit(self.call, work, job, seconds)] = job
            if not running:
                return
            for future in [next(iter(running))] if in_order else wait(running, None, FIRST_COMPLETED).done:
                try:
                    result = future.result()
                except self.lost as error:
                    result = Failure("failed", str(error))
                yield running.pop(future), result


@contextmanager
def open_pool(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """`jobs` processes here, by default one for each core, or the Dask cluster at `scheduler`."""
    if scheduler:
        with _cluster(scheduler) as pool:
            yield pool
        return
    width = jobs or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
    crew, threads = _Crew(), ThreadPoolExecutor(width)
    try:
        yield Pool(threads, crew.call, lambda: width)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        crew.dismiss()
        threads.shutdown()


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ToolFailure("--scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise BadInput(f"{address} is not the address of a Dask scheduler: {error}") from None
    except OSError:
        raise ToolFailure(f"no Dask scheduler answers at {address}") from None

    def width() -> int:
        with suppress(OSError):  # the scheduler may be gone before the client has noticed
            if client.status == "running":
                return max(1, sum(client.nthreads().values()))
        raise CancelledError

    with client:
        try:
            yield Pool(client.get_executor(pure=False), _call_on_cluster, width, (KilledWorker,))
        except CancelledError:
            raise ToolFailure(f"lost the scheduler at {address}. The same command will resume") from None


class _Process:
    def __init__(self) -> None:
        self.resources = ExitStack()
        self.jobs = 0
        # A killed process cannot remove its own temporary files.
        scratch = tempfile.TemporaryDirectory(prefix="vcot-lift-", ignore_cleanup_errors=True)
        environment = os.environ | {"TMPDIR": self.resources.enter_context(scratch)}
        self.child = self.resources.enter_context(
            processes.child(_SERVE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        )

    def call(self, work: Callable[[Job], Result], job: Job, seconds: float) -> Result | Failure:
        assert self.child.stdin and self.child.stdout
        self.jobs += 1
        began = time.monotonic()
        timer = threading.Timer(
            min(seconds + _GRACE_SECONDS, threading.TIMEOUT_MAX), processes.kill, [self.child]
        )
        timer.start()
        try:
            pickle.dump((work, job), self.child.stdin)
            self.child.stdin.flush()
            result: Result | Failure = pickle.load(self.child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            result = Failure("failed", f"its process ended with status {self.child.wait()}")
        finally:
            timer.cancel()
        if isinstance(result, Failure) and result.status == "failed" and time.monotonic() - began >= seconds:
            return Failure("timeout", f"not finished in {seconds:g} s")
        return result


class _Crew:
    """Processes that take one job at a time. They are reused, because starting Python is slow."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._lock = threading.Lock()
        self._dismissed = False

    def call(self, work: Callable[[Job], Result], job: Job, seconds: float) -> Result | Failure:
        with self._lock:
            if self._dismissed:
                raise CancelledError
            self._busy.add(process := self._idle.pop() if self._idle else _Process())
        result = process.call(work, job, seconds)
        with self._lock:
            self._busy.remove(process)
            if self._dismissed or process.jobs == _JOBS_PER_PROCESS or process.child.poll() is not None:
                process.resources.close()
            else:
                self._idle.append(process)
        return result

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            for process in self._busy:
                processes.kill(process.child)
            for process in self._idle:
                process.resources.close()


_CLUSTER_CREW = _Crew()  # Each Dask worker has its own, which ends with it.


def _call_on_cluster(work: Callable[[Job], Result], job: Job, seconds: float) -> Result | Failure:
    return _CLUSTER_CREW.call(work, job, seconds)


def serve() -> None:
    """The main program of a `_Process`."""
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # A stray print must not land among the results.
        while sys.stdin.buffer.peek():  # type: ignore[union-attr]
            work, job = pickle.load(sys.stdin.buffer)
            pickle.dump(_attempt(work, job), results)
            results.flush()


def _attempt(work: Callable[[Job], Result], job: Job) -> Result | Failure:
    try:
        return work(job)
    except Refused as error:
        # rustc reports a full disk as it would a fault in the program.
        return Failure("failed" if "No space left on device" in str(error) else "unverified", str(error))
    except BadInput as error:
        return Failure("bad-input", str(error))
    except TimedOut as error:
        return Failure("timeout", str(error))
    except VcotError as error:
        return Failure("failed", str(error))
    except Exception as error:
        return Failure("failed", f"{type(error).__name__}: {error}")
