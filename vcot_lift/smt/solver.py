"""A long-lived Z3 process that keeps what consecutive questions have in common."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from enum import StrEnum
from itertools import islice
from pathlib import Path

from vcot_lift import processes
from vcot_lift.errors import ToolFailure

_END = "vcot-lift: end of answer"
_MAX_LINES = 3_000_000  # of one answer
_FITS_PIPE = 4096  # characters; a pipe holds at least 16 KiB


class Verdict(StrEnum):
    UNSAT = "unsat"
    SAT = "sat"
    UNKNOWN = "unknown"


class OutOfTime(ToolFailure):
    def __init__(self) -> None:
        super().__init__("Z3 ran out of time; allow it longer with --timeout")


class Crashed(ToolFailure):
    """Z3 ended, or answered with something that is not SMT-LIB."""


class Rejected(Exception):
    """Z3 answered a command with an error, and carries on."""


class Solver(ExitStack):
    """Z3 with a stack of assertion frames. It is killed at `deadline`, a `time.monotonic` reading."""

    def __init__(self, z3: Path, deadline: float) -> None:
        super().__init__()
        self._deadline = deadline
        self._frames: list[tuple[str, ...]] = []
        self._is_idle = True  # Z3 has read all that was sent
        # Writing from a thread lets Z3 load a long prelude while we go on, and cannot deadlock on its output.
        self._writer = self.enter_context(ThreadPoolExecutor(1))
        self._process = self.enter_context(
            processes.child(
                [z3, "-smt2", "-in"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        )
        remaining = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        alarm = threading.Timer(remaining, processes.kill, [self._process])
        alarm.daemon = True
        alarm.start()
        self.callback(alarm.cancel)

    def abort(self) -> None:
        """Bring the deadline forward to now, from any thread."""
        self._deadline = 0
        processes.kill(self._process)

    def state(self, commands: Sequence[str]) -> None:
        """Add commands below every frame, for good."""
        if commands:
            self._send(f"(pop {len(self._frames)})\n" * bool(self._frames) + "\n".join(commands))
            self._frames.clear()

    def check(self, shared: tuple[str, ...], own: tuple[str, ...], rlimit: int) -> Verdict:
        """Decide `shared` and `own` together. What `shared` has in common with earlier calls is reused."""
        return self.check_sat(rlimit, self._restack(shared, own))

    def check_sat(self, rlimit: int = 0, after: str = "") -> Verdict:
        answer = self.ask(
            f"{after}(set-option :rlimit {rlimit})\n(check-sat)\n(set-option :rlimit 0)"
        ).strip()
        try:
            return Verdict(answer.rpartition("\n")[2])
        except ValueError:
            raise Crashed(f"Z3 gave no verdict, but: {answer[:200]}") from None

    def ask(self, command: str) -> str:
        self._send(f'{command}\n(echo "{_END}")')
        assert self._process.stdout is not None
        lines: list[str] = []
        for line in islice(self._process.stdout, _MAX_LINES):
            if line.startswith(_END):
                self._is_idle = True
                if error := next((line for line in lines if line.startswith("(error")), None):
                    raise Rejected(f"Z3 answered {error.strip()[:300]}")
                return "".join(lines)
            lines.append(line)
        if len(lines) == _MAX_LINES:
            processes.kill(self._process)
            raise Crashed(f"Z3's answer is longer than {_MAX_LINES:,} lines")
        if time.monotonic() >= self._deadline:
            raise OutOfTime
        raise Crashed(f"Z3 ended with status {self._process.wait()} and gave no answer")

    def _restack(self, shared: tuple[str, ...], own: tuple[str, ...]) -> str:
        kept = position = 0
        for frame in self._frames:
            if not frame or shared[position : position + len(frame)] != frame:
                break
            kept, position = kept + 1, position + len(frame)
        dropped, rest = self._frames[kept:], shared[position:]
        # Where the old and new frames part ways, the next question may well do so too.
        fork = _common_length(dropped[0], rest) if dropped else 0
        pushed = [*filter(None, (rest[:fork], rest[fork:])), own]
        self._frames[kept:] = pushed
        pops = f"(pop {len(dropped)})\n" if dropped else ""
        return pops + "".join("(push)\n" + "\n".join(frame) + "\n" for frame in pushed)

    def _send(self, text: str) -> None:
        if len(text) < _FITS_PIPE and self._is_idle:
            self._write(text + "\n")
        else:
            self._writer.submit(self._write, text + "\n")
        self._is_idle = False

    def _write(self, text: str) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError, ValueError):  # the reader reports a Z3 that has gone
            self._process.stdin.write(text)
            self._process.stdin.flush()


def _common_length(left: Sequence[str], right: Sequence[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))
