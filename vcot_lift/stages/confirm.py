"""Have the gate accept the mechanical lift, withdrawing only the steps that it objects to."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vcot_lift.chain.chains import OUT_OF_TIME
from vcot_lift.chain.steps import Step
from vcot_lift.errors import ToolFailure
from vcot_lift.stages.draft import Draft, steps_of
from vcot_lift.stages.request import Request
from vcot_lift.verus import gate
from vcot_lift.verus.run import Crate, Run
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
) -> None:
    """Without Verus only the tokens are checked. With no step left, the program is the verified original."""
    crate = request.crate
    rounds = 0
    while edits := draft.edits:
        sources = {_name(edit.path, crate): edit for edit in edits}
        objections = [
            _on_line(file, edit.text, refusal.line, f"the gate refused it: {refusal.reason}")
            for file, edit in sources.items()
            if (refusal := edit.check_tokens())
        ]
        if not objections and verus and original:
            request.progress("Confirming the lift with Verus")
            try:
                verdict = gate.check(
                    verus,
                    crate,
                    edits,
                    checked_before=original.functions,
                    timeout=deadline - time.monotonic(),
                )
            except ToolFailure:
                if time.monotonic() < deadline:
                    raise
                draft.withdraw(set(steps_of(draft.chains)), OUT_OF_TIME)
                return
            assert verdict.run is not None
            objections = list(
                _objections(verdict.run, {file: edit.candidate for file, edit in sources.items()})
            )
            if verdict.refusal and not any(objection.binding for objection in objections):
                objections.append(_Objection("", 0, 0, verdict.refusal.reason))
        blamed = [(_blame(draft, o, patient=rounds < _PATIENT_ROUNDS), o.why) for o in objections]
        if not any(steps for steps, _ in blamed):
            return
        for steps, why in blamed:
            draft.withdraw(steps, why)
        rounds += 1


def _name(path: Path, crate: Crate) -> str:
    return str(path.relative_to(crate.folder))


def _on_line(file: str, text: str, line: int, why: str) -> _Objection:
    start = sum(len(before) + 1 for before in text.split("\n")[: line - 1])
    return _Objection(file, start, (text + "\n").index("\n", start), why)


def _objections(run: Run, lifted: dict[str, Source]) -> Iterator[_Objection]:
    for diagnostic in [*run.errors, *(d for d in run.diagnostics if d.level == "warning")]:
        spans = sorted(
            (span for span in diagnostic.spans if span.file in lifted), key=lambda span: not span.primary
        )
        if spans:
            source, span = lifted[spans[0].file], spans[0]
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
