"""Ask Verus whether hints can go, in few runs: each run cuts a group of hints from every function."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from vcot_lift.edit.patch import Patch
from vcot_lift.edit.removal import removal
from vcot_lift.encoding.bundle import Logs
from vcot_lift.errors import ToolFailure
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.vc.origins import Origin, Provenance
from vcot_lift.vc.program import Program
from vcot_lift.verus.syntax.hints import Hint

_VERDICT_ONLY = ("--no-auto-recommends-check", "--multiple-errors", "0")


class Question(NamedTuple):
    """Hints of one function. Z3 has found that it can spare each of them, and all together."""

    proof: Provenance
    hints: list[Origin]
    is_local: bool  # no other function can miss them


@dataclass(frozen=True)
class Asker:
    verus: Verus
    crate: Crate
    program: Program
    deadline: float

    def can_go(self, questions: list[Question]) -> dict[Origin, bool]:
        """Hints are left out if Verus gives no answer in time."""
        answers: dict[Origin, bool] = {}
        failing = _rejected(self.program.logs)
        waiting, alone = list(questions), list[Question]()
        while (waiting or alone) and time.monotonic() < self.deadline:
            asked = list({question.proof.function.path: question for question in waiting}.values()) or [
                alone.pop()
            ]
            waiting = [question for question in waiting if question not in asked]
            run = self._run(asked)
            rejected = _rejected(Logs(run.logs, run.verus_version, run.queries)) if run else set()
            # Otherwise it did not compile, or a function lost axioms: any of the cuts may be to blame.
            placed = bool(rejected) and rejected <= failing | {
                question.proof.function.path for question in asked
            }
            for question in asked:
                name = question.proof.function.path
                checked = run and placed and (len(asked) == 1 or name in run.functions)
                if (run and run.verified) or (checked and name not in rejected):
                    answers |= dict.fromkeys(question.hints, True)
                elif len(asked) > 1 and not checked:
                    alone.append(question)
                elif half := len(question.hints) // 2:
                    waiting += [
                        question._replace(hints=h) for h in (question.hints[:half], question.hints[half:])
                    ]
                elif run:
                    answers[question.hints[0]] = False
        return answers

    def _run(self, asked: list[Question]) -> Run | None:
        patches = removals([hint for question in asked for hint in question.hints], self.program)
        chosen = any(argument.startswith("--verify-") for argument in self.crate.args)
        try:
            return run_verus(
                self.verus,
                self.crate,
                texts={self.program.folder / file: patch.text for file, patch in patches.items()},
                logs=["smt"],
                extra_args=[*_VERDICT_ONLY, *(() if chosen or self.crate.is_package else _scope(asked))],
                timeout=self.deadline - time.monotonic(),
            )
        except ToolFailure:
            return None


def _rejected(logs: Logs) -> set[str]:
    """The logs tell for certain. An error may point only at a trait or a callee."""
    return {function for function, _ in logs.rejected}


def _scope(asked: list[Question]) -> list[str]:
    """The arguments that spare Verus what the cuts cannot affect."""
    if not all(question.proof.declared for question in asked):
        return []
    modules = {
        question.proof.declared.module.partition("::")[2] for question in asked if question.proof.declared
    }
    scope = [f"--verify-only-module={module}" if module else "--verify-root" for module in sorted(modules)]
    (proof, _, is_local), *others = asked
    if is_local and not others and proof.function.syntax and proof.function.syntax.container is None:
        scope += ["--verify-function", proof.function.path.rpartition("::")[2]]
    return scope


def by_file(origins: Collection[Origin]) -> dict[str, list[Hint]]:
    files = dict.fromkeys(ground.at.file for ground in origins)
    return {file: [g.hint for g in origins if g.hint and g.at.file == file] for file in files}


def removals(gone: Collection[Origin], program: Program) -> dict[str, Patch]:
    return {file: removal(program.source(file), hints) for file, hints in by_file(gone).items()}
