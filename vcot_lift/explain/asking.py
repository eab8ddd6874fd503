"""Ask Verus whether hints can go, in few runs: each run cuts a group of hints from every function."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vcot_lift.errors import ToolFailure
from vcot_lift.explain import spelling
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Ground, Proof
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus.syntax.hints import Hint, without

_VERDICT_ONLY = ("--no-auto-recommends-check", "--multiple-errors", "0")


class Question(NamedTuple):
    """Hints of one function. Z3 has found that it can spare each of them, and all together."""

    proof: Proof
    hints: list[Ground]
    is_local: bool  # no other function can miss them


@dataclass(frozen=True)
class Asker:
    verus: Verus
    crate: Crate
    library: Library
    deadline: float

    def can_go(self, questions: list[Question]) -> dict[Ground, bool]:
        """Hints are left out if Verus gives no answer in time."""
        answers: dict[Ground, bool] = {}
        failing = {function for function, _ in self.library.rejected}
        waiting, alone = list(questions), list[Question]()
        while (waiting or alone) and time.monotonic() < self.deadline:
            asked = list({question.proof.name: question for question in waiting}.values()) or [alone.pop()]
            waiting = [question for question in waiting if question not in asked]
            run = self._run(asked)
            rejected = {function for function, _ in spelling.rejections(run.logs)} if run else set()
            # Otherwise it did not compile, or a function lost axioms: any of the cuts may be to blame.
            placed = bool(rejected) and rejected <= failing | {question.proof.name for question in asked}
            for question in asked:
                name = question.proof.name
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
        gone = by_file([hint for question in asked for hint in question.hints])
        chosen = any(argument.startswith("--verify-") for argument in self.crate.args)
        try:
            return run_verus(
                self.verus,
                self.crate,
                texts=texts_without(gone, self.library),
                logs=["smt"],
                extra_args=[*_VERDICT_ONLY, *(() if chosen or self.crate.is_package else _scope(asked))],
                timeout=self.deadline - time.monotonic(),
            )
        except ToolFailure:
            return None


def _scope(asked: list[Question]) -> list[str]:
    """The arguments that spare Verus what the cuts cannot affect."""
    if not all(question.proof.declared for question in asked):
        return []
    modules = {
        question.proof.declared.module.partition("::")[2] for question in asked if question.proof.declared
    }
    scope = [f"--verify-only-module={module}" if module else "--verify-root" for module in sorted(modules)]
    (proof, _, is_local), *others = asked
    if is_local and not others and proof.function and proof.function.container is None:
        scope += ["--verify-function", proof.name.rpartition("::")[2]]
    return scope


def by_file(grounds: Collection[Ground]) -> dict[str, list[Hint]]:
    files = dict.fromkeys(ground.at.file for ground in grounds)
    return {file: [g.hint for g in grounds if g.hint and g.at.file == file] for file in files}


def texts_without(gone: dict[str, list[Hint]], library: Library) -> dict[Path, str]:
    return {library.folder / file: without(library.source(file), hints) for file, hints in gone.items()}
