"""Running Verus on the user's file with additions of our own added, and learning which addition it blames."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from vcot_lift.errors import ToolFailure
from vcot_lift.spec.dependencies import LOGS, Dependencies, skipping
from vcot_lift.spec.edits import edited
from vcot_lift.spec.types import Unsupported
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus.syntax import Source

Additions = Mapping[str, str]
"""Items of source by name. Each has lines of its own, and its text is unique."""

_QUIET = ("--no-auto-recommends-check", "--multiple-errors=0", "--triggers-mode=silent", "--num-threads=1")
# We choose what is verified.
_OUR_OPTIONS = {"--verify-module", "--verify-only-module", "--verify-function"}
_OUR_FLAGS = {"--verify-root", "--no-verify", "--no-cheating"}


@dataclass(frozen=True)
class Attempt:
    run: Run
    refused: dict[str, str]
    """The additions that the front end refused, with its message. `run` was made without them."""
    proved: frozenset[str]
    """The functions among the additions that the solver was asked about and accepted."""


@dataclass(frozen=True)
class Runner:
    """One file, and the tools and the time that there are for it."""

    verus: Verus
    crate: Crate
    source: Source
    deadline: float

    @property
    def seconds_left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise ToolFailure(f"ran out of time on {self.crate.root}; allow it longer with --timeout")
        return seconds

    def run(self, text: str, args: Sequence[str], logs: Sequence[str] = ()) -> Run:
        """Run Verus on `text` in place of the file. The user's lints are no reason to refuse our code."""
        kept = tuple(
            arg
            for before, arg in pairwise(("", *self.crate.args))
            if arg not in _OUR_FLAGS and _OUR_OPTIONS.isdisjoint((before, arg.partition("=")[0]))
        )
        crate, ours = replace(self.crate, args=kept), [*_QUIET, "--cap-lints=allow", *args]
        return run_verus(
            self.verus, crate, texts={crate.root: text}, logs=logs, extra_args=ours, timeout=self.seconds_left
        )

    @cached_property
    def ghost_dependencies(self) -> Dependencies:
        """Of the file's contracts and lemmas, without its executable bodies."""
        skipped = skipping(function for function in self.source.functions if function.mode == "exec")
        return Dependencies(self.run(edited(self.source.text, skipped), [], LOGS))

    def attempt(
        self,
        additions: Additions,
        assemble: Callable[[Additions], str],
        args: Sequence[str],
        logs: Sequence[str] = (),
    ) -> Attempt:
        """Run Verus on the assembled additions, leaving out those that its front end refuses."""
        refused: dict[str, str] = {}
        while True:
            kept = {name: addition for name, addition in additions.items() if name not in refused}
            text = assemble(kept)
            run = self.run(text, args, logs)
            lines = {name: _lines(text, addition) for name, addition in kept.items()} if run.errors else {}
            blamed = {self._culprit(error, lines): error.message for error in reversed(run.errors)}
            if run.functions or not run.errors:
                checked = {function.rpartition("::")[2] for function in run.functions} & kept.keys()
                # An error that we cannot place might be about any of them.
                return Attempt(run, refused, frozenset(() if None in blamed else checked - blamed.keys()))
            if blamed.keys() == {None}:
                if (original := self.run(self.source.text, ["--no-verify"])).errors:
                    original.require_verified(self.crate.root)
                raise Unsupported(f"Verus refuses the code that would examine it: {blamed[None]}")
            refused |= {name: message for name, message in blamed.items() if name}

    def _culprit(self, error: Diagnostic, lines: Mapping[str, range]) -> str | None:
        spans = error.primary_first
        places = [span.line for span in spans if span.file == self.crate.root.name]
        return next((name for line in places for name, held in lines.items() if line in held), None)


def _lines(text: str, addition: str) -> range:
    first = text.count("\n", 0, text.index(addition)) + 1
    return range(first, first + addition.count("\n") + 1)
