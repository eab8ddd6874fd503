"""Marking one completion without a model: the gate, Verus, and the facts that it covers again."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from vcot_lift.chain.chains import build_chains
from vcot_lift.chain.facts import Fact
from vcot_lift.dataset.batch import Outcome
from vcot_lift.dataset.holes import Holed
from vcot_lift.dataset.programs import Program, Verifier
from vcot_lift.dataset.tasks import Task
from vcot_lift.dataset.workers import Failure
from vcot_lift.decompile import program as decompiled
from vcot_lift.proof.prover import Prover
from vcot_lift.stages.cover import Edition, cover, unstated
from vcot_lift.verus import gate
from vcot_lift.verus.capture import LOGS, Capture
from vcot_lift.verus.run import Crate, Run, TimedOut
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.toolchain import find_z3, require_verus

_RUNS = 5  # four of Verus, and Z3 has as long as one


class Mark(Outcome):
    """`status` is `verified` if the completion passed the gate and Verus."""

    compiles: bool = False
    verifies_empty: bool | None = None
    facts_lost: int | None = None
    """How many facts only the removed blocks covered. None if it could make no difference to the score."""
    facts_restored: int = 0

    @property
    def restored(self) -> float | None:
        """The model-free score. None if the holes cost neither a fact nor the proof."""
        if self.facts_lost:
            return self.facts_restored / self.facts_lost
        return None if self.verifies_empty else float(self.status == "verified")


@dataclass(frozen=True)
class Attempt:
    task: Task
    completion: str

    @property
    def name(self) -> str:
        return self.task.id


@dataclass(frozen=True)
class Marking:
    verifier: Verifier
    versions: dict[str, str]

    @property
    def seconds(self) -> float:
        return self.verifier.timeout * _RUNS

    def make(self, attempt: Attempt) -> Mark:
        task, text = attempt.task, attempt.completion
        verifier = replace(self.verifier, args=self.verifier.args or tuple(task.verus_args))
        holed = Holed(task.text, task.reference)
        bare = Program(task.program, holed.empty())
        empty = _logged(verifier, bare.name, bare.text)
        refusal = holed.check_tokens(text)
        run = None if refusal else _logged(verifier, task.program, text)
        error = str(refusal or _verdict(verifier, bare, text, run, empty) or "")
        mark = Mark(
            id=task.id,
            status="unverified" if error else "verified",
            error=error,
            compiles=not error or not verifier.run(task.program, text, "--no-verify").errors,
            verifies_empty=bool(empty and empty.verified),
        )
        if empty and (empty.verified or not error):
            editions = [(task.reference, _logged(verifier, task.program, task.reference))]
            editions += [] if error else [(text, run)]
            lost, *own = _covered(verifier, bare, empty, editions)
            mark.facts_lost, mark.facts_restored = len(lost), len(lost & own[0]) if own else 0
        return mark

    def failed(self, attempt: Attempt, failure: Failure) -> Mark:
        return Mark(id=attempt.name, status=failure.status, error=failure.error)


@lru_cache(maxsize=4)
def _logged(verifier: Verifier, name: str, text: str) -> Run | None:
    """None if Verus does not finish. The tasks of one program come together, and share their reference."""
    try:
        return verifier.run(name, text, logs=LOGS)
    except TimedOut:
        return None


def _verdict(verifier: Verifier, holed: Program, text: str, run: Run | None, empty: Run | None) -> object:
    """Why the second half of the gate refuses a completion, if it does."""
    if run is None:
        return "Verus did not finish"
    with holed.staged() as path:
        crate, edit = Crate(path, verifier.args), gate.Edit(path, Source(holed.text), text)
        return gate.check_run(crate, [edit], run, empty.functions if empty else ()).refusal


def _covered(
    verifier: Verifier, holed: Program, empty: Run, editions: Sequence[tuple[str, Run | None]]
) -> list[set[Fact]]:
    """For each edition, which it covers of the facts that the program with empty holes leaves unstated."""
    z3, deadline = find_z3(require_verus(verifier.path)), time.monotonic() + verifier.timeout
    with holed.staged() as path, Prover(z3, deadline) as prover:
        capture = Capture.of(Crate(path), empty)
        program = decompiled.Program(replace(capture, sources={path.name: ""}), path.parent)
        chains = build_chains(program, prover)
        # Only a function with an unstated fact has anything to lose.
        functions = {chain.obligation.query.function for chain in chains if unstated(chain)}
        chains = [chain for chain in chains if chain.obligation.query.function in functions]
        covered: dict[str, set[Fact]] = {holed.text: set()}
        for text, run in editions:
            if text not in covered:
                edition = run and chains and Edition(program, {path.name: text}, run.logs)
                covered[text] = set(cover(chains, edition, prover).covered) if edition else set()
    if time.monotonic() >= deadline:
        raise TimedOut(f"Z3 did not finish in {verifier.timeout:g} s")
    return [covered[text] for text, _ in editions]
