"""The one way to ask Z3 whether something follows.

What Z3 answers depends on what it was asked before. So each session starts from nothing, and the answers
about one query are the same whatever else is being asked, in whatever order, on however many threads.
"""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

from vcot_lift.errors import ToolFailure
from vcot_lift.solve.process import Crashed, Process

_ANSWER = re.compile(
    r"\(:rlimit (\d+)\)\s+(unsat|sat|unknown)\s+\(:reason-unknown (.*)\)\s+\(:rlimit (\d+)\)", re.S
)
_STOPPED = re.compile("canceled|timeout|resource limit")
_NO_TIMEOUT = 2**32 - 1


class Result(StrEnum):
    PROVED = "proved"  # the denial has no model
    REFUTED = "refuted"  # it has one
    UNKNOWN = "unknown"  # Z3 has nothing left to try, which is how most false claims about quantifiers end
    EXHAUSTED = "exhausted"  # it was stopped, and might have gone on to a proof


class Answer(NamedTuple):
    result: Result
    cost: int  # in Z3's resource units, of which Verus's `--rlimit 1` allows three million

    @property
    def proved(self) -> bool:
        return self.result is Result.PROVED


class OutOfTime(ToolFailure):
    def __init__(self) -> None:
        super().__init__("Z3 ran out of time; allow it longer with --timeout")


class Solver(ExitStack):
    """Opens sessions for any thread. They all fail on `cancel`, or when `time.monotonic` is `deadline`."""

    def __init__(self, z3: Path, deadline: float) -> None:
        super().__init__()
        self._z3, self._deadline = z3, deadline
        self._running: set[Process] = set()
        # A reset is quicker than a start. It keeps the options, so they must be the same.
        self._spare: dict[tuple[str, ...], list[Process]] = {}
        self._lock = threading.Lock()
        alarm = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), self.cancel)
        alarm.daemon = True
        alarm.start()
        self.callback(alarm.cancel)
        self.callback(self._end_spares)

    def cancel(self) -> None:
        """From any thread: fail the questions at hand, and all later ones."""
        with self._lock:
            self._deadline = 0
            for process in self._running:
                process.kill()

    @contextmanager
    def session(
        self, background: Sequence[str], giving: Literal["proofs", "unsat-cores", "models"]
    ) -> Iterator[Session]:
        """Z3 with these commands and no others. It loads them while the caller goes on."""
        mode = f"(set-option :produce-{giving} true)"
        options = (mode, *(command for command in background if command.startswith("(set-option")))
        with self._lock:
            self.require_time()
            spare = self._spare.setdefault(options, [])
            self._running.add(process := spare.pop() if spare else Process(self._z3))
        try:
            process.tell("\n".join(["(reset)", mode, *background]))
            yield Session(self, process)
        finally:
            with self._lock:
                self._running.remove(process)
            if process.is_idle:
                spare.append(process)
            else:
                process.close()

    def require_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfTime

    def _end_spares(self) -> None:
        for processes in self._spare.values():
            while processes:
                processes.pop().close()


class Session:
    """A stack of assertion frames, which keeps what consecutive questions have in common."""

    def __init__(self, solver: Solver, process: Process) -> None:
        self._solver, self._process = solver, process
        self._frames: list[tuple[str, ...]] = []

    def check(
        self, shared: tuple[str, ...] = (), own: tuple[str, ...] = (), budget: int = 0, seconds: float = 0
    ) -> Answer:
        """Look for a contradiction in `shared` and `own`. Only the first is worth keeping. 0 is no limit."""
        timeout = int(seconds * 1000) or _NO_TIMEOUT
        said = self.ask(
            f"{self._restack(shared, own) if shared or own else ''}(get-info :rlimit)"
            f"(set-option :rlimit {budget})(set-option :timeout {timeout})(check-sat)"
            "(set-option :rlimit 0)(get-info :reason-unknown)(get-info :rlimit)"
        )
        if (found := _ANSWER.search(said)) is None:
            raise Crashed(f"Z3 gave no verdict, but: {said.strip()[:200]}")
        before, verdict, reason, after = found.groups()
        cost = int(after) - int(before)
        if verdict != "unknown":
            return Answer(Result.PROVED if verdict == "unsat" else Result.REFUTED, cost)
        return Answer(
            Result.EXHAUSTED if _STOPPED.search(reason) or 0 < budget <= cost else Result.UNKNOWN, cost
        )

    def core(self) -> list[str]:
        """The names of the assertions that the last proof used."""
        return re.findall(r"[^\s()|]+", self.ask("(get-unsat-core)"))

    def proof(self) -> str:
        return self.ask("(get-proof)")

    def ask(self, commands: str) -> str:
        self._solver.require_time()
        try:
            return self._process.ask(commands)
        except Crashed:
            self._solver.require_time()
            raise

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


def _common_length(left: Sequence[str], right: Sequence[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))
