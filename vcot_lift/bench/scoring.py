"""Scoring completions from anywhere, by stratum."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from vcot_lift.bench.choices import Baseline, Dimension
from vcot_lift.bench.completions import program_in, read_completions
from vcot_lift.bench.holes import TaskText
from vcot_lift.bench.marking import Mark, Marking, Submission
from vcot_lift.bench.tasks import STRATA, Task, load_tasks, mode_of_tasks, select
from vcot_lift.dataset.batch import Progress, update
from vcot_lift.dataset.inputs import VerusSettings
from vcot_lift.dataset.journal import read_rows
from vcot_lift.dataset.workers import open_pool
from vcot_lift.outputs import Folder

if TYPE_CHECKING:
    from vcot_lift.model.settings import ModelSettings

FORMAT = 1
ALL = "all"

# The paper's levels, by whether a completion compiles and whether the judge accepts it.
_CREDIT = {(True, True): 1.0, (False, True): 0.5, (True, False): 0.25, (False, False): 0.0}
_MARKS, _SCORES = "marks.jsonl", "scores.json"


@dataclass(frozen=True)
class StratumScore:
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
    strata: list[StratumScore]
    """The last is of all tasks together."""
    format: int = FORMAT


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
        texts, mode = {task.id: _baseline(task, completions) for task in tasks}, mode_of_tasks(Path(bench))
    else:
        replies = read_completions(Path(completions), {task.id for task in every})
        texts = {task.id: program_in(replies.get(task.id, ""), task) for task in tasks}
        mode = mode_of_tasks(Path(bench), Path(completions))
    answered = {name for name, text in texts.items() if text.strip()}
    # A task that may be vacuous is marked even if it has no completion, to find out.
    attempts = {
        t.id: Submission(t, texts[t.id]) for t in tasks if t.id in answered or t.verifies_empty is not False
    }
    verifier = VerusSettings.of(verus, verus_args, timeout)
    with nullcontext(output) if output else tempfile.TemporaryDirectory() as path:
        folder = Folder(Path(path), mode)
        if _is_as_written(folder.path / _SCORES):
            folder.adopt(_SCORES)
        folder.require_ours([_SCORES])
        with open_pool(jobs, scheduler) as pool:
            marking = Marking(verifier, verifier.versions(pool))
            update(
                folder,
                _MARKS,
                Mark,
                attempts,
                attempts.__getitem__,
                marking,
                pool,
                progress,
                keep_others=True,
            )
        marks = {mark.id: mark for mark in read_rows(folder.path / _MARKS, Mark) if mark.id in attempts}
        verdicts = None
        if judge:
            from vcot_lift.bench import run  # It takes a second to import.

            verdicts = run.judge(folder, [attempts[name] for name in sorted(answered)], judge, progress)
        unmarked = {name for name, mark in marks.items() if mark.status not in ("verified", "unverified")}
        unmarked |= {name for name, verdict in (verdicts or {}).items() if verdict is None}
        scores = Scores(
            marking.versions,
            judge.model if judge else None,
            sorted(unmarked),
            summarise(tasks, answered, marks, verdicts),
        )
        folder.update({_SCORES: _as_json(scores)})
    return scores


def summarise(
    tasks: Sequence[Task],
    answered: Collection[str],
    marks: Mapping[str, Mark],
    verdicts: Mapping[str, bool | None] | None,
) -> list[StratumScore]:
    """A score for each stratum that has tasks, for each dimension, and for all."""

    def score(dimension: str, stratum: str, names: list[str]) -> StratumScore:
        own = [marks.get(name) or Mark(id=name, status="unverified") for name in names]
        levels = [(mark.compiles, bool(verdicts and verdicts.get(mark.id))) for mark in own]
        restored = [mark.restored for mark in own if mark.restored is not None]
        return StratumScore(
            dimension,
            stratum,
            tasks=len(names),
            answered=sum(name in answered for name in names),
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
    return task.reference if baseline is Baseline.REFERENCE else TaskText(task.text, task.reference).empty()


def _is_as_written(path: Path) -> bool:
    """Whether a file has just the fields and the layout of our scores."""
    with suppress(OSError, ValueError):
        return _as_json(TypeAdapter(Scores).validate_json(text := path.read_text())) == text
    return False


def _as_json(scores: Scores) -> str:
    return json.dumps(asdict(scores), indent=2) + "\n"
