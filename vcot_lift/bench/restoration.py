"""How many of the facts that only a task's removed blocks covered a completion covers again."""

import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from vcot_lift.argue.chains import build_chains
from vcot_lift.argue.facts import Fact
from vcot_lift.argue.query import Chain
from vcot_lift.coverage.counterparts import counterparts
from vcot_lift.coverage.cover import Coverage, cover
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import Capture
from vcot_lift.toolchain.run import Crate, Run, TimedOut
from vcot_lift.vc.program import Program


@dataclass(frozen=True)
class LoggedText:
    """A text, with the logs of Verus's run on it."""

    text: str
    run: Run


def restoration(
    path: Path,
    base: LoggedText,
    reference: LoggedText,
    completion: LoggedText | None,
    z3: Path,
    seconds: float,
) -> tuple[int, int]:
    """How many facts that `base` leaves unstated the reference covers, and how many of those the completion.

    `path` holds the text of `base`.
    """
    deadline = time.monotonic() + seconds
    # A run that fails may not say which files it read.
    program = Program(replace(Capture.of(Crate(path), base.run), sources={path.name: ""}), path.parent)
    editions = {each.text: each for each in (reference, completion) if each}
    with Solver(z3, deadline) as solver:
        # A task may have cut the very block that stated a routine length.
        every = build_chains(map(program.function, program.queries), solver, lengths=True)
        chains = {function: own for function, own in every.items() if any(chain.unstated for chain in own)}

        @cache
        def coverage(text: str) -> dict[str, Coverage]:
            edited = program.edited({path.name: text}, editions[text].run)
            return cover(chains, program, edited, solver, lengths=True)

        lost = {f: set(own.covered) for f, own in coverage(reference.text).items()} if chains else {}
        found = coverage(completion.text) if completion and any(lost.values()) else {}
        restored = sum(_restored(chains[program.function(f)], lost[f], own) for f, own in found.items())
    if time.monotonic() >= deadline:
        raise TimedOut(f"Z3 did not finish in {seconds:g} s")
    return sum(map(len, lost.values())), restored


def _restored(chains: list[Chain], lost: set[Fact], completion: Coverage) -> int:
    """The count for one function.

    Other invariants than the reference's bring other obligations, at which its facts cannot be put to Z3.
    These facts count as restored in so far as the new obligations leave fewer unstated than the old.
    """
    matched = counterparts(chains, completion.chains)
    replaced = [fact for chain in chains if chain not in matched for fact in chain.unstated]
    gaps = sum(len(chain.unstated) for chain in completion.chains if chain not in matched.values())
    return len(lost & completion.covered.keys()) + min(
        len(lost.intersection(replaced)), max(0, len(replaced) - gaps)
    )
