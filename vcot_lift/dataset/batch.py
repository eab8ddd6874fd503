"""One resumable pass over many inputs, which leaves a row for each of them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from vcot_lift.cache import digest
from vcot_lift.dataset.journal import JournalRow, open_journal
from vcot_lift.dataset.workers import FailureStatus, JobFailure, Pool
from vcot_lift.outputs import Folder

Progress = Callable[[str], None]


class StatusRow(JournalRow):
    status: Literal["verified", "solver-checked"] | FailureStatus
    error: str = ""


class NamedJob(Protocol):
    @property
    def name(self) -> str: ...


Job = TypeVar("Job", bound=NamedJob)
Job_contra = TypeVar("Job_contra", contravariant=True)
Row = TypeVar("Row", bound=StatusRow)
Row_co = TypeVar("Row_co", covariant=True)


class Recipe(Protocol[Job_contra, Row_co]):
    """What to make of each input. A row is made again when the `repr` of either changes."""

    @property
    def seconds(self) -> float: ...

    def make(self, job: Job_contra, /) -> Row_co:
        """Runs in another process."""

    def failed(self, job: Job_contra, failure: JobFailure, /) -> Row_co: ...


@dataclass
class BatchSummary:
    statuses: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    dropped: list[str] = field(default_factory=list)
    """The rows of an earlier run whose inputs are gone."""
    examples: dict[str, str] = field(default_factory=dict)
    """For each status that has errors, the id and the error of one row."""


def update(
    folder: Folder,
    journal_name: str,
    schema: type[Row],
    names: Collection[str],
    load: Callable[[str], Job],
    recipe: Recipe[Job, Row],
    pool: Pool,
    progress: Progress,
    settled: Callable[[Row], None] = lambda _: None,
    *,
    keep_others: bool = False,
) -> BatchSummary:
    """Bring a journal up to date. `settled` sees each row that it ends with, old or new."""
    tally = BatchSummary()

    def settle(row: Row) -> None:
        settled(row)
        tally.statuses[row.status] += 1
        if row.error:
            tally.examples.setdefault(row.status, f"{row.id}: {row.error}")
        progress(
            f"{tally.statuses.total():,} of {len(names):,} done, {tally.statuses['verified']:,} verified"
        )

    def is_current(row: Row) -> bool:
        if row.id not in names:
            if keep_others:
                return True
            tally.dropped.append(row.id)
        elif row.status != "failed" and row.key == digest([load(row.id), recipe]):
            settle(row)
            tally.reused += 1
            return True
        return False

    with open_journal(folder, journal_name, schema, is_current) as journal:
        jobs = (load(name) for name in names if name not in journal)
        for job, result in pool.map(recipe.make, jobs, recipe.seconds):
            row = recipe.failed(job, result) if isinstance(result, JobFailure) else result
            row.key = digest([job, recipe])
            journal.add(row)
            settle(row)
    return tally
