"""Apply patches, have the result judged, and lay each objection at the text that caused it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from vcot_lift.edit.patch import Patch
from vcot_lift.toolchain.run import Run
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Function, Source

State = TypeVar("State")
Outcome = TypeVar("Outcome")
Judge = Callable[[list[gate.Edit]], gate.Verdict]


@dataclass(frozen=True)
class Objection:
    reason: str
    owners: tuple[Any, ...] = ()  # of the new text that it points at
    function: Function | None = None  # the original's function that it points into
    line: str = ""  # the text of that line
    rendered: str = ""  # in Verus's own words
    is_warning: bool = False
    message: str = ""  # the first line of those words, without the level


@dataclass(frozen=True)
class Trial:
    edits: dict[str, gate.Edit]
    run: Run | None  # None if Verus never saw the text
    objections: list[Objection]
    """It passed if all are warnings. Those about the author's own text are left out."""

    @property
    def passed(self) -> bool:
        return all(objection.is_warning for objection in self.objections)


def trial(folder: Path, source: Callable[[str], Source], patches: Mapping[str, Patch], judge: Judge) -> Trial:
    """`patches` are by file, as Verus names it from `folder`, and `source` gives each file as it was."""
    edits = {file: gate.Edit(folder / file, source(file), patch.text) for file, patch in patches.items()}
    verdict = judge(list(edits.values()))

    def objection(reason: str, places: list[tuple[str, int, int | None]], **details: Any) -> Objection:
        """At the first place that is in new text, else at the first. No column means the whole line."""
        found = []
        for file, number, column in (place for place in places if place[0] in patches):
            patch = patches[file]
            *above, line = patch.text.split("\n")[:number]
            start = sum(len(text) + 1 for text in above)
            stretch = (start + column - 1, start + column) if column else (start, start + len(line))
            function = source(file).function_at(patch.original_offset(stretch[1] - 1))
            found.append(Objection(reason, tuple(patch.owners(*stretch)), function, line.strip(), **details))
        return max(found, key=lambda o: bool(o.owners), default=Objection(reason, **details))

    def diagnosed(run: Run) -> Iterator[Objection]:
        for said in [*run.errors, *(d for d in run.diagnostics if d.level == "warning")]:
            warns = said.level == "warning"
            spans = said.primary_first[:1] if warns else said.primary_first
            places: list[tuple[str, int, int | None]] = [(s.file, s.line, s.column) for s in spans]
            words = {"rendered": said.rendered, "message": said.message}
            found = objection(f"Verus reports: {said.message}", places, is_warning=warns, **words)
            if found.owners or not warns:
                yield found

    objections = list(diagnosed(verdict.run)) if verdict.run else []
    if (refusal := verdict.refusal) and all(found.is_warning for found in objections):
        files = [file for file, edit in edits.items() if edit.path == verdict.path]
        objections.append(objection(refusal.reason, [(file, refusal.line, None) for file in files]))
    return Trial(edits, verdict.run, objections)


def retry(
    state: State, attempt: Callable[[State], Outcome], mend: Callable[[State, Outcome, int], State | None]
) -> tuple[State, Outcome]:
    """Attempt and mend in turn, until `mend` has no change to offer. It is told how often it has before."""
    mended = count()
    while (changed := mend(state, outcome := attempt(state), next(mended))) is not None:
        state = changed
    return state, outcome
