"""Scoring completions from anywhere, by stratum."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from pydantic import BaseModel

from vcot_lift.dataset.batch import Progress, update
from vcot_lift.dataset.choices import Baseline, Dimension
from vcot_lift.dataset.holes import Holed
from vcot_lift.dataset.jsonl import read_rows
from vcot_lift.dataset.marking import Attempt, Mark, Marking
from vcot_lift.dataset.programs import Verifier, find_programs
from vcot_lift.dataset.tasks import ORIGINALS, STRATA, Task, load_tasks, select
from vcot_lift.dataset.workers import open_pool
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text, write_atomic

if TYPE_CHECKING:
    from vcot_lift.model.settings import ModelSettings

FORMAT = 1
ALL = "all"

# The paper's levels, by whether a completion compiles and whether the judge accepts it.
_CREDIT = {(True, True): 1.0, (False, True): 0.5, (True, False): 0.25, (False, False): 0.0}
_CODE_BLOCK = re.compile(r"^(`{3,})[^`\n]*\n(.*?)^\1\s*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Score:
    """Shares from 0 to 1. A task with no completion counts as wrong in each."""

    dimension: str
    stratum: str
    tasks: int
    answered: int
    syntactic_accuracy: float
    semantic_accuracy: float | None
    overall_accuracy: float | None
    verified: float
    """It passed the gate and Verus."""
    facts_restored: float | None
    """The mean of `Mark.restored` over the tasks that are not `vacuous`."""
    vacuous: int


@dataclass(frozen=True)
class Scores:
    versions: dict[str, str]
    judge: str | None
    unmarked: list[str]
    """The tasks that count as wrong because a tool or the judge gave no verdict."""
    strata: list[Score]
    """The last is of all tasks together."""
    format: int = FORMAT


class _Completion(BaseModel):
    id: str
    completion: str | None


def score_bench(
    bench: str | PathLike[str],
    completions: str | PathLike[str] | Baseline,
    output: str | PathLike[str] | None = None,
    *,
    judge: ModelSettings | None = None,
    dimension: Dimension | str | None = None,
    sample: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Progress = lambda _: None,
) -> Scores:
    """Score a JSONL file of `id` and `completion`, a folder of `ID.rs` files, or a baseline.

    The folder `output` gets the scores and each task's marks, from which a later call resumes.
    """
    every = load_tasks(Path(bench))
    tasks = sorted(select(every, dimension, sample), key=lambda task: (task.program, task.id))
    if isinstance(completions, Baseline):
        texts = {task.id: _baseline(task, completions) for task in tasks}
    else:
        texts = _read_completions(Path(completions), {task.id for task in every})
    attempts = {task.id: Attempt(task, texts[task.id]) for task in tasks if texts.get(task.id, "").strip()}
    verifier = Verifier.of(verus, verus_args, timeout)
    with nullcontext(output) if output else tempfile.TemporaryDirectory() as folder:
        with open_pool(jobs, scheduler) as pool:
            marking = Marking(verifier, verifier.versions(pool))
            update(Path(folder, "marks.jsonl"), Mark, attempts, attempts.__getitem__, marking, pool, progress)
        marks = {mark.id: mark for mark in read_rows(Path(folder, "marks.jsonl"), Mark)}
        verdicts = None
        if judge:
            from vcot_lift.dataset import run  # It takes a second to import.

            verdicts = run.judge(Path(folder, "judgements.jsonl"), attempts.values(), judge, progress)
        unmarked = {name for name, mark in marks.items() if mark.status not in ("verified", "unverified")}
        unmarked |= {name for name, verdict in (verdicts or {}).items() if verdict is None}
        scores = Scores(
            marking.versions,
            judge.model if judge else None,
            sorted(unmarked),
            summarise(tasks, marks, verdicts),
        )
        write_atomic(Path(folder, "scores.json"), json.dumps(asdict(scores), indent=2) + "\n")
    return scores


def summarise(
    tasks: Sequence[Task], marks: Mapping[str, Mark], verdicts: Mapping[str, bool | None] | None
) -> list[Score]:
    """A score for each stratum that has tasks, for each dimension, and for all."""

    def score(dimension: str, stratum: str, names: list[str]) -> Score:
        own = [marks.get(name) or Mark(id=name, status="unverified") for name in names]
        levels = [(mark.compiles, bool(verdicts and verdicts.get(mark.id))) for mark in own]
        restored = [mark.restored for mark in own if mark.restored is not None]
        return Score(
            dimension,
            stratum,
            tasks=len(names),
            answered=sum(name in marks for name in names),
            syntactic_accuracy=fmean(mark.compiles for mark in own),
            semantic_accuracy=None if verdicts is None else fmean(correct for _, correct in levels),
            overall_accuracy=None if verdicts is None else fmean(_CREDIT[level] for level in levels),
            verified=fmean(mark.status == "verified" for mark in own),
            facts_restored=fmean(restored) if restored else None,
            vacuous=len(own) - len(restored),
        )

    groups = [*((str(d), s) for d, strata in STRATA.items() for s in (*strata, ALL)), (ALL, ALL)]
    return [
        score(dimension, stratum, names)
        for dimension, stratum in groups
        if (names := [t.id for t in tasks if dimension in (ALL, t.dimension) and stratum in (ALL, t.stratum)])
    ]


def _baseline(task: Task, baseline: Baseline) -> str:
    return task.reference if baseline is Baseline.REFERENCE else Holed(task.text, task.reference).empty()


def _read_completions(path: Path, known: Collection[str]) -> dict[str, str]:
    rows: Iterable[_Completion]
    if path.is_dir():
        files = {n: file for n, file in find_programs(path).items() if not n.startswith(f"{ORIGINALS}/")}
        rows = (_Completion(id=n[:-3], completion=_read_answer(file)) for n, file in files.items())
    else:
        rows = read_rows(path, _Completion)
    texts: dict[str, str] = {}
    for row in rows:
        if row.id not in known or row.id in texts:
            fault = "two completions of" if row.id in texts else "a completion of the unknown task"
            raise BadInput(f"{path} has {fault} {row.id}")
        texts[row.id] = _program_in(row.completion or "")
    if not texts:
        raise BadInput(f"{path} has no completion")
    return texts


def _read_answer(file: Path) -> str:
    return read_text(file) if file.read_bytes().strip() else ""


def _program_in(reply: str) -> str:
    """A chat model puts the program in a code block. One in a program's own comment is not that."""
    blocks = [block for _, block in _CODE_BLOCK.findall(reply) if "verus!" in block]
    return max(blocks, key=len, default=reply)
