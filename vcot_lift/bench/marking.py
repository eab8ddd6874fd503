"""Marking one completion without a model: the gate, Verus, and the facts that it covers again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from vcot_lift.bench.completions import has_functions
from vcot_lift.bench.holes import TaskText
from vcot_lift.bench.restoration import LoggedText, restoration
from vcot_lift.bench.skeleton import skeleton
from vcot_lift.bench.tasks import Task
from vcot_lift.dataset.batch import StatusRow
from vcot_lift.dataset.inputs import SourceFile, VerusSettings
from vcot_lift.dataset.workers import JobFailure
from vcot_lift.toolchain.capture import LOGS
from vcot_lift.toolchain.find import find_z3, require_verus
from vcot_lift.toolchain.run import Crate, TimedOut
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.lexer import SyntaxFault

_RUNS = 6  # five of Verus, and Z3 has as long as one


class Mark(StatusRow):
    """`status` is `verified` if the completion passed the gate and Verus."""

    compiles: bool = False
    verifies_empty: bool | None = None
    facts_lost: int | None = None
    """How many facts only the removed blocks covered. None if that could not change the score."""
    facts_restored: int = 0

    @property
    def restored(self) -> float | None:
        """The model-free score. None if the holes cost neither a fact nor the proof."""
        if self.facts_lost:
            return self.facts_restored / self.facts_lost
        return None if self.verifies_empty else float(self.status == "verified")


@dataclass(frozen=True)
class Submission:
    task: Task
    completion: str

    @property
    def name(self) -> str:
        return self.task.id


@dataclass(frozen=True)
class Marking:
    verifier: VerusSettings
    versions: dict[str, str]

    @property
    def seconds(self) -> float:
        return self.verifier.timeout * _RUNS

    def make(self, attempt: Submission) -> Mark:
        task, text = attempt.task, attempt.completion
        verifier = replace(self.verifier, args=self.verifier.args or tuple(task.verus_args))
        holed = TaskText(task.text, task.reference)
        original, refusal = original_of(holed, text) if text.strip() else ("", "there is no completion")
        error = str(refusal or _refusal(verifier, task, original, text) or "")
        # Whether a task is vacuous must not depend on its completion, or a wrong one could beat none.
        is_settled = error and task.verifies_empty is False
        empty = None if is_settled else _checked(verifier, task.program, holed.empty())
        mark = Mark(
            id=task.id,
            status="unverified" if error else "verified",
            error=error,
            compiles=not error or _compiles(verifier, task, text),
            verifies_empty=bool(empty and empty.run.verified),
        )
        if mark.verifies_empty or not error:
            # Without its invariants a loop has no proof, and so no facts to miss.
            base = holed.empty() if mark.verifies_empty else holed.with_invariants()
            mark.facts_lost, mark.facts_restored = _facts(verifier, task, base, None if error else text)
        return mark

    def failed(self, attempt: Submission, failure: JobFailure) -> Mark:
        return Mark(id=attempt.name, status=failure.status, error=failure.error)


@lru_cache(maxsize=6)
def _checked(verifier: VerusSettings, name: str, text: str) -> LoggedText | None:
    """None if Verus does not finish. The tasks of one program come together, and share their reference."""
    try:
        return LoggedText(text, verifier.run(name, text, logs=LOGS))
    except TimedOut:
        return None


def _refusal(verifier: VerusSettings, task: Task, base: str, text: str) -> gate.Refusal | None:
    """The rest of the gate. A completion must mean what the empty `base` does, or the reference."""
    refusal: gate.Refusal | None = gate.Refusal(1, "Verus did not finish")
    if (completion := _checked(verifier, task.program, text)) is None:
        return refusal
    with SourceFile(task.program, base).staged() as path:
        crate, edits = Crate(path, verifier.args), [gate.Edit(path, Source(base), text)]
        if empty := _checked(verifier, task.program, base):
            refusal = gate.check_run(crate, edits, completion.run, empty.run).refusal
        if refusal and completion.run.verified and (own := _checked(verifier, task.program, task.reference)):
            before = replace(own.run, verified=False, functions=empty.run.functions if empty else frozenset())
            if gate.check_run(crate, edits, completion.run, before).passed:
                return None
    return refusal


def original_of(holed: TaskText, completion: str) -> tuple[str, gate.Refusal | None]:
    """The program that a completion must add only proof to, and what the first half of the gate says."""
    if refusal := holed.check_tokens(completion):
        with suppress(SyntaxFault):
            bare = skeleton(Source(holed.empty()), holed.helpers, completion)
            if not gate.check_tokens(Source(bare), Source(completion)):
                return bare, None
    return holed.empty(), refusal


def _compiles(verifier: VerusSettings, task: Task, text: str) -> bool:
    with suppress(TimedOut):
        return has_functions(text, task) and not verifier.run(task.program, text, "--no-verify").errors
    return False


def _facts(verifier: VerusSettings, task: Task, base: str, completion: str | None) -> tuple[int, int]:
    if not gate.check_tokens(Source(task.reference), Source(base)):
        return 0, 0  # It has all that the reference has.
    before, reference = (_checked(verifier, task.program, text) for text in (base, task.reference))
    if not (before and reference and reference.run.verified):
        return 0, 0
    after = _checked(verifier, task.program, completion) if completion else None
    with SourceFile(task.program, base).staged() as path:
        z3 = find_z3(require_verus(verifier.path))
        return restoration(path, before, reference, after, z3, verifier.timeout)
