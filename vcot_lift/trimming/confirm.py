"""Keep, of the chosen hints, those whose removal passes the gate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.edit.removal import without
from vcot_lift.edit.trial import Trial, trial
from vcot_lift.explain.asking import by_file, removals
from vcot_lift.vc.origins import Origin
from vcot_lift.vc.program import Program
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source, Span
from vcot_lift.verus.syntax.hints import Hint, cuts

Gate = Callable[[list[gate.Edit], dict[Path, list[Span]]], gate.Verdict]


def confirmed(chosen: list[Origin], program: Program, check: Gate) -> list[Origin]:
    """Nearly always all. Otherwise those that are blamed are tried apart from the rest, and halved."""
    gone: list[Origin] = []
    pending = [chosen]
    while pending:
        if not (batch := pending.pop()):
            continue
        tried = _tried(gone + batch, program, check)
        objected = {objection.function for objection in tried.objections if not objection.is_warning}
        blamed = [origin for origin in batch if origin.hint and origin.hint.function in objected]
        if tried.passed:
            gone += batch
        elif tried.run is None and batch != (plain := [h for h in batch if _is_only_proof(h, program)]):
            pending.append(plain)  # tokens alone tell, which spares the runs of halving
        elif 0 < len(blamed) < len(batch):
            pending += [blamed, [origin for origin in batch if origin not in blamed]]
        elif half := len(batch) // 2:
            pending += [batch[:half], batch[half:]]
    return gone


def _tried(gone: list[Origin], program: Program, check: Gate) -> Trial:
    shown = {program.folder / f: _braced(program.source(f), hints) for f, hints in by_file(gone).items()}

    def judge(edits: list[gate.Edit]) -> gate.Verdict:
        edits = [replace(edit, original=shown[edit.path][0]) for edit in edits]
        return check(edits, {path: spans for path, (_, spans) in shown.items()})

    return trial(program.folder, program.source, removals(gone, program), judge)


def _is_only_proof(origin: Origin, program: Program) -> bool:
    source, hints = program.source(origin.at.file), by_file([origin])[origin.at.file]
    original, spans = _braced(source, hints)
    return gate.check_removal(original, Source(without(source, hints)), spans) is None


def _braced(source: Source, hints: list[Hint]) -> tuple[Source, list[Span]]:
    """The original and its cuts, for the gate. A match arm that goes leaves braces, so it is given those."""
    splices = (
        Splice(*span, filler[:1] + source.text[slice(*span)] + filler[1:], len(filler[:1]))
        for span, filler in cuts(source, hints)
    )
    patch = Patch(source.text, splices)
    spans = [Span(start + brace, end - brace) for (start, end), (*_, brace) in patch.placed]
    return source if patch.text == source.text else Source(patch.text), spans
