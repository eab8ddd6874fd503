"""What a model does for a benchmark: complete its tasks, and judge completions."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pydantic import BaseModel, Field

from vcot_lift.bench.asking import Asked, CompletionRow, ask_all
from vcot_lift.bench.choices import Dimension
from vcot_lift.bench.holes import MARKERS
from vcot_lift.bench.marking import Submission
from vcot_lift.bench.tasks import load_tasks, mode_of_tasks, select
from vcot_lift.dataset.batch import Progress
from vcot_lift.dataset.journal import read_rows
from vcot_lift.model.prompts import render
from vcot_lift.model.settings import ModelSettings
from vcot_lift.outputs import Folder

_JUDGEMENTS = "judgements.jsonl"


class Completed(BaseModel):
    completion: str = Field(description="The whole program, with every hole filled.")


class JudgeReply(BaseModel, title="Judgement"):
    reason: str
    correct: bool


class _CompletedRow(CompletionRow):
    completion: str = ""


class _JudgedRow(CompletionRow):
    reason: str = ""
    correct: bool = False


def run_bench(
    bench: str | PathLike[str],
    output: str | PathLike[str],
    model: ModelSettings,
    *,
    dimension: Dimension | str | None = None,
    sample: int | None = None,
    batch: bool = False,
    jobs: int | None = None,
    progress: Progress = lambda _: None,
) -> Asked:
    """Add to the JSONL file `output` the model's completion of each task that it lacks."""
    tasks, folder = load_tasks(Path(bench)), Folder(Path(output).parent, mode_of_tasks(Path(bench)))
    prompts = {task.id: render("bench_complete", task=task.text, markers=MARKERS) for task in tasks}
    wanted = [task.id for task in select(tasks, dimension, sample)]
    return ask_all(
        folder, Path(output).name, _CompletedRow, prompts, wanted, Completed, model, progress, batch, jobs
    )


def judge(
    folder: Folder, attempts: Iterable[Submission], model: ModelSettings, progress: Progress
) -> dict[str, bool | None]:
    """Whether the model finds each completion correct, or None if it gave no verdict."""
    prompts = {
        a.name: render("bench_judge", task=a.task.text, reference=a.task.reference, completion=a.completion)
        for a in attempts
    }
    ask_all(folder, _JUDGEMENTS, _JudgedRow, prompts, prompts, JudgeReply, model, progress)
    rows = (row for row in read_rows(folder.path / _JUDGEMENTS, _JudgedRow) if row.id in prompts)
    return {row.id: None if row.error else row.correct for row in rows}
