"""A Z3 process, spoken to through its pipes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from vcot_lift import processes
from vcot_lift.errors import ToolFailure

_END = "vcot-lift: end of answer"
_MAX_LINES = 3_000_000  # of one answer
_FITS_PIPE = 4096  # characters; a pipe holds at least 16 KiB


class Crashed(ToolFailure):
    """Z3 ended, or answered with something that is not SMT-LIB."""


class Rejected(Exception):
    """Z3 answered a command with an error, and carries on."""


class Process(ExitStack):
    def __init__(self, z3: Path) -> None:
        super().__init__()
        self.is_idle = True  # Z3 has answered all that was sent
        # Writing from a thread lets Z3 load a long prelude while we go on, and cannot deadlock on its output.
        self._writer = self.enter_context(ThreadPoolExecutor(1))
        self._child = self.enter_context(
            processes.child(
                [z3, "-smt2", "-in"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        )

    def kill(self) -> None:
        """From any thread."""
        processes.kill(self._child)

    def tell(self, commands: str) -> None:
        if len(commands) < _FITS_PIPE and self.is_idle:
            self._write(commands + "\n")
        else:
            self._writer.submit(self._write, commands + "\n")
        self.is_idle = False

    def ask(self, commands: str) -> str:
        self.tell(f'{commands}\n(echo "{_END}")')
        assert self._child.stdout is not None
        lines: list[str] = []
        for line in islice(self._child.stdout, _MAX_LINES):
            if line.startswith(_END):
                self.is_idle = True
                if error := next((line for line in lines if line.startswith("(error")), None):
                    raise Rejected(f"Z3 answered {error.strip()[:300]}")
                return "".join(lines)
            lines.append(line)
        if len(lines) == _MAX_LINES:
            self.kill()
            raise Crashed(f"Z3's answer is longer than {_MAX_LINES:,} lines")
        raise Crashed(f"Z3 ended with status {self._child.wait()} and gave no answer")

    def _write(self, text: str) -> None:
        assert self._child.stdin is not None
        with suppress(BrokenPipeError, ValueError):  # the reader reports a Z3 that has gone
            self._child.stdin.write(text)
            self._child.stdin.flush()
