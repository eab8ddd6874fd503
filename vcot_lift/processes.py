"""Child processes that never outlive us.

Each child joins a process group led by a watchdog: a shell that waits for our end of a pipe to close
and then kills the group. The kernel closes that pipe however we die, so this needs no signal handler,
works from any thread, and holds even under SIGKILL.
"""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from vcot_lift.errors import ToolFailure

CommandLine = Sequence[str | Path]

_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")
_POLL_SECONDS = 0.003
_groups: dict["subprocess.Popen[Any]", int] = {}

stopping = threading.Event()
"""Set once the program has been told to end. Threads that wait for anything else should heed it."""


@dataclass(frozen=True)
class Finished:
    """What a command left. `status` is negative when a signal ended it."""

    status: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool


@contextmanager
def child(command: CommandLine, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Start `command` with `Popen`'s options. Leaving the block kills it and all that it started."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with ExitStack() as cleanup:
        try:
            watchdog = cleanup.enter_context(
                subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
            )
            process = subprocess.Popen(command, process_group=watchdog.pid, **options)
        except OSError as error:
            raise ToolFailure(f"cannot run {command[0]}: {error.strerror}") from error
        _groups[process] = watchdog.pid
        try:
            if stopping.is_set():
                raise ToolFailure(f"interrupted before {command[0]} could run")
            yield process
        finally:
            kill(process)
            del _groups[process]
            # Popen's own exit closes the pipes and waits; input still buffered has no reader now.
            with suppress(BrokenPipeError), process:
                pass


def kill(process: "subprocess.Popen[Any]") -> None:
    """Kill a process from `child` and its descendants now, from any thread."""
    if (group := _groups.get(process)) is not None:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.killpg(group, signal.SIGKILL)


def stop_children() -> None:
    """Kill every child and refuse new ones, so that threads waiting for them let the program end."""
    stopping.set()
    for process in list(_groups):
        kill(process)


@contextmanager
def start(
    command: CommandLine,
    *,
    timeout: float,
    has_succeeded: Callable[[str], bool] | None = None,
    **options: Any,
) -> Iterator[Future[Finished]]:
    """Run `command` in the background for at most `timeout` seconds, or until the block is left.

    Once `has_succeeded` says so of its output, it counts as having ended with status 0, and is killed.
    """
    # Files, unlike pipes, do not make us wait for a descendant that keeps them open.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        ThreadPoolExecutor(1) as waiter,
        child(command, stdout=stdout, stderr=stderr, **options) as process,
    ):
        yield waiter.submit(_wait, process, stdout, stderr, timeout, has_succeeded)


def run(command: CommandLine, *, timeout: float, **options: Any) -> Finished:
    """Run `command` to its end, or for `timeout` seconds."""
    with start(command, timeout=timeout, **options) as finished:
        return finished.result()


def _wait(
    process: "subprocess.Popen[Any]",
    stdout: IO[bytes],
    stderr: IO[bytes],
    timeout: float,
    has_succeeded: Callable[[str], bool] | None,
) -> Finished:
    began, seen = time.monotonic(), 0
    # `Popen.wait(timeout)` backs off, which would add up to 50 ms to every run.
    while (status := process.poll()) is None and time.monotonic() - began < timeout:
        if has_succeeded and seen < (seen := _size(stdout)) and has_succeeded(_text(stdout)):
            status = 0
            break
        time.sleep(_POLL_SECONDS)
    kill(process)
    seconds, timed_out = time.monotonic() - began, status is None
    return Finished(
        -signal.SIGKILL if status is None else status, _text(stdout), _text(stderr), seconds, timed_out
    )


def _size(output: IO[bytes]) -> int:
    return os.fstat(output.fileno()).st_size


def _text(output: IO[bytes]) -> str:
    """This leaves alone the position that the child writes at."""
    return os.pread(output.fileno(), _size(output), 0).decode(errors="replace")
