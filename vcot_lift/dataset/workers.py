"""Running jobs in other processes, here or on a Dask cluster, so that a bad one costs only itself.

Pebble's pool ends a process whose job overruns. loky starts the processes, because it neither forks
our threads nor runs the caller's script again.
"""

import errno
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeVar

from loky import cpu_count
from loky.backend.context import LokyContext
from pebble import ProcessExpired, ProcessPool

from vcot_lift.errors import BadInput, Refused, ToolFailure, VcotError
from vcot_lift.toolchain.run import TimedOut

Job = TypeVar("Job")
Result = TypeVar("Result")
FailureStatus = Literal["unverified", "bad-input", "timeout", "failed"]

_GRACE_SECONDS = 20  # for a job to wind up by itself once its time is over
_JOBS_PER_PROCESS = 100  # so that caches cannot grow without end
_SAFE_PATH = "PYTHONSAFEPATH"  # or a new Python would import any `random.py` of the working folder


@dataclass(frozen=True)
class JobFailure:
    """Why a job has no result. Only `failed` blames the machine or this tool rather than the input."""

    status: FailureStatus
    error: str


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Callable[[Any], Any], Any, float], Future[Any]]
    width: Callable[[], int]
    lost: tuple[type[Exception], ...] = ()
    """What a future raises for a job whose machines kept dying."""

    def map(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], seconds: float, *, in_order: bool = False
    ) -> Iterator[tuple[Job, Result | JobFailure]]:
        """Each job with its result, by default as they finish. Jobs are drawn only as there is room."""
        waiting, running = iter(jobs), dict[Future[Any], Job]()
        while True:
            for job in islice(waiting, max(0, 2 * self.width() - len(running))):
                running[self.submit(work, job, seconds)] = job
            if not running:
                return
            for future in [next(iter(running))] if in_order else wait(running, None, FIRST_COMPLETED).done:
                yield running.pop(future), result_of(future, seconds, self.lost)


@contextmanager
def open_pool(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """`jobs` processes here, by default one for each core, or the Dask cluster at `scheduler`."""
    if scheduler:
        from vcot_lift.dataset.cluster import open_cluster

        with open_cluster(scheduler) as pool:
            yield pool
        return
    # A killed process cannot remove its own temporary files.
    with tempfile.TemporaryDirectory(prefix="vcot-lift-", ignore_cleanup_errors=True) as scratch:
        width, context = jobs or cpu_count(), LokyContext()
        context.Process = partial(context.Process, env={"TMPDIR": scratch, _SAFE_PATH: "1"})
        with _safe_path():  # for the helper processes that start with the first pool
            processes = ProcessPool(width, _JOBS_PER_PROCESS, _prepare, [os.getpid()], context)
            processes.schedule(int)
        try:
            yield Pool(partial(_schedule, processes), lambda: width)
        except BrokenExecutor as error:
            raise ToolFailure(f"the worker processes failed: {error}. The same command will resume") from None
        finally:
            processes.stop()
            processes.join()


def result_of(future: Future[Any], seconds: float, lost: tuple[type[Exception], ...] = ()) -> Any:
    try:
        return future.result()
    except TimeoutError:
        return JobFailure("timeout", f"not finished in {seconds:g} s")
    except ProcessExpired as error:
        return JobFailure("failed", f"its process ended with status {error.exitcode}")
    except lost as error:
        return JobFailure("failed", str(error))


@contextmanager
def _safe_path() -> Iterator[None]:
    before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
    try:
        yield
    finally:
        os.environ[_SAFE_PATH] = before


def _schedule(processes: ProcessPool, work: Callable[[Job], Any], job: Job, seconds: float) -> Future[Any]:
    if not processes.active:
        raise BrokenExecutor("one was killed between jobs")
    return processes.schedule(_attempt, (work, job, seconds), timeout=seconds + _GRACE_SECONDS)


def _prepare(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.dup2(2, 1)  # A stray print must not land in the command's output.


def _attempt(work: Callable[[Job], Result], job: Job, seconds: float) -> Result | JobFailure:
    began = time.monotonic()
    try:
        return work(job)
    except Refused as error:
        # rustc reports a full disk as it would a fault in the program.
        return JobFailure("failed" if os.strerror(errno.ENOSPC) in str(error) else "unverified", str(error))
    except BadInput as error:
        return JobFailure("bad-input", str(error))
    except Exception as error:
        is_late = isinstance(error, TimedOut) or time.monotonic() - began >= seconds
        reason = str(error) if isinstance(error, VcotError) else f"internal error: {error!r}"
        return JobFailure("timeout" if is_late else "failed", reason)
