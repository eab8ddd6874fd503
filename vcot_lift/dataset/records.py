"""A dataset: a record for each program of a folder, and the lifted programs as files."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vcot_lift.api import lift
from vcot_lift.argue.detail import Detail
from vcot_lift.dataset.batch import BatchSummary, Progress, StatusRow, update
from vcot_lift.dataset.inputs import SourceFile, VerusSettings, find_programs, require_same_origin
from vcot_lift.dataset.journal import earlier_rows, read_rows
from vcot_lift.dataset.workers import JobFailure, open_pool
from vcot_lift.errors import BadInput, ToolFailure, VcotError
from vcot_lift.files import mode_of
from vcot_lift.lifting.records import ModelRecord, ObligationRecord, StepRecord, Summary
from vcot_lift.model.settings import ROUNDS, ModelSettings
from vcot_lift.outputs import Folder
from vcot_lift.toolchain.capture import capture_path
from vcot_lift.toolchain.run import Crate

RECORDS = "records.jsonl"
LIFTED = "lifted"

_SECONDS_WITH_MODEL = 1800


class SpecStrength(BaseModel):
    function: str
    verdict: str
    reason: str


class Record(StatusRow):
    source: str
    source_sha256: str
    versions: dict[str, str]
    detail: Detail
    verus_args: list[str]
    lift: str | None = None
    model_written: bool = False
    model: ModelRecord | None = None
    summary: Summary | None = None
    obligations: Sequence[ObligationRecord] = ()
    steps: Sequence[StepRecord] = ()
    specs: list[SpecStrength] | None = None


def build_dataset(
    folder: str | PathLike[str],
    output: str | PathLike[str],
    *,
    detail: Detail | str = Detail.STEPS,
    specs: bool = False,
    model: ModelSettings | None = None,
    rounds: int = ROUNDS,
    jobs: int | None = None,
    scheduler: str | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Progress = lambda _: None,
) -> BatchSummary:
    """Lift each program under `folder` into `output`, doing only what an earlier call has not.

    `timeout`, and the budget of a `model`, are for one program.
    `specs` adds the verdict of `spec stress` on each function.
    """
    inputs = find_programs(Path(folder), [Path(output, LIFTED)])
    dataset, earlier = Folder(Path(output), mode_of(inputs.values())), set()
    captured = any(capture_path(Crate(path)).exists() for path in inputs.values())
    verifier = VerusSettings.of(verus, verus_args, timeout or (_SECONDS_WITH_MODEL if model else None))

    def load(name: str) -> SourceFile:
        return SourceFile.read(inputs[name], name)

    def write_lift(record: Record) -> None:
        dataset.update({f"{LIFTED}/{record.id}": record.lift})

    with open_pool(jobs, scheduler) as pool:
        versions = verifier.versions(pool, need_verus=bool(model) or specs or not captured)
        versions |= {"model": model.model} if model else {}
        recipe = _Lifting(verifier, versions, Detail(detail), specs, model, rounds)
        for record in earlier_rows(dataset.path / RECORDS, Record):
            earlier.add(record.id)
            dataset.adopt(f"{LIFTED}/{record.id}", record.lift or "")
        dataset.require_ours(f"{LIFTED}/{name}" for name in sorted(earlier.union(inputs)))
        require_same_origin(dataset, Path(folder), earlier, inputs)
        dataset.update({f"{LIFTED}/{name}": None for name in earlier.difference(inputs)})
        return update(dataset, RECORDS, Record, inputs, load, recipe, pool, progress, write_lift)


def records_file(dataset: Path) -> Path:
    return dataset / RECORDS if dataset.is_dir() else dataset


def verified_lifts(dataset: Path) -> Iterator[tuple[Record, str]]:
    """Each record that Verus accepted, with its lift, from a dataset's folder or its file."""
    path, found = records_file(dataset), False
    for record in read_rows(path, Record):
        if record.status == "verified" and record.lift:
            found = True
            yield record, record.lift
    if not found:
        raise BadInput(f"{path} has no record that Verus verified")


@dataclass(frozen=True)
class _Lifting:
    verifier: VerusSettings
    versions: dict[str, str]
    detail: Detail
    specs: bool
    model: ModelSettings | None
    rounds: int

    @property
    def seconds(self) -> float:
        return self.verifier.timeout * (2 if self.specs else 1)

    def make(self, program: SourceFile) -> Record:
        how = self.verifier
        with program.staged() as path:
            lifted = lift(
                path,
                detail=self.detail,
                verus=how.path,
                verus_args=how.args,
                timeout=how.timeout,
                model=self.model,
                rounds=self.rounds,
            )
            if lifted.failure:
                raise ToolFailure(lifted.failure)
            report = lifted.report
            return self._record(
                program,
                status=lifted.status,
                versions=self.versions | report.versions,
                lift=lifted.text,
                model_written=any(step.author == "model" for step in report.steps),
                model=report.model,
                summary=report.summary,
                obligations=report.obligations,
                steps=report.steps,
                specs=self._verdicts(path) if self.specs else None,
            )

    def failed(self, program: SourceFile, failure: JobFailure) -> Record:
        return self._record(program, status=failure.status, error=failure.error, versions=self.versions)

    def _record(self, program: SourceFile, **outcome: Any) -> Record:
        return Record(
            id=program.name,
            source=program.text,
            source_sha256="" if program.error else hashlib.sha256(program.text.encode()).hexdigest(),
            detail=self.detail,
            verus_args=list(self.verifier.args),
            **outcome,
        )

    def _verdicts(self, path: Path) -> list[SpecStrength]:
        from vcot_lift.spec.api import stress

        how = self.verifier
        try:
            found = stress(path, verus=how.path, verus_args=how.args, timeout=how.timeout)
        except VcotError as error:  # The lift is worth keeping without them.
            return [SpecStrength(function="", verdict="unknown", reason=str(error))]
        return [SpecStrength(function=f.name, verdict=f.verdict, reason=f.judgement.reason) for f in found]
