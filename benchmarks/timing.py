"""What the benchmarks share: clocks, the yardsticks, and the split of a corpus."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from vcot_lift.toolchain.find import require_verus

COMMAND = Path(sys.executable).with_name("vcot-lift")
T = TypeVar("T")

os.environ["VCOT_LIFT_STRICT"] = "1"  # a bug of ours must not pass for a quick or a modest result


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    status: int


def timed(action: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return action(), time.perf_counter() - began


def usage(command: Sequence[str | Path]) -> Usage:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, resources = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(time.perf_counter() - began, resources.ru_maxrss / 1024, process.returncode)


def succeeding(command: Sequence[str | Path]) -> Usage:
    """A command that fails may well be quick, so its time must not count."""
    used = usage(command)
    if used.status:
        sys.exit(f"{' '.join(map(str, command))} ended with status {used.status}")
    return used


def plain_verus(program: Path) -> list[str | Path]:
    return [require_verus().path, "--crate-type=lib", program]


def split(folder: Path) -> dict[str, list[Path]]:
    """Every third program by name is held out: never profile one, or tune for it."""
    programs = sorted(folder.glob("*.rs"))
    return {"tuning": [p for n, p in enumerate(programs) if n % 3 != 2], "held out": programs[2::3]}
