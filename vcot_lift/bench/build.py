"""Building a benchmark: cut each program's tasks, and ask Verus whether their holes matter to it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

from vcot_lift.bench.holes import TaskText
from vcot_lift.bench.tasks import (
    FOLDERS,
    ORIGINALS,
    STRATA,
    TASKS,
    Task,
    cut_tasks,
    is_released,
    read_released,
)
from vcot_lift.dataset.batch import BatchSummary, Progress, StatusRow, update
from vcot_lift.dataset.inputs import SourceFile, VerusSettings, find_programs, require_same_origin
from vcot_lift.dataset.journal import as_line, earlier_rows
from vcot_lift.dataset.records import LIFTED, RECORDS
from vcot_lift.dataset.workers import JobFailure, open_pool
from vcot_lift.errors import BadInput
from vcot_lift.files import mode_of, real
from vcot_lift.outputs import Folder
from vcot_lift.toolchain.run import TimedOut

PROGRAMS = "programs.jsonl"

_RUNS_ALLOWED = 50  # each has its own limit; this bounds a program whose every run is slow
_VERDICT_ONLY = ("--multiple-errors=0", "--no-auto-recommends-check")


@dataclass(frozen=True)
class Stratum:
    dimension: str
    stratum: str
    tasks: int
    verify_empty: int


@dataclass(frozen=True)
class Built:
    programs: BatchSummary
    strata: list[Stratum]


class _TasksRow(StatusRow):
    tasks: Sequence[Task] = ()


@dataclass(frozen=True)
class _Original:
    program: SourceFile
    tasks: list[Task] | None
    """Given, if they were read from the released layout."""

    @property
    def name(self) -> str:
        return self.program.name


def build_bench(
    folder: str | PathLike[str],
    output: str | PathLike[str],
    *,
    released_layout: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Progress = lambda _: None,
) -> Built:
    """Cut tasks from the programs under `folder`, or take those of a folder in the released layout.

    It does only what an earlier call has not. `timeout` is for one run of Verus.
    """
    folder, output = Path(folder), Path(output)
    given: dict[str, list[Task]] = defaultdict(list)
    if importing := is_released(folder):
        for task in read_released(folder):
            given[task.program].append(task)
    layout = [output / name for name in (ORIGINALS, *FOLDERS.values())]
    inputs = find_programs(folder / ORIGINALS if importing else folder, layout)
    verifier = VerusSettings.of(verus, verus_args, timeout)
    bench = Folder(output, mode_of(folder.rglob("*.rs") if importing else inputs.values()))
    lifted = real(folder).name == LIFTED and real(folder).with_name(RECORDS).exists()

    def load(name: str) -> _Original:
        return _Original(SourceFile.read(inputs[name], name), given[name] if importing else None)

    with open_pool(jobs, scheduler) as pool:
        recipe = _Cutting(verifier, verifier.versions(pool), seed, lifted)
        bench.adopt(TASKS, map(as_line, _tasks(output)))
        bench.require_ours([TASKS])
        earlier = _files(earlier_rows(output / TASKS, Task))
        for name, text in earlier.items():
            bench.adopt(name, text)
        bench.require_ours(earlier)
        require_same_origin(
            bench, folder, {cut.id for cut in earlier_rows(output / PROGRAMS, _TasksRow)}, inputs
        )
        tally = update(bench, PROGRAMS, _TasksRow, inputs, load, recipe, pool, progress)
    files = _files(_tasks(output)) if released_layout else {}
    bench.update({**dict.fromkeys(earlier), **files, TASKS: map(as_line, _tasks(output))})
    return Built(tally, _strata(_tasks(output)))


def _tasks(bench: Path) -> Iterator[Task]:
    return (task for cut in earlier_rows(bench / PROGRAMS, _TasksRow) for task in cut.tasks)


def _files(tasks: Iterable[Task]) -> dict[str, str]:
    """The released layout."""
    pairs = (((f"{t.id}.rs", t.text), (f"{ORIGINALS}/{t.program}", t.reference)) for t in tasks)
    return dict(file for pair in pairs for file in pair)


def _strata(tasks: Iterable[Task]) -> list[Stratum]:
    counts, empty = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for task in tasks:
        counts[task.dimension, task.stratum] += 1
        empty[task.dimension, task.stratum] += bool(task.verifies_empty)
    return [Stratum(d, s, counts[d, s], empty[d, s]) for d, strata in STRATA.items() for s in strata]


@dataclass(frozen=True)
class _Cutting:
    verifier: VerusSettings
    versions: dict[str, str]
    seed: int
    lifted: bool

    @property
    def seconds(self) -> float:
        return self.verifier.timeout * _RUNS_ALLOWED

    def make(self, original: _Original) -> _TasksRow:
        program = original.program
        if program.error:
            raise BadInput(program.error)
        self.verifier.run(program.name, program.text).require_verified(program.name)

        @cache
        def verifies(text: str) -> bool:
            try:
                return self.verifier.run(program.name, text, *_VERDICT_ONLY).verified
            except TimedOut:
                return False

        tasks = list(cut_tasks(program, self.seed, self.lifted)) if original.tasks is None else original.tasks
        for task in tasks:
            task.verus_args = list(self.verifier.args)
            task.verifies_empty = verifies(TaskText(task.text, task.reference).empty())
        return _TasksRow(id=program.name, status="verified", tasks=tasks)

    def failed(self, original: _Original, failure: JobFailure) -> _TasksRow:
        return _TasksRow(id=original.name, status=failure.status, error=failure.error)
