"""Running Verus on the user's file with additions of our own added, and learning which addition it blames."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from vcot_lift.edit.patch import Patch
from vcot_lift.edit.trial import retry, trial
from vcot_lift.encoding.call_graph import LOGS
from vcot_lift.errors import ToolFailure
from vcot_lift.spec.dependencies import Dependencies, skipping
from vcot_lift.spec.types import Unsupported
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source

Additions = Mapping[str, str]
"""Items of source by name. In a patch, each is owned by its name."""
_Blamed = tuple[Run, dict[str | None, str]]  # the first error in each addition, and outside them all

_QUIET = ("--no-auto-recommends-check", "--multiple-errors=0", "--triggers-mode=silent", "--num-threads=1")
# We choose what is verified.
_OUR_OPTIONS = {"--verify-module", "--verify-only-module", "--verify-function"}
_OUR_FLAGS = {"--verify-root", "--no-verify", "--no-cheating"}


@dataclass(frozen=True)
class ProbeRun:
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
        return Dependencies(self.run(Patch(self.source.text, skipped).text, [], LOGS))

    def attempt(
        self,
        additions: Additions,
        assemble: Callable[[Additions], Patch],
        args: Sequence[str],
        logs: Sequence[str] = (),
    ) -> ProbeRun:
        """Run Verus on the assembled additions, leaving out those that its front end refuses."""

        def judge(edits: Sequence[gate.Edit]) -> gate.Verdict:
            return gate.Verdict(run=self.run(edits[0].text, args, logs))

        def without(refused: dict[str, str]) -> _Blamed:
            patch = assemble({name: text for name, text in additions.items() if name not in refused})
            tried = trial(self.crate.folder, lambda _: self.source, {self.crate.root.name: patch}, judge)
            assert tried.run is not None
            errors = (objection for objection in reversed(tried.objections) if not objection.is_warning)
            return tried.run, {next(iter(error.owners), None): error.message for error in errors}

        def refuse(refused: dict[str, str], outcome: _Blamed, _: int) -> dict[str, str] | None:
            run, blamed = outcome
            if run.functions or not blamed:
                return None
            if blamed.keys() == {None}:
                if (original := self.run(self.source.text, ["--no-verify"])).errors:
                    original.require_verified(self.crate.root)
                raise Unsupported(f"Verus refuses the code that would examine it: {blamed[None]}")
            return refused | {name: message for name, message in blamed.items() if name}

        refused, outcome = retry(dict[str, str](), without, refuse)
        run, blamed = outcome
        checked = {function.rpartition("::")[2] for function in run.functions} & additions.keys()
        # An error that we cannot place might be about any of them.
        return ProbeRun(run, refused, frozenset(() if None in blamed else checked - blamed.keys()))
