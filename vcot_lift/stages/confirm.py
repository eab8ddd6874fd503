"""Have the gate accept the mechanical lift, withdrawing only the steps that it objects to."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from vcot_lift.chain.chains import OUT_OF_TIME
from vcot_lift.chain.steps import Call, Step
from vcot_lift.errors import ToolFailure
from vcot_lift.stages.draft import Draft, steps_of
from vcot_lift.stages.request import Request
from vcot_lift.verus import gate
from vcot_lift.verus.capture import LOGS
from vcot_lift.verus.run import Crate, Run, TimedOut
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.toolchain import Verus

# Verus reports some kinds of error one at a time. After this many rounds a function loses all its steps.
_PATIENT_ROUNDS = 6


@dataclass(frozen=True)
class _Objection:
    file: str
    start: int
    end: int
    why: str
    binding: bool = True  # a warning counts only when it is about our own text


def confirm(
    draft: Draft, request: Request, verus: Verus | None, original: Run | None, deadline: float
) -> Run | None:
    """Without Verus only the tokens are checked. With no step left, the program is the verified original.

    Returns the run that accepted the lift, with its logs, if the request will need them.
    """
    logs = LOGS if request.remeasure or request.model else ()
    attempts = count()
    while True:
        run, patient = None, next(attempts) < _PATIENT_ROUNDS
        edits = draft.edits
        objections = [
            _on_line(file, edit.text, refusal.line, f"the gate refused it: {refusal.reason}")
            for file, edit in edits.items()
            if (refusal := edit.check_tokens())
        ]
        if edits and not objections and verus and original:
            request.progress("Confirming the lift with Verus")
            crate, before = _what_to_verify(draft, request, original)
            try:
                run, objections = _ask_verus(verus, crate, before, edits, logs, deadline)
            except ToolFailure:
                if time.monotonic() < deadline:
                    raise
                objections = [_Objection("", 0, 0, OUT_OF_TIME)]
        blamed = [(_blame(draft, o, patient), o.why) for o in objections]
        if not any(steps for steps, _ in blamed):
            return run if logs else None
        for steps, why in blamed:
            draft.withdraw(steps, why)


def accepts(edits: list[gate.Edit], request: Request, verus: Verus, original: Run, deadline: float) -> bool:
    """Whether the gate passes `edits` as they are, with no new warning."""
    if not edits:
        return True
    request.progress("Confirming the lift with Verus")
    seconds = deadline - time.monotonic()
    with suppress(TimedOut):
        verdict = gate.check(verus, request.crate, edits, original=original, timeout=seconds)
        return verdict.passed and verdict.run is not None and verdict.run.warnings <= original.warnings
    return False


def _what_to_verify(draft: Draft, request: Request, original: Run) -> tuple[Crate, Run]:
    """A step is seen only by its own function, so after a selection the rest need not be verified again."""
    crate = request.crate
    if not (request.functions or request.modules) or any(arg.startswith("--verify-") for arg in crate.args):
        return crate, original
    changed = {
        part.point.body.query.function: part.point.body.module for c in draft.chains for part in c.placed
    }
    args = [
        f"--verify-only-module={module.partition('::')[2]}" if "::" in module else "--verify-root"
        for module in dict.fromkeys(changed.values())
    ]
    (function, module), *others = changed.items()
    alone = not others and not any(isinstance(step, Call) for step in steps_of(draft.chains))
    if alone and function.startswith(module + "::") and "impl&%" not in function:
        args.append(f"--verify-function={function.removeprefix(module + '::')}")
    checked = original.functions.intersection(changed)
    return replace(crate, args=(*crate.args, *args)), replace(original, functions=checked)


def _ask_verus(
    verus: Verus,
    crate: Crate,
    original: Run,
    edits: dict[str, gate.Edit],
    logs: Sequence[str],
    deadline: float,
) -> tuple[Run, list[_Objection]]:
    seconds = deadline - time.monotonic()
    verdict = gate.check(verus, crate, [*edits.values()], original=original, logs=logs, timeout=seconds)
    assert verdict.run is not None
    objections = list(_objections(verdict.run, {file: edit.candidate for file, edit in edits.items()}))
    if verdict.refusal and not any(objection.binding for objection in objections):
        line, why = verdict.refusal.line, verdict.refusal.reason
        placed = (_on_line(file, e.text, line, why) for file, e in edits.items() if e.path == verdict.path)
        objections.append(next(placed, _Objection("", 0, 0, why)))
    return verdict.run, objections


def _on_line(file: str, text: str, line: int, why: str) -> _Objection:
    start = sum(len(before) + 1 for before in text.split("\n")[: line - 1])
    return _Objection(file, start, (text + "\n").index("\n", start), why)


def _objections(run: Run, lifted: dict[str, Source]) -> Iterator[_Objection]:
    for diagnostic in [*run.errors, *(d for d in run.diagnostics if d.level == "warning")]:
        if span := next((span for span in diagnostic.primary_first if span.file in lifted), None):
            source = lifted[span.file]
            start = source.offset(span.line, span.column)
            why = f"Verus rejected it: {diagnostic.message}"
            yield _Objection(span.file, start, start + 1, why, binding=diagnostic.level == "error")


def _blame(draft: Draft, objection: _Objection, patient: bool) -> set[Step]:
    """The steps objected to. If the author's own text fails, ours burden it: all in that function must go."""
    direct = draft.steps_at(objection.file, objection.start, objection.end)
    if not objection.binding or (direct and patient):
        return set(direct)
    if objection.file in draft.files:
        offset = draft.files[objection.file].original_offset(objection.start)
        function = draft.program.source(objection.file).function_at(offset)
        if steps := set(
            steps_of(c for c in draft.chains if c.placed and c.body and c.body.function is function)
        ):
            return steps
    return set(steps_of(draft.chains))
